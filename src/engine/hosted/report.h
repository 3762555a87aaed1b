#pragma once

#include "engine/local/checkpoint.h"

/// What a subtask and the conductor say to each other. Only the subtask begins.
namespace erne::hosted {

/// Of a checkpoint that a sink has committed.
struct Receipt {
  uint64_t checkpoint = 0;
  /// Packed rows, or nothing.
  std::string notices;
};

/// How things stand. Each report says it anew.
struct Standing {
  bool wants_checkpoint = false;
  /// Of a source: the splits that this subtask has, those of them that have ended, and those of all subtasks.
  size_t splits = 0;
  size_t ended_splits = 0;
  size_t all_splits = 0;
  /// By link: how far event time has come in the splits that are waited for, if any is.
  std::map<size_t, int64_t> times;
  event::Gauges gauges;
  /// Since the subtask began.
  uint64_t rows = 0;
  /// Of a committer.
  uint64_t committed = 0;
};

/// What a subtask adds to a checkpoint.
struct Contribution {
  uint64_t checkpoint = 0;
  /// By stage, since the barrier before.
  std::map<size_t, Counts> counts;
  std::vector<std::string> notes;
  uint64_t state_bytes = 0;
  /// Of a writer.
  bool is_closed = false;
};

struct Report {
  size_t node = 0;
  size_t subtask = 0;
  /// It rises when the host runs a subtask again. One that was given up may still be talking.
  uint64_t attempt = 0;
  Standing standing;
  std::vector<event::Event> events;
  std::vector<std::string> warnings;
  /// For standard output.
  std::string printed;
  /// The reply is to have the barrier of this checkpoint.
  std::optional<uint64_t> asks_for;
  std::optional<Contribution> contribution;
  std::vector<Receipt> receipts;
  /// A savepoint names what is staged, so that must stay when the job ends.
  bool has_savepoint = false;
  /// Why the subtask is about to fail.
  std::string failure;

  [[nodiscard]] std::string encode() const;
  static Result<Report> decode(std::string_view bytes);
};

struct Reply {
  enum class Printing : uint8_t { Done, TryAgain, NobodyListens };

  Barrier barrier;
  /// All is committed, so sources may end.
  bool is_finished = false;
  Printing printing = Printing::Done;
  /// By link to an operator: the time that it waits at.
  std::map<size_t, int64_t> floors;
  /// For a committer that has committed nothing yet: what those before it did.
  std::vector<Receipt> receipts;

  [[nodiscard]] std::string encode() const;
  static Result<Reply> decode(std::string_view bytes);
};

using Exchange = std::function<Result<Reply>(const Report&)>;

}  // namespace erne::hosted
