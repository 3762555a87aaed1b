#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <variant>

#include "engine/local/checkpoint.h"
#include "engine/local/local_host.h"
#include "engine/local/split_clock.h"
#include "engine/plan/job.h"

/// Tasks are the readers, operators and writers of a running job. One lock guards all that they share, and a task lets
/// go of it for the real work, which is a whole batch at a time.
namespace erne {

using Lock = std::unique_lock<std::mutex>;

class Task;

struct RowsMessage {
  Batch batch;
  size_t split = 0;
  /// Rows that a filter has already taken out, for the count.
  size_t screened_out = 0;
};
struct SplitEnd {
  size_t split = 0;
};
struct CaughtUp {
  size_t split = 0;
};
using Message = std::variant<RowsMessage, SplitEnd, CaughtUp, Barrier>;

/// From one task to another. A task starts no new work while a queue after it is full, and that is all the
/// backpressure.
struct Queue {
  static constexpr size_t kCapacity = 16;

  Channel channel;
  Task* producer = nullptr;
  size_t consuming_stage = 0;
  std::deque<Message> messages;
  /// A barrier has come, and waits for those of the other queues.
  bool held = false;
  /// What its producer said of event time with that barrier, unless it has ended or is idle.
  std::optional<int64_t> event_time;
};

/// What the tasks of one attempt share with those who drive them.
struct Board {
  LocalHost& host;
  std::mutex mutex;
  /// For the workers, for the thread that takes checkpoints, and for the one that watches descriptors and deadlines.
  std::condition_variable work;
  std::condition_variable news;
  Signal watch;

  std::optional<Error> failure;
  /// The checkpoint that is being taken, and the tasks that have yet to add their part.
  std::optional<Barrier> barrier;
  Checkpoint checkpoint;
  size_t missing_parts = 0;
  /// The first of the checkpoints that end the run. Sources give nothing after it, and the others carry notices.
  std::optional<uint64_t> closing;
  /// What a task wants before its time.
  Wait::Request request = Wait::Request::None;
  /// Sources read their gauges again each time that it rises.
  uint64_t gauge_round = 0;

  void fail(Error cause);
  void ask_for(Wait::Request wanted) {
    request = std::max(request, wanted);
    news.notify_all();
  }
};

class Task {
 public:
  /// From one output to one stage.
  struct Route {
    size_t output = 0;
    /// Each batch goes to one of these, the shortest.
    std::vector<Queue*> queues;
    /// These get no rows, and all else.
    std::vector<Queue*> bystanders;
    std::optional<SplitClock> clock;
  };

  enum class Urge : uint8_t {
    None,
    /// It has rows that it would only have to hold. It gets them if nothing else can move.
    Reluctant,
    /// It is running, and has work that an idle thread could take.
    Help,
    Ready,
  };

  Task(Board& board, const Stage& stage, size_t stage_index, size_t index)
      : board_(board), stage_(stage), stage_index_(stage_index), index_(index) {}
  virtual ~Task() = default;

  /// All of these are called with the lock held.
  [[nodiscard]] virtual Urge urge() const = 0;
  virtual void run(Lock& lock) = 0;
  /// What it waits for in the world, if anything, and the news that it has happened.
  [[nodiscard]] virtual std::optional<Wait> waiting() const { return std::nullopt; }
  virtual void wake() {}
  /// Whether it will give no more rows.
  [[nodiscard]] virtual bool exhausted() const { return true; }
  [[nodiscard]] virtual std::optional<Share> share() const { return std::nullopt; }
  /// The checkpoint whose barrier it passed last is committed.
  virtual void confirm(Lock& /*lock*/) {}
  [[nodiscard]] virtual event::Gauges gauges() const { return {}; }
  /// How far event time has come, if the task itself knows. kStartOfTime if it has yet to learn.
  [[nodiscard]] virtual std::optional<int64_t> watermark() const { return std::nullopt; }
  /// Only before the workers start.
  [[nodiscard]] virtual std::string snapshot() const { return {}; }
  /// Only once the workers have ended.
  [[nodiscard]] virtual std::vector<std::string> report() const { return {}; }

  [[nodiscard]] virtual size_t splits() const { return 1; }
  /// Whether this output of its stage comes from it.
  [[nodiscard]] virtual bool produces(size_t /*output*/) const { return true; }
  /// How far event time has come in one of its splits, as a later task has found.
  virtual void hear_time(size_t /*split*/, int64_t /*latest*/) {}
  void feed(Route route) { routes_.push_back(std::move(route)); }

  /// A task counts as held back from when it has no room until it runs again or is woken to.
  void note_room() {
    if (board_.host.measures()) time_holding();
  }
  [[nodiscard]] Instant::duration time_held(Instant now) const { return held_ + (now - held_since_.value_or(now)); }

  [[nodiscard]] bool is_source() const { return stage_.source() != nullptr; }
  [[nodiscard]] virtual bool is_operator() const { return false; }
  [[nodiscard]] size_t stage_index() const { return stage_index_; }
  [[nodiscard]] const Counts& counts() const { return counts_; }
  /// For a host that adds up the counts of each checkpoint.
  void forget_counts() { counts_ = {}; }
  [[nodiscard]] bool has_passed_barrier() const {
    return !board_.barrier || board_.barrier->checkpoint == last_barrier_;
  }

 protected:
  [[nodiscard]] Board& board() const { return board_; }
  [[nodiscard]] const Stage& stage() const { return stage_; }
  Counts& own_counts() { return counts_; }

  [[nodiscard]] bool has_closed() const { return board_.closing && last_barrier_ >= *board_.closing; }
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] virtual bool is_full() const { return false; }
  Message take_from(Queue& queue);
  void send(size_t output, const RowsMessage& rows);
  /// Sends rows that were meant for `table` to the dead letters.
  void reject(const Table& table, std::span<const Rejected> rows, size_t split = 0);
  void send_to_all(const Message& message);
  /// Adds this task's part to the checkpoint, and sends the barrier on.
  void pass_barrier(const Barrier& barrier, std::optional<std::string> state,
                    std::vector<Committable> committables = {});

  /// Runs `work` without the lock.
  template <class Work>
  static auto unlocked(Lock& lock, Work work) {
    lock.unlock();
    auto result = work();
    lock.lock();
    return result;
  }

 private:
  void time_holding();

  Board& board_;
  const Stage& stage_;
  size_t stage_index_;
  size_t index_;
  std::vector<Route> routes_;
  Counts counts_;
  uint64_t last_barrier_ = 0;
  Instant::duration held_{};
  std::optional<Instant> held_since_;
};

/// Sends on the notices of a sink's commits. Those of one checkpoint come before the barrier of the next, so that until
/// they are part of that, a restart sends them again.
class NoticeTask final : public Task {
 public:
  using Task::Task;

  void announce(const Batch& notices) {
    send(0, {notices});
    board().work.notify_all();
  }

  [[nodiscard]] bool produces(size_t output) const override { return output == 0; }
  [[nodiscard]] Urge urge() const override { return has_passed_barrier() ? Urge::None : Urge::Ready; }
  void run(Lock& /*lock*/) override { pass_barrier(board().barrier.value_or(Barrier()), std::nullopt); }
};

struct TaskSetup {
  Board& board;
  const Job& job;
  size_t stage = 0;
  size_t index = 0;
  std::optional<std::string> state;
  std::vector<Queue*> inputs;
  /// For a subtask on a cluster, as in ReaderContext and OperatorContext.
  bool is_partial = false;
  std::optional<PartRange> range;
};

Result<std::unique_ptr<Task>> open_source_task(const TaskSetup& setup);
std::unique_ptr<Task> open_map_task(const TaskSetup& setup);
Result<std::unique_ptr<Task>> open_transform_task(const TaskSetup& setup);
Result<std::unique_ptr<Task>> open_sink_task(const TaskSetup& setup, const SinkContext& context);

}  // namespace erne
