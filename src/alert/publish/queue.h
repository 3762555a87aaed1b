#pragma once

#include "alert/live/machine.h"
#include "alert/publish/channels.h"
#include "event/courier.h"

namespace erne::alert {

/// The durable queue of one publishment, with a thread of its own. It outlives edits of that publishment, so alerts
/// that wait for a wrong address go to the right one. Any thread may ask for its status.
class Queue {
 public:
  /// With why it was refused, or nothing if it was delivered.
  using Settled = std::function<void(const std::string& alert, std::string_view failure)>;

  struct Status {
    event::Courier::Standing standing;
    /// Since the server started.
    uint64_t delivered = 0;
    uint64_t refused = 0;
    int64_t last_delivery = 0;
    /// Whether the last try failed, and will be repeated.
    bool is_failing = false;
    std::string last_failure;
  };

  Queue(std::string name, const event::Courier::Setup& setup, Settled settled);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  /// Without a handler, alerts wait.
  void deliver_by(Result<HandlerPtr> handler);
  /// It leaves out one that it had before a crash.
  void post(std::string alert, Outlets::Place place);
  [[nodiscard]] Status status() const;
  [[nodiscard]] event::Courier& courier() { return courier_; }
  [[nodiscard]] const fs::path& file() const { return file_; }

 private:
  struct Shared;
  class Relay;

  std::shared_ptr<Shared> shared_;
  fs::path file_;
  event::Courier courier_;
  Outlets::Place posted_before_;
};

}  // namespace erne::alert
