#include "policy/runtime/match_set.h"

#include <algorithm>
#include <ranges>

namespace erne::policy {

Match& MatchSet::add() {
  constexpr size_t kBytesToFindIt = 160;
  if (spare_ > 0) {
    --spare_;
    matches_.splice(matches_.end(), removed_, removed_.begin());
  } else {
    matches_.emplace_back(place_.account).progress.taken.resize(plan_.leaves.size());
  }
  Match& match = matches_.back();
  match.self = std::prev(matches_.end());
  match.charge.set(sizeof match + plan_.leaves.size() * sizeof(match.progress.taken[0]) + kBytesToFindIt);
  return match;
}

void MatchSet::collect() {
  constexpr size_t kMostSpare = 64;
  while (removed_.size() > std::min(kMostSpare, matches_.size())) {
    removed_.pop_front();
    if (spare_ > 0) --spare_;
  }
  for (auto match = removed_.rbegin(); spare_ < removed_.size(); ++match, ++spare_) {
    for (auto& taken : match->progress.taken) taken.clear();
    match->progress.open = match->progress.moved = match->progress.rearmed = match->last_event = 0;
    match->progress.half_met = false;
    match->charge.set(0);
  }
}

void MatchSet::remove(Match& match) {
  stop_waiting(match, 0, plan_.leaves.size());
  set_expiry(match, kEndOfTime);
  removed_.splice(removed_.end(), matches_, match.self);
}

void MatchSet::wait(Match& match, Match::Wait wait) {
  Context& context = place_.context;
  const Value** slots = context.slots(nullptr, plan_.views.size());
  fill_views(match, slots);
  const expr::Frame frame = context.frame(slots, 0);
  wait.list = &*waiters_[wait.leaf].try_emplace(context.keys.make(plan_.leaves[wait.leaf].match_keys, frame)).first;
  std::list<Cohort>& line = wait.list->second;
  if (line.empty() || !is_like(*line.back().back(), wait.leaf, frame)) line.emplace_back();
  wait.cohort = std::prev(line.end());
  wait.entry = line.back().insert(line.back().end(), &match);
  if (wait.deadline != kEndOfTime) absences_[{wait.deadline, wait.serial}] = {wait.deadline, &match, wait.leaf};
  match.waits.push_back(wait);
}

bool MatchSet::is_like(const Match& other, size_t leaf, const expr::Frame& frame) const {
  const std::optional<std::vector<Expr>>& inputs = plan_.leaves[leaf].match_inputs;
  if (!inputs) return false;
  const expr::Frame others = place_.context.frame(place_.context.slots(nullptr, plan_.views.size()), 0);
  fill_views(other, others.slots);
  return std::ranges::all_of(*inputs,
                             [&](const Expr& input) { return evaluate(*input, frame) == evaluate(*input, others); });
}

void MatchSet::stop_waiting(Match& match, size_t first, size_t end) {
  const auto stopped = std::ranges::remove_if(match.waits, [&](const Match::Wait& wait) {
    if (wait.leaf < first || wait.leaf >= end) return false;
    if (wait.deadline != kEndOfTime) absences_.erase({wait.deadline, wait.serial});
    wait.cohort->erase(wait.entry);
    if (wait.cohort->empty()) wait.list->second.erase(wait.cohort);
    if (wait.list->second.empty()) waiters_[wait.leaf].erase(waiters_[wait.leaf].find(wait.list->first));
    return true;
  });
  match.waits.erase(stopped.begin(), stopped.end());
}

/// Old matches have long left the cache, and waiting for their memory is most of the cost of ending them. So the next
/// but one is fetched now, and what the next one points to.
void MatchSet::fetch_next_to_expire() const {
  constexpr size_t kCacheLine = 64;
  if (const Match* next = expiries_.peek(0)) {
    for (const auto& taken : next->progress.taken) {
      if (!taken.empty()) __builtin_prefetch(&Row::stamp_of(taken[0].values()));
    }
    for (const Match::Wait& wait : next->waits) {
      __builtin_prefetch(static_cast<const void*>(&*wait.entry));
      __builtin_prefetch(&*wait.cohort);
    }
  }
  const auto* after_next = reinterpret_cast<const char*>(expiries_.peek(1));
  for (size_t offset = 0; after_next != nullptr && offset < sizeof(Match); offset += kCacheLine)
    __builtin_prefetch(after_next + offset);
}

void MatchSet::set_expiry(Match& match, int64_t expiry) {
  if (expiry == match.expiry.time) return;
  if (match.expiry.time != kEndOfTime) {
    expiries_.remove(match.expiry);
    fetch_next_to_expire();
  }
  match.expiry = expiry != kEndOfTime ? expiries_.add(expiry, &match) : ExpiryQueue<Match>::Ticket();
}

const std::list<Cohort>& MatchSet::waiting(size_t leaf, std::string_view key) const {
  static const std::list<Cohort> kNone;
  const auto found = waiters_[leaf].find(key);
  return found == waiters_[leaf].end() ? kNone : found->second;
}

void MatchSet::fill_views(const Match& match, const Value** slots, size_t tested_leaf) const {
  for (size_t index = 0; index < plan_.views.size(); ++index) {
    const PatternPlan::View view = plan_.views[index];
    const auto& taken = match.progress.taken[view.leaf];
    const ptrdiff_t position = view.position < 0 ? std::ssize(taken) + view.position : view.position;
    const Value* not_yet_taken = view.leaf == tested_leaf && position == std::ssize(taken) ? slots[kEvent] : nullptr;
    slots[kFirstView + index] =
        position >= 0 && position < std::ssize(taken) ? taken[position].values() : not_yet_taken;
  }
}

void MatchSet::save(Serializer& out) const {
  // Matches share rows, so each row is written once and then referred to by its number.
  absl::flat_hash_map<const Value*, size_t> written;
  out.count(matches_.size());
  for (const Match& match : matches_) {
    const Match::Progress& progress = match.progress;
    out.count(progress.open)
        .count(progress.moved)
        .count(progress.rearmed)
        .count(progress.half_met ? 1 : 0)
        .integer(match.expiry.time);
    for (const auto& taken : progress.taken) {
      out.count(taken.size());
      for (const Row& row : taken) {
        const auto [entry, is_new] = written.try_emplace(row.values(), written.size());
        out.count(entry->second);
        if (is_new) row.save(out);
      }
    }
    out.count(match.waits.size());
    for (const Match::Wait& wait : match.waits) out.count(wait.leaf).integer(wait.deadline).count(wait.serial);
  }
}

void MatchSet::load(Deserializer& in) {
  std::vector<Row> rows;
  std::vector<std::pair<Match*, Match::Wait>> waits;
  for (size_t left = in.length(); left > 0; --left) {
    Match& match = add();
    match.progress = {std::move(match.progress.taken), in.count(), in.count(), in.count(), in.count() != 0};
    set_expiry(match, in.integer());
    expect_in_state(match.progress.open < plan_.steps.size());
    for (auto&& [taken, leaf] : std::views::zip(match.progress.taken, plan_.leaves)) {
      const size_t width = leaf.source.used.size();
      for (size_t count = in.length(); count > 0; --count) {
        const size_t number = in.count();
        taken.push_back(number < rows.size() ? rows[number] : rows.emplace_back(Row::load(in, width, place_.account)));
        expect_in_state(taken.back().width() >= width);
      }
    }
    for (size_t count = in.length(); count > 0; --count)
      waits.emplace_back(&match, Match::Wait{in.count(), in.integer(), in.count()});
  }
  std::ranges::sort(waits, {}, [](const auto& entry) { return entry.second.serial; });
  for (const auto& [match, saved] : waits) {
    expect_in_state(saved.leaf < plan_.leaves.size());
    wait(*match, saved.leaf, saved.deadline);
  }
}

}  // namespace erne::policy
