#include "server/jobs/event_feed.h"

#include <fmt/format.h>

namespace erne::server {

void EventFeed::post(int64_t job, std::string json) {
  constexpr size_t kMostKept = 10'000;
  const std::scoped_lock lock(mutex_);
  events_.emplace_back(job, std::move(json));
  for (; events_.size() > kMostKept; ++first_) events_.pop_front();
  posted_.notify_all();
}

uint64_t EventFeed::end() const {
  const std::scoped_lock lock(mutex_);
  return first_ + events_.size();
}

std::optional<std::string> EventFeed::read(uint64_t& next, std::optional<int64_t> job,
                                           std::chrono::milliseconds patience) const {
  std::unique_lock lock(mutex_);
  const auto has_news = [&] { return next != first_ + events_.size(); };
  posted_.wait_for(lock, patience, [&] { return is_closed_ || has_news(); });
  if (is_closed_ && !has_news()) return std::nullopt;
  std::string text;
  if (next < first_ || next > first_ + events_.size()) {
    text = "event: gap\ndata: {}\n\n";
    next = first_;
  }
  for (; has_news(); ++next) {
    const auto& [owner, json] = events_[next - first_];
    if (job.value_or(owner) == owner) text += fmt::format("id: {}\ndata: {}\n\n", next, json);
  }
  return text;
}

void EventFeed::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  posted_.notify_all();
}

}  // namespace erne::server
