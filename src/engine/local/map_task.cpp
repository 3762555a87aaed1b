#include <algorithm>
#include <list>

#include "data/conformer.h"
#include "engine/local/bad_rows.h"
#include "engine/local/task.h"

namespace erne {
namespace {

/// Runs a transform without state on the rows of one producer. It works on several batches at once, and passes on all
/// messages in the order in which they came, so splits and their order reach the next stage as they left the source.
class MapTask final : public Task {
 public:
  explicit MapTask(const TaskSetup& setup)
      : Task(setup.board, setup.job.stages[setup.stage], setup.stage, setup.index),
        input_(*setup.inputs[0]),
        table_(setup.job.stages[stage().inputs[0].stage].tables[stage().inputs[0].output]),
        transform_(stage().row_transform()),
        threads_(std::max<size_t>(stage().parallelism / stage().subtasks, 1)) {}

  [[nodiscard]] Urge urge() const override {
    if (busy_ >= threads_ || (slots_.empty() && input_.messages.empty()) || !has_room()) return Urge::None;
    return next_slot() != slots_.end() || can_take_message() ? Urge::Ready : Urge::None;
  }

  void run(Lock& lock) override {
    const Status outcome = step(lock);
    outcome ? release() : board().fail(outcome.error());
  }

  [[nodiscard]] size_t splits() const override { return input_.channel.splits; }
  void hear_time(size_t split, int64_t latest) override {
    if (!stage().demand.event_time) input_.producer->hear_time(split, latest);
  }

 private:
  struct Outcome {
    Mapped mapped;
    std::vector<Rejected> rejected;
    int64_t latest = kStartOfTime + 1;
  };
  struct Slot {
    Message message;
    bool is_begun = false;
    std::optional<Result<Outcome>> outcome;
  };

  [[nodiscard]] std::list<Slot>::const_iterator next_slot() const {
    auto slot = slots_.begin();
    for (size_t ahead = 0; slot != slots_.end(); ++slot, ++ahead) {
      if (!slot->is_begun) return ahead < 2 * threads_ ? slot : slots_.end();
    }
    return slot;
  }

  [[nodiscard]] bool can_take_message() const {
    if (input_.messages.empty() || slots_.size() >= 2 * threads_) return false;
    const auto* rows = std::get_if<RowsMessage>(&input_.messages.front());
    return slots_.empty() || rows == nullptr || (!rows->batch.change && is_current(rows->batch.table));
  }

  [[nodiscard]] bool is_current(const TablePtr& table) const {
    return table == table_ || table->fields == table_->fields;
  }

  /// Returns how that changes the output.
  Result<SchemaChange> adopt(const SchemaChange& change, const TablePtr& table) {
    ERNE_ASSIGN(RowTransform::Changed changed, transform_->after(change, table));
    changed.change.before = transform_->outputs()[0];
    changed_ = std::move(changed.transform);
    transform_ = changed_.get();
    table_ = table;
    return std::move(changed.change);
  }

  Status follow(const Batch& batch) {
    const TablePtr& before = batch.change ? batch.change->before : batch.table;
    // A job that was edited to fit a change need not fit what came before it.
    const Result<SchemaChange> earlier =
        is_current(before) ? SchemaChange() : adopt(change_by_name(table_, *before), before);
    if (!batch.change) return earlier.transform([](const SchemaChange&) {});
    ERNE_ASSIGN(SchemaChange passed,
                adopt(earlier ? *batch.change : change_by_name(table_, *batch.table), batch.table));
    change_ = std::make_shared<const SchemaChange>(std::move(passed));
    return {};
  }

  Status take_message() {
    Slot& slot = slots_.emplace_back(take_from(input_));
    auto* rows = std::get_if<RowsMessage>(&slot.message);
    if (rows == nullptr) {
      slot.is_begun = true;
      slot.outcome = Outcome();
    }
    const Status followed = rows != nullptr ? follow(rows->batch) : Status();
    if (followed || rows->batch.rows > 0) return followed;
    // The columns may change again before a row has to fit them.
    slots_.pop_back();
    return {};
  }

  Status step(Lock& lock) {
    if (next_slot() == slots_.end()) ERNE_TRY(take_message());
    if (next_slot() == slots_.end()) return {};
    const auto slot = std::next(slots_.begin(), std::distance(slots_.cbegin(), next_slot()));
    const RowsMessage& rows = std::get<RowsMessage>(slot->message);
    slot->is_begun = true;
    ++busy_;
    auto outcome = unlocked(lock, [&] { return work_on(rows.batch); });
    --busy_;
    slot->outcome = std::move(outcome);
    if (slot->outcome) return {};
    const size_t half = rows.batch.rows / 2;
    RowsMessage second{rows.batch.take(row_range(half, rows.batch.rows - half)), rows.split};
    second.batch.watermarks = rows.batch.watermarks;
    slots_.insert(std::next(slot), {std::move(second)});
    *slot = {RowsMessage{rows.batch.take(row_range(0, half)), rows.split}};
    return {};
  }

  /// Nothing if the batch must be cut in two.
  [[nodiscard]] std::optional<Result<Outcome>> work_on(const Batch& batch) const {
    std::optional<Mapped> mapped = transform_->map(batch, board().host.now());
    if (!mapped && batch.rows > 1) return std::nullopt;
    Outcome outcome{mapped
                        ? std::move(*mapped)
                        : Mapped{.faults = {{0, error("bad-row", "this row would grow past the limit of 256 MiB")}}}};
    Batch& made = outcome.mapped.batch;
    if (stage().demand.needs_places) made.places = picked_places(batch.places, outcome.mapped.origins);
    if (stage().demand.event_time && made.rows > 0 && !changed_)
      outcome.latest = std::ranges::max(event_times(made.columns[*stage().demand.event_time]));
    return set_aside(stage(), batch, outcome.mapped.faults).transform([&](std::vector<Rejected> rejected) {
      outcome.rejected = std::move(rejected);
      return std::move(outcome);
    });
  }

  void release() {
    for (; !slots_.empty() && slots_.front().outcome; slots_.pop_front()) {
      auto& [message, is_begun, outcome] = slots_.front();
      if (!outcome->has_value()) {
        board().fail(outcome->error());
        return;
      }
      if (const auto* rows = std::get_if<RowsMessage>(&message)) {
        send_rows(*rows, **outcome);
      } else if (const auto* barrier = std::get_if<Barrier>(&message)) {
        pass_barrier(*barrier, std::nullopt);
      } else {
        send_to_all(message);
      }
    }
  }

  void send_rows(const RowsMessage& given, Outcome& outcome) {
    Batch& made = outcome.mapped.batch;
    own_counts().rows_in += given.batch.rows;
    own_counts().filtered += outcome.mapped.filtered;
    if (made.table) made.change = std::exchange(change_, nullptr);
    if (stage().demand.event_time) input_.producer->hear_time(given.split, outcome.latest);
    if (made.rows > 0 || made.watermarks || made.change) send(0, {std::move(made), given.split});
    reject(*given.batch.table, outcome.rejected, given.split);
  }

  Queue& input_;
  TablePtr table_;
  const RowTransform* transform_;
  /// After a change of the schema: the transform for the new one, and the change until it has been passed on.
  std::unique_ptr<RowTransform> changed_;
  std::shared_ptr<const SchemaChange> change_;
  size_t threads_;
  size_t busy_ = 0;
  std::list<Slot> slots_;
};

}  // namespace

std::unique_ptr<Task> open_map_task(const TaskSetup& setup) { return std::make_unique<MapTask>(setup); }

}  // namespace erne
