#pragma once

#include <thread>

#include "event/handler.h"
#include "event/outbox.h"

namespace erne::event {

/// Brings messages to one handler, in order, on a thread of its own. Nothing that the handler does can hold up a
/// caller.
class Courier {
 public:
  using Clock = std::chrono::steady_clock;

  struct Setup {
    /// Such as "events", for warnings, which `warn` gets from any thread until `finish` returns.
    std::string cargo;
    std::function<void(const Error&)> warn;
    size_t most_waiting = 0;
    /// Where undelivered messages are kept for the next run, if anywhere.
    std::optional<fs::path> file;
    /// Whether it delivers nothing before `resume`.
    bool is_held = false;
    /// Whether it waits a moment for more, where the handler takes several at once.
    bool gathers = true;
  };

  struct Standing {
    size_t waiting = 0;
    size_t bytes = 0;
    uint64_t dropped = 0;
  };

  Courier(std::unique_ptr<Handler> handler, const Setup& setup);
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  ~Courier() { finish(Clock::now()); }

  void post(Message message, const std::optional<Outbox::Will>& will = std::nullopt);
  /// Those that are in force. At first they are what an earlier run has left.
  [[nodiscard]] std::map<std::string, std::string> wills() const;
  [[nodiscard]] bool is_behind() const { return standing().waiting > 0; }
  [[nodiscard]] Standing standing() const;
  /// Makes durable all that was posted. It fails without a file.
  Status sync();
  /// Also ends a pause for more, or after a failure.
  void resume();

  /// No more messages come, so it stops gathering and pausing.
  void hurry();
  /// Waits for the rest until `deadline`, and warns of all that was not delivered. Returns false if the handler is
  /// still busy. Its thread is then left to itself, and the process should end without running destructors.
  bool finish(Clock::time_point deadline);

 private:
  class Route;

  std::shared_ptr<Route> route_;
  std::thread thread_;
};

}  // namespace erne::event
