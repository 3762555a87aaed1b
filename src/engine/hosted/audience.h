#pragma once

#include <deque>

#include "engine/hosted/report.h"
#include "engine/local/runner.h"

/// How `erne run` follows a job whose conductor is on another machine. It asks a few times a second.
namespace erne::hosted {

struct Inquiry {
  /// The `cursor` of the last bulletin.
  uint64_t cursor = 0;
  bool asks_to_stop = false;
  /// It has had a bulletin that says so.
  bool knows_end = false;

  [[nodiscard]] std::string encode() const;
  static Result<Inquiry> decode(std::string_view bytes);
};

struct Bulletin {
  struct Text {
    /// If so, it is for standard output.
    bool is_data = false;
    std::string text;
  };

  std::vector<Text> texts;
  uint64_t cursor = 0;
  /// Of this attempt.
  uint64_t rows_read = 0;
  uint64_t rows_written = 0;
  uint64_t checkpoint = 0;
  std::vector<RunResult::Account> stages;
  /// All is committed, and there are no more texts.
  bool is_drained = false;
  /// If so, the job will end by itself. Otherwise it has stopped as it was asked to.
  bool is_exhausted = false;

  [[nodiscard]] std::string encode() const;
  static Result<Bulletin> decode(std::string_view bytes);
};

/// Keeps what the job prints and says until the follower has it.
class Audience {
 public:
  Audience(bool is_expected, Instant now) : heard_(is_expected ? now : Instant()) {}

  Reply::Printing print(const std::string& text, Instant now);
  void say(const std::string& text);
  /// Fills in the texts and the cursor, and returns whether that is all.
  bool answer(const Inquiry& inquiry, Instant now, Bulletin& bulletin);
  /// Whether the job should not end yet, since then nobody could ask.
  [[nodiscard]] bool is_waiting(Instant now) const { return is_there(now) && !knows_end_; }
  /// What was meant for standard output, and that no follower took.
  std::string take_unprinted();

 private:
  [[nodiscard]] bool is_there(Instant now) const { return now - heard_ < std::chrono::seconds(15); }

  Instant heard_;
  bool knows_end_ = false;
  std::deque<Bulletin::Text> texts_;
  /// Those before the first that is kept.
  uint64_t taken_ = 0;
  size_t bytes_ = 0;
};

}  // namespace erne::hosted
