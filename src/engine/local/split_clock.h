#pragma once

#include <optional>
#include <vector>

#include "api/host.h"
#include "data/batch.h"
#include "data/event_time.h"

namespace erne {

/// How far one column of event time has come in all splits of a task's output.
class SplitClock {
 public:
  /// With `waits_for_pauses`, time moves only when a split has caught up.
  SplitClock(std::string column, size_t splits, bool waits_for_pauses)
      : column_(std::move(column)), waits_for_pauses_(waits_for_pauses), splits_(splits) {}

  void see(size_t split, const Batch& batch, Instant now);
  void end(size_t split) { splits_[split].latest = kEndOfTime; }
  void catch_up(size_t split, Instant now) {
    splits_[split].at_pause = splits_[split].latest;
    if (!splits_[split].silent_since) splits_[split].silent_since = now;
  }

  /// The least among the splits that are not idle. Nothing if all are.
  [[nodiscard]] std::optional<int64_t> time(Instant now) const;

  /// For a task that goes on in another process.
  void save(Serializer& out) const;
  void load(Deserializer& in);

 private:
  struct Split {
    int64_t latest = kStartOfTime;
    int64_t at_pause = kStartOfTime;
    std::optional<Instant> silent_since;
  };

  std::string column_;
  bool waits_for_pauses_;
  std::vector<Split> splits_;
};

}  // namespace erne
