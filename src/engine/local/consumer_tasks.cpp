#include <algorithm>
#include <set>

#include "data/conformer.h"
#include "engine/local/bad_rows.h"
#include "engine/local/shared_work.h"

namespace erne {
namespace {

/// Takes messages from its queues in turn, and lines up their barriers.
class ConsumerTask : public Task {
 public:
  explicit ConsumerTask(const TaskSetup& setup)
      : Task(setup.board, setup.job.stages[setup.stage], setup.stage, setup.index),
        inputs_(setup.inputs),
        wanted_(inputs_.size(), true) {}

  [[nodiscard]] Urge urge() const final {
    if (running_) return shared_work_.has_unclaimed() ? Urge::Help : Urge::None;
    if (!has_room() || (is_full_ && has_passed_barrier())) return Urge::None;
    if (has_own_work() || next_input(true)) return Urge::Ready;
    return next_input(false) ? Urge::Reluctant : Urge::None;
  }

  void run(Lock& lock) final {
    if (running_) {
      shared_work_.help(lock);
      return;
    }
    running_ = true;
    const Status outcome = step(lock);
    running_ = false;
    if (!outcome) board().fail(outcome.error());
  }

 protected:
  [[nodiscard]] virtual bool has_own_work() const { return false; }
  virtual Status do_own_work(Lock& /*lock*/) { return {}; }
  virtual Status take_rows(Lock& lock, Origin origin, RowsMessage rows) = 0;
  virtual Status take_end(Lock& /*lock*/, Origin /*origin*/) { return {}; }
  virtual Status take_pause(Lock& /*lock*/, Origin /*origin*/) { return {}; }
  virtual Status take_barrier(Lock& lock, const Barrier& barrier) = 0;

  [[nodiscard]] bool is_full() const final { return is_full_; }
  void set_full(bool is_full) {
    // A checkpoint that is on its way will do.
    if (is_full && has_passed_barrier()) board().ask_for(Wait::Request::Checkpoint);
    is_full_ = is_full;
  }
  SharedWork& shared_work() { return shared_work_; }
  void set_wanted(size_t input, bool wanted) { wanted_[input] = wanted; }

 private:
  /// A barrier must not wait behind rows that are not wanted.
  [[nodiscard]] std::optional<size_t> next_input(bool only_wanted) const {
    for (size_t offset = 1; offset <= inputs_.size(); ++offset) {
      const size_t input = (last_input_ + offset) % inputs_.size();
      if (!inputs_[input]->held && !inputs_[input]->messages.empty() &&
          (!only_wanted || wanted_[input] || !has_passed_barrier()))
        return input;
    }
    return std::nullopt;
  }

  Status step(Lock& lock) {
    if (has_own_work()) return do_own_work(lock);
    last_input_ = next_input(true).or_else([&] { return next_input(false); }).value_or(0);
    Queue& queue = *inputs_[last_input_];
    Message message = take_from(queue);
    if (auto* rows = std::get_if<RowsMessage>(&message)) {
      own_counts().rows_in += rows->batch.rows + rows->screened_out;
      const Origin origin{last_input_, rows->split};
      return take_rows(lock, origin, std::move(*rows));
    }
    if (const auto* end = std::get_if<SplitEnd>(&message)) return take_end(lock, {last_input_, end->split});
    if (const auto* pause = std::get_if<CaughtUp>(&message)) return take_pause(lock, {last_input_, pause->split});
    queue.held = true;
    if (!std::ranges::all_of(inputs_, &Queue::held)) return {};
    std::optional<int64_t> time;
    for (Queue* input : inputs_) {
      input->held = false;
      if (input->event_time) time = std::min(time.value_or(kEndOfTime), *input->event_time);
    }
    Barrier barrier = std::get<Barrier>(message);
    barrier.event_time = time.value_or(kStartOfTime);
    return take_barrier(lock, barrier);
  }

  std::vector<Queue*> inputs_;
  std::vector<bool> wanted_;
  size_t last_input_ = 0;
  bool running_ = false;
  bool is_full_ = false;
  SharedWork shared_work_{board()};
};

class TransformTask final : public ConsumerTask {
 public:
  explicit TransformTask(const TaskSetup& setup) : ConsumerTask(setup), channels_(setup.inputs.size()) {}

  Status open(const TaskSetup& setup) {
    OperatorContext context{board().host,
                            {},
                            setup.state,
                            stage().parallelism,
                            std::bind_front(&SharedWork::run, &shared_work()),
                            board().host.listener(stage().id),
                            setup.range};
    for (const Queue* queue : setup.inputs) {
      context.channels.push_back(queue->channel);
      open_splits_ += queue->channel.splits;
      const Stage::Edge edge = stage().inputs[queue->channel.input];
      conformers_.emplace_back(setup.job.stages[edge.stage].tables[edge.output],
                               stage().stateful()->demand(queue->channel.input).columns);
    }
    ERNE_ASSIGN(operator_, stage().stateful()->open(context));
    deadline_ = operator_->next_deadline();
    watermark_ = operator_->watermark();
    return {};
  }

  [[nodiscard]] std::optional<Wait> waiting() const override {
    return deadline_ && !due_ ? std::optional(Wait{.until = deadline_}) : std::nullopt;
  }
  void wake() override { due_ = true; }
  [[nodiscard]] std::optional<int64_t> watermark() const override { return watermark_; }
  [[nodiscard]] bool is_operator() const override { return true; }
  [[nodiscard]] std::vector<std::string> report() const override { return operator_->report(); }

 private:
  /// Rows after the last barrier would never be committed.
  [[nodiscard]] bool has_own_work() const override {
    return (open_splits_ == 0 && !ended_) || (due_ && !ended_ && !has_closed());
  }

  Status do_own_work(Lock& lock) override {
    if (open_splits_ > 0) return call(lock, [&](Emitted& emitted) { return operator_->advance(emitted); }, true);
    ended_ = true;
    send_to_all(SplitEnd{});
    return {};
  }

  Status take_pause(Lock& lock, Origin origin) override {
    paused_.emplace(origin.channel, origin.split);
    return call(lock, [&](Emitted& /*emitted*/) {
      operator_->catch_up(origin);
      return Status();
    });
  }

  Status take_rows(Lock& lock, Origin origin, RowsMessage rows) override {
    paused_.erase({origin.channel, origin.split});
    return call(lock, [&](Emitted& emitted) -> Status {
      const Result<Batch> batch = conformers_[origin.channel].conform(std::exchange(rows.batch, {}));
      if (!batch)
        return Error(batch.error()).at(stage().span).with_help("change the policy to fit, and run the job again");
      return batch->rows > 0 || batch->watermarks || rows.screened_out > 0 ? operator_->process(origin, *batch, emitted)
                                                                           : Status();
    });
  }

  Status take_end(Lock& lock, Origin origin) override {
    paused_.erase({origin.channel, origin.split});
    --open_splits_;
    return call(lock, [&](Emitted& emitted) { return operator_->end_split(origin, emitted); });
  }

  Status take_barrier(Lock& lock, const Barrier& barrier) override {
    pass_barrier(barrier, unlocked(lock, [&] { return operator_->snapshot(); }));
    return {};
  }

  template <class Call>
  Status call(Lock& lock, Call work, bool woken = false) {
    Emitted emitted;
    ERNE_TRY(unlocked(lock, [&] { return work(emitted); }));
    own_counts().tally.add(emitted.tally);
    watermark_ = operator_->watermark();
    for (Emitted::Part& part : emitted.parts) send(part.output, {std::move(part.batch)});
    if (open_splits_ > 0 && paused_.size() == open_splits_) send_to_all(CaughtUp{});
    for (size_t channel = 0; channel < channels_; ++channel) set_wanted(channel, operator_->wants(channel));
    // The watcher may keep a deadline that is too early. The operator then finds nothing to do.
    const std::optional<Instant> before = std::exchange(deadline_, operator_->next_deadline());
    if (woken) due_ = false;
    if (deadline_ && (woken || !before || *deadline_ < *before)) board().watch.raise();
    return {};
  }

  std::unique_ptr<Operator> operator_;
  size_t channels_;
  /// An operator keeps the columns that it was planned with.
  std::vector<Conformer> conformers_;
  size_t open_splits_ = 0;
  std::set<std::pair<size_t, size_t>> paused_;
  bool ended_ = false;
  std::optional<Instant> deadline_;
  bool due_ = false;
  std::optional<int64_t> watermark_;
};

class SinkTask final : public ConsumerTask {
 public:
  SinkTask(const TaskSetup& setup, std::unique_ptr<Writer> writer)
      : ConsumerTask(setup),
        table_(setup.job.stages[stage().inputs[0].stage].tables[stage().inputs[0].output]),
        writer_(std::move(writer)) {}

  [[nodiscard]] bool produces(size_t output) const override { return output == stage().dead_letters; }
  [[nodiscard]] std::optional<int64_t> watermark() const override { return watermark_; }

 private:
  Status take_rows(Lock& lock, Origin /*origin*/, RowsMessage rows) override {
    Tally tally;
    const TablePtr table = rows.batch.table;
    const Flow taken{rows.batch.rows, rows.batch.bytes()};
    ERNE_ASSIGN(const std::vector<Rejected> rejected,
                unlocked(lock, [&] { return write(std::exchange(rows.batch, {}), tally); }));
    own_counts().tally.add(tally);
    own_counts().rows_in -= rejected.size();
    own_counts().add_flow(0, {taken.rows - rejected.size(), taken.bytes});
    reject(*table, rejected);
    set_full(writer_->is_full());
    return {};
  }

  Result<std::vector<Rejected>> write(Batch batch, Tally& tally) {
    if (batch.change || (batch.rows > 0 && batch.table != table_ && batch.table->fields != table_->fields)) {
      ERNE_ASSIGN(std::unique_ptr<Sink> remade, stage().remake(batch.table));
      ERNE_TRY(writer_->follow(*remade, batch.change.get(), tally)
                   .transform_error(std::bind_front(&SinkTask::placed, this)));
      remade_ = std::move(remade);
      table_ = batch.table;
    }
    std::vector<RowFault> faults = batch.rows > 0 ? writer_->screen(batch) : std::vector<RowFault>();
    ERNE_ASSIGN(std::vector<Rejected> rejected, set_aside(stage(), batch, faults));
    if (!faults.empty()) batch = without_faults(batch, faults);
    if (batch.rows == 0) return rejected;
    ERNE_TRY(writer_->write(batch, tally));
    faults = writer_->take_refused();
    ERNE_ASSIGN(std::vector<Rejected> refused, set_aside(stage(), batch, faults));
    std::ranges::move(refused, std::back_inserter(rejected));
    return rejected;
  }

  [[nodiscard]] Error placed(Error failure) const { return std::move(failure).at(stage().span); }

  Status take_barrier(Lock& lock, const Barrier& barrier) override {
    Barrier own = barrier;
    if (barrier.event_time != kStartOfTime && barrier.event_time != kEndOfTime) watermark_ = barrier.event_time;
    if (barrier.checkpoint < board().closing.value_or(0) + stage().notice_depth) own.last = own.closing = false;
    Tally tally;
    ERNE_ASSIGN(PreparedOutput prepared, unlocked(lock, [&] { return writer_->prepare(own, tally); }));
    own_counts().tally.add(tally);
    pass_barrier(barrier, std::move(prepared.state), std::move(prepared.committables));
    set_full(false);
    return {};
  }

  TablePtr table_;
  /// For those columns, if they are not the planned ones.
  std::unique_ptr<Sink> remade_;
  std::unique_ptr<Writer> writer_;
  std::optional<int64_t> watermark_;
};

}  // namespace

Result<std::unique_ptr<Task>> open_transform_task(const TaskSetup& setup) {
  auto task = std::make_unique<TransformTask>(setup);
  ERNE_TRY(task->open(setup));
  return task;
}

Result<std::unique_ptr<Task>> open_sink_task(const TaskSetup& setup, const SinkContext& context) {
  ERNE_ASSIGN(std::unique_ptr<Writer> writer, setup.job.stages[setup.stage].sink()->open(context, setup.index));
  return std::make_unique<SinkTask>(setup, std::move(writer));
}

}  // namespace erne
