#pragma once

#include <set>

#include "engine/hosted/outlet.h"

namespace erne::hosted {

/// A task that says what it is told to, and passes on barriers.
class Relay final : public Task {
 public:
  using Task::Task;

  void tell(const Message& news) { send_to_all(news); }
  void give(size_t output, const Batch& rows) { send(output, {rows}); }

  [[nodiscard]] Urge urge() const override { return has_passed_barrier() ? Urge::None : Urge::Ready; }
  void run(Lock& /*lock*/) override { pass_barrier(board().barrier.value_or(Barrier()), std::nullopt); }
};

/// What the pipelines of one subtask share.
struct Station {
  const Deployment& deployment;
  size_t node = 0;
  size_t subtask = 0;
  LocalHost& host;
  std::deque<Parcel> parcels;
  /// By stage, since the last barrier of the job.
  std::map<size_t, Counts> counts;
};

/// The local engine's tasks for one node, run on the caller's thread: a head, and the node's limbs behind it.
class Pipeline {
 public:
  Pipeline(Station& station, Splits splits);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  /// For making the head. It has a queue for each channel.
  TaskSetup setup(size_t index, std::span<const Channel> channels = {});
  void start(std::unique_ptr<Task> head);
  Relay& start_with_relay();

  [[nodiscard]] Task& head() const { return *tasks_[0]; }
  Status push(size_t channel, Message message);
  /// Runs all tasks until they have nothing to do, but a source's only once. Returns whether the head has run.
  Result<bool> run();
  /// Wakes the head if what it waits for has come.
  void wake_if_due() const;
  /// Gives what the head has added to the checkpoint.
  Result<Checkpoint::Part> pass(const Barrier& barrier);
  /// The head gives no rows after the barrier that it passed last.
  void close() { board_.closing = 0; }
  Status confirm();
  Wait::Request take_request() { return std::exchange(board_.request, Wait::Request::None); }

  std::span<Outlet> outlets() { return outlets_; }
  /// Whether each split has ended or caught up, at some time.
  [[nodiscard]] bool has_caught_up() const { return rested_.size() == splits_.numbers.size(); }
  /// Adds those since the last barrier.
  void add_counts(std::map<size_t, Counts>& counts) const;

  /// What the outlets know, for another pipeline with these splits or more.
  [[nodiscard]] std::string save_outlets() const;
  void load_outlets(std::string_view saved);

 private:
  Queue& queue_after(const Tap& tap, size_t consuming_stage);
  Status settle(Lock& lock);

  Station& station_;
  const Node& node_;
  Splits splits_;
  Board board_;
  /// Stands for whoever fills the head's queues.
  Relay feeder_;
  std::deque<Queue> queues_;
  std::vector<Queue*> inputs_;
  std::vector<std::unique_ptr<Task>> tasks_;
  std::vector<Outlet> outlets_;
  std::vector<Queue*> outlet_queues_;
  Queue news_;
  std::set<size_t> rested_;
};

}  // namespace erne::hosted
