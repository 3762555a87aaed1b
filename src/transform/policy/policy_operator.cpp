#include "transform/policy/policy_operator.h"

#include <algorithm>

#include "base/text.h"
#include "transform/policy/dealing.h"
#include "transform/policy/policy_parts.h"

namespace erne {
namespace {

/// Version 1 does not say whose each split is.
constexpr uint64_t kStateVersion = 2;
constexpr std::string_view kStateName = "Policy's state";

/// Of many queries, only those with the most state and results are listed.
std::vector<std::string> describe_queries(const policy::Plan& plan, const std::vector<policy::QueryCounts>& counts) {
  constexpr size_t kMostListed = 20;
  Selection listed = all_rows(counts.size());
  std::ranges::stable_sort(listed, std::greater(),
                           [&](uint32_t query) { return std::pair(counts[query].state_bytes, counts[query].results); });
  listed.resize(std::min(listed.size(), kMostListed));
  std::ranges::sort(listed);
  std::vector<std::string> lines;
  for (const uint32_t query : listed) {
    const auto& [events, results, bytes] = counts[query];
    lines.push_back(fmt::format("{}: {}, {}, {} of state", plan.queries[query].name, counted(events, "event"),
                                counted(results, "result"), counted(bytes, "byte")));
  }
  if (listed.size() < counts.size())
    lines.push_back(fmt::format("and {} more queries", with_commas(counts.size() - listed.size())));
  return lines;
}

class PolicyOperator final : public Operator {
 public:
  PolicyOperator(const WiredPolicy& policy, const OperatorContext& context)
      : policy_(policy),
        host_(context.host),
        channels_(context.channels),
        range_(context.range),
        output_of_(policy.plan.streams.size()),
        parts_(policy, context,
               {[this](int64_t time) { ticks_.push_back(time); },
                [this](const policy::Output& result) { collect(result); }}),
        merger_(channels_, policy.most_disorder.count(),
                [this](size_t input, const Batch& batch, std::span<const Arrival> arrivals, const PartRange& only) {
                  parts_.deliver(input, batch, arrivals, only);
                }) {
    for (const WiredPolicy::Outlet& outlet : policy.outlets) {
      output_of_[outlet.stream] = builders_.size();
      builders_.push_back(builders_for(outlet.table->fields));
      ticks_sent_.push_back(0);
    }
  }

  Status restore(std::string_view state) {
    ERNE_ASSIGN(const std::vector<std::string> fresh, range_ ? load_spread(state) : load_whole(state));
    if (!fresh.empty())
      host_.warn(
          error("state-reset", "new or changed since the checkpoint, and so starting without state: {}", join(fresh)));
    slowest_ = merger_.slowest();
    return {};
  }

  Status process(Origin origin, const Batch& batch, Emitted& emitted) override {
    const size_t input = channels_[origin.channel].input;
    emitted.tally.add("were deletes or before-images, which a policy does not see",
                      std::ranges::count_if(batch.kinds, is_retraction));
    if (const std::optional<size_t> column = policy_.inlets[input].time_column) {
      merge(origin, batch, *column, emitted);
      return finish(emitted);
    }
    const int64_t now = std::max(epoch_milliseconds(host_.now()), parts_.now());
    std::vector<Arrival> arrivals;
    for (const uint32_t row : policy_.screen(input, batch)) arrivals.push_back({now, row});
    parts_.advance(now);
    parts_.deliver(input, batch, arrivals);
    return finish(emitted);
  }

  Status end_split(Origin origin, Emitted& emitted) override {
    merger_.set_aside(origin);
    slowest_ = merger_.slowest();
    return finish(emitted);
  }

  void catch_up(Origin origin) override { silent_since_.try_emplace({origin.channel, origin.split}, host_.now()); }

  [[nodiscard]] std::optional<Instant> next_deadline() const override {
    constexpr int64_t kFarthest = std::chrono::floor<Milliseconds>(Instant::duration::max()).count();
    if (in_event_time()) return idle_deadline();
    const int64_t deadline = std::max<int64_t>(parts_.next_deadline(), 0);
    return deadline < kFarthest ? std::optional(Instant(Milliseconds(deadline))) : std::nullopt;
  }

  Status advance(Emitted& emitted) override {
    if (!in_event_time()) {
      parts_.advance(epoch_milliseconds(host_.now()));
    } else if (slowest_ && next_deadline().value_or(Instant::max()) <= host_.now()) {
      return end_split(*slowest_, emitted);
    }
    return finish(emitted);
  }

  [[nodiscard]] bool wants(size_t channel) const override {
    constexpr size_t kRowsHeldGladly = size_t{1} << 16U;
    return !slowest_ || slowest_->channel == channel || merger_.held() < kRowsHeldGladly;
  }

  [[nodiscard]] std::optional<int64_t> watermark() const override {
    return in_event_time() ? std::optional(merger_.watermark()) : std::nullopt;
  }

  [[nodiscard]] std::string snapshot() const override {
    Serializer out;
    out.count(kStateVersion).flag(in_event_time());
    if (!range_) parts_.save(out);
    if (in_event_time()) merger_.save(out, range_);
    return range_ ? SpreadState{{out.take()}, parts_.snapshots()}.encode() : out.take();
  }

  [[nodiscard]] std::vector<std::string> report() const override {
    const bool has_all_parts = !range_ || range_->size() == range_->of;
    std::vector<std::string> lines =
        has_all_parts ? describe_queries(policy_.plan, parts_.counts()) : std::vector<std::string>();
    if (merger_.held_rows() > 0)
      lines.push_back(counted(merger_.held_rows(), "row") +
                      " still waited for event time to pass; a run that resumes from --state takes them up");
    if (const size_t rows = parts_.unreleased_rows(); rows > 0)
      lines.push_back(counted(rows, "row") +
                      " still waited in a batch, a delay or an output rate, which time had not ended");
    return lines;
  }

 private:
  [[nodiscard]] bool in_event_time() const { return policy_.inlets[0].time_column.has_value(); }

  Result<uint64_t> load_heading(Deserializer& in) const {
    ERNE_ASSIGN(const uint64_t version, in.version_up_to(kStateVersion, kStateName));
    if (in.flag() == in_event_time()) return version;
    return error("state-mismatch", "`event_time` was added or removed since the checkpoint")
        .with_help("change it back, or start again with an empty state directory");
  }

  Status load_held_rows(Deserializer& in, uint64_t version) {
    std::vector<TablePtr> tables;
    for (const WiredPolicy::Inlet& inlet : policy_.inlets) tables.push_back(inlet.table);
    if (in_event_time()) ERNE_TRY(merger_.load(in, tables, version > 1, range_));
    return in.finish(kStateName);
  }

  /// These give the names of what starts without state.
  Result<std::vector<std::string>> load_whole(std::string_view state) {
    Deserializer in(state);
    ERNE_ASSIGN(const uint64_t version, load_heading(in));
    ERNE_ASSIGN(std::vector<std::string> fresh, parts_.load(in));
    ERNE_TRY(load_held_rows(in, version));
    return fresh;
  }

  Result<std::vector<std::string>> load_spread(std::string_view bytes) {
    ERNE_ASSIGN(const SpreadState state, SpreadState::decode(bytes));
    for (const std::string& shared : state.shared) {
      Deserializer in(shared);
      ERNE_ASSIGN(const uint64_t version, load_heading(in));
      ERNE_TRY(load_held_rows(in, version));
    }
    return parts_.restore_each(state.parts);
  }

  static void add_watermarks(const Batch& batch, size_t column, std::vector<Arrival>& arrivals) {
    if (!batch.watermarks || !std::ranges::contains(batch.watermarks->columns, column)) return;
    const auto rows = std::ssize(arrivals);
    for (const int64_t time : batch.watermarks->times) arrivals.push_back({time, Arrival::kNoRow, false});
    std::ranges::inplace_merge(arrivals, arrivals.begin() + rows, {}, &Arrival::time);
  }

  /// Each subtask finds a split idle by its own clock, so the one that answers for a row may have taken it.
  void count_for_further_keys(size_t input, const Batch& batch, Rows overtaken, Emitted& emitted) const {
    if (!range_ || overtaken.empty()) return;
    const size_t others = overtaken.size() - rows_to_answer_for(policy_, input, batch, overtaken, *range_).size();
    if (others > 0)
      emitted.tally.add("came from an idle input, and were late for the queries of a further key", others);
  }

  void merge(Origin origin, const Batch& batch, size_t column, Emitted& emitted) {
    const size_t input = channels_[origin.channel].input;
    const Column& time_column = batch.columns[column];
    const std::vector<int64_t> times = event_times(time_column);
    std::vector<Arrival> arrivals(batch.rows);
    for (uint32_t row = 0; row < batch.rows; ++row) arrivals[row] = {times[row], row, false};
    for (const uint32_t row : policy_.screen(input, batch)) arrivals[row].matters = true;
    if (batch.watermarks && !batch.watermarks->gaps.empty()) arrivals = with_gaps(arrivals, batch.watermarks->gaps);

    Selection aside;
    const auto set_aside = [&](std::string_view fate, std::string_view advice, std::span<const Arrival> unfit) {
      Selection rows;
      size_t left_out = 0;
      for (const Arrival& arrival : unfit) {
        if (arrival.row != Arrival::kNoRow) rows.push_back(arrival.row);
        left_out += arrival.rows_left_out;
      }
      if (range_) rows = rows_to_answer_for(policy_, input, batch, rows, *range_);
      if (rows.size() + left_out == 0) return;
      emitted.tally.add(
          fmt::format("{}, and {}", fate, policy_.has_late_output ? "went to late_output" : "were dropped"),
          rows.size() + left_out);
      aside.insert(aside.end(), rows.begin(), rows.end());
      if (policy_.has_late_output || std::ranges::contains(warned_, fate)) return;
      warned_.push_back(fate);
      host_.warn(error("rows-dropped", "Policy is dropping rows that {}; the summary counts them", fate)
                     .with_help(fmt::format("{}, or keep them with `late_output`", advice)));
    };
    if (time_column.validity != nullptr || policy_.most_future || !batch.kinds.empty()) {
      const int64_t limit = policy_.most_future ? epoch_milliseconds(host_.now() + *policy_.most_future) : kEndOfTime;
      std::vector<Arrival> timeless;
      std::vector<Arrival> future;
      std::erase_if(arrivals, [&](const Arrival& arrival) {
        const bool is_row = arrival.row != Arrival::kNoRow;
        if (is_row && is_retraction(batch.kind(arrival.row))) return true;
        const bool has_time = !is_row || !time_column.is_null(arrival.row);
        if (has_time && arrival.time <= limit) return false;
        (has_time ? future : timeless).push_back(arrival);
        return true;
      });
      set_aside("had no event time", "check `event_time`", timeless);
      set_aside("were too far in the future", "a time without a zone counts as UTC; correct it, or raise `max_future`",
                future);
    }
    add_watermarks(batch, column, arrivals);
    Selection overtaken;
    if (const std::vector<Arrival> late = merger_.add(origin, batch, std::move(arrivals), &overtaken); !late.empty()) {
      set_aside("were late",
                fmt::format("one is of {}, and its input has reached {}; raise `max_out_of_order`, set `max_future` "
                            "against wrong clocks",
                            time_text(late[0].time), time_text(merger_.latest(origin))),
                late);
    }
    count_for_further_keys(input, batch, overtaken, emitted);
    silent_since_.erase({origin.channel, origin.split});
    slowest_ = merger_.slowest();
    std::ranges::sort(aside);
    if (policy_.has_late_output && !aside.empty()) emitted.parts.push_back({policy_.outlets.size(), batch.take(aside)});
  }

  [[nodiscard]] std::optional<Instant> idle_deadline() const {
    const auto silent = slowest_ ? silent_since_.find({slowest_->channel, slowest_->split}) : silent_since_.end();
    return policy_.idle_timeout && silent != silent_since_.end() ? std::optional(silent->second + *policy_.idle_timeout)
                                                                 : std::nullopt;
  }

  void collect(const policy::Output& result) {
    constexpr size_t kBatchRows = 8192;
    constexpr size_t kColumnBytes = size_t{4} << 20U;
    const std::optional<size_t> output = output_of_[result.stream];
    if (!output) return;
    bool full = false;
    const Value* value = result.row;
    for (ColumnBuilder& column : builders_[*output]) {
      column.append(policy_.has_causes && &column == &builders_[*output].back() ? result.causes : *value++);
      full = full || column.size() >= kBatchRows || column.value_bytes() >= kColumnBytes;
    }
    if (full) seal(*output);
  }

  void seal(size_t output) {
    const WiredPolicy::Outlet& outlet = policy_.outlets[output];
    const auto new_ticks = std::span(ticks_).subspan(
        outlet.clock_columns.empty() ? ticks_.size() : std::exchange(ticks_sent_[output], ticks_.size()));
    if (builders_[output][0].size() == 0 && new_ticks.empty()) return;
    Batch& batch = sealed_.emplace_back(output, finish_batch(outlet.table, builders_[output])).batch;
    if (!new_ticks.empty())
      batch.watermarks =
          std::make_shared<const Watermarks>(outlet.clock_columns, std::vector(new_ticks.begin(), new_ticks.end()));
  }

  Status finish(Emitted& emitted) {
    for (size_t output = 0; output < builders_.size(); ++output) seal(output);
    ticks_.clear();
    std::ranges::fill(ticks_sent_, 0);
    std::ranges::move(std::exchange(sealed_, {}), std::back_inserter(emitted.parts));
    emitted.tally.add(parts_.take_tally());
    for (const Error& warning : parts_.take_warnings()) host_.warn(warning);
    return parts_.status();
  }

  const WiredPolicy& policy_;
  Host& host_;
  std::vector<Channel> channels_;
  std::optional<PartRange> range_;
  std::vector<std::optional<size_t>> output_of_;
  std::vector<std::vector<ColumnBuilder>> builders_;
  std::vector<Emitted::Part> sealed_;
  PolicyParts parts_;
  TimeMerger merger_;
  std::optional<Origin> slowest_;
  std::map<std::pair<size_t, size_t>, Instant> silent_since_;
  std::vector<std::string_view> warned_;
  /// The times that the clock has shown in this call, and how many of them each output has had.
  std::vector<int64_t> ticks_;
  std::vector<size_t> ticks_sent_;
};

}  // namespace

Selection WiredPolicy::screen(size_t input, const Batch& batch) const {
  Selection rows = all_rows(batch.rows);
  if (!batch.kinds.empty()) std::erase_if(rows, [&](uint32_t row) { return is_retraction(batch.kinds[row]); });
  return plan.streams[inlets[input].stream].screen(batch, std::move(rows));
}

std::vector<uint64_t> WiredPolicy::hash_key(size_t input, size_t key, const Batch& batch, Rows rows) const {
  const size_t stream = inlets[input].stream;
  std::vector<uint64_t> hashes(rows.size());
  for (const size_t attribute : spreading.keys[key][stream]) {
    if (!rows.empty()) policy::hash_key_column(batch.columns[plan.streams[stream].columns[attribute]], rows, hashes);
  }
  return hashes;
}

Result<std::unique_ptr<Operator>> open_policy(const WiredPolicy& policy, const OperatorContext& context) {
  auto running = std::make_unique<PolicyOperator>(policy, context);
  if (context.state) ERNE_TRY(running->restore(*context.state));
  return running;
}

}  // namespace erne
