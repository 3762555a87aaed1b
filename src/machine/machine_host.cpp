#include "machine/machine_host.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

namespace erne {

Signal::Signal() : descriptor_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) { ERNE_CHECK(descriptor_.is_open()); }

void Signal::raise() const { ::eventfd_write(descriptor(), 1); }

void Signal::clear() const {
  eventfd_t ignored = 0;
  ::eventfd_read(descriptor(), &ignored);
}

Instant MachineHost::now() const {
  return started_ + std::chrono::floor<Instant::duration>(std::chrono::steady_clock::now() - steady_start_);
}

Result<bool> MachineHost::wait(int descriptor, short events, std::optional<Milliseconds> patience) {
  std::array<pollfd, 2> watched{{{descriptor, events, 0}, {abandon_.descriptor(), POLLIN, 0}}};
  const int timeout = patience ? static_cast<int>(std::min<int64_t>(patience->count(), INT32_MAX)) : -1;
  while (::poll(watched.data(), watched.size(), timeout) < 0) {
    if (errno != EINTR) return system_error("wait");
  }
  if (watched[1].revents != 0) return error("abandoned", "another part of the job has failed");
  return watched[0].revents != 0;
}

void MachineHost::request_stop() {
  stopping_ = true;
  stop_.raise();
}

}  // namespace erne
