#include "engine/local/attempt.h"

#include <algorithm>

#include "base/text.h"
#include "engine/local/scheduler.h"

namespace erne {

SinkContext sink_context(LocalHost& host, const Job& job, const Checkpoint& from, size_t stage) {
  return {host,
          from.job_id,
          stage,
          from.number,
          job.stages[stage].subtasks,
          from.parts[stage].states,
          job.state_directory.value_or(""),
          host.listener(job.stages[stage].id),
          job.stages[stage].dead_letters.has_value()};
}

Attempt::Attempt(const Job& job, Checkpoint from, LocalHost& host)
    : job_(job), from_(std::move(from)), board_{host}, last_number_(from_.number) {
  host.abandon_signal().clear();
}

Attempt::~Attempt() {
  using Part = event::Lifecycle::Part;
  // A source's readers close before its enumerator.
  std::ranges::stable_sort(opened_, {}, [](const auto& entry) {
    return std::pair(std::get<0>(entry), std::get<1>(entry).part == Part::Enumerator);
  });
  for (auto& [stage, step, task] : opened_) {
    step.closes = true;
    if (task != nullptr) step.records = step.part == Part::Reader ? task->counts().rows_read() : task->counts().rows_in;
  }
  tasks_.clear();
  for (const auto& [stage, step, task] : opened_) board_.host.listener(job_.stages[stage].id).report(step);
}

Status Attempt::open() {
  for (size_t stage = 0; stage < job_.stages.size(); ++stage) ERNE_TRY(open_stage(stage));
  ERNE_TRY(announce(from_));
  for (Checkpoint::Part& part : from_.parts) part.states.clear();
  return {};
}

Status Attempt::open_stage(size_t index) {
  const Stage& stage = job_.stages[index];
  std::vector<std::string>& states = from_.parts[index].states;
  std::vector<std::vector<Queue*>> inputs(stage.subtasks);
  connect(index, inputs);
  using Part = event::Lifecycle::Part;
  const auto report_open = [&](Part part, size_t subtask, const Task* task) {
    const event::Lifecycle step{.part = part, .parallelism = stage.subtasks, .subtask = subtask};
    board_.host.listener(stage.id).report(step);
    opened_.emplace_back(index, step, task);
  };
  if (stage.source() != nullptr) report_open(Part::Enumerator, 0, nullptr);
  for (size_t subtask = 0; subtask < stage.subtasks; ++subtask) {
    const TaskSetup setup{
        board_,
        job_,
        index,
        subtask,
        states.empty() || stage.sink() != nullptr ? std::nullopt : std::optional(std::move(states[subtask])),
        inputs[subtask]};
    Result<std::unique_ptr<Task>> task = stage.source() != nullptr          ? open_source_task(setup)
                                         : stage.row_transform() != nullptr ? open_map_task(setup)
                                         : stage.transform() != nullptr
                                             ? open_transform_task(setup)
                                             : open_sink_task(setup, sink_context(board_.host, job_, from_, index));
    if (!task) return std::move(task.error()).at(stage.span);
    tasks_.push_back(std::move(*task));
    if (stage.transform() == nullptr)
      report_open(stage.source() != nullptr ? Part::Reader : Part::Writer, subtask, tasks_.back().get());
  }
  notice_depth_ = std::max(notice_depth_, stage.notice_depth);
  if (stage.has_notices()) {
    auto announcer = std::make_unique<NoticeTask>(board_, stage, index, 0);
    announcers_.push_back(announcer.get());
    tasks_.push_back(std::move(announcer));
  }
  return {};
}

/// Every producer has a queue to every consumer that it may feed, and each consumer has at least one, for the barriers.
void Attempt::connect(size_t stage, std::span<std::vector<Queue*>> inputs) {
  const Sink* sink = job_.stages[stage].sink();
  // Such a stage has a task for each producer.
  const bool is_paired = job_.stages[stage].row_transform() != nullptr;
  size_t pairs = 0;
  for (size_t input = 0; input < job_.stages[stage].inputs.size(); ++input) {
    const Stage::Edge edge = job_.stages[stage].inputs[input];
    const Stage& from = job_.stages[edge.stage];
    const bool spreads = from.is_spread && sink != nullptr && sink->takes_any_order() && from.subtasks < inputs.size();
    const std::optional<size_t> time_column = sink != nullptr ? sink->event_time() : std::nullopt;
    size_t producer = 0;
    for (const std::unique_ptr<Task>& task : tasks_) {
      if (task->stage_index() != edge.stage || !task->produces(edge.output)) continue;
      Task::Route route{edge.output};
      if (time_column)
        route.clock.emplace(from.tables[edge.output]->fields[*time_column].name, task->splits(), from.watches);
      for (size_t consumer = 0; consumer < inputs.size(); ++consumer) {
        const bool gets_rows = spreads || consumer == (is_paired ? pairs : producer % inputs.size());
        if (!gets_rows && (is_paired || (!time_column && (producer > 0 || consumer < from.subtasks)))) continue;
        (gets_rows ? route.queues : route.bystanders)
            .push_back(inputs[consumer].emplace_back(
                &queues_.emplace_back(Channel{input, task->splits()}, task.get(), stage)));
      }
      task->feed(std::move(route));
      ++producer;
      ++pairs;
    }
  }
}

Status Attempt::run(const Hooks& hooks) {
  size_t threads = 1;
  size_t waiting_threads = 0;
  for (const Stage& stage : job_.stages) {
    threads = std::max(threads, stage.parallelism);
    if (stage.source() != nullptr ? stage.source()->blocks() : stage.sink() != nullptr && stage.sink()->blocks())
      waiting_threads += stage.subtasks;
  }
  const Scheduler scheduler(board_, tasks_, threads + waiting_threads);
  Status outcome = coordinate(hooks);
  const Lock lock(board_.mutex);
  if (!outcome) board_.fail(outcome.error());
  return outcome;
}

Status Attempt::coordinate(const Hooks& hooks) {
  const JobSettings& settings = job_.settings;
  const auto after = [](Instant start, std::optional<Milliseconds> span) {
    return span.transform([&](Milliseconds length) { return start + length; });
  };
  const auto exhausted = [&] { return std::ranges::all_of(tasks_, &Task::exhausted); };
  std::optional<Instant> due = after(board_.host.now(), settings.checkpoint_interval);
  Lock lock(board_.mutex);
  while (!board_.closing || last_number_ < *board_.closing + notice_depth_) {
    await(lock, due, hooks, [&] {
      return board_.closing || board_.host.stopping() || board_.request != Wait::Request::None || exhausted();
    });
    if (board_.failure) return Error(*board_.failure);
    const Instant started = board_.host.now();
    start_checkpoint(exhausted());
    if (board_.closing && !exhausted_ && board_.host.stopping()) hooks.stopping();
    await(lock, after(started, settings.checkpoint_timeout), hooks, [&] { return board_.missing_parts == 0; });
    // A failure after the barrier does not spoil what came before it.
    if (board_.missing_parts > 0)
      return board_.failure ? Error(*board_.failure) : timed_out(settings.checkpoint_timeout.value_or(Milliseconds()));
    board_.barrier.reset();
    Checkpoint taken = std::move(board_.checkpoint);
    lock.unlock();
    ERNE_ASSIGN(const Checkpoint* committed, hooks.complete(std::move(taken)));
    lock.lock();
    ERNE_TRY(announce(*committed));
    for (const std::unique_ptr<Task>& task : tasks_) task->confirm(lock);
    report_checkpoint(*committed, started);
    due = after(started, settings.checkpoint_interval).transform([&](Instant time) {
      return std::max(time, board_.host.now() + Milliseconds(settings.checkpoint_pause_ms));
    });
  }
  return {};
}

Status Attempt::announce(const Checkpoint& committed) {
  for (NoticeTask* announcer : announcers_) {
    const std::string& notices = committed.parts[announcer->stage_index()].notices;
    if (notices.empty()) continue;
    ERNE_ASSIGN(const Batch batch, unpack_rows(job_.stages[announcer->stage_index()].tables[0], notices));
    announcer->announce(batch);
  }
  return {};
}

void Attempt::report_checkpoint(const Checkpoint& committed, Instant started) const {
  event::CheckpointCompleted facts{committed.number,
                                   std::chrono::floor<Milliseconds>(board_.host.now() - started).count()};
  for (size_t stage = 0; stage < job_.stages.size(); ++stage) {
    const Checkpoint::Part& part = committed.parts[stage];
    for (const std::string& state : part.states) facts.state_bytes += state.size();
    if (job_.stages[stage].source() != nullptr) facts.rows_read += part.counts.rows_read();
    if (job_.stages[stage].sink() != nullptr) facts.rows_written += part.counts.rows_in;
  }
  for (const std::unique_ptr<Task>& task : tasks_) {
    for (const auto& [name, value] : task->gauges()) facts.metrics[job_.stages[task->stage_index()].id][name] += value;
  }
  for (size_t stage = 0; stage < job_.stages.size(); ++stage) {
    const Counts& counts = committed.parts[stage].counts;
    const Stage& block = job_.stages[stage];
    if (block.source() != nullptr) facts.metrics[block.id]["rowsRead"] += static_cast<int64_t>(counts.rows_read());
    if (block.sink() != nullptr) facts.metrics[block.id]["rowsWritten"] += static_cast<int64_t>(counts.rows_in);
  }
  board_.host.listener().report(facts);
}

void Attempt::start_checkpoint(bool exhausted) {
  ++last_number_;
  const bool reopens = std::exchange(board_.request, Wait::Request::None) == Wait::Request::Reopen;
  if (!board_.closing && (exhausted || reopens || board_.host.stopping())) {
    board_.closing = last_number_;
    exhausted_ = exhausted;
  }
  board_.checkpoint = {last_number_, from_.job_id,
                       exhausted_ && last_number_ == board_.closing.value_or(0) + notice_depth_};
  for (const Checkpoint::Part& part : from_.parts)
    board_.checkpoint.parts.push_back(
        {.identity = part.identity, .layout = part.layout, .counts = part.counts, .columns = part.columns});
  board_.barrier = Barrier{last_number_, exhausted_, board_.closing.has_value(), board_.host.now()};
  board_.missing_parts = tasks_.size();

  board_.work.notify_all();
}

void Attempt::await(Lock& lock, std::optional<Instant> deadline, const Hooks& hooks,
                    const std::function<bool()>& done) {
  const Instant::duration longest = hooks.show ? Milliseconds(200) : Milliseconds(3'600'000);
  while (!board_.failure && !done()) {
    const Instant::duration left = deadline ? *deadline - board_.host.now() : longest;
    if (left.count() <= 0) return;
    board_.news.wait_for(lock, std::min(left, longest));
    if (!hooks.show) continue;
    if (board_.host.measures() && board_.host.now() >= gauges_due_) {
      gauges_due_ = board_.host.now() + std::chrono::seconds(1);
      ++board_.gauge_round;
      board_.work.notify_one();
    }
    const Progress now = progress();
    lock.unlock();
    hooks.show(now);
    lock.lock();
  }
}

Error Attempt::timed_out(Milliseconds timeout) const {
  std::vector<std::string> behind;
  for (const std::unique_ptr<Task>& task : tasks_) {
    const std::string title = job_.stages[task->stage_index()].title();
    if (!task->has_passed_barrier() && !std::ranges::contains(behind, title)) behind.push_back(title);
  }
  return error("checkpoint-timeout", "after {} ms, checkpoint {} still waits for {}", timeout.count(), last_number_,
               join(behind))
      .with_help("look at the first of them, or raise `checkpoint.timeout`")
      .retryable();
}

Progress Attempt::progress() const {
  Progress progress{.share = Share()};
  for (size_t stage = 0; stage < job_.stages.size(); ++stage) {
    Counts total = from_.parts[stage].counts;
    total.add(counts(stage));
    if (job_.stages[stage].source() != nullptr) progress.rows_read += total.rows_read();
    if (job_.stages[stage].sink() != nullptr) progress.rows_written += total.rows_in;
    progress.rows_rejected += total.rejected;
    progress.flows.push_back(std::move(total.flows));
    if (board_.host.measures()) progress.stages.push_back({std::move(total)});
  }
  if (board_.host.measures()) measure_stages(progress.stages);
  for (const Queue& queue : queues_) progress.queued += queue.messages.size();
  for (const std::unique_ptr<Task>& task : tasks_) {
    if (!task->is_source() || !progress.share) continue;
    progress.share = task->share().transform(
        [sum = *progress.share](Share own) { return Share{sum.done + own.done, sum.total + own.total}; });
  }
  return progress;
}

void Attempt::measure_stages(std::span<StageProgress> stages) const {
  const auto lower = [](std::optional<int64_t>& least, std::optional<int64_t> time) {
    if (time) least = std::min(least.value_or(kEndOfTime), *time);
  };
  const Instant now = board_.host.now();
  for (const std::unique_ptr<Task>& task : tasks_) {
    StageProgress& own = stages[task->stage_index()];
    own.held += task->time_held(now) / static_cast<int64_t>(job_.stages[task->stage_index()].subtasks);
    const std::optional<int64_t> time = task->watermark();
    // A reader that has had no row must not hide the time of the others.
    if (!task->is_source() || time > kStartOfTime + 1) lower(own.watermark, time);
    for (const auto& [name, value] : task->gauges()) own.gauges[name] += value;
  }
  for (const Queue& queue : queues_) {
    stages[queue.consuming_stage].queued += std::ranges::count_if(
        queue.messages, [](const Message& message) { return std::holds_alternative<RowsMessage>(message); });
  }
  for (size_t index = 0; index < stages.size(); ++index) {
    if (stages[index].watermark) continue;
    for (const Stage::Edge& edge : job_.stages[index].inputs)
      lower(stages[index].watermark, stages[edge.stage].watermark);
  }
  for (StageProgress& stage : stages) {
    if (stage.watermark <= kStartOfTime + 1 || stage.watermark == kEndOfTime) stage.watermark.reset();
  }
}

std::vector<std::string> Attempt::positions(size_t stage) const {
  std::vector<std::string> states;
  for (const std::unique_ptr<Task>& task : tasks_) {
    if (task->stage_index() == stage) states.push_back(task->snapshot());
  }
  return states;
}

Counts Attempt::counts(size_t stage) const {
  Counts total;
  for (const std::unique_ptr<Task>& task : tasks_) {
    if (task->stage_index() == stage) total.add(task->counts());
  }
  return total;
}

std::vector<std::string> Attempt::report(size_t stage) const {
  std::vector<std::string> lines;
  for (const std::unique_ptr<Task>& task : tasks_) {
    if (task->stage_index() == stage) std::ranges::move(task->report(), std::back_inserter(lines));
  }
  return lines;
}

}  // namespace erne
