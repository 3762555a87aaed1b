#include "alert/publish/queue.h"

#include <mutex>

namespace erne::alert {

/// The courier's thread may outlive the queue.
struct Queue::Shared {
  std::string name;
  Settled settled;
  std::mutex mutex;
  Result<std::shared_ptr<event::Handler>> handler;
  /// The one at work, which an edit may have replaced since.
  std::shared_ptr<event::Handler> busy;
  Status status;
  /// Held while `settled` is called or taken away.
  std::mutex settling;
};

class Queue::Relay final : public event::Handler {
 public:
  explicit Relay(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

  [[nodiscard]] std::string name() const override { return shared_->name; }
  [[nodiscard]] size_t most_at_once() const override {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->handler.value_or(nullptr) ? (*shared_->handler)->most_at_once() : 1;
  }
  [[nodiscard]] Milliseconds wanted_pause() const override {
    return shared_->busy ? shared_->busy->wanted_pause() : Milliseconds();
  }
  bool interrupt() override {
    const std::scoped_lock lock(shared_->mutex);
    return !shared_->busy || shared_->busy->interrupt();
  }

  erne::Status deliver(std::span<const std::string> messages) override {
    std::unique_lock lock(shared_->mutex);
    const Result<std::shared_ptr<Handler>> handler = shared_->handler;
    const std::shared_ptr<Handler> former = std::exchange(shared_->busy, handler.value_or(nullptr));
    lock.unlock();
    // An edit has come between the taking of these and now.
    if (handler && messages.size() > (*handler)->most_at_once())
      return error("busy", "the publishment has changed").retryable();
    erne::Status outcome = handler ? (*handler)->deliver(messages) : Error(handler.error()).retryable();
    const std::string failure =
        outcome ? "" : outcome.error().message + (outcome.error().help.empty() ? "" : "; " + outcome.error().help);
    const bool is_refused = !outcome && !outcome.error().transient && messages.size() == 1;
    if (outcome || is_refused) {
      const std::scoped_lock settling(shared_->settling);
      for (const std::string& alert : shared_->settled ? messages : std::span<const std::string>())
        shared_->settled(alert, failure);
    }
    lock.lock();
    Queue::Status& status = shared_->status;
    status.delivered += outcome ? messages.size() : 0;
    status.refused += is_refused ? 1 : 0;
    status.is_failing = !outcome && outcome.error().transient;
    if (outcome) status.last_delivery = wall_milliseconds();
    if (!outcome) status.last_failure = failure;
    return outcome;
  }

 private:
  std::shared_ptr<Shared> shared_;
};

Queue::Queue(std::string name, const event::Courier::Setup& setup, Settled settled)
    : shared_(std::make_shared<Shared>(std::move(name), std::move(settled))),
      file_(setup.file.value_or("")),
      courier_(std::make_unique<Relay>(shared_), setup) {
  const std::string saved = courier_.wills()["place"];
  Deserializer in(saved);
  posted_before_ = {in.integer(), in.count(), in.count()};
}

Queue::~Queue() {
  const std::scoped_lock settling(shared_->settling);
  shared_->settled = nullptr;
}

void Queue::deliver_by(Result<HandlerPtr> handler) {
  Result<std::shared_ptr<event::Handler>> former = std::move(handler);
  const std::scoped_lock lock(shared_->mutex);
  std::swap(shared_->handler, former);
  if (!shared_->handler) shared_->status.last_failure = shared_->handler.error().message;
  shared_->status.is_failing = !shared_->handler;
}

void Queue::post(std::string alert, Outlets::Place place) {
  if (place <= posted_before_) return;
  const auto [time, number, ordinal] = place;
  courier_.post({std::move(alert)},
                event::Outbox::Will{"place", Serializer().integer(time).count(number).count(ordinal).take()});
}

Queue::Status Queue::status() const {
  const event::Courier::Standing standing = courier_.standing();
  const std::scoped_lock lock(shared_->mutex);
  Status status = shared_->status;
  status.standing = standing;
  return status;
}

}  // namespace erne::alert
