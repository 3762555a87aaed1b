#include "engine/hosted/outlet.h"

#include <algorithm>

namespace erne::hosted {

Outlet::Outlet(const Deployment& deployment, size_t link, size_t subtask, const Splits& splits)
    : index_(link),
      link_(deployment.topology.links[link]),
      far_end_(deployment.topology.nodes[link_.to]),
      stateful_(deployment.stage_of(link_.to).stateful()),
      turn_(subtask),
      all_splits_(splits.all),
      keeps_lead_(deployment.stage_of(link_.from).source() != nullptr) {
  for (size_t split = 0; split < splits.numbers.size(); ++split)
    splits_.push_back({splits.numbers[split], split < splits.latest.size() ? splits.latest[split] : kStartOfTime});
  const Stage& reader = deployment.stage_of(link_.to);
  if (stateful_ == nullptr) {
    if (const std::optional<size_t> column = reader.sink()->event_time())
      clock_.emplace(link_.table->fields[*column].name, splits_.size(), deployment.stage_of(link_.from).watches);
    return;
  }
  demand_ = stateful_->demand(link_.input);
  conformer_.emplace(link_.table, demand_.columns);
  for (size_t target = 0; target < far_end_.parallelism; ++target)
    ranges_.push_back(PartRange::of_subtask(target, far_end_.parallelism, far_end_.parts));
}

Status Outlet::send(Message message, Instant now, std::deque<Parcel>& parcels, std::map<size_t, Counts>& counts) {
  if (const auto* end = std::get_if<SplitEnd>(&message)) {
    if (clock_) clock_->end(end->split);
    tell_all(end->split, SplitEnd(), parcels);
  } else if (const auto* pause = std::get_if<CaughtUp>(&message)) {
    if (clock_) clock_->catch_up(pause->split, now);
    tell_all(pause->split, CaughtUp(), parcels);
  }
  auto* rows = std::get_if<RowsMessage>(&message);
  if (rows == nullptr) return {};
  if (stateful_ != nullptr) {
    counts[far_end_.stage].rows_in += rows->batch.rows + rows->screened_out;
    return deal(*rows, parcels);
  }
  if (clock_) clock_->see(rows->split, rows->batch, now);
  rows->batch.watermarks.reset();
  if (rows->batch.rows == 0 && !rows->batch.change) return {};
  const size_t target = (link_.spreads ? turn_++ : turn_) % far_end_.parallelism;
  parcels.push_back({index_, target, splits_[rows->split].number, all_splits_, std::move(rows->batch)});
  return {};
}

Status Outlet::deal(const RowsMessage& rows, std::deque<Parcel>& parcels) {
  Result<Batch> batch = conformer_ ? conformer_->conform(rows.batch) : rows.batch;
  if (!batch) return std::move(batch.error()).with_help("change the policy to fit, and run the job again");
  for (size_t column = 0; column < demand_.columns.size(); ++column) {
    if (!demand_.columns[column]) batch->columns[column] = Column::absent(batch->rows);
  }
  batch->places.reset();
  batch->event_times.clear();
  Split& split = splits_[rows.split];
  split.is_awaited = true;
  const int64_t before = split.latest;
  if (demand_.event_time && batch->rows > 0) {
    const Column& column = batch->columns[*demand_.event_time];
    const std::vector<int64_t> times = event_times(column);
    for (size_t row = 0; row < times.size(); ++row)
      split.latest = column.is_null(row) ? split.latest : std::max(split.latest, times[row]);
  }
  std::vector<Batch> pieces = stateful_->deal(link_.input, *batch, ranges_);
  size_t bytes = 0;
  for (size_t target = 0; target < pieces.size(); ++target) {
    Batch& piece = pieces[target];
    if (piece.rows == 0 && !piece.watermarks) continue;
    // An operator holds more for a row than its values.
    constexpr size_t kBytesPerArrival = 16;
    bytes += piece.bytes() + kBytesPerArrival * (piece.rows + (piece.watermarks ? piece.watermarks->gaps.size() : 0));
    parcels.push_back({index_, target, split.number, all_splits_, std::move(piece), before});
  }
  if (!keeps_lead_ || !demand_.event_time) return {};
  lead_.emplace(split.latest, bytes);
  lead_bytes_ += bytes;
  return {};
}

void Outlet::tell_all(size_t split, const decltype(Parcel::content)& news, std::deque<Parcel>& parcels) {
  Split& own = splits_[split];
  own.is_awaited = false;
  for (size_t target = 0; target < ranges_.size(); ++target)
    parcels.push_back({index_, target, own.number, all_splits_, news, own.latest});
}

std::optional<int64_t> Outlet::time(Instant now) const {
  if (clock_) return clock_->time(now);
  std::optional<int64_t> least;
  for (const Split& split : keeps_lead_&& demand_.event_time ? splits_ : std::span<const Split>()) {
    if (split.is_awaited) least = std::min(least.value_or(kEndOfTime), split.latest);
  }
  return least;
}

bool Outlet::is_ahead_of(int64_t floor) {
  for (; !lead_.empty() && lead_.top().first <= floor; lead_.pop()) lead_bytes_ -= lead_.top().second;
  // The subtask that all wait for must go on.
  return is_leading() && time({}).value_or(kEndOfTime) > floor;
}

void Outlet::save(Serializer& out) const {
  if (clock_) clock_->save(out);
}

void Outlet::load(Deserializer& in) {
  if (clock_) clock_->load(in);
}

}  // namespace erne::hosted
