#pragma once

#include <absl/container/btree_map.h>

#include "alert/model/events.h"

namespace erne::alert {

/// Holds the events of one policy in the aligned windows of its `sortSpec`, and lets them go in the order of time.
class Sorter {
 public:
  /// Without a row, only time has passed.
  using Deliver = std::function<void(size_t input, const Value* row, int64_t time)>;

  Sorter(PolicyDefinition::Sorting sorting, Deliver deliver) : sorting_(sorting), deliver_(std::move(deliver)) {}

  /// False if it is late.
  bool hold(size_t input, std::span<const Value> row, int64_t time, int64_t now);
  /// Lets go of the windows that a stream with this clock is done with, and of those that have waited long enough.
  void release(int64_t clock, int64_t now);
  /// Lets go of all before this time, after which no earlier event is taken.
  void release_before(int64_t time);

  [[nodiscard]] bool is_empty() const { return held_.empty(); }
  [[nodiscard]] int64_t earliest() const { return held_.empty() ? kEndOfTime : held_.begin()->first; }
  [[nodiscard]] int64_t window_end(int64_t time) const;
  /// What a stream's clock must show before this time is let go.
  [[nodiscard]] int64_t clock_to_pass(int64_t time) const { return saturating_add(window_end(time), sorting_.margin); }
  /// When the earliest window has waited long enough.
  [[nodiscard]] int64_t patient_until() const { return waits_.empty() ? kEndOfTime : waits_.begin()->second; }
  [[nodiscard]] size_t bytes() const { return bytes_; }

  void save(Serializer& out) const;
  void load(Deserializer& in);

 private:
  static constexpr size_t kEntryBytes = 64;

  void pass_on(int64_t before);

  PolicyDefinition::Sorting sorting_;
  Deliver deliver_;
  /// Each is its input and its values. Those of one time stay in their order.
  absl::btree_multimap<int64_t, std::string> held_;
  /// For the end of each window that holds any.
  std::map<int64_t, int64_t> waits_;
  int64_t floor_ = kStartOfTime;
  size_t bytes_ = 0;
};

}  // namespace erne::alert
