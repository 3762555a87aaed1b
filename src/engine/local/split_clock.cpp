#include "engine/local/split_clock.h"

#include <algorithm>

namespace erne {

void SplitClock::see(size_t split, const Batch& batch, Instant now) {
  // It goes by its name, since the columns may change.
  const std::optional<size_t> column = find_field(batch.table->fields, column_);
  if (!column) return;
  // One bad clock must not move time.
  const int64_t limit = epoch_milliseconds(now + std::chrono::hours(1));
  Split& own = splits_[split];
  own.silent_since.reset();
  const std::vector<int64_t> times = event_times(batch.columns[*column]);
  for (size_t row = 0; row < batch.rows; ++row) {
    if (times[row] > own.latest && times[row] <= limit && !batch.columns[*column].is_null(row)) own.latest = times[row];
  }
  if (batch.watermarks && std::ranges::contains(batch.watermarks->columns, *column))
    own.latest = std::max(own.latest, std::min(batch.watermarks->times.back(), limit));
}

std::optional<int64_t> SplitClock::time(Instant now) const {
  constexpr std::chrono::minutes kIdleAfter{1};
  std::optional<int64_t> least;
  for (const Split& split : splits_) {
    if (split.latest == kEndOfTime || (split.silent_since && now - *split.silent_since >= kIdleAfter)) continue;
    least = std::min(least.value_or(kEndOfTime), waits_for_pauses_ ? split.at_pause : split.latest);
  }
  return least;
}

void SplitClock::save(Serializer& out) const {
  out.count(splits_.size());
  for (const Split& split : splits_) {
    out.integer(split.latest).integer(split.at_pause).flag(split.silent_since.has_value());
    if (split.silent_since) out.integer(split.silent_since->time_since_epoch().count());
  }
}

void SplitClock::load(Deserializer& in) {
  std::vector<Split> saved(in.length());
  for (Split& split : saved) {
    split = {in.integer(), in.integer()};
    if (in.flag()) split.silent_since = Instant(Instant::duration(in.integer()));
  }
  saved.resize(splits_.size());
  splits_ = std::move(saved);
}

}  // namespace erne
