#include "alert/live/live_policy.h"

#include "base/random.h"

namespace erne::alert {

LivePolicy::LivePolicy(RulePtr rule, std::vector<const StreamClock*> clocks, size_t state_cap, int64_t now,
                       std::vector<Firing>& firings)
    : rule_(std::move(rule)),
      clocks_(std::move(clocks)),
      state_cap_(state_cap),
      emit_([this, &firings](Firing firing) {
        ++counts_.alerts;
        counts_.last_alert = now_;
        firings.push_back(std::move(firing));
      }),
      random_state_(stable_hash(fmt::format("{} {}", now, rule_->definition.name))) {
  while (copies_.size() < rule_->copies) copies_.push_back(make_copy());
  if (rule_->sorting)
    sorter_.emplace(*rule_->sorting,
                    [this](size_t input, const Value* row, int64_t time) { deliver(input, row, time, time); });
}

std::unique_ptr<Evaluator> LivePolicy::make_copy() const {
  using enum PolicyDefinition::Form;
  const PolicyDefinition::Form form = rule_->definition.form;
  return form == Siddhi   ? make_query_evaluator(rule_, state_cap_ / rule_->copies, emit_)
         : form == NoData ? make_no_data_evaluator(rule_, state_cap_, emit_)
                          : make_absence_evaluator(rule_, emit_);
}

const Value* LivePolicy::attributes(size_t input, const Value* row) {
  const std::vector<size_t>& columns = rule_->inputs[input].columns;
  picked_.clear();
  for (const size_t column : columns) picked_.push_back(row[column]);
  return columns.empty() ? row : picked_.data();
}

bool LivePolicy::take(size_t input, const Value* row, int64_t own_time, int64_t now) {
  const Value* tested = attributes(input, row);
  arena_.reset();
  if (!holds(rule_->inputs[input].guard, {.slots = &tested, .arena = &arena_})) return false;
  ++counts_.events;
  now_ = now;
  if (!sorter_) {
    deliver(input, row, now, own_time);
    return true;
  }
  wake(now);
  if (own_time == kNoTime) {
    counts_.dropped.add("had no time");
  } else if (own_time > now + kMostAhead) {
    counts_.dropped.add("were over an hour ahead of the server's clock");
  } else if (!sorter_->hold(input, {row, rule_->inputs[input].fields.size()}, own_time, now)) {
    counts_.dropped.add("were late");
  }
  if (sorter_->bytes() <= state_cap_) return true;
  counts_.warning = "the events that wait for their order have reached the cap of its state, so some went on early";
  while (sorter_->bytes() > state_cap_) sorter_->release_before(sorter_->earliest() + 1);
  return true;
}

void LivePolicy::deliver(size_t input, const Value* row, int64_t time, int64_t own_time) {
  using enum PolicyDefinition::Partition::Form;
  const RepeatableRandom repeatable(random_state_);
  std::span<std::unique_ptr<Evaluator>> chosen = copies_;
  if (row != nullptr && chosen.size() > 1 && rule_->inputs[input].spreading != Global) {
    Serializer key;
    for (const size_t column : rule_->inputs[input].key) row[column].save(key);
    const uint64_t turn = rule_->inputs[input].spreading == GroupBy ? stable_hash(key.take()) : shuffled_++;
    chosen = chosen.subspan(turn % chosen.size(), 1);
  }
  for (std::unique_ptr<Evaluator>& copy : chosen) {
    row != nullptr ? copy->send(input, attributes(input, row), time, own_time) : copy->advance(time);
    look_after(copy);
  }
}

void LivePolicy::look_after(std::unique_ptr<Evaluator>& copy) {
  const Result<std::string> warning = copy->check(counts_.dropped);
  if (warning && !warning->empty()) counts_.warning = *warning;
  if (warning) return;
  counts_.warning = warning.error().message + "; it has started again without state";
  copy = make_copy();
}

size_t LivePolicy::slowest() const {
  return std::ranges::min_element(clocks_, {}, &StreamClock::latest) - clocks_.begin();
}

int64_t LivePolicy::next_timer() const {
  return std::ranges::min(copies_ | std::views::transform([](const auto& copy) { return copy->next_deadline(); }));
}

/// While its streams are silent, their time runs on with the server's clock, one window behind.
int64_t LivePolicy::patience_with_timer() const {
  const int64_t timer = next_timer();
  const StreamClock& fastest = *std::ranges::max(clocks_, {}, &StreamClock::latest);
  if (timer == kEndOfTime || !sorter_->is_empty() || fastest.latest == kStartOfTime) return kEndOfTime;
  const int64_t to_go = std::max<int64_t>(saturating_add(sorter_->clock_to_pass(timer), -fastest.latest), 0);
  return saturating_add(to_go, clocks_[slowest()]->heard + rule_->sorting->period);
}

void LivePolicy::wake(int64_t now) {
  now_ = now;
  if (!sorter_) {
    advance(now);
    return;
  }
  sorter_->release(clocks_[slowest()]->latest, now);
  while (patience_with_timer() <= now) {
    // One that marks the start of a policy is due at once, and not at the start of time.
    const int64_t timer =
        next_timer() == kStartOfTime + 1 ? std::ranges::max(clocks_, {}, &StreamClock::latest)->latest : next_timer();
    sorter_->release_before(timer + 1);
    advance(timer);
  }
}

void LivePolicy::drain(int64_t now) {
  now_ = now;
  while (sorter_ && !sorter_->is_empty()) sorter_->release_before(sorter_->earliest() + 1);
}

int64_t LivePolicy::deadline() const {
  return sorter_ ? std::min(sorter_->patient_until(), patience_with_timer()) : next_timer();
}

std::pair<size_t, int64_t> LivePolicy::stream_deadline() const {
  if (!sorter_) return {0, kEndOfTime};
  return {slowest(), sorter_->clock_to_pass(std::min(sorter_->earliest(), next_timer()))};
}

std::vector<const void*> LivePolicy::busy_memory(size_t input) const {
  constexpr size_t kMostAddresses = 64;
  const Rule::Input& own = rule_->inputs[input];
  std::vector<const void*> all{this,           &copies_,         &counts_,       &now_,           &arena_,
                               copies_.data(), copies_[0].get(), &rule_->inputs, &rule_->sorting, &own.columns};
  std::vector<const expr::Node*> nodes(own.guard ? 1 : 0, own.guard.get());
  for (size_t next = 0; next < nodes.size() && all.size() < kMostAddresses; ++next) {
    const expr::Node& node = *nodes[next];
    all.push_back(&node);
    if (node.constant.borrows()) all.push_back(node.constant.text().data());
    if (!node.arguments.empty()) all.insert(all.end(), {&node.arguments, node.arguments.data()});
    for (const expr::Expr& argument : node.arguments) nodes.push_back(argument.get());
  }
  copies_[0]->add_busy_memory(input, all);
  return all;
}

PolicyCounts LivePolicy::counts() const {
  PolicyCounts all = counts_;
  all.state_bytes = sorter_ ? sorter_->bytes() : 0;
  for (const auto& copy : copies_) all.state_bytes += copy->state_bytes();
  return all;
}

std::string LivePolicy::snapshot() const {
  Serializer out;
  out.count(counts_.events)
      .count(counts_.alerts)
      .integer(counts_.last_alert)
      .text(counts_.warning)
      .count(shuffled_)
      .count(random_state_);
  out.count(counts_.dropped.counts().size());
  for (const auto& [fate, count] : counts_.dropped.counts()) out.text(fate).count(count);
  for (const auto& copy : copies_) out.text(copy->snapshot());
  if (sorter_) sorter_->save(out);
  return out.take();
}

Status LivePolicy::restore(std::string_view state) {
  Deserializer in(state);
  counts_.events = in.count();
  counts_.alerts = in.count();
  counts_.last_alert = in.integer();
  counts_.warning = in.text();
  shuffled_ = in.count();
  random_state_ = in.count();
  for (size_t left = in.length(); left > 0; --left) {
    const std::string_view fate = in.text();
    counts_.dropped.add(fate, in.count());
  }
  for (const auto& copy : copies_) ERNE_TRY(copy->restore(in.text()));
  if (sorter_) sorter_->load(in);
  return in.finish("the state of a policy");
}

}  // namespace erne::alert
