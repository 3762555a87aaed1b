#include "engine/hosted/pipeline.h"

#include <poll.h>

#include <algorithm>
#include <ranges>

namespace erne::hosted {

Pipeline::Pipeline(Station& station, Splits splits)
    : station_(station),
      node_(station.deployment.topology.nodes[station.node]),
      splits_(std::move(splits)),
      board_{station.host},
      feeder_(board_, station.deployment.job.stages[node_.stage], node_.stage, 0) {}

Pipeline::~Pipeline() { add_counts(station_.counts); }

TaskSetup Pipeline::setup(size_t index, std::span<const Channel> channels) {
  for (const Channel& channel : channels) inputs_.push_back(&queues_.emplace_back(channel, &feeder_, node_.stage));
  return {board_, station_.deployment.job, node_.stage, index, std::nullopt, inputs_};
}

Queue& Pipeline::queue_after(const Tap& tap, size_t consuming_stage) {
  Task& producer = *tasks_[tap.limb ? *tap.limb + 1 : 0];
  Queue& queue = queues_.emplace_back(Channel{0, splits_.numbers.size()}, &producer, consuming_stage);
  producer.feed({tap.output, {&queue}});
  return queue;
}

void Pipeline::start(std::unique_ptr<Task> head) {
  const Deployment& deployment = station_.deployment;
  head->feed({.output = SIZE_MAX, .bystanders = {&news_}});
  tasks_.push_back(std::move(head));
  for (const Limb& limb : node_.limbs)
    tasks_.push_back(
        open_map_task({board_, deployment.job, limb.stage, 0, std::nullopt, {&queue_after(limb.from, limb.stage)}}));
  for (const size_t output : node_.outputs) {
    const Link& link = deployment.topology.links[output];
    if (!link.tap) continue;
    outlets_.emplace_back(deployment, output, station_.subtask, splits_);
    outlet_queues_.push_back(&queue_after(*link.tap, deployment.topology.nodes[link.to].stage));
  }
}

Relay& Pipeline::start_with_relay() {
  auto owned = std::make_unique<Relay>(board_, station_.deployment.job.stages[node_.stage], node_.stage, 0);
  Relay& relay = *owned;
  start(std::move(owned));
  return relay;
}

Status Pipeline::push(size_t channel, Message message) {
  inputs_[channel]->messages.push_back(std::move(message));
  Lock lock(board_.mutex);
  return settle(lock);
}

Result<bool> Pipeline::run() {
  Lock lock(board_.mutex);
  const bool runs = head().urge() != Task::Urge::None;
  if (runs) head().run(lock);
  return settle(lock).transform([&] { return runs; });
}

Status Pipeline::settle(Lock& lock) {
  while (!board_.failure) {
    for (auto&& [outlet, queue] : std::views::zip(outlets_, outlet_queues_)) {
      for (; !queue->messages.empty(); queue->messages.pop_front()) {
        if (Status sent =
                outlet.send(std::move(queue->messages.front()), station_.host.now(), station_.parcels, station_.counts);
            !sent)
          return std::move(sent.error()).at(station_.deployment.job.stages[queue->consuming_stage].span);
      }
    }
    for (const Message& message : std::exchange(news_.messages, {})) {
      if (const auto* end = std::get_if<SplitEnd>(&message)) rested_.insert(end->split);
      if (const auto* pause = std::get_if<CaughtUp>(&message)) rested_.insert(pause->split);
    }
    const auto downstream_first = std::views::reverse(tasks_);
    const auto next = std::ranges::find_if(downstream_first, [](const std::unique_ptr<Task>& task) {
      return task->urge() != Task::Urge::None && (!task->is_source() || !task->has_passed_barrier());
    });
    if (next == downstream_first.end()) return {};
    (*next)->run(lock);
  }
  return Error(*board_.failure);
}

void Pipeline::wake_if_due() const {
  const std::optional<Wait> wait = head().waiting();
  if (!wait) return;
  pollfd watched{wait->descriptor, POLLIN, 0};
  if (wait->until.value_or(Instant::max()) <= station_.host.now() ||
      (wait->descriptor >= 0 && ::poll(&watched, 1, 0) > 0))
    head().wake();
}

Result<Checkpoint::Part> Pipeline::pass(const Barrier& barrier) {
  Lock lock(board_.mutex);
  board_.barrier = barrier;
  board_.missing_parts = tasks_.size();
  board_.checkpoint.parts.assign(station_.deployment.job.stages.size(), {});
  for (Queue* input : inputs_) {
    input->messages.emplace_back(barrier);
    input->event_time = barrier.event_time;
  }
  ERNE_TRY(settle(lock));
  ERNE_CHECK(board_.missing_parts == 0);
  board_.barrier.reset();
  add_counts(station_.counts);
  for (const std::unique_ptr<Task>& task : tasks_) task->forget_counts();
  return std::move(board_.checkpoint.parts[node_.stage]);
}

Status Pipeline::confirm() {
  Lock lock(board_.mutex);
  head().confirm(lock);
  return settle(lock);
}

void Pipeline::add_counts(std::map<size_t, Counts>& counts) const {
  for (const std::unique_ptr<Task>& task : tasks_) {
    Counts own = task->counts();
    // Its outlets have counted these, before rows were copied or left out.
    if (task->is_operator()) own.rows_in = 0;
    counts[task->stage_index()].add(own);
  }
}

std::string Pipeline::save_outlets() const {
  Serializer out;
  for (const Outlet& outlet : outlets_) outlet.save(out);
  return out.take();
}

void Pipeline::load_outlets(std::string_view saved) {
  Deserializer in(saved);
  for (Outlet& outlet : outlets_) outlet.load(in);
}

}  // namespace erne::hosted
