#pragma once

#include "alert/live/evaluator.h"
#include "alert/live/sorter.h"

namespace erne::alert {

/// An event that is dated ahead of its arrival waits for the server's clock, so long at most.
inline constexpr int64_t kMostAhead = 3'600'000;

struct StreamClock {
  /// The latest time of its events, and never ahead of the server's clock.
  int64_t latest = kStartOfTime;
  /// When it last had one, or the server started.
  int64_t heard = 0;
};

/// Since the policy last began without state.
struct PolicyCounts {
  /// Those that passed its filters.
  uint64_t events = 0;
  uint64_t alerts = 0;
  int64_t last_alert = 0;
  Tally dropped;
  std::string warning;
  size_t state_bytes = 0;
};

/// An enabled policy with its state: its copies, and what is held for them.
class LivePolicy {
 public:
  /// `clocks` has one for each input, and they outlive it.
  LivePolicy(RulePtr rule, std::vector<const StreamClock*> clocks, size_t state_cap, int64_t now,
             std::vector<Firing>& firings);
  LivePolicy(const LivePolicy&) = delete;
  LivePolicy& operator=(const LivePolicy&) = delete;
  ~LivePolicy() = default;

  [[nodiscard]] const Rule& rule() const { return *rule_; }
  /// False for an event that fails the guard. That changes nothing, so it does not matter whether an index has left it
  /// out. The clock of its stream has not seen it yet.
  bool take(size_t input, const Value* row, int64_t own_time, int64_t now);
  /// Does what is due.
  void wake(int64_t now);
  /// Lets all events go on that wait for their order.
  void drain(int64_t now);

  /// When to wake it by the server's clock, and by that of its slowest input.
  [[nodiscard]] int64_t deadline() const;
  [[nodiscard]] std::pair<size_t, int64_t> stream_deadline() const;

  /// Addresses that each event of this input will read, to be fetched ahead.
  [[nodiscard]] std::vector<const void*> busy_memory(size_t input) const;
  [[nodiscard]] PolicyCounts counts() const;
  [[nodiscard]] std::string snapshot() const;
  Status restore(std::string_view state);

 private:
  [[nodiscard]] std::unique_ptr<Evaluator> make_copy() const;
  [[nodiscard]] size_t slowest() const;
  [[nodiscard]] int64_t next_timer() const;
  [[nodiscard]] int64_t patience_with_timer() const;
  const Value* attributes(size_t input, const Value* row);
  void deliver(size_t input, const Value* row, int64_t time, int64_t own_time);
  void advance(int64_t time) { deliver(0, nullptr, time, time); }
  void look_after(std::unique_ptr<Evaluator>& copy);

  RulePtr rule_;
  std::vector<const StreamClock*> clocks_;
  size_t state_cap_;
  Evaluator::Emit emit_;
  std::vector<std::unique_ptr<Evaluator>> copies_;
  std::optional<Sorter> sorter_;
  PolicyCounts counts_;
  uint64_t shuffled_ = 0;
  uint64_t random_state_;
  int64_t now_ = 0;
  std::vector<Value> picked_;
  Arena arena_;
};

}  // namespace erne::alert
