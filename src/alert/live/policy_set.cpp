#include "alert/live/policy_set.h"

namespace erne::alert {

void PolicySet::book(Member& member, Booking& booking, Booking wanted) {
  if (wanted.deadline == kEndOfTime) wanted = {};
  if (booking.timers == wanted.timers && booking.deadline == wanted.deadline) return;
  if (booking.timers != nullptr) booking.timers->erase({booking.deadline, &member});
  booking = wanted;
  if (booking.timers != nullptr) booking.timers->emplace(booking.deadline, &member);
}

void PolicySet::schedule(Member& member) {
  const LivePolicy& policy = *member.policy;
  book(member, member.by_clock, {&timers_, policy.deadline()});
  if (!policy.rule().sorting) return;
  const auto [input, deadline] = policy.stream_deadline();
  book(member, member.by_stream, {&streams_[policy.rule().inputs[input].stream->id].timers, deadline});
}

void PolicySet::wake(const Timers& timers, int64_t time) {
  std::vector<Member*> due;
  for (auto timer = timers.begin(); timer != timers.end() && timer->first <= time; ++timer)
    due.push_back(timer->second);
  for (Member* member : due) {
    member->policy->wake(now_);
    schedule(*member);
  }
}

/// Policies are visited in an order that a restore does not keep.
void PolicySet::flush() {
  if (firings_.empty()) return;
  std::ranges::stable_sort(firings_, {},
                           [](const Firing& firing) { return std::string_view(firing.rule->definition.name); });
  std::ranges::for_each(firings_, std::cref(listener_));
  firings_.clear();
}

void PolicySet::advance(int64_t time) {
  now_ = std::max(now_, time);
  wake(timers_, now_);
  flush();
}

void PolicySet::restart(int64_t time) {
  for (auto& [id, stream] : streams_) stream.counts.clock.heard = time;
  advance(time);
}

PolicySet::Member& PolicySet::add(const std::string& name, const RulePtr& rule) {
  Member& member = members_[name];
  std::vector<const StreamClock*> clocks;
  for (const Rule::Input& input : rule->inputs) {
    Stream& stream = streams_[input.stream->id];
    member.places.push_back(stream.readers.size());
    stream.readers.push_back({&member, clocks.size()});
    ++stream.counts.policies;
    clocks.push_back(&stream.counts.clock);
  }
  member.policy = std::make_unique<LivePolicy>(rule, std::move(clocks), state_cap_, now_, firings_);
  return member;
}

void PolicySet::remove(const std::string& name) {
  Member& member = members_[name];
  book(member, member.by_clock, {});
  book(member, member.by_stream, {});
  for (const auto& [input, place] : std::views::zip(member.policy->rule().inputs, member.places)) {
    Stream& stream = streams_[input.stream->id];
    stream.readers[place].member = nullptr;
    --stream.counts.policies;
  }
  members_.erase(name);
}

void PolicySet::prepare_for(const std::string& name, const RulePtr& next) {
  const auto found = members_.find(name);
  if (found == members_.end() || (next && next->signature == found->second.policy->rule().signature)) return;
  found->second.policy->drain(now_);
  flush();
}

void PolicySet::put(const std::string& name, const RulePtr& rule) {
  std::optional<std::string> state;
  if (const auto former = members_.find(name); former != members_.end()) {
    if (rule && rule->signature == former->second.policy->rule().signature) state = former->second.policy->snapshot();
    remove(name);
  }
  if (!rule) return;
  Member& member = add(name, rule);
  if (state) ERNE_CHECK(member.policy->restore(*state).has_value());
  member.policy->wake(now_);
  schedule(member);
  flush();
}

void PolicySet::index(Stream& stream) {
  std::erase_if(stream.readers, [](const Reader& reader) { return reader.member == nullptr; });
  std::vector<expr::Expr> guards;
  for (auto& [member, input, memory] : stream.readers) {
    member->places[input] = guards.size();
    if (memory.empty()) (memory = member->policy->busy_memory(input)).push_back(member);
    const Rule::Input& own = member->policy->rule().inputs[input];
    guards.push_back(own.columns.empty() ? own.guard : nullptr);
  }
  stream.index = std::make_unique<expr::PredicateIndex>(guards);
  stream.indexed = guards.size();
}

void PolicySet::change_stream(const std::string& id, bool is_gone) {
  if (is_gone && stream_counts(id).policies == 0) streams_.erase(id);
  // The index may read columns that it no longer has.
  if (const auto found = streams_.find(id); found != streams_.end()) {
    found->second.index.reset();
    found->second.indexed = 0;
  }
}

void PolicySet::feed(const StreamDefinition& stream, const EventBlock& events) {
  Stream& own = streams_[stream.id];
  // With many policies, the time goes to waiting for their memory. So those of an event are fetched during the one
  // before.
  std::vector<Value> waiting;
  int64_t waiting_time = 0;
  std::vector<uint32_t> next;
  events.for_each(stream.columns.size(), [&](const Value* row, int64_t own_time) {
    find_readers(own, row, next);
    for (const uint32_t place : next) {
      for (const void* address : own.readers[place].memory) __builtin_prefetch(address);
    }
    if (!waiting.empty()) deliver(own, waiting.data(), waiting_time);
    waiting.assign(row, row + stream.columns.size());
    waiting_time = own_time;
    found_.swap(next);
  });
  if (!waiting.empty()) deliver(own, waiting.data(), waiting_time);
}

void PolicySet::feed(const std::string& stream, const Value* row, int64_t own_time) {
  Stream& own = streams_[stream];
  find_readers(own, row, found_);
  deliver(own, row, own_time);
}

void PolicySet::find_readers(Stream& stream, const Value* row, std::vector<uint32_t>& places) {
  constexpr size_t kMostOutsideIndex = 16;
  if (stream.readers.size() > std::min(stream.indexed, stream.counts.policies) + kMostOutsideIndex) index(stream);
  places.clear();
  arena_.reset();
  if (stream.index) stream.index->find({.slots = &row, .arena = &arena_}, places);
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  for (size_t place = stream.indexed; place < stream.readers.size(); ++place)
    places.push_back(static_cast<uint32_t>(place));
}

void PolicySet::deliver(Stream& stream, const Value* row, int64_t own_time) {
  for (const uint32_t place : found_) {
    const auto& [member, input, memory] = stream.readers[place];
    if (member == nullptr) continue;
    if (member->policy->take(input, row, own_time, now_)) schedule(*member);
  }
  ++stream.counts.events;
  StreamClock& clock = stream.counts.clock;
  clock.heard = now_;
  if (own_time <= now_ + kMostAhead) clock.latest = std::max(clock.latest, std::min(own_time, now_));
  wake(stream.timers, clock.latest);
  flush();
}

std::optional<PolicyCounts> PolicySet::counts(std::string_view name) const {
  const auto found = members_.find(name);
  return found != members_.end() ? std::optional(found->second.policy->counts()) : std::nullopt;
}

PolicySet::StreamCounts PolicySet::stream_counts(std::string_view id) const {
  const auto found = streams_.find(id);
  return found != streams_.end() ? found->second.counts : StreamCounts();
}

void PolicySet::save(Serializer& out) const {
  out.integer(now_).count(streams_.size());
  for (const auto& [id, stream] : streams_)
    out.text(id).count(stream.counts.events).integer(stream.counts.clock.latest).integer(stream.counts.clock.heard);
  out.count(members_.size());
  for (const auto& [name, member] : members_) {
    const auto& [timers, deadline] = member.by_stream;
    const auto& inputs = member.policy->rule().inputs;
    const auto waited_for = std::ranges::find(
        inputs, timers, [&](const Rule::Input& input) { return &streams_.at(input.stream->id).timers; });
    out.text(name).count(member.policy->rule().signature).text(member.policy->snapshot());
    out.integer(member.by_clock.deadline).integer(deadline).count(waited_for - inputs.begin());
  }
}

Status PolicySet::load(Deserializer& in, const std::function<RulePtr(std::string_view)>& find) {
  now_ = in.integer();
  for (size_t left = in.length(); left > 0; --left) {
    Stream& stream = streams_[std::string(in.text())];
    stream.counts = {in.count(), {in.integer(), in.integer()}};
  }
  for (size_t left = in.length(); left > 0; --left) {
    const std::string name(in.text());
    const uint64_t signature = in.count();
    const std::string_view state = in.text();
    const int64_t by_clock = in.integer();
    const int64_t by_stream = in.integer();
    const size_t waited_for = in.count();
    const RulePtr rule = find(name);
    if (!rule || rule->signature != signature) {
      put(name, rule);
      continue;
    }
    Member& member = add(name, rule);
    ERNE_TRY(member.policy->restore(state));
    // As they were, since those that it would ask for now may be later, and when it wakes must not depend on a restore.
    book(member, member.by_clock, {&timers_, by_clock});
    if (waited_for < rule->inputs.size())
      book(member, member.by_stream, {&streams_[rule->inputs[waited_for].stream->id].timers, by_stream});
  }
  return {};
}

}  // namespace erne::alert
