#include "transform/policy/time_merger.h"

#include <algorithm>

namespace erne {
namespace {

Error changed_input() {
  return error("state-mismatch", "the inputs of this policy are not those that the checkpoint holds rows of")
      .with_help("put the earlier columns back, or start again with an empty state directory");
}

}  // namespace

TimeMerger::TimeMerger(std::span<const Channel> channels, int64_t most_disorder, Deliver deliver)
    : most_disorder_(most_disorder), deliver_(std::move(deliver)) {
  for (size_t channel = 0; channel < channels.size(); ++channel) {
    first_split_.push_back(splits_.size());
    for (size_t split = 0; split < channels[channel].splits; ++split) {
      splits_.push_back({{channel, split}, channels[channel].input});
      frontiers_.insert(frontier(splits_.size() - 1));
    }
  }
}

std::vector<Arrival> TimeMerger::add(Origin origin, const Batch& batch, std::vector<Arrival> arrivals,
                                     Selection* overtaken) {
  const size_t split = index_of(origin);
  frontiers_.erase(frontier(split));
  std::vector<Arrival> late;
  bool ordered = true;
  int64_t latest = splits_[split].latest;
  const int64_t delivered = delivered_;
  size_t kept = 0;
  for (const Arrival& arrival : arrivals) {
    const bool lags = arrival.time < latest && arrival.time < saturating_add(latest, -most_disorder_);
    if (lags || arrival.time < delivered) {
      if (!lags && overtaken != nullptr && arrival.row != Arrival::kNoRow) overtaken->push_back(arrival.row);
      late.push_back(arrival);
      continue;
    }
    ordered = ordered && arrival.time >= latest;
    latest = std::max(latest, arrival.time);
    if (!late.empty()) arrivals[kept] = arrival;
    ++kept;
  }
  arrivals.resize(kept);
  std::erase_if(late,
                [](const Arrival& arrival) { return arrival.row == Arrival::kNoRow && arrival.rows_left_out == 0; });
  splits_[split].latest = latest;
  frontiers_.insert(frontier(split));
  if (!ordered) std::ranges::stable_sort(arrivals, {}, &Arrival::time);
  if (!arrivals.empty()) hold(split, {batch, std::move(arrivals)});
  release();
  return late;
}

void TimeMerger::set_aside(Origin origin) {
  frontiers_.erase(frontier(index_of(origin)));
  release();
}

std::optional<Origin> TimeMerger::slowest() const {
  return runs_.empty() || frontiers_.empty() ? std::nullopt : std::optional(splits_[frontiers_.begin()->second].origin);
}

size_t TimeMerger::held_rows() const {
  size_t rows = held_;
  for (const auto& [key, run] : runs_)
    rows -= std::ranges::count(std::span(run->arrivals).subspan(run->next), Arrival::kNoRow, &Arrival::row);
  return rows;
}

void TimeMerger::hold(size_t split, Run run) {
  held_ += run.arrivals.size();
  const Position first(run.arrivals[0].time, split);
  runs_.emplace(std::pair(first, runs_made_++), std::make_unique<Run>(std::move(run)));
}

void TimeMerger::release() {
  const std::pair<Position, uint64_t> safe(frontiers_.empty() ? Position(kEndOfTime, SIZE_MAX) : *frontiers_.begin(),
                                           UINT64_MAX);
  while (!runs_.empty() && runs_.begin()->first < safe) {
    const size_t split = runs_.begin()->first.first.second;
    const uint64_t age = runs_.begin()->first.second;
    std::unique_ptr<Run> run = std::move(runs_.begin()->second);
    runs_.erase(runs_.begin());
    const auto key_of = [&](const Arrival& arrival) { return std::pair(Position(arrival.time, split), age); };
    const std::span<const Arrival> rest = std::span(run->arrivals).subspan(run->next);
    const std::span<const Arrival> ready(
        rest.begin(),
        std::ranges::lower_bound(rest, runs_.empty() ? safe : std::min(safe, runs_.begin()->first), {}, key_of));
    deliver_(splits_[split].input, run->batch, ready, run->parts);
    delivered_ = std::max(delivered_, ready.back().time);
    held_ -= ready.size();
    run->next += ready.size();
    if (ready.size() < rest.size()) runs_.emplace(key_of(rest[ready.size()]), std::move(run));
  }
}

void TimeMerger::save(Serializer& out, std::optional<PartRange> own) const {
  out.integer(delivered_).count(splits_.size());
  for (const Split& split : splits_) out.count(split.origin.channel).count(split.origin.split).integer(split.latest);
  std::vector<std::tuple<uint64_t, size_t, const Run*>> by_age;
  for (const auto& [key, run] : runs_) by_age.emplace_back(key.second, key.first.second, run.get());
  std::ranges::sort(by_age);
  out.count(by_age.size());
  for (const auto& [age, split, run] : by_age) {
    const std::span<const Arrival> rest = std::span(run->arrivals).subspan(run->next);
    if (own) out.count(run->parts.within(*own).first).count(run->parts.within(*own).end);
    out.count(split).text(describe_fields(run->batch.table->fields)).count(rest.size());
    for (const Arrival& arrival : rest) {
      out.integer(arrival.time).count(arrival.row == Arrival::kNoRow ? 0 : 1);
      if (arrival.row == Arrival::kNoRow) continue;
      for (const Column& column : run->batch.columns) {
        out.count(column.is_null(arrival.row) ? 0 : 1);
        if (!column.is_null(arrival.row)) pack(column, arrival.row, out);
      }
    }
  }
}

Status TimeMerger::load(Deserializer& in, std::span<const TablePtr> tables, bool has_origins,
                        std::optional<PartRange> own) {
  delivered_ = std::max(delivered_, in.integer());
  // A source may have found more splits since.
  std::vector<size_t> places(in.length());
  if (!has_origins && places.size() != splits_.size()) return changed_input();
  for (size_t saved = 0; saved < places.size(); ++saved) {
    const Origin origin = has_origins ? Origin{in.count(), in.count()} : splits_[saved].origin;
    if (origin.channel >= first_split_.size() || index_of(origin) >= splits_.size() ||
        splits_[index_of(origin)].origin != origin)
      return changed_input();
    places[saved] = index_of(origin);
    splits_[places[saved]].latest = std::max(splits_[places[saved]].latest, in.integer());
  }
  frontiers_.clear();
  for (size_t split = 0; split < splits_.size(); ++split) frontiers_.insert(frontier(split));
  for (size_t runs = in.length(); runs > 0; --runs) {
    const PartRange parts = own ? PartRange{in.count(), in.count()}.within(*own) : Run().parts;
    const size_t saved = in.count();
    if (saved >= places.size()) return changed_input();
    const size_t split = places[saved];
    if (in.text() != describe_fields(tables[splits_[split].input]->fields)) return changed_input();
    Run run = load_run(in, tables[splits_[split].input]);
    run.parts = parts;
    if (!run.arrivals.empty() && parts.size() > 0) hold(split, std::move(run));
  }
  return {};
}

TimeMerger::Run TimeMerger::load_run(Deserializer& in, const TablePtr& table) {
  std::vector<ColumnBuilder> columns = builders_for(table->fields);
  std::vector<Arrival> arrivals(in.length());
  for (Arrival& arrival : arrivals) {
    arrival = {in.integer(), Arrival::kNoRow, in.flag()};
    if (!arrival.matters) continue;
    arrival.row = static_cast<uint32_t>(columns[0].size());
    for (ColumnBuilder& column : columns) in.flag() ? column.append_packed(in) : column.append_null();
  }
  return {finish_batch(table, columns), std::move(arrivals)};
}

}  // namespace erne
