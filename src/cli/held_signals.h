#pragma once

#include <chrono>
#include <csignal>

namespace erne::cli {

/// From now on, SIGINT and SIGTERM wait to be asked for, also in the threads that start later.
class HeldSignals {
 public:
  HeldSignals() {
    ::sigemptyset(&held_);
    for (const int number : {SIGINT, SIGTERM}) ::sigaddset(&held_, number);
    ::pthread_sigmask(SIG_BLOCK, &held_, nullptr);
  }

  /// Whether one came.
  [[nodiscard]] bool wait(std::chrono::milliseconds patience) const {
    const timespec timeout{patience.count() / 1000, patience.count() % 1000 * 1'000'000};
    return ::sigtimedwait(&held_, nullptr, &timeout) > 0;
  }

 private:
  sigset_t held_{};
};

}  // namespace erne::cli
