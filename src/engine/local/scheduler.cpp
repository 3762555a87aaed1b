#include "engine/local/scheduler.h"

#include <poll.h>

#include <algorithm>

namespace erne {

Scheduler::Scheduler(Board& board, std::span<const std::unique_ptr<Task>> tasks, size_t workers)
    : board_(board), tasks_(tasks), shared_(workers > 1), sources_(std::ranges::count_if(tasks, &Task::is_source)) {
  try {
    threads_.emplace_back([this] { watch(); });
    while (threads_.size() <= workers) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error& failure) {
    const Lock lock(board_.mutex);
    board_.fail(error("threads", "cannot start the job's {} threads: {}", workers + 1, failure.what())
                    .with_help("lower `parallelism`, or raise the limits on threads and memory")
                    .retryable());
  }
}

Scheduler::~Scheduler() {
  {
    const Lock lock(board_.mutex);
    ending_ = true;
  }
  board_.work.notify_all();
  board_.watch.raise();
  threads_.clear();
}

void Scheduler::work() {
  Lock lock(board_.mutex);
  Task* task = nullptr;
  int looks_left = 0;
  while (!ending_) {
    // An operator's state is in this core's cache, so with other workers about, it is they who write its results.
    const bool stays = shared_ && task != nullptr && task->is_operator() && task->urge() == Task::Urge::Ready;
    task = board_.failure ? nullptr : stays ? task : pick();
    if (task == nullptr) {
      // While an operator hands out pieces, the next comes sooner than a sleeping thread would wake.
      if (looks_left > 0 && running_ > 0) {
        --looks_left;
        lock.unlock();
        std::this_thread::yield();
        lock.lock();
      } else {
        board_.work.wait(lock);
      }
      continue;
    }
    constexpr int kLooksAfterHelping = 200;
    if (task->urge() == Task::Urge::Help) looks_left = kLooksAfterHelping;
    ++running_;
    try {
      task->note_room();
      task->run(lock);
      task->note_room();
    } catch (const std::exception& failure) {
      // Such as a lack of memory. Other jobs may share the process.
      if (!lock.owns_lock()) lock.lock();
      board_.fail(error("internal", "the job cannot go on: {}", failure.what()));
    }
    --running_;
  }
}

Task* Scheduler::pick() {
  Task* reluctant = nullptr;
  Task* busy = nullptr;
  for (size_t index = tasks_.size(); index-- > sources_;) {
    const Task::Urge urge = tasks_[index]->urge();
    if (urge == Task::Urge::Ready) return tasks_[index].get();
    if (urge == Task::Urge::Help) busy = tasks_[index].get();
    if (urge == Task::Urge::Reluctant) reluctant = tasks_[index].get();
  }
  // Sources take turns, so that none starves the others.
  for (size_t offset = 1; offset <= sources_; ++offset) {
    const size_t index = (last_source_ + offset) % sources_;
    if (tasks_[index]->urge() != Task::Urge::Ready) continue;
    last_source_ = index;
    return tasks_[index].get();
  }
  if (busy != nullptr) return busy;
  const auto will_wake = [](const std::unique_ptr<Task>& source) { return source->waiting().has_value(); };
  return running_ == 0 && std::ranges::none_of(tasks_.first(sources_), will_wake) ? reluctant : nullptr;
}

void Scheduler::watch() {
  constexpr Instant::duration kLongestSleep = std::chrono::hours(1);
  bool stop_seen = false;
  Lock lock(board_.mutex);
  while (!ending_) {
    std::vector<pollfd> watched{{board_.watch.descriptor(), POLLIN, 0},
                                {stop_seen ? -1 : board_.host.stop_signal().descriptor(), POLLIN, 0}};
    std::vector<std::pair<Task*, Instant>> waiters;
    const Instant now = board_.host.now();
    Instant::duration sleep = kLongestSleep;
    for (const std::unique_ptr<Task>& task : tasks_) {
      const std::optional<Wait> wait = task->waiting();
      if (!wait) continue;
      watched.push_back({wait->descriptor, POLLIN, 0});
      waiters.emplace_back(task.get(), wait->until.value_or(Instant::max()));
      sleep = std::clamp(waiters.back().second - now, Instant::duration(0), sleep);
    }
    lock.unlock();
    const auto seconds = std::chrono::floor<std::chrono::seconds>(sleep);
    const timespec timeout{seconds.count(), std::chrono::nanoseconds(sleep - seconds).count()};
    ::ppoll(watched.data(), watched.size(), &timeout, nullptr);
    board_.watch.clear();
    lock.lock();

    if (watched[1].revents != 0) board_.news.notify_all();
    stop_seen = stop_seen || watched[1].revents != 0;
    for (size_t index = 0; index < waiters.size(); ++index) {
      if (watched[index + 2].revents == 0 && waiters[index].second > board_.host.now()) continue;
      waiters[index].first->wake();
      board_.work.notify_one();
    }
  }
}

}  // namespace erne
