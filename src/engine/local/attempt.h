#pragma once

#include <functional>

#include "engine/local/task.h"

namespace erne {

struct StageProgress {
  /// Since the job began.
  Counts counts;
  /// How long its tasks have been held back in this attempt, on average.
  Instant::duration held{};
  /// The batches that wait before it.
  size_t queued = 0;
  std::optional<int64_t> watermark;
  event::Gauges gauges;
};

struct Progress {
  /// Since the job began.
  uint64_t rows_read = 0;
  uint64_t rows_written = 0;
  uint64_t rows_rejected = 0;
  /// Of the input, where all sources know their size.
  std::optional<Share> share;
  /// The Counts::flows of each stage: now, when this run began, and at the last checkpoint that is committed.
  std::vector<std::vector<Flow>> flows;
  std::vector<std::vector<Flow>> flows_before;
  std::vector<std::vector<Flow>> flows_committed;
  /// Batches and barriers that wait between stages.
  size_t queued = 0;
  /// Only for a host that measures.
  std::vector<StageProgress> stages;
};

/// One go at a job, from a checkpoint until it ends, stops or fails.
class Attempt {
 public:
  struct Hooks {
    /// Makes a checkpoint durable and commits it. The result has the notices, and is good until the next call.
    std::function<Result<const Checkpoint*>(Checkpoint)> complete;
    /// Called a few times a second, if it is set.
    std::function<void(const Progress&)> show;
    /// The job has begun to stop, as it was asked to.
    std::function<void()> stopping;
  };

  Attempt(const Job& job, Checkpoint from, LocalHost& host);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  /// Closes the readers and writers, and reports that.
  ~Attempt();

  /// This changes no output, so a job that cannot start does no harm.
  Status open();
  /// Of the readers of a source, between `open` and `run`.
  [[nodiscard]] std::vector<std::string> positions(size_t stage) const;
  /// Returns once the last checkpoint is complete.
  Status run(const Hooks& hooks);

  /// Of this attempt alone, and only once it has returned.
  [[nodiscard]] Counts counts(size_t stage) const;
  [[nodiscard]] std::vector<std::string> report(size_t stage) const;

 private:
  Status open_stage(size_t index);

  void connect(size_t stage, std::span<std::vector<Queue*>> inputs);
  Status coordinate(const Hooks& hooks);
  void start_checkpoint(bool exhausted);
  Status announce(const Checkpoint& committed);
  void report_checkpoint(const Checkpoint& committed, Instant started) const;
  /// Waits until `done` holds, `deadline` has come or the job has failed.
  void await(Lock& lock, std::optional<Instant> deadline, const Hooks& hooks, const std::function<bool()>& done);
  [[nodiscard]] Error timed_out(Milliseconds timeout) const;
  [[nodiscard]] Progress progress() const;
  void measure_stages(std::span<StageProgress> stages) const;

  const Job& job_;
  Checkpoint from_;
  Board board_;
  std::deque<Queue> queues_;
  std::vector<std::unique_ptr<Task>> tasks_;
  std::vector<NoticeTask*> announcers_;
  /// The reports that closing owes, and whose counts they give.
  std::vector<std::tuple<size_t, event::Lifecycle, const Task*>> opened_;
  uint64_t last_number_;
  bool exhausted_ = false;
  Instant gauges_due_;
  /// The checkpoints that the end of a run takes beyond the first.
  size_t notice_depth_ = 0;
};

SinkContext sink_context(LocalHost& host, const Job& job, const Checkpoint& from, size_t stage);

}  // namespace erne
