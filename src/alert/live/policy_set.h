#pragma once

#include <absl/container/btree_set.h>

#include "alert/live/live_policy.h"

namespace erne::alert {

/// All enabled policies. The same calls give the same firings in the same order, with or without a restore between
/// them, which is what lets a replay know its alerts again.
class PolicySet {
 public:
  using Listener = std::function<void(const Firing&)>;

  struct StreamCounts {
    uint64_t events = 0;
    StreamClock clock;
    size_t policies = 0;
  };

  PolicySet(size_t state_cap, Listener listener) : state_cap_(state_cap), listener_(std::move(listener)) {}
  PolicySet(const PolicySet&) = delete;
  PolicySet& operator=(const PolicySet&) = delete;
  ~PolicySet() = default;

  [[nodiscard]] int64_t now() const { return now_; }
  /// Moves the clock, if this is later, and does what is due.
  void advance(int64_t time);
  [[nodiscard]] int64_t next_deadline() const { return timers_.empty() ? kEndOfTime : timers_.begin()->first; }
  /// The time in which the server was down does not count as the silence of a stream.
  void restart(int64_t time);

  /// If `put` would drop its state, it first judges the events that it still holds for their order.
  void prepare_for(const std::string& name, const RulePtr& next);
  /// Null removes it. It keeps its state if its signature stays.
  void put(const std::string& name, const RulePtr& rule);
  /// After its policies have been put again or removed.
  void change_stream(const std::string& id, bool is_gone);
  void feed(const StreamDefinition& stream, const EventBlock& events);
  void feed(const std::string& stream, const Value* row, int64_t own_time);

  [[nodiscard]] std::optional<PolicyCounts> counts(std::string_view name) const;
  [[nodiscard]] StreamCounts stream_counts(std::string_view id) const;

  void save(Serializer& out) const;
  /// Into a new one. `find` gives null for a policy that is not enabled.
  Status load(Deserializer& in, const std::function<RulePtr(std::string_view)>& find);

 private:
  struct Member;
  using Timers = absl::btree_set<std::pair<int64_t, Member*>>;
  /// Where a member stands in one set of timers.
  struct Booking {
    Timers* timers = nullptr;
    int64_t deadline = kEndOfTime;
  };
  struct Member {
    std::unique_ptr<LivePolicy> policy;
    Booking by_clock;
    Booking by_stream;
    /// Its place among the readers of each input.
    std::vector<size_t> places;
  };
  struct Reader {
    /// Null once it is gone.
    Member* member = nullptr;
    size_t input = 0;
    std::vector<const void*> memory;
  };
  struct Stream {
    StreamCounts counts;
    /// The index covers the first `indexed`. It is made again only once many have come or gone.
    std::vector<Reader> readers;
    size_t indexed = 0;
    std::unique_ptr<expr::PredicateIndex> index;
    Timers timers;
  };

  Member& add(const std::string& name, const RulePtr& rule);
  void remove(const std::string& name);
  static void book(Member& member, Booking& booking, Booking wanted);
  void schedule(Member& member);
  static void index(Stream& stream);
  void find_readers(Stream& stream, const Value* row, std::vector<uint32_t>& places);
  /// To those in `found_`.
  void deliver(Stream& stream, const Value* row, int64_t own_time);
  void wake(const Timers& timers, int64_t time);
  void flush();

  size_t state_cap_;
  Listener listener_;
  int64_t now_ = kStartOfTime;
  std::map<std::string, Stream, std::less<>> streams_;
  std::map<std::string, Member, std::less<>> members_;
  Timers timers_;
  std::vector<Firing> firings_;
  std::vector<uint32_t> found_;
  Arena arena_;
};

}  // namespace erne::alert
