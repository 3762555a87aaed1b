#include "alert/publish/publishers.h"

#include <thread>

#include "base/crash_point.h"
#include "base/text.h"

namespace erne::alert {

Publishers::Publishers(Setup setup) : setup_(std::move(setup)), kept_(make_queue("the history", "history", {})) {
  // A queue forgets what it has delivered, so that must be on disk.
  kept_->deliver_by(make_store_handler([history = setup_.history](std::span<const std::string> alerts) -> Status {
    ERNE_TRY(history.keep(alerts));
    return history.sync().transform_error([](Error cause) { return std::move(cause).retryable(); });
  }));
  kept_->courier().resume();
}

Publishers::~Publishers() {
  const auto deadline = event::Courier::Clock::now() + std::chrono::seconds(2);
  for (const auto& queue : all()) queue->courier().hurry();
  for (const auto& queue : all()) queue->courier().finish(deadline);
}

std::shared_ptr<Queue> Publishers::make_queue(std::string name, std::string_view file, Queue::Settled settled) const {
  const auto warn = [warn = setup_.warn](Error warning) {
    // The courier's advice is about the settings of a job's events.
    if (warning.help.contains("`events.")) warning.help.clear();
    warn(warning);
  };
  // Only the history, which notes no deliveries, has time to gather alerts for one flush.
  const bool gathers = !settled;
  return std::make_shared<Queue>(
      std::move(name),
      event::Courier::Setup{"alerts", warn, setup_.most_waiting, setup_.directory / file, true, gathers},
      std::move(settled));
}

std::shared_ptr<Queue> Publishers::find(const std::string& publishment) const {
  const std::scoped_lock lock(mutex_);
  const auto found = queues_.find(publishment);
  return found != queues_.end() ? found->second : nullptr;
}

std::vector<std::shared_ptr<Queue>> Publishers::all() const {
  std::vector<std::shared_ptr<Queue>> queues{kept_};
  const std::scoped_lock lock(mutex_);
  std::ranges::copy(queues_ | std::views::values, std::back_inserter(queues));
  return queues;
}

void Publishers::open() {
  is_open_ = true;
  for (const auto& queue : all()) queue->courier().resume();
}

void Publishers::change(const Change& publishment) {
  const std::string& name = publishment.id;
  std::shared_ptr<Queue> queue = find(name);
  if (!publishment.after) {
    if (const size_t left = queue ? queue->status().standing.waiting : 0; left > 0 && is_open_)
      setup_.warn(error("undelivered", "the publishment {} was deleted with {} still waiting", quote(name),
                        counted(left, "alert")));
    const std::scoped_lock lock(mutex_);
    queues_.erase(name);
    return;
  }
  if (!queue) {
    const auto note = [history = setup_.history, name](const std::string& alert, std::string_view failure) {
      // Without it the alert's status is unknown, which must not hold up the next.
      std::ignore = history.note_delivery(Json::parse(alert), name, wall_milliseconds(), failure);
    };
    queue = make_queue("the publishment " + quote(name),
                       fmt::format("{:016x}-{}", stable_hash(name), publishment.after->created), note);
    const std::scoped_lock lock(mutex_);
    queues_[name] = queue;
  }
  Diagnostics diagnostics;
  HandlerPtr handler = handler_for(std::get<Publishment>(publishment.after->parsed), Severity::Note, diagnostics);
  queue->deliver_by(verdict(diagnostics).transform([&](const std::string& /*notes*/) { return std::move(handler); }));
  if (is_open_) queue->courier().resume();
}

void Publishers::publish(const std::string& publishment, const Json& alert, Place place) {
  if (is_open_) crash_point("alert-unqueued");
  find(publishment)->post(event::to_text(alert), place);
}

void Publishers::keep(const Json& alert, Place place) {
  // A storm slows the streams down, and does not overrun a store that works.
  const auto is_behind = [&](const Queue::Status& status) {
    return !status.is_failing &&
           (status.standing.waiting >= setup_.most_waiting || status.standing.bytes > event::Outbox::kMostBytes / 2);
  };
  for (int waited = 0; waited < 1000 && !has_stalled_ && is_behind(kept_->status()); ++waited)
    std::this_thread::sleep_for(Milliseconds(1));
  has_stalled_ = is_behind(kept_->status());
  kept_->post(event::to_text(alert), place);
}

void Publishers::await_history() const {
  const auto settled = [](const Queue::Status& status) {
    return status.delivered + status.refused + status.standing.dropped;
  };
  const Queue::Status before = kept_->status();
  if (before.standing.waiting > 0 && !before.is_failing) kept_->courier().resume();
  for (int waited = 0; waited < 1000; ++waited) {
    const Queue::Status now = kept_->status();
    if (now.is_failing || now.standing.waiting == 0 || settled(now) >= settled(before) + before.standing.waiting)
      return;
    std::this_thread::sleep_for(Milliseconds(1));
  }
}

Status Publishers::sync() {
  for (const auto& queue : all()) ERNE_TRY(queue->courier().sync());
  return {};
}

std::vector<fs::path> Publishers::unused_files() const {
  const std::vector<std::shared_ptr<Queue>> queues = all();
  std::vector<fs::path> unused;
  std::error_code code;
  for (fs::directory_iterator entry(setup_.directory, code); !code && entry != fs::directory_iterator();
       entry.increment(code)) {
    if (std::ranges::none_of(queues, [&](const auto& queue) { return queue->file().stem() == entry->path().stem(); }))
      unused.push_back(entry->path());
  }
  return unused;
}

std::optional<Queue::Status> Publishers::status(const std::string& publishment) const {
  const std::shared_ptr<Queue> queue = find(publishment);
  return queue ? std::optional(queue->status()) : std::nullopt;
}

}  // namespace erne::alert
