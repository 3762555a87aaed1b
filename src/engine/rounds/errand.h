#pragma once

#include "engine/hosted/step.h"

/// What the driver and a task of a round send each other.
namespace erne::rounds {

/// One subtask of a node that runs on an executor.
struct Errand {
  size_t node = 0;
  size_t subtask = 0;
  SpreadState state;
  /// For a writer.
  Barrier barrier;
};

/// A task runs a subtask of one node, and of the writers that have it as their only input.
struct Assignment {
  std::vector<Errand> errands;
  /// The last that is committed.
  uint64_t checkpoint = 0;
  uint64_t attempt = 0;
  /// Of a micro-batch: how long its source reads at most.
  std::optional<int64_t> milliseconds;

  [[nodiscard]] std::string encode() const;
  static Result<Assignment> decode(std::string_view bytes);
};

/// It goes to the driver together with the task's parcels, so Spark keeps or drops them as one.
struct Account {
  size_t node = 0;
  size_t subtask = 0;
  SpreadState state;
  std::vector<std::string> reports;
  bool has_caught_up = true;

  [[nodiscard]] std::string encode() const;
  static Result<Account> decode(std::string_view bytes);
};

/// The first byte of what a task gives.
inline constexpr char kParcelMark = 'P';
inline constexpr char kAccountMark = 'A';

}  // namespace erne::rounds
