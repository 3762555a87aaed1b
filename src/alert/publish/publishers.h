#pragma once

#include <mutex>

#include "alert/publish/queue.h"

namespace erne::alert {

/// A queue for each publishment, and one for the history. One thread at a time uses it as Outlets, and any the rest.
class Publishers final : public Outlets {
 public:
  struct Setup {
    fs::path directory;
    Surroundings around;
    History history;
    size_t most_waiting = 0;
    std::function<void(const Error&)> warn;
  };

  explicit Publishers(Setup setup);
  Publishers(const Publishers&) = delete;
  Publishers& operator=(const Publishers&) = delete;
  /// It gives the queues a moment to empty.
  ~Publishers() override;

  /// Before it nothing is delivered, since a replay passes through addresses that have been put right since.
  void open();
  void change(const Change& publishment) override;
  void publish(const std::string& publishment, const Json& alert, Place place) override;
  void keep(const Json& alert, Place place) override;

  /// Makes durable all that was published and kept.
  Status sync();
  /// The files of queues that there are no more. They may go once a checkpoint no longer has those.
  [[nodiscard]] std::vector<fs::path> unused_files() const;

  [[nodiscard]] const History& history() const { return setup_.history; }
  /// Waits a moment for the history to have all that has been kept so far.
  void await_history() const;
  [[nodiscard]] std::optional<Queue::Status> status(const std::string& publishment) const;
  [[nodiscard]] Queue::Status history_status() const { return kept_->status(); }
  /// Null after a mistake.
  [[nodiscard]] HandlerPtr handler_for(const Publishment& publishment, Severity unknown,
                                       Diagnostics& diagnostics) const {
    return make_handler(publishment, setup_.around, setup_.history, unknown, diagnostics);
  }

 private:
  [[nodiscard]] std::shared_ptr<Queue> make_queue(std::string name, std::string_view file,
                                                  Queue::Settled settled) const;
  [[nodiscard]] std::shared_ptr<Queue> find(const std::string& publishment) const;
  [[nodiscard]] std::vector<std::shared_ptr<Queue>> all() const;

  Setup setup_;
  std::shared_ptr<Queue> kept_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Queue>> queues_;
  bool is_open_ = false;
  /// The store has not answered for a second, and is no longer waited for.
  bool has_stalled_ = false;
};

}  // namespace erne::alert
