#include "engine/local/task.h"

#include <algorithm>

#include "engine/local/bad_rows.h"

namespace erne {

void Board::fail(Error cause) {
  if (!failure) failure = std::move(cause);
  host.abandon_signal().raise();
  news.notify_all();
}

bool Task::has_room() const {
  const auto is_open = [](const Queue* queue) { return queue->messages.size() < Queue::kCapacity; };
  return std::ranges::all_of(
      routes_, [&](const Route& route) { return route.queues.empty() || std::ranges::any_of(route.queues, is_open); });
}

void Task::time_holding() {
  const bool is_held = is_full() || !has_room();
  if (is_held == held_since_.has_value()) return;
  const Instant now = board_.host.now();
  held_ = time_held(now);
  held_since_ = is_held ? std::optional(now) : std::nullopt;
}

Message Task::take_from(Queue& queue) {
  Message message = std::move(queue.messages.front());
  queue.messages.pop_front();
  // Waking a thread is dear, so a producer is left asleep until it has room for a good stretch of work.
  if (queue.messages.size() <= Queue::kCapacity / 2) {
    queue.producer->note_room();
    board_.work.notify_one();
  }
  return message;
}

void Task::send(size_t output, const RowsMessage& rows) {
  (output == stage_.dead_letters ? counts_.rejected : counts_.rows_out) += rows.batch.rows + rows.screened_out;
  if (is_source()) counts_.add_flow(output, {rows.batch.rows + rows.screened_out, rows.batch.bytes()});
  board_.host.tap(stage_index_, output, rows.batch);
  for (Route& route : routes_) {
    if (route.output != output) continue;
    if (route.clock) route.clock->see(rows.split, rows.batch, board_.host.now());
    // Among queues of equal length, each has its turn.
    std::ranges::rotate(route.queues, route.queues.begin() + 1);
    (*std::ranges::min_element(route.queues, {}, [](const Queue* queue) {
      return queue->messages.size();
    }))->messages.emplace_back(rows);
  }
}

void Task::reject(const Table& table, std::span<const Rejected> rows, size_t split) {
  if (!rows.empty()) send(stage_.tables.size() - 1, {dead_letters(stage_, table, rows), split});
}

void Task::send_to_all(const Message& message) {
  for (Route& route : routes_) {
    if (route.clock) {
      if (const auto* end = std::get_if<SplitEnd>(&message)) route.clock->end(end->split);
      if (const auto* pause = std::get_if<CaughtUp>(&message)) route.clock->catch_up(pause->split, board_.host.now());
    }
    const bool tells_time = route.clock && std::holds_alternative<Barrier>(message);
    const std::optional<int64_t> time = tells_time ? route.clock->time(board_.host.now()) : std::nullopt;
    for (const auto& queues : {std::cref(route.queues), std::cref(route.bystanders)}) {
      for (Queue* queue : queues.get()) {
        queue->messages.push_back(message);
        if (tells_time) queue->event_time = time;
      }
    }
  }
}

void Task::pass_barrier(const Barrier& barrier, std::optional<std::string> state,
                        std::vector<Committable> committables) {
  Checkpoint::Part& part = board_.checkpoint.parts[stage_index_];
  if (state) {
    part.states.resize(stage_.subtasks);
    part.states[index_] = std::move(*state);
  }
  std::ranges::move(committables, std::back_inserter(part.committables));
  part.counts.add(counts_);
  last_barrier_ = barrier.checkpoint;
  send_to_all(barrier);
  if (--board_.missing_parts == 0) board_.news.notify_all();
}

}  // namespace erne
