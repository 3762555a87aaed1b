#include "event/courier.h"

#include <condition_variable>
#include <mutex>

#include "base/random.h"
#include "base/text.h"

namespace erne::event {

/// All that the thread touches, since it may outlive its courier.
class Courier::Route {
 public:
  using Lock = std::unique_lock<std::mutex>;

  Route(std::unique_ptr<Handler> handler, const Setup& setup)
      : setup_(setup), name_(handler->name()), handler_(std::move(handler)), outbox_(setup.most_waiting) {
    if (!setup.file) return;
    const Result<size_t> damaged = outbox_.attach(*setup.file);
    if (!damaged)
      warn(error("outbox", "{} for {} will not outlive this run: {}", setup.cargo, name_, damaged.error().message));
    if (damaged.value_or(0) > 0)
      warn(error("outbox", "the last {} of {} are damaged, and the {} in them are lost", counted(*damaged, "byte"),
                 setup.file->string(), setup.cargo));
  }

  void post(Message message, const std::optional<Outbox::Will>& will) {
    const Lock lock(mutex_);
    outbox_.add(std::move(message), will);
    changed_.notify_all();
  }
  template <class Look>
  auto look(Look at) {
    const Lock lock(mutex_);
    return at(outbox_);
  }

  void resume() {
    const Lock lock(mutex_);
    is_held_ = false;
    is_roused_ = true;
    pause_ = kFirstPause;
    changed_.notify_all();
  }

  void hurry() {
    const Lock lock(mutex_);
    hurries_ = true;
    changed_.notify_all();
  }

  bool finish(Clock::time_point deadline) {
    hurry();
    Lock lock(mutex_);
    const bool has_ended = changed_.wait_until(lock, deadline, [&] { return has_ended_; });
    if (const std::shared_ptr<File> file = outbox_.file(); file && outbox_.size() > 0) std::ignore = file->sync();
    report();
    is_abandoned_ = true;
    changed_.notify_all();
    if (has_ended || !handler_ || !handler_->interrupt()) return has_ended;
    return changed_.wait_for(lock, kGathering, [&] { return has_ended_; });
  }

  void run() {
    Lock lock(mutex_);
    changed_.wait(lock, [&] { return hurries_ || !is_held_; });
    while (!is_held_ && !is_abandoned_ &&
           (!hurries_ || (outbox_.size() > 0 && failures_in_a_hurry_ < kTriesInAHurry))) {
      if (outbox_.needs_compacting()) outbox_.compact();
      if (const std::optional<Error> failure = outbox_.take_failure())
        warn(error("outbox", "{} for {} will not outlive this run: {}", setup_.cargo, name_, failure->message));
      if (outbox_.size() > 0) {
        deliver_some(lock);
        continue;
      }
      changed_.wait(lock, [&] { return hurries_ || outbox_.size() > 0; });
      if (most_at_once_ > 1 && setup_.gathers)
        changed_.wait_for(lock, kGathering, [&] { return hurries_ || is_roused_; });
    }
    std::unique_ptr<Handler> handler = std::move(handler_);
    lock.unlock();
    handler.reset();
    lock.lock();
    has_ended_ = true;
    changed_.notify_all();
  }

 private:
  static constexpr Milliseconds kGathering{100};
  static constexpr Milliseconds kFirstPause{100};
  static constexpr Milliseconds kLongestPause{30'000};
  static constexpr int kTriesInAHurry = 4;
  static constexpr size_t kMostBytesAtOnce = size_t{1} << 20U;

  void warn(const Error& warning) const {
    if (!is_abandoned_) setup_.warn(warning);
  }

  Status call_handler(std::span<const std::string> messages) {
    try {
      return handler_->deliver(messages);
    } catch (const std::exception& thrown) {
      return error("handler", "{}", thrown.what());
    } catch (...) {
      return error("handler", "it threw an exception");
    }
  }

  void deliver_some(Lock& lock) {
    most_at_once_ = handler_->most_at_once();
    const Outbox::Taken taken = outbox_.take(std::min(portion_, most_at_once_), kMostBytesAtOnce);
    const std::shared_ptr<File> file = outbox_.file();
    const bool hurried = hurries_;
    is_roused_ = false;
    lock.unlock();
    // What a receiver has seen must not be forgotten in a power cut, or a run that it saw start would never end.
    if (file) std::ignore = file->sync();
    const Status outcome = call_handler(taken.messages);
    lock.lock();
    if (is_abandoned_) return;
    outbox_.give_back();
    if (!outcome && outcome.error().transient) {
      back_off(lock, outcome.error(), hurried);
    } else if (!outcome && taken.messages.size() > 1) {
      portion_ = taken.messages.size() / 2;
    } else {
      if (!outcome && refused_++ == 0) first_refusal_ = outcome.error().message;
      outbox_.settle(taken.last);
      portion_ = std::min(2 * portion_, most_at_once_);
      pause_ = kFirstPause;
      trouble_.reset();
    }
  }

  void back_off(Lock& lock, const Error& cause, bool hurried) {
    if (!trouble_ && !hurries_)
      warn(error("undelivered", "cannot send {} to {}: {}; they are tried again", setup_.cargo, name_, cause.message)
               .with_help(cause.help));
    trouble_ = cause;
    if (hurried) {
      if (++failures_in_a_hurry_ < kTriesInAHurry)
        changed_.wait_for(lock, std::max(kFirstPause * failures_in_a_hurry_, handler_->wanted_pause()),
                          [&] { return is_abandoned_; });
      return;
    }
    const Milliseconds jittered = pause_ / 2 + Milliseconds(random_bits() % pause_.count());
    pause_ = std::min(2 * pause_, kLongestPause);
    // A handler that is down for long must not let the file grow meanwhile.
    const auto is_interrupted = [&] { return hurries_ || is_roused_ || outbox_.needs_compacting(); };
    changed_.wait_for(lock, std::max(jittered, handler_->wanted_pause()), is_interrupted);
  }

  void report() {
    const auto some = [&](uint64_t count) {
      return fmt::format("{} of the {} for {}", with_commas(count), setup_.cargo, name_);
    };
    if (refused_ > 0)
      warn(error("undelivered", "{} failed there, the first because {}", some(refused_), first_refusal_));
    if (outbox_.dropped() > 0)
      warn(error("undelivered", "{} were dropped, since too many waited", some(outbox_.dropped()))
               .with_help("raise `events.max_waiting`"));
    outbox_.forget_dropped();
    if (outbox_.size() == 0) return;
    warn(error("undelivered", "{} were not delivered, since {}; they {}", some(outbox_.size()),
               trouble_ ? trouble_->message : "it took too long", outbox_.file() ? "wait for the next run" : "are lost")
             .with_help("`events.flush_timeout` is how long the end of a job waits")
             .with_help(trouble_ && !outbox_.file() ? "with --state, they are kept for the next run" : "")
             .with_help(trouble_ ? trouble_->help : ""));
  }

  Setup setup_;
  std::string name_;
  std::unique_ptr<Handler> handler_;
  size_t most_at_once_ = handler_->most_at_once();
  std::mutex mutex_;
  std::condition_variable changed_;
  Outbox outbox_;
  size_t portion_ = most_at_once_;
  Milliseconds pause_ = kFirstPause;
  std::optional<Error> trouble_;
  uint64_t refused_ = 0;
  std::string first_refusal_;
  int failures_in_a_hurry_ = 0;
  bool is_held_ = setup_.is_held;
  bool is_roused_ = false;
  bool hurries_ = false;
  bool has_ended_ = false;
  bool is_abandoned_ = false;
};

Courier::Courier(std::unique_ptr<Handler> handler, const Setup& setup)
    : route_(std::make_shared<Route>(std::move(handler), setup)), thread_([route = route_] { route->run(); }) {}

void Courier::post(Message message, const std::optional<Outbox::Will>& will) { route_->post(std::move(message), will); }

std::map<std::string, std::string> Courier::wills() const {
  return route_->look([](const Outbox& outbox) { return outbox.wills(); });
}

Courier::Standing Courier::standing() const {
  return route_->look([](const Outbox& outbox) { return Standing{outbox.size(), outbox.bytes(), outbox.dropped()}; });
}

Status Courier::sync() {
  const std::shared_ptr<File> file = route_->look([](const Outbox& outbox) { return outbox.file(); });
  return file ? file->sync() : error("outbox", "a queue has no file");
}

void Courier::resume() { route_->resume(); }

void Courier::hurry() { route_->hurry(); }

bool Courier::finish(Clock::time_point deadline) {
  if (!thread_.joinable()) return true;
  const bool has_ended = route_->finish(deadline);
  has_ended ? thread_.join() : thread_.detach();
  return has_ended;
}

}  // namespace erne::event
