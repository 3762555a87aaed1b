#pragma once

#include <chrono>
#include <mutex>

#include "engine/local/runner.h"

namespace erne::cli {

/// All output of a running job, so that a line of progress never mixes with the rest. Any thread may call it.
class Terminal {
 public:
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { say(""); }

  [[nodiscard]] bool shows_progress() const { return interactive_; }
  Status print(std::string_view data);
  /// These are masked in all that is said from now on.
  Secrets secrets;
  /// Whether a job could not be loaded only because a server did not answer.
  bool world_has_failed = false;

  void say(std::string_view message);
  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  void erase_progress();

  bool interactive_;
  bool data_is_shown_;
  std::mutex data_mutex_;
  std::mutex mutex_;
  bool has_progress_ = false;
  /// The rate is taken over about a second.
  std::optional<std::pair<Clock::time_point, uint64_t>> mark_;
  std::optional<double> rate_;
};

}  // namespace erne::cli
