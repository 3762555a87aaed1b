#pragma once

#include "engine/hosted/pipeline.h"
#include "engine/hosted/report.h"

namespace erne::hosted {

struct StepSetup {
  const Deployment& deployment;
  size_t node = 0;
  size_t subtask = 0;
  uint64_t attempt = 0;
  /// Empty for a job that starts anew. `shared` is what all subtasks saved. A source's `parts` are splits.
  SpreadState state;
  Exchange exchange;
  /// After a start, no row moves until a checkpoint has completed: by then the start is saved, and each committer has
  /// cleared up. A host that knows this already names that checkpoint.
  std::optional<uint64_t> released_by;
};

/// What a host says of a barrier.
struct Occasion {
  uint64_t checkpoint = 0;
  /// The host itself ends the job with it, for good.
  bool is_final = false;
};

/// When a step has work of its own again.
struct Pause {
  std::chrono::microseconds length{0};
  /// Of a source: it may end.
  bool is_finished = false;
  /// Of a writer: it would rather have `confirm` than more rows.
  bool is_overfull = false;
  /// Whether `wait` ends when a reader's input has more.
  bool heeds_input = true;
};

struct Figure {
  std::string block;
  std::string name;
  int64_t value = 0;
};

/// One subtask of a node. The host calls it from one thread, and takes its parcels after each call. At a checkpoint it
/// calls `prepare`, sends those parcels on ahead of the barrier, and calls `save`.
class Step : private JobObserver {
 public:
  static Result<std::unique_ptr<Step>> open(StepSetup setup);
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() override = default;

  virtual Status add_splits(std::span<const std::string> /*splits*/) {
    return error("usage", "only a source has splits");
  }
  virtual Status take(const Parcel& /*parcel*/) { return error("usage", "a source has no input"); }
  Result<Pause> poll();
  Status prepare(const Occasion& occasion);
  /// It is told of a savepoint, since a host may know that only now.
  virtual Result<SpreadState> save(bool is_savepoint) = 0;
  Status confirm(uint64_t checkpoint);
  /// A host knows only that some task has failed, so this tells the conductor why.
  void tell_of(const Error& failure);
  /// Closes readers and writers, and says so if the conductor can still be reached.
  void close();

  std::optional<Parcel> next_parcel();
  /// Since it began.
  [[nodiscard]] std::vector<Figure> figures() const;
  [[nodiscard]] bool has_caught_up() const;
  [[nodiscard]] bool is_exhausted() const;

  /// Another thread may call these. The first returns after the last pause, or sooner if there may be work.
  void wait();
  void abandon() const { host_.abandon_signal().raise(); }

 protected:
  explicit Step(const StepSetup& setup);

  virtual Status start(const SpreadState& state) = 0;
  /// Returns whether there may be more to do at once.
  virtual Result<bool> work();
  virtual Status pass(const Occasion& occasion, Contribution& contribution) = 0;
  /// The job is closing, so no rows may follow the barrier that was passed.
  virtual void stop_giving() {}
  virtual Status complete(uint64_t /*checkpoint*/) { return {}; }
  virtual void describe(Standing& /*standing*/) const {}
  virtual void adjust(Pause& /*pause*/) const {}

  [[nodiscard]] const Deployment& deployment() const { return station_.deployment; }
  [[nodiscard]] const Node& node() const { return deployment().topology.nodes[station_.node]; }
  [[nodiscard]] const Stage& stage() const { return deployment().stage_of(station_.node); }
  [[nodiscard]] size_t subtask() const { return station_.subtask; }
  Station& station() { return station_; }
  LocalHost& host() { return host_; }
  /// Those that run. A step fills and empties it.
  std::vector<std::unique_ptr<Pipeline>>& pipelines() { return pipelines_; }
  [[nodiscard]] const std::vector<std::unique_ptr<Pipeline>>& pipelines() const { return pipelines_; }
  [[nodiscard]] uint64_t last_barrier() const { return last_barrier_; }
  [[nodiscard]] const Reply& last_reply() const { return last_reply_; }

  /// Until one has completed that began after this call.
  void want_checkpoint();
  /// Sends `report` with all that is new, and how things stand.
  Result<const Reply*> exchange(Report report = {});
  void hurry_report() { report_due_ = {}; }
  /// Reports that the subtask's reader or writer has opened or closed.
  void announce(event::Lifecycle::Part part, bool closes);
  /// A barrier of the step's own, to get the state of a pipeline that is to be made anew.
  static Result<Checkpoint::Part> freeze(Pipeline& pipeline) { return pipeline.pass({.checkpoint = UINT64_MAX}); }

 private:
  void begin(const Start& /*start*/, Host& /*host*/) override {}
  void report(const event::Event& event) override;
  void end() override {}

  Status print(std::string_view text);
  Status report_if_due();
  [[nodiscard]] std::map<size_t, Counts> all_counts() const;
  [[nodiscard]] uint64_t rows_moved() const;

  uint64_t attempt_;
  Exchange exchange_;
  /// Threads of client libraries may report too.
  std::mutex news_mutex_;
  std::vector<event::Event> events_;
  std::vector<std::string> warnings_;
  LocalHost host_;
  Station station_;
  std::vector<std::unique_ptr<Pipeline>> pipelines_;
  std::map<size_t, Counts> earlier_counts_;
  std::optional<event::Lifecycle::Part> open_part_;
  Reply last_reply_;
  Instant report_due_;
  uint64_t last_barrier_ = 0;
  /// A checkpoint with this number or a higher one is wanted. The conductor is asked for it from that time on.
  std::optional<uint64_t> wanted_checkpoint_;
  Instant asks_from_;
  std::mutex wait_mutex_;
  std::vector<int> awaited_;
  Instant awaited_until_;
  Signal nudge_;
};

}  // namespace erne::hosted
