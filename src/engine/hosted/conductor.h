#pragma once

#include "engine/hosted/audience.h"
#include "engine/hosted/roll_call.h"

namespace erne::hosted {

/// Refuses to go on from before what may have been committed.
Status check_not_passed(uint64_t restored, uint64_t reached);

/// The one part of a job that sees all of it. It says what each barrier means, adds up the counts, and takes all events
/// to one bus. The host takes the checkpoints, and tells it of them. Any thread may call it.
///
/// A job ends as it does locally: a checkpoint closes the sources and the sinks behind them, and one more follows for
/// each level of notices. No task may finish before that, since the host would then take no more checkpoints.
class Conductor {
 public:
  struct Setup {
    const Deployment& deployment;
    JobObserver* observer = nullptr;
    /// For outboxes.
    std::optional<fs::path> state_directory;
    uint64_t run_number = 1;
    bool is_followed = false;
    /// For warnings.
    std::function<void(const std::string&)> log;
    /// The last checkpoint that is known to have completed, in any run.
    uint64_t reached = 0;
  };
  enum class End : uint8_t { Finished, Canceled, Failed };

  /// `saved` is what `begin_checkpoint` gave, or empty.
  static Result<std::unique_ptr<Conductor>> open(Setup setup, std::string_view saved);
  explicit Conductor(Setup setup);

  Reply hear(const Report& report);
  Bulletin answer(const Inquiry& inquiry);

  [[nodiscard]] bool wants_checkpoint() const;
  /// Before any subtask sees its barrier.
  std::string begin_checkpoint(uint64_t number);
  void complete_checkpoint(uint64_t number);
  /// All subtasks start again from the last checkpoint that completed.
  void restart(const std::string& cause);
  void request_stop();
  /// With `keeps_checkpoints`, what is staged stays for a job that resumes.
  void end(End how, const std::optional<std::string>& failure, bool keeps_checkpoints);

  /// The job may go on under another conductor, so no end is told.
  void leave();
  /// To the log, and to the follower.
  void say(const std::string& text);

  /// Whether all is committed after the input ended, or after a stop.
  [[nodiscard]] bool is_drained() const;
  [[nodiscard]] bool has_finished() const;
  /// For a barrier of a writer that runs before its checkpoint begins.
  [[nodiscard]] int64_t event_time_at(size_t node) const;
  [[nodiscard]] RunResult result() const;
  /// What the commits of a checkpoint gave, for a host that stores it. It may give it back to the next conductor.
  [[nodiscard]] std::optional<Receipt> receipt_of(size_t node, uint64_t checkpoint) const;
  void remember(size_t node, Receipt receipt);

 private:
  struct Plan {
    Instant begun;
    /// Sinks behind this many levels of notices close with it.
    std::optional<size_t> level;
    std::map<size_t, int64_t> event_times;
    std::map<size_t, Counts> counts;
    std::map<size_t, std::vector<std::string>> notes;
    /// By node: the rows that it had moved in this attempt.
    std::map<size_t, uint64_t> rows;
    uint64_t state_bytes = 0;
    size_t closed_writers = 0;
  };

  [[nodiscard]] const Topology& topology() const { return setup_.deployment.topology; }
  [[nodiscard]] bool is_closing_due() const;
  [[nodiscard]] Barrier barrier_for(size_t node, uint64_t number) const;
  [[nodiscard]] size_t writers_up_to(size_t level) const;
  void add(size_t node, const Standing& standing, const Contribution& contribution);
  void follow_commits();
  void tell_of_checkpoint(uint64_t number, const Plan& plan);
  void tell_of_enumerators(bool closes);
  void enter(event::JobState state, std::optional<std::string> failure = std::nullopt);
  void count_uncommitted();

  Setup setup_;
  mutable std::recursive_mutex mutex_;
  LocalHost host_;
  uint64_t job_id_;
  RollCall roll_call_;
  /// Handlers warn from threads of their own, also while `end` waits for them.
  mutable std::mutex audience_mutex_;
  Audience audience_;
  std::optional<event::JobState> state_;
  std::map<uint64_t, Plan> begun_;
  /// Those that are not yet committed.
  std::map<uint64_t, Plan> completed_;
  std::map<size_t, std::deque<Receipt>> receipts_;
  std::vector<RunResult::Account> accounts_;
  std::map<size_t, uint64_t> rows_saved_;
  std::string first_failure_;
  uint64_t latest_ = 0;
  Instant latest_time_;
  bool has_started_ = false;
  bool is_stopping_ = false;
  std::optional<size_t> level_;
  bool is_exhausted_ = false;
  bool is_drained_ = false;
  bool has_savepoint_ = false;
  bool has_left_ = false;
};

}  // namespace erne::hosted
