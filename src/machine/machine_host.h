#pragma once

#include <atomic>
#include <functional>

#include "api/host.h"
#include "base/file.h"

namespace erne {

/// A flag that poll(2) can wait for.
class Signal {
 public:
  Signal();

  void raise() const;
  void clear() const;
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

 private:
  Descriptor descriptor_;
};

/// A host in this process, on the machine's own clock.
class MachineHost : public Host {
 public:
  using Warn = std::function<void(const Error&)>;
  using Print = std::function<Status(std::string_view)>;

  /// Both are called from any thread.
  explicit MachineHost(Warn warn, Print print = {}) : warn_(std::move(warn)), print_(std::move(print)) {}

  [[nodiscard]] Instant now() const final;
  [[nodiscard]] bool stopping() const final { return stopping_; }
  Result<bool> wait(int descriptor, short events, std::optional<Milliseconds> patience) final;
  Status print(std::string_view text) final { return print_(text); }
  void warn(const Error& warning) final { warn_(warning); }

  /// Asks for an orderly end, which for a job is a last checkpoint. Any thread may call it.
  void request_stop();
  [[nodiscard]] const Signal& stop_signal() const { return stop_; }
  /// While it is raised, every `wait` fails.
  [[nodiscard]] const Signal& abandon_signal() const { return abandon_; }

 private:
  Warn warn_;
  Print print_;
  Instant started_ = wall_time();
  std::chrono::steady_clock::time_point steady_start_ = std::chrono::steady_clock::now();
  std::atomic<bool> stopping_ = false;
  Signal stop_;
  Signal abandon_;
};

}  // namespace erne
