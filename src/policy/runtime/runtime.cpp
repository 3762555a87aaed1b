#include "policy/runtime/runtime.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include "base/text.h"
#include "policy/runtime/defined.h"
#include "policy/runtime/partition.h"

namespace erne::policy {
namespace {

constexpr uint64_t kStateVersion = 1;
constexpr std::string_view kStateName = "a policy's state";

class Engine final : public Runtime, private Outlet {
 public:
  Engine(const Plan& plan, Listener listener, size_t state_cap, Portion portion)
      : plan_(plan),
        portion_(portion),
        listener_(std::move(listener)),
        state_cap_(state_cap),
        accounts_(plan.queries.size() + plan.streams.size()),
        context_(plan),
        member_of_query_(plan.queries.size()),
        member_of_stream_(plan.streams.size()) {
    for (size_t stream = 0; stream < plan.streams.size(); ++stream) define(stream);
    for (size_t index = 0; index < plan.queries.size(); ++index) {
      const QueryPlan& query = plan.queries[index];
      const PartitionPlan* partition = query.partition ? &plan.partitions[*query.partition] : nullptr;
      if (partition != nullptr && partition->queries[0] != index) continue;
      Member& member = members_.emplace_back(
          partition != nullptr ? "the partition of " + query.name : query.name,
          partition != nullptr ? partition->hash : query.hash,
          std::span(accounts_).subspan(index, partition != nullptr ? partition->queries.size() : 1),
          units_for(portion.parts > 1 ? portion.spreading->queries[index].placement : Spreading::Placement()), index);
      if (member.units != 0) member.unit = make_reader(index);
      member.room = member.units == kUnitsWithoutKey ? state_cap : state_cap / portion.parts;
      member.signature = OwnKeys(portion, plan, index).signature();
      member_of_query_[index] = &member;
      if (partition != nullptr && member.unit) partitions_.push_back(&member);
    }
  }

  [[nodiscard]] int64_t now() const override { return context_.now(); }
  [[nodiscard]] int64_t next_deadline() const override { return context_.clock.next_deadline(); }
  [[nodiscard]] const Cause& cause() const override { return cause_; }

  void advance(int64_t time) override {
    context_.clock.move_to(time);
    if (context_.clock.has_due_timers()) fire_timers(0);
  }

  void send(size_t stream, const Value* row, int64_t timestamp, uint64_t units) override {
    constexpr uint32_t kWaveOfEvent = 1U << 30U;
    advance(timestamp);
    const Event event{row, timestamp};
    cause_ = {kWaveOfEvent};
    publish<true>(stream, {&event, 1}, units);
    context_.forget_borrowed();
    tidy(0);
    // An event that is older than the clock may have set a timer in the past.
    if (context_.clock.has_due_timers()) fire_timers(kWaveOfEvent + 1);
  }

  [[nodiscard]] Status status() const override {
    if (!context_.ran_away()) return {};
    return error("endless-policy", "queries feed one another in a circle that does not end, through `{}`",
                 plan_.streams[context_.last_stream()].name)
        .with_help(fmt::format(
            "one event may go round {} times at most; add a filter that ends it, or insert into another stream",
            Context::kDeepestNesting));
  }
  [[nodiscard]] size_t unreleased_rows() const override { return context_.unreleased.bytes; }
  std::vector<Error> take_warnings() override { return std::exchange(warnings_, {}); }
  [[nodiscard]] std::vector<QueryCounts> counts() const override {
    std::vector<QueryCounts> all;
    for (const Account& account : std::span(accounts_).first(plan_.queries.size()))
      all.push_back({account.events, account.results, account.bytes});
    return all;
  }
  Tally take_tally() override { return std::exchange(context_.tally, {}); }

  std::vector<size_t> take_large_queries() override {
    std::vector<size_t> queries(large_.begin(), large_.end());
    large_.clear();
    return queries;
  }
  [[nodiscard]] size_t state_bytes(size_t query) const override { return member_of_query_[query]->bytes(); }
  void start_again(size_t query) override {
    Member& member = *member_of_query_[query];
    if (portion_.part == portion_.speaker || member.bytes() > state_cap_)
      report_cap(member, "it starts again without state", 1, "lost all state");
    member.unit.reset();
    member.unit = make_reader(query);
    member.first_serial = context_.next_serial;
  }

  void add_busy_memory(size_t stream, std::vector<const void*>& addresses) const override {
    const auto add = [&](const auto& object) {
      constexpr size_t kCacheLine = 64;
      for (size_t offset = 0; offset < sizeof object; offset += kCacheLine)
        addresses.push_back(reinterpret_cast<const char*>(&object) + offset);
    };
    const Readers& readers = plan_.streams[stream].readers;
    add(*this);
    add(readers);
    if (readers.queries.empty()) return;
    const Member& first = *member_of_query_[readers.queries[0]];
    add(first);
    addresses.insert(addresses.end(),
                     {&plan_, readers.queries.data(), static_cast<const void*>(member_of_query_.data()),
                      first.accounts.data(), first.unit.get()});
  }

  [[nodiscard]] std::string snapshot() const override {
    Serializer out;
    out.count(kStateVersion).integer(context_.now()).count(context_.next_serial).count(members_.size());
    for (const Member& member : members_) {
      Serializer state;
      if (member.unit) {
        state.count(member.signature);
        for (const Account& account : member.accounts) state.count(account.events).count(account.results);
        member.unit->save(state.count(member.first_serial));
      }
      out.count(member.hash).text(state.take());
    }
    return out.take();
  }

  Result<std::vector<std::string>> restore(std::span<const std::string_view> snapshots) override {
    std::vector<std::vector<std::string_view>> states(members_.size());
    for (const std::string_view snapshot : snapshots) ERNE_TRY(sort_out(snapshot, states));
    std::vector<std::string> fresh;
    for (auto&& [member, own] : std::views::zip(members_, states)) {
      if (own.empty()) {
        member.first_serial = context_.next_serial;
        fresh.push_back(member.name);
      } else if (member.unit) {
        ERNE_TRY(load(member, own));
      }
    }
    return fresh;
  }

  Result<std::vector<std::string>> restore_own(std::string_view snapshot) override {
    std::vector<std::vector<std::string_view>> states(members_.size());
    if (!snapshot.empty()) ERNE_TRY(sort_out(snapshot, states));
    std::vector<std::string> fresh;
    for (auto&& [member, own] : std::views::zip(members_, states)) {
      Deserializer state(own.empty() ? "" : own[0]);
      if (member.unit && !own.empty() && state.count() == member.signature) {
        ERNE_TRY(load_part(member, state, 1));
        context_.forget_borrowed();
      } else if (member.unit) {
        member.first_serial = context_.next_serial;
        fresh.push_back(member.name);
      }
    }
    return fresh;
  }

 private:
  struct Member {
    std::string name;
    uint64_t hash = 0;
    std::span<Account> accounts;
    /// The one set of units that it is in, or none if another part runs it.
    uint64_t units = 0;
    size_t first_query = 0;
    uint64_t signature = 0;
    size_t room = 0;
    std::unique_ptr<Unit> unit;
    bool was_reported = false;
    /// Rows that named windows took before this serial are from before its state began.
    uint64_t first_serial = 0;

    [[nodiscard]] size_t bytes() const {
      size_t total = 0;
      for (const Account& account : accounts) total += account.bytes;
      return total;
    }
  };

  [[nodiscard]] uint64_t units_for(Spreading::Placement placement) const {
    if (placement.key) return uint64_t{1} << *placement.key;
    return placement.home % portion_.homes == portion_.part ? kUnitsWithoutKey : 0;
  }

  /// Adds to `states` what one part saved for each member.
  Status sort_out(std::string_view snapshot, std::span<std::vector<std::string_view>> states) {
    Deserializer in(snapshot);
    ERNE_TRY(in.expect_version(kStateVersion, kStateName));
    context_.clock.move_to(in.integer());
    context_.next_serial = std::max(context_.next_serial, in.count());
    absl::flat_hash_map<uint64_t, Fifo<std::string_view>> saved;
    for (size_t left = in.length(); left > 0; --left) {
      Fifo<std::string_view>& same_hash = saved[in.count()];
      same_hash.push_back(in.text());
    }
    for (auto&& [member, own] : std::views::zip(members_, states)) {
      const std::string_view state = saved[member.hash].empty() ? "" : saved[member.hash].pop_front();
      if (!state.empty()) own.push_back(state);
    }
    return in.finish(kStateName);
  }

  /// `share` is 1 where the counts of that part go on, and else 0.
  static Status load_part(Member& member, Deserializer& state, uint64_t share) {
    for (Account& account : member.accounts) {
      account.events += share * state.count();
      account.results += share * state.count();
    }
    member.first_serial = state.count();
    try {
      member.unit->load(state);
    } catch (const std::out_of_range&) {
      return Deserializer("left over").finish(kStateName);
    }
    return state.finish(kStateName);
  }

  Status load(Member& member, std::span<const std::string_view> states) {
    const bool has_key = member.units != kUnitsWithoutKey;
    for (size_t part = 0; part < states.size(); ++part) {
      Deserializer state(states[part]);
      // With the same key as before, only the parts that had some of this one's key groups need be read.
      const bool same_key = state.count() == member.signature && has_key;
      const size_t first = part_of_key(first_key_group(part, states.size()), portion_.parts);
      const size_t last = part_of_key(first_key_group(part + 1, states.size()) - 1, portion_.parts);
      if (same_key && (portion_.part < first || portion_.part > last)) continue;
      ERNE_TRY(load_part(member, state, !has_key || portion_.part == first ? 1 : 0));
      if (has_key || states.size() > 1) member.unit->narrow({portion_, plan_, member.first_query});
      context_.forget_borrowed();
    }
    return {};
  }

  /// For a query on its own, or the first of a partition.
  std::unique_ptr<Unit> make_reader(size_t index) {
    const QueryPlan& query = plan_.queries[index];
    const Place place{context_, accounts_[index], plan_.streams.size() + index};
    if (query.partition) return make_partition(plan_.partitions[*query.partition], place, accounts_, *this);
    return std::make_unique<Query>(query, place, static_cast<Outlet&>(*this));
  }

  std::unique_ptr<Unit> make_defined(size_t index) {
    const StreamPlan::Form form = plan_.streams[index].form;
    const Place place{context_, accounts_[plan_.queries.size() + index], index};
    const auto to_readers = [this, index](Chunk chunk) { publish(index, chunk); };
    if (form == StreamPlan::Form::Table) return std::make_unique<TableUnit>(index, place);
    return (form == StreamPlan::Form::Window ? make_named_window : make_trigger)(index, place, to_readers);
  }

  void define(size_t index) {
    const StreamPlan& stream = plan_.streams[index];
    if (stream.form == StreamPlan::Form::Stream) return;
    Member& member = members_.emplace_back(
        stream.name, stream.hash, std::span(accounts_).subspan(plan_.queries.size() + index, 1),
        units_for(portion_.parts > 1 ? portion_.spreading->streams[index] : Spreading::Placement()));
    if (member.units != 0) member.unit = make_defined(index);
    member_of_stream_[index] = &member;
  }

  /// Between events, when nothing borrows from any state.
  void tidy(size_t timers_fired) {
    for (Member* partition : partitions_) partition->unit->tidy(timers_fired);
    for (; !overgrown_.empty(); overgrown_.pop_back()) {
      Member& member = *member_of_query_[overgrown_.back()];
      if (member.bytes() > state_cap_) {
        start_again(member.first_query);
      } else if (member.bytes() > member.room) {
        large_.insert(member.first_query);
      }
    }
    while (!overgrown_windows_.empty()) {
      const size_t stream = overgrown_windows_.back();
      overgrown_windows_.pop_back();
      Member& member = *member_of_stream_[stream];
      if (member.bytes() <= state_cap_) continue;
      report_cap(member, "it starts again without rows", 1, "lost all rows");
      for (RowIndex& index : context_.indexes[stream]) index.clear();
      member.unit = make_defined(stream);
      publish(stream, {{{.kind = EventKind::Reset}}});
    }
  }

  void report_cap(Member& member, std::string_view consequence, size_t rows, std::string_view fate) {
    context_.tally.add(fmt::format("came when {} was at its cap, so that it {}", member.name, fate), rows);
    if (std::exchange(member.was_reported, true)) return;
    warnings_.push_back(error("state-cap",
                              "{} has reached its cap of {} bytes of state, so {}; the other queries go on",
                              member.name, with_commas(state_cap_), consequence)
                            .with_help("bound it with `within` or a window, or raise `max_state_bytes`"));
  }

  void fire_timers(uint32_t first_wave) {
    size_t fired = 0;
    for (uint32_t round = 0; context_.clock.has_due_timers() && !context_.ran_away(); ++round) {
      if (round > Context::kDeepestNesting + plan_.queries.size()) context_.stop_circle();
      for (const auto& [cause, timer] : context_.clock.take_due_timers(first_wave + round)) {
        cause_ = cause;
        timer->fire();
        context_.forget_borrowed();
        ++fired;
      }
    }
    tidy(fired);
  }

  /// A row that a reader never added to its aggregates must not be taken from them.
  Chunk without_unseen_rows(Chunk chunk, const Member& reader) {
    ArenaList<Event> seen(context_.arena);
    for (const Event& event : chunk) {
      if (event.kind != EventKind::Expired || Row::stamp_of(event.row).serial >= reader.first_serial) seen.push(event);
    }
    return seen.take();
  }

  template <bool kFromOutside = false>
  void publish(size_t stream, Chunk chunk, uint64_t units = kAllUnits) {
    const Readers& readers = plan_.streams[stream].readers;
    const Context::Nesting nesting(context_, stream);
    const auto deliver = [&](size_t query) {
      Member& reader = *member_of_query_[query];
      if (kFromOutside && (reader.units & units) == 0) return;
      if (kFromOutside) cause_.order = query;
      if (nesting.allowed())
        reader.unit->receive(stream, reader.first_serial == 0 ? chunk : without_unseen_rows(chunk, reader));
      if (reader.bytes() > reader.room) [[unlikely]]
        overgrown_.push_back(query);
    };
    if (!readers.index || std::ranges::contains(chunk, EventKind::Reset, &Event::kind)) {
      std::ranges::for_each(readers.queries, deliver);
      return;
    }
    // A reader may publish in turn, so each call keeps to its own end of the list.
    const auto first = std::ssize(found_);
    for (const Event& event : chunk) readers.index->find(context_.frame(event), found_);
    std::sort(found_.begin() + first, found_.end());
    found_.erase(std::unique(found_.begin() + first, found_.end()), found_.end());
    for (auto position = first, end = std::ssize(found_); position < end; ++position)
      deliver(readers.queries[found_[position]]);
    found_.resize(first);
  }

  void act(const ActionPlan& action, Chunk chunk) override {
    const StreamPlan& target = plan_.streams[action.target];
    Member* holder = member_of_stream_[action.target];
    if (target.form == StreamPlan::Form::Table) {
      const size_t refused =
          static_cast<TableUnit&>(*holder->unit).change(action, chunk, holder->bytes() <= state_cap_);
      if (refused > 0) report_cap(*holder, "it takes no new rows until some are deleted", refused, "left them out");
      return;
    }
    for (const Event& event : chunk) {
      listener_({action.query, action.target, event.row, event.timestamp,
                 action.has_causes ? event.row[target.fields.size()] : Value()});
    }
    holder != nullptr ? holder->unit->receive(action.target, chunk) : publish(action.target, chunk);
    if (holder != nullptr && holder->bytes() > state_cap_) overgrown_windows_.push_back(action.target);
  }

  const Plan& plan_;
  Portion portion_;
  Cause cause_;
  Listener listener_;
  size_t state_cap_;
  /// For each query, and then for each stream.
  std::vector<Account> accounts_;
  Context context_;
  std::deque<Member> members_;
  std::vector<Member*> member_of_query_;
  /// The table, window or trigger that a stream is.
  std::vector<Member*> member_of_stream_;
  std::vector<Member*> partitions_;
  std::vector<uint32_t> found_;
  std::vector<size_t> overgrown_;
  absl::btree_set<size_t> large_;
  std::vector<size_t> overgrown_windows_;
  std::vector<Error> warnings_;
};

}  // namespace

std::unique_ptr<Runtime> Runtime::create(const Plan& plan, Listener listener, size_t state_cap, Portion portion) {
  return std::make_unique<Engine>(plan, std::move(listener), state_cap, portion);
}

}  // namespace erne::policy
