#pragma once

#include "alert/publish/channels.h"
#include "alert/service/ledger.h"
#include "machine/machine_host.h"

namespace erne::alert {

/// Hosts the Kafka source for one data source, on a thread. Each record that it logs has the events and the offsets
/// behind them, so they count once without waiting for a checkpoint.
class TopicFeed {
 public:
  /// The position from which it reads all that the topic still has.
  static constexpr std::string_view kOldest = "oldest";

  struct Standing {
    /// Since it began.
    uint64_t messages = 0;
    uint64_t rejected = 0;
    /// Those for a stream that does not name this source.
    uint64_t unrouted = 0;
    int64_t lag = 0;
    std::string last_rejection;
    /// Empty while it reads.
    std::string failure;
  };

  /// Null if there is a mistake, or no broker is known. It makes no connection.
  static std::unique_ptr<Source> plan(const Document& source, const Surroundings& around, Severity unknown,
                                      Diagnostics& diagnostics, bool from_oldest = false);

  TopicFeed(DocumentPtr source, const Surroundings& around, Ledger& ledger, std::function<void(const Error&)> warn);
  TopicFeed(const TopicFeed&) = delete;
  TopicFeed& operator=(const TopicFeed&) = delete;
  ~TopicFeed() { stop(); }

  [[nodiscard]] const DocumentPtr& source() const { return source_; }
  [[nodiscard]] Standing standing() const;
  /// It does not wait.
  void stop();
  [[nodiscard]] bool is_done() const { return is_done_; }

 private:
  class Router;

  void run();
  /// Until it fails, or the reader is to be opened again.
  Status read();
  Status log(std::vector<EventBlock> events, std::string position);
  void note(const Standing& more);

  DocumentPtr source_;
  const Surroundings& around_;
  Ledger& ledger_;
  std::function<void(const Error&)> warn_;
  MachineHost host_;
  std::string position_;
  mutable std::mutex mutex_;
  Standing standing_;
  std::atomic<bool> is_done_ = false;
  std::jthread thread_;
};

}  // namespace erne::alert
