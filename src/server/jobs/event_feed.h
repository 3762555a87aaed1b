#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

namespace erne::server {

/// The latest events of all jobs, for those who follow them. A follower that is slow holds up nobody. Any thread may
/// call it.
class EventFeed {
 public:
  /// Numbers start at the time in microseconds, so those of an earlier process are lower.
  explicit EventFeed(uint64_t first_number) : first_(first_number) {}

  void post(int64_t job, std::string json);
  /// The number of the next event.
  [[nodiscard]] uint64_t end() const;
  /// Server-sent events from `next` on, which it moves. It is empty if none came in time, and nothing after `close`.
  std::optional<std::string> read(uint64_t& next, std::optional<int64_t> job, std::chrono::milliseconds patience) const;
  void close();

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable posted_;
  std::deque<std::pair<int64_t, std::string>> events_;
  uint64_t first_;
  bool is_closed_ = false;
};

}  // namespace erne::server
