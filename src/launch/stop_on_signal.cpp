#include "launch/stop_on_signal.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace erne {
namespace {

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a signal handler takes no argument
std::atomic<LocalHost*> stopped_host = nullptr;
std::atomic<int64_t> first_signal_ms = 0;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void say(std::string_view text) { std::ignore = ::write(STDERR_FILENO, text.data(), text.size()); }

void on_signal(int /*number*/) {
  const int saved_errno = errno;
  LocalHost* host = stopped_host;
  if (host == nullptr) return;
  if (!host->stopping()) {
    first_signal_ms = epoch_milliseconds(host->now());
    host->request_stop();
    say("\nStopping at a last checkpoint; another signal ends the job without it\n");
  } else if (epoch_milliseconds(host->now()) - first_signal_ms >= 1000) {
    say("\nEnded without a last checkpoint\n");
    ::_exit(EXIT_FAILURE);
  }
  errno = saved_errno;
}

}  // namespace

StopOnSignal::StopOnSignal(LocalHost& host) {
  stopped_host = &host;
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
}

StopOnSignal::~StopOnSignal() { stopped_host = nullptr; }

}  // namespace erne
