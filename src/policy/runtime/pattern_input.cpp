#include <algorithm>

#include "base/text.h"
#include "policy/runtime/event_json.h"
#include "policy/runtime/input.h"
#include "policy/runtime/match_set.h"

namespace erne::policy {
namespace {

/// The rules of patterns and sequences. docs/policies.md states them.
class PatternInput final : public Input {
 public:
  PatternInput(const PatternPlan& plan, const Place& place, TupleReceiver& receiver)
      : plan_(plan), place_(place), context_(place.context), receiver_(receiver), matches_(plan, place) {
    const auto is_timed = [](const PatternPlan::Leaf& leaf) { return leaf.wait.has_value(); };
    // An absence at the start counts from the first moment, whether or not an event comes.
    if (std::ranges::any_of(plan.leaves, is_timed)) {
      timer_.set(kStartOfTime + 1);
    } else if (!plan.limits.empty()) {
      sweep_period_ = plan.limits[0].duration / 8;
    }
    const PatternPlan::Step& first = plan.steps[0];
    always_starts_ = !plan.sequence && !plan.repeats.empty() && plan.repeats[0].last == 0 && first.leaves.size() == 1 &&
                     first.least == 1 && first.most == 1;
    restarts_ = plan.sequence && !plan.repeats.empty() && plan.repeats[0].last == 0 &&
                std::ranges::none_of(plan.steps[0].leaves, [&](size_t leaf) { return is_timed(plan.leaves[leaf]); });
  }

  void receive(size_t stream, Chunk chunk) override {
    for (const Event& event : chunk) {
      if (event.kind != EventKind::Current) continue;
      catch_up(event.timestamp, event.timestamp);
      ++events_;
      for (size_t step = plan_.steps.size(); step-- > 0;) {
        for (const size_t leaf : plan_.steps[step].leaves) {
          if (plan_.leaves[leaf].source.stream == stream && matches_.is_awaited(leaf)) offer(leaf, event);
        }
      }
      if (plan_.sequence) break_sequences(event.timestamp);
      ++events_;
      finish();
    }
  }

  void save(Serializer& out) const override { matches_.save(out.count(started_ ? 1 : 0)); }
  void load(Deserializer& in) override {
    started_ = in.count() != 0 || started_;
    matches_.load(in);
    if (started_) finish();
  }
  std::vector<size_t> narrow(const OwnKeys& own, const std::function<bool(size_t)>& /*in_ledger*/) override {
    std::vector<Match*> foreign;
    bool has_start = false;
    for (Match& match : matches_.all()) {
      const auto& first = match.progress.taken[0];
      if (first.empty() ? std::exchange(has_start, true)
                        : !own.has_row(plan_.leaves[0].source.stream, first[0].values()))
        foreign.push_back(&match);
    }
    for (Match* match : foreign) matches_.remove(*match);
    if (started_) finish();
    return {};
  }
  [[nodiscard]] bool is_blank() const override {
    const std::list<Match>& all = matches_.all();
    return !started_ ||
           (all.size() == 1 && all.front().progress.moved == 0 && matches_.first_absence().match == nullptr);
  }

 private:
  [[nodiscard]] size_t first_leaf(size_t step) const { return plan_.steps[step].leaves.front(); }
  [[nodiscard]] size_t end_leaf(size_t step) const { return plan_.steps[step].leaves.back() + 1; }

  /// Ends the absences that are over at one time, and the matches that are too old at another, in the order of time.
  void catch_up(int64_t absence_time, int64_t expiry_time) {
    if (!std::exchange(started_, true)) begin(matches_.add(), 0, context_.now());
    // An absence that `every` repeats would be over countless times when the clock jumps by years.
    constexpr size_t kMostRepeats = 10'000;
    for (size_t left = matches_.all().size() * plan_.leaves.size() + kMostRepeats;;) {
      const MatchSet::Due absence = matches_.first_absence();
      const MatchSet::Due expiry = matches_.first_expiry();
      if (expiry.match != nullptr && expiry.time <= std::min(expiry_time, absence.time)) {
        abandon(*expiry.match, expiry.time, true);
      } else if (absence.match == nullptr || absence.time > absence_time) {
        return;
      } else if (absence.match->expiry.time <= absence.time) {
        abandon(*absence.match, absence.time, true);
      } else if (left > 0) {
        --left;
        advance(*absence.match, absence.leaf, absence.time);
      } else {
        context_.tally.add(
            "made the clock jump over more than 10,000 periods of an absence, of which the rest gave one result");
        advance(*absence.match, absence.leaf, absence_time);
      }
    }
  }

  void finish() {
    matches_.collect();
    const int64_t expiry = plan_.expires_by_clock ? matches_.first_expiry().time : kEndOfTime;
    timer_.set(std::min(matches_.first_absence().time,
                        expiry == kEndOfTime || sweep_period_ <= 1 ? expiry : next_on_grid(expiry, 0, sweep_period_)));
    if (completed_.empty()) return;
    for (const Tuple& tuple : std::exchange(completed_, {})) receiver_.select({&tuple, 1});
  }

  void offer(size_t index, const Event& event) {
    const PatternPlan::Leaf& leaf = plan_.leaves[index];
    const expr::Frame frame = context_.frame(context_.slots(event.row, plan_.views.size()), event.timestamp);
    if (!holds(leaf.guard, frame)) return;
    if (std::exchange(last_counted_, events_) != events_) ++place_.account.events;
    const std::string_view key = context_.keys.make(leaf.event_keys, frame);
    if (context_.keys.has_null()) return;
    ArenaList<Match*> fitting(context_.arena);
    for (const Cohort& cohort : matches_.waiting(index, key)) {
      matches_.fill_views(*cohort.back(), frame.slots, index);
      if (!holds(leaf.test, frame)) continue;
      for (Match* match : cohort) fitting.push(match);
    }
    Row row;
    for (Match* match : fitting.take()) {
      // One event may meet both sides of an `and`.
      const bool is_other_half = match->progress.half_met && match->progress.open == leaf.step;
      if (match->last_event == events_ && !is_other_half) continue;
      if (leaf.absent) {
        refute(*match, index, event.timestamp);
        continue;
      }
      if (!row) row = place_.hold(event, leaf.source.used);
      if (index == 0 && always_starts_) {
        match = &matches_.add();
        match->progress.rearmed = 1;
      }
      match->progress.taken[index].push_back(row);
      advance(*match, index, event.timestamp);
    }
  }

  /// The leaf has taken an event, or its absence is over.
  void advance(Match& match, size_t leaf, int64_t time) {
    Match::Progress& progress = match.progress;
    const size_t index = plan_.leaves[leaf].step;
    const PatternPlan::Step& step = plan_.steps[index];
    const size_t count = std::max<size_t>(progress.taken[leaf].size(), 1);
    match.last_event = events_;
    progress.moved = index + 1;
    matches_.stop_waiting(match, 0, first_leaf(index));
    if (step.leaves.size() == 2) {
      const PatternPlan::Leaf& other = plan_.leaves[step.leaves[0] + step.leaves[1] - leaf];
      const bool met = step.either || std::exchange(progress.half_met, true) || (other.absent && !other.wait);
      matches_.stop_waiting(match, met ? first_leaf(index) : leaf, met ? end_leaf(index) : leaf + 1);
      if (met) open(match, index + 1, time);
    } else if (plan_.sequence) {
      matches_.stop_waiting(match, leaf, plan_.leaves.size());
      if (count < step.most) wait(match, leaf, time);
      if (count >= step.least) open(match, index + 1, time);
    } else {
      if (count >= step.most) matches_.stop_waiting(match, leaf, leaf + 1);
      if (count == step.least) open(match, index + 1, time);
    }
    for (size_t repeat = restarts_ ? 1 : 0; repeat < plan_.repeats.size(); ++repeat) {
      if (progress.open > plan_.repeats[repeat].last && progress.moved > plan_.repeats[repeat].first)
        rearm(match, repeat, time);
    }
    settle(match, time);
  }

  /// An event has come that should have stayed absent.
  void refute(Match& match, size_t leaf, int64_t time) {
    matches_.stop_waiting(match, leaf, leaf + 1);
    if (!plan_.steps[plan_.leaves[leaf].step].either || match.waits.empty()) abandon(match, time, false);
  }

  /// Opens a step, and those after it for as long as they may be skipped.
  void open(Match& match, size_t step, int64_t time) {
    match.progress.half_met = false;
    for (match.progress.open = step; step < plan_.steps.size(); match.progress.open = ++step) {
      for (const size_t leaf : plan_.steps[step].leaves) wait(match, leaf, time);
      if (plan_.steps[step].least > 0) return;
    }
  }

  void wait(Match& match, size_t leaf, int64_t time) {
    // A step of a sequence holds one match: the first to claim it since the event came.
    const auto has_claimed = [&](const Cohort& cohort) {
      return std::ranges::contains(cohort, events_, &Match::last_event);
    };
    if (plan_.sequence && std::ranges::any_of(matches_.waiting(leaf, ""), has_claimed)) return;
    const std::optional<int64_t> duration = plan_.leaves[leaf].wait;
    matches_.wait(match, leaf, duration ? saturating_add(time, *duration) : kEndOfTime);
  }

  void begin(Match& match, size_t step, int64_t time) {
    match.last_event = events_;
    open(match, step, time);
    settle(match, time);
  }

  /// Starts what an `every` covers again, with the events before it, once for each match.
  void rearm(Match& match, size_t repeat, int64_t time) {
    const uint64_t bit = uint64_t{1} << repeat;
    if ((match.progress.rearmed & bit) != 0) return;
    match.progress.rearmed |= bit;
    const size_t first = plan_.repeats[repeat].first;
    Match& again = matches_.add();
    std::copy_n(match.progress.taken.begin(), first_leaf(first), again.progress.taken.begin());
    again.progress.moved = first;
    again.progress.rearmed = match.progress.rearmed & (bit - 1);
    begin(again, first, time);
  }

  /// A match that ends inside an `every` starts it again: the outermost if it is too old, and otherwise the innermost.
  void abandon(Match& match, int64_t time, bool too_old) {
    matches_.remove(match);
    std::optional<size_t> chosen;
    for (size_t repeat = restarts_ ? 1 : 0; repeat < plan_.repeats.size() && !(chosen && too_old); ++repeat) {
      const auto [first, last] = plan_.repeats[repeat];
      const bool inside =
          match.progress.open >= first && match.progress.open <= last && (!too_old || match.progress.moved > first);
      if (inside && (match.progress.rearmed >> repeat) % 2 == 0) chosen = repeat;
    }
    if (chosen) rearm(match, *chosen, time);
  }

  void settle(Match& match, int64_t time) {
    if (match.progress.open == plan_.steps.size()) {
      complete(match, time);
    } else if (match.waits.empty()) {
      matches_.remove(match);
    } else {
      matches_.set_expiry(match, expiry_of(match.progress));
    }
  }

  [[nodiscard]] int64_t expiry_of(const Match::Progress& progress) const {
    int64_t expiry = kEndOfTime;
    for (const auto& [steps, duration] : plan_.limits) {
      for (size_t leaf = first_leaf(steps.first); progress.open <= steps.last && leaf < end_leaf(steps.last); ++leaf) {
        if (!progress.taken[leaf].empty())
          expiry = std::min(expiry, saturating_add(saturating_add(progress.taken[leaf][0].timestamp(), duration), 1));
      }
    }
    return expiry;
  }

  static std::string causes_json(std::span<const Causes::Event> events) {
    std::string json;
    for (const auto& [leaf, stream, row, timestamp] : events) {
      append_json_string(json += json.empty() ? R"({"step":)" : R"(,{"step":)",
                         leaf->name.empty() ? std::to_string(leaf->step + 1) : leaf->name);
      append_event_members(json += ',', *stream, row, timestamp);
      json += '}';
    }
    return "[" + json + "]";
  }

  [[nodiscard]] Value causes_of(const Match& match) const {
    ArenaList<Causes::Event> events(context_.arena);
    for (size_t index = 0; index < plan_.leaves.size(); ++index) {
      const PatternPlan::Leaf& leaf = plan_.leaves[index];
      for (const Row& row : match.progress.taken[index])
        events.push({&leaf, &context_.plan.streams[leaf.source.stream], row.values(), row.timestamp()});
    }
    return Value::of_integer(
        std::bit_cast<int64_t>(new (context_.arena.allocate<Causes>(1)) Causes{events.take(), causes_json}));
  }

  void complete(Match& match, int64_t time) {
    const Value** slots = context_.slots(nullptr, plan_.views.size());
    matches_.fill_views(match, slots);
    if (plan_.with_causes) slots[kPartner] = new (context_.arena.allocate<Value>(1)) Value(causes_of(match));
    for (auto& taken : match.progress.taken) {
      for (Row& row : taken) context_.release(std::move(row));
    }
    completed_.push_back({slots, time});
    matches_.remove(match);
  }

  void break_sequences(int64_t time) {
    absl::InlinedVector<Match*, 8> broken;
    for (Match& match : matches_.all()) {
      if (match.last_event != events_) broken.push_back(&match);
    }
    for (Match* match : broken) abandon(*match, time, false);
    if (restarts_) begin(matches_.add(), 0, time);
  }

  const PatternPlan& plan_;
  const Place& place_;
  Context& context_;
  TupleReceiver& receiver_;
  MatchSet matches_;
  /// Whether this is a sequence that tries to start at each event.
  bool restarts_ = false;
  /// Whether it begins `every a`. The match that waits for `a` then stays, in place of one that is armed again.
  bool always_starts_ = false;
  /// Each event first ends the matches that are too old. Without absences the timer only frees memory, and may be
  /// coarse.
  int64_t sweep_period_ = 0;
  bool started_ = false;
  /// Odd between events, so that what a timer does is not taken for the work of one.
  uint64_t events_ = 1;
  uint64_t last_counted_ = 0;
  std::vector<Tuple> completed_;
  Timer timer_ = place_.timer([this] {
    catch_up(context_.now(), plan_.expires_by_clock ? context_.now() : kStartOfTime);
    finish();
  });
};

}  // namespace

std::unique_ptr<Input> make_input(const PatternPlan& plan, const Place& place, TupleReceiver& receiver) {
  return std::make_unique<PatternInput>(plan, place, receiver);
}

}  // namespace erne::policy
