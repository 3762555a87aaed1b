#include "transform/policy/policy_parts.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace erne {
namespace {

/// Rows are turned from columns into events a block at a time, so that they stay in the nearest cache.
constexpr size_t kBlockRows = 128;

PartRange all_parts(const policy::Spreading& spreading, size_t threads) {
  // Threads also decode and write, and come to help at any time. With small parts they all end together.
  constexpr size_t kPartsPerThread = 4;
  const size_t parts =
      std::min(threads == 1 || spreading.keys.empty() ? threads : kPartsPerThread * threads, spreading.most_parts);
  return {0, parts, parts};
}

}  // namespace

PolicyParts::PolicyParts(const WiredPolicy& policy, const OperatorContext& context, Listener listener)
    : policy_(policy),
      side_by_side_(context.side_by_side),
      listener_(std::move(listener)),
      range_(context.range.value_or(all_parts(policy.spreading, context.parallelism))),
      parts_(range_.size()),
      leaves_(policy.plan.streams.size()) {
  for (const WiredPolicy::Outlet& outlet : policy.outlets) leaves_[outlet.stream] = 1;
  // On a cluster a part's state stays with that part, so a unit must not get another home when the policy is edited.
  const size_t homes = context.range ? 1 : std::min(parts_.size(), context.parallelism);
  for (size_t index = 0; index < parts_.size(); ++index) {
    Part& part = parts_[index];
    const auto to_part = [this, &part](const policy::Output& output) { hold(part, output); };
    part.runtime = policy::Runtime::create(policy.plan, range_.of == 1 ? listener_.result : to_part, policy.state_cap,
                                           {&policy.spreading, range_.first + index, range_.of, homes, range_.first});
    part.takes_all.resize(policy.inlets.size());
  }
  for (size_t input = 0; input < policy.inlets.size(); ++input) {
    for (const size_t query : policy.plan.streams[policy.inlets[input].stream].readers.queries) {
      const auto [key, home] = policy.spreading.queries[query].placement;
      if (!key && range_.has(home % homes)) parts_[home % homes].takes_all[input] = 1;
    }
  }
}

void PolicyParts::advance(int64_t time) {
  for (Part& part : parts_) {
    part.arrival = 0;
    part.runtime->advance(time);
  }
  release({});
}

void PolicyParts::deliver(size_t input, const Batch& batch, std::span<const Arrival> arrivals, const PartRange& only) {
  // Waking another thread takes about as long as this many events do.
  constexpr size_t kLeastToShare = 200;
  if (range_.of == 1) {
    feed_whole(input, batch, arrivals);
    return;
  }
  route(input, batch, arrivals, range_.within(only));
  const auto run = [&](size_t index) { feed_part(parts_[index], input, batch, arrivals); };
  if (side_by_side_ && arrivals.size() >= kLeastToShare) {
    side_by_side_(parts_.size(), run);
  } else {
    for (size_t index = 0; index < parts_.size(); ++index) run(index);
  }
  release(arrivals);
  enforce_cap();
}

const Value* PolicyParts::load_block(Part& part, size_t input, const Batch& batch) const {
  const policy::StreamPlan& stream = policy_.plan.streams[policy_.inlets[input].stream];
  const size_t width = stream.fields.size();
  part.values.resize(std::max(part.values.size(), part.rows.size() * width));
  part.arena.reset();
  for (size_t attribute = 0; attribute < width && !part.rows.empty(); ++attribute) {
    if (stream.used[attribute] != 0)
      batch.columns[stream.columns[attribute]].load(part.rows, part.values.data() + attribute, width, part.arena);
  }
  return part.values.data();
}

void PolicyParts::feed_whole(size_t input, const Batch& batch, std::span<const Arrival> arrivals) {
  Part& part = parts_[0];
  policy::Runtime& runtime = *part.runtime;
  const size_t stream = policy_.inlets[input].stream;
  const size_t width = policy_.plan.streams[stream].fields.size();
  while (!arrivals.empty()) {
    part.rows.clear();
    size_t count = 0;
    for (; count < arrivals.size() && part.rows.size() < kBlockRows; ++count) {
      if (arrivals[count].matters) part.rows.push_back(arrivals[count].row);
    }
    const Value* row = load_block(part, input, batch);
    for (const Arrival& arrival : arrivals.first(count)) {
      if (arrival.time != last_tick_) {
        listener_.tick(last_tick_ = arrival.time);
        runtime.advance(arrival.time);
      }
      if (arrival.matters) runtime.send(stream, std::exchange(row, row + width), arrival.time);
    }
    arrivals = arrivals.subspan(count);
  }
}

void PolicyParts::route(size_t input, const Batch& batch, std::span<const Arrival> arrivals, const PartRange& only) {
  Selection positions;
  Selection rows;
  for (uint32_t position = 0; position < arrivals.size(); ++position) {
    if (!arrivals[position].matters) continue;
    positions.push_back(position);
    rows.push_back(arrivals[position].row);
  }
  for (size_t index = 0; index < parts_.size(); ++index) {
    Part& part = parts_[index];
    part.errands.clear();
    for (const uint32_t position : part.takes_all[input] != 0 && only.has(range_.first + index) ? positions : Rows())
      part.errands.push_back({position, policy::kUnitsWithoutKey});
  }
  for (const size_t key : policy_.inlets[input].keys) {
    const std::vector<uint64_t> hashes = policy_.hash_key(input, key, batch, rows);
    for (size_t index = 0; index < rows.size(); ++index) {
      const size_t part = policy::part_of_key(hashes[index], range_.of);
      if (only.has(part)) parts_[part - range_.first].errands.push_back({positions[index], uint64_t{1} << key});
    }
  }
}

void PolicyParts::feed_part(Part& part, size_t input, const Batch& batch, std::span<const Arrival> arrivals) const {
  policy::Runtime& runtime = *part.runtime;
  std::vector<Errand>& errands = part.errands;
  if (policy_.inlets[input].keys.size() + part.takes_all[input] > 1) {
    std::ranges::sort(errands, {}, &Errand::arrival);
    for (size_t index = errands.size(); index-- > 1;) {
      if (errands[index - 1].arrival == errands[index].arrival)
        errands[index - 1].units |= std::exchange(errands[index].units, 0);
    }
    std::erase_if(errands, [](const Errand& errand) { return errand.units == 0; });
  }
  // The arrivals of other parts matter only if they set off a timer here.
  size_t passed = 0;
  const auto pass_time = [&](size_t last) {
    while (passed <= last && runtime.next_deadline() <= arrivals[last].time) {
      const auto between = arrivals.subspan(passed, last - passed);
      part.arrival =
          passed + (std::ranges::lower_bound(between, runtime.next_deadline(), {}, &Arrival::time) - between.begin());
      runtime.advance(arrivals[part.arrival].time);
      passed = part.arrival + 1;
    }
    part.arrival = last;
    passed = last + 1;
  };
  const size_t stream = policy_.inlets[input].stream;
  const size_t width = policy_.plan.streams[stream].fields.size();
  for (const auto block : errands | std::views::chunk(kBlockRows)) {
    part.rows.resize(block.size());
    std::ranges::transform(block, part.rows.begin(),
                           [&](const Errand& errand) { return arrivals[errand.arrival].row; });
    const Value* row = load_block(part, input, batch);
    for (const Errand& errand : block) {
      pass_time(errand.arrival);
      runtime.send(stream, std::exchange(row, row + width), arrivals[errand.arrival].time, errand.units);
    }
  }
  if (arrivals.empty()) return;
  pass_time(arrivals.size() - 1);
  runtime.advance(arrivals.back().time);
}

void PolicyParts::enforce_cap() {
  for (Part& reporter : parts_) {
    for (const size_t query : reporter.runtime->take_large_queries()) {
      size_t bytes = 0;
      for (const Part& part : parts_) bytes += part.runtime->state_bytes(query);
      if (bytes <= policy_.state_cap) continue;
      for (Part& part : parts_) part.runtime->start_again(query);
    }
  }
}

void PolicyParts::hold(Part& part, const policy::Output& output) const {
  if (leaves_[output.stream] == 0) return;
  Arena& arena = part.result_arena;
  const size_t width = policy_.plan.streams[output.stream].fields.size();
  auto* row = arena.allocate<Value>(width);
  for (size_t index = 0; index < width; ++index) row[index] = output.row[index].kept_in(arena);
  HeldResult& held = part.results.emplace_back(part.arrival, part.runtime->cause(), output);
  held.cause.copy = arena.copy(held.cause.copy);
  held.output.row = row;
  held.output.causes = output.causes.kept_in(arena);
}

void PolicyParts::release(std::span<const Arrival> arrivals) {
  std::vector<const HeldResult*> results;
  for (const Part& part : parts_) {
    const auto before = std::ssize(results);
    for (const HeldResult& result : part.results) results.push_back(&result);
    std::ranges::inplace_merge(results, results.begin() + before, {},
                               [](const HeldResult* result) { return std::tie(result->arrival, result->cause); });
  }
  size_t ticked = 0;
  const auto tick_before = [&](size_t end) {
    for (; ticked < std::min(end, arrivals.size()); ++ticked) {
      if (arrivals[ticked].time != last_tick_) listener_.tick(last_tick_ = arrivals[ticked].time);
    }
  };
  for (const HeldResult* result : results) {
    tick_before(result->arrival + 1);
    listener_.result(result->output);
  }
  tick_before(arrivals.size());
  for (Part& part : parts_) {
    part.results.clear();
    part.result_arena.reset();
  }
}

int64_t PolicyParts::next_deadline() const {
  int64_t deadline = kEndOfTime;
  for (const Part& part : parts_) deadline = std::min(deadline, part.runtime->next_deadline());
  return deadline;
}

Status PolicyParts::status() const {
  for (const Part& part : parts_) ERNE_TRY(part.runtime->status());
  return {};
}

Tally PolicyParts::take_tally() {
  Tally tally;
  for (Part& part : parts_) tally.add(part.runtime->take_tally());
  return tally;
}

std::vector<Error> PolicyParts::take_warnings() {
  std::vector<Error> warnings;
  for (Part& part : parts_) {
    for (Error& warning : part.runtime->take_warnings()) {
      if (std::ranges::contains(warned_, warning.message)) continue;
      warned_.push_back(warning.message);
      warnings.push_back(std::move(warning));
    }
  }
  return warnings;
}

std::vector<policy::QueryCounts> PolicyParts::counts() const {
  std::vector<policy::QueryCounts> sums(policy_.plan.queries.size());
  for (const Part& part : parts_) {
    std::ranges::transform(sums, part.runtime->counts(), sums.begin(), [](const auto& sum, const auto& own) {
      return policy::QueryCounts{sum.events + own.events, sum.results + own.results, sum.state_bytes + own.state_bytes};
    });
  }
  return sums;
}

size_t PolicyParts::unreleased_rows() const {
  size_t rows = 0;
  for (const Part& part : parts_) rows += part.runtime->unreleased_rows();
  return rows;
}

std::vector<std::string> PolicyParts::snapshots() const {
  std::vector<std::string> all;
  all.reserve(parts_.size());
  for (const Part& part : parts_) all.push_back(part.runtime->snapshot());
  return all;
}

Result<std::vector<std::string>> PolicyParts::restore_each(std::span<const std::string> snapshots) {
  std::set<std::string> fresh;
  for (size_t index = 0; index < parts_.size(); ++index) {
    ERNE_ASSIGN(const std::vector<std::string> names,
                parts_[index].runtime->restore_own(index < snapshots.size() ? snapshots[index] : std::string_view()));
    fresh.insert(names.begin(), names.end());
  }
  return std::vector(fresh.begin(), fresh.end());
}

void PolicyParts::save(Serializer& out) const {
  out.count(parts_.size());
  for (const Part& part : parts_) out.text(part.runtime->snapshot());
}

Result<std::vector<std::string>> PolicyParts::load(Deserializer& in) {
  std::vector<std::string_view> snapshots(in.length());
  for (std::string_view& snapshot : snapshots) snapshot = in.text();
  std::vector<std::string> fresh;
  for (Part& part : parts_) {
    ERNE_ASSIGN(fresh, part.runtime->restore(snapshots));
  }
  return fresh;
}

}  // namespace erne
