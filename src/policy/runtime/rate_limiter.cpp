#include "policy/runtime/rate_limiter.h"

#include <absl/container/btree_map.h>

#include <algorithm>

#include "policy/runtime/ordering.h"

namespace erne::policy {
namespace {

using RateForm = syntax::Rate::Form;
using Emit = std::function<void(Chunk)>;

/// `output first`: a group's row passes once its last pass is long enough ago, in rows or in time.
class FirstLimiter final : public RateLimiter {
 public:
  FirstLimiter(const syntax::Rate& rate, const Place& place, Emit emit)
      : rate_(rate), place_(place), emit_(std::move(emit)), charge_(place.account, 0) {}

  void add(std::span<const Selected> chunk) override {
    forget_due();
    Events passed;
    for (const Selected& selected : chunk) {
      if (!muted_.contains(selected.group)) {
        passed.push_back(selected.event);
        mute(selected.group, rate_.timed ? saturating_add(place_.context.now(), rate_.every) : rate_.every);
      }
      if (!rate_.timed && --muted_[selected.group] == 0) muted_.erase(selected.group);
    }
    forget_due();
    if (!passed.empty()) emit_(passed);
  }

  void save(Serializer& out) const override {
    out.count(muted_.size());
    for (const auto& [group, until] : muted_) out.text(group).integer(until);
  }
  void load(Deserializer& in) override {
    std::vector<std::pair<int64_t, std::string_view>> saved(in.length());
    for (auto& [until, group] : saved) {
      group = in.text();
      until = in.integer();
    }
    std::ranges::sort(saved);
    for (const auto& [until, group] : saved) mute(group, until);
    forget_due();
  }
  [[nodiscard]] bool is_blank() const override { return muted_.empty(); }

 private:
  void mute(std::string_view group, int64_t until) {
    muted_.emplace(group, until);
    if (rate_.timed) by_time_.push_back({until, std::string(group)});
  }

  void forget_due() {
    constexpr size_t kGroupBytes = 128;
    while (!by_time_.empty() && by_time_.front().first <= place_.context.now())
      muted_.erase(by_time_.pop_front().second);
    timer_.set(by_time_.empty() ? kEndOfTime : by_time_.front().first);
    charge_.set(muted_.size() * kGroupBytes);
  }

  const syntax::Rate& rate_;
  const Place& place_;
  Emit emit_;
  /// Until a time, or for a number of rows.
  absl::flat_hash_map<std::string, int64_t> muted_;
  Fifo<std::pair<int64_t, std::string>> by_time_;
  Charge charge_;
  Timer timer_ = place_.timer([this] { forget_due(); });
};

/// `output all`, `last` and `snapshot`: rows are held, and emitted after a number of rows or on a grid of time.
class HoldingLimiter final : public RateLimiter {
 public:
  HoldingLimiter(const QueryPlan& query, const syntax::Rate& rate, const Place& place, Emit emit)
      : select_(query.select),
        rate_(rate),
        place_(place),
        emit_(std::move(emit)),
        by_group_(rate.form == RateForm::Last ||
                  (rate.form == RateForm::Snapshot && (select_.collapses() || select_.removal == Removal::Never))) {}

  void add(std::span<const Selected> chunk) override {
    Events out;
    for (const Selected& selected : chunk) {
      if (rate_.form == RateForm::Snapshot && selected.withdrawn) {
        withdraw(selected);
      } else {
        hold(Row({selected.event.row, select_.values.size()}, {},
                 {selected.event.timestamp, place_.context.next_serial++}, place_.account),
             selected.group);
      }
      if (rate_.timed || ++seen_ < rate_.every) continue;
      seen_ = 0;
      release(out);
    }
    if (rate_.timed && due_ == kEndOfTime) schedule();
    if (!out.empty()) emit_(out);
  }

  void save(Serializer& out) const override {
    out.integer(seen_).integer(origin_).integer(due_).count(held_.size());
    for (const auto& [place, held] : held_) held.row.save(out.text(held.group));
  }
  void load(Deserializer& in) override {
    for (int64_t* number : {&seen_, &origin_, &due_}) *number = in.integer();
    timer_.set(due_);
    for (size_t left = in.length(); left > 0; --left) {
      const std::string_view group = in.text();
      hold(Row::load(in, select_.values.size(), place_.account), group);
    }
  }
  [[nodiscard]] bool is_blank() const override { return held_.empty() && seen_ == 0 && origin_ == kStartOfTime; }

 private:
  struct Held {
    Row row;
    std::string group;
  };

  void hold(Row row, std::string_view group) {
    const uint64_t place = by_group_ ? places_.try_emplace(group, next_place_).first->second : next_place_;
    held_[place] = {std::move(row), std::string(group)};
    ++next_place_;
    if (rate_.form != RateForm::Snapshot) unreleased_.set(held_.size());
  }

  void withdraw(const Selected& selected) {
    if (by_group_) {
      if (const auto place = places_.extract(selected.group)) held_.erase(place.mapped());
      return;
    }
    const auto is_same = [&](const auto& held) {
      return std::equal(selected.event.row, selected.event.row + select_.values.size(), held.second.row.values());
    };
    // A value such as eventTimestamp() differs when its row leaves. The oldest row is then the one.
    const auto found = std::ranges::find_if(held_, is_same);
    if (!held_.empty()) held_.erase(found != held_.end() ? found : held_.begin());
  }

  void release(Events& out) {
    const bool snapshot = rate_.form == RateForm::Snapshot;
    for (const auto& [place, held] : held_)
      out.push_back({place_.context.release(held.row), snapshot ? place_.context.now() : held.row.timestamp()});
    if (snapshot) {
      order_and_cut(select_, place_.context, out, std::identity());
      return;
    }
    held_.clear();
    places_.clear();
    unreleased_.set(0);
  }

  void schedule() {
    if (origin_ == kStartOfTime) origin_ = place_.context.now();
    due_ = held_.empty() ? kEndOfTime : next_on_grid(place_.context.now(), origin_, rate_.every);
    timer_.set(due_);
  }

  void tick() {
    if (due_ > place_.context.now()) return;
    Events out;
    release(out);
    schedule();
    if (!out.empty()) emit_(out);
  }

  const SelectPlan& select_;
  const syntax::Rate& rate_;
  const Place& place_;
  Emit emit_;
  /// Whether a row takes the place of the one that its group had.
  bool by_group_;
  absl::btree_map<uint64_t, Held> held_;
  absl::flat_hash_map<std::string, uint64_t> places_;
  uint64_t next_place_ = 0;
  int64_t seen_ = 0;
  int64_t origin_ = kStartOfTime;
  int64_t due_ = kEndOfTime;
  Charge unreleased_{place_.context.unreleased, 0};
  Timer timer_ = place_.timer([this] { tick(); });
};

}  // namespace

std::unique_ptr<RateLimiter> make_rate_limiter(const QueryPlan& query, const syntax::Rate& rate, const Place& place,
                                               Emit emit) {
  if (rate.form == RateForm::First) return std::make_unique<FirstLimiter>(rate, place, std::move(emit));
  return std::make_unique<HoldingLimiter>(query, rate, place, std::move(emit));
}

}  // namespace erne::policy
