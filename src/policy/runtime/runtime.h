#pragma once

#include <functional>
#include <memory>

#include "base/tally.h"
#include "policy/runtime/clock.h"
#include "policy/runtime/portion.h"

namespace erne::policy {

/// An event that a query inserts into a stream or a named window. All in it is borrowed.
struct Output {
  size_t query = 0;
  size_t stream = 0;
  const Value* row = nullptr;
  int64_t timestamp = 0;
  /// The JSON of the events of a match, if they were asked for, or else null.
  Value causes;
};

/// Of one query, since the policy began.
struct QueryCounts {
  /// Those that passed its filters.
  uint64_t events = 0;
  uint64_t results = 0;
  size_t state_bytes = 0;
};

inline constexpr int64_t kUsualStateCap = int64_t{2} << 30U;

/// Sets of units, with a bit for each of a Spreading's keys.
inline constexpr uint64_t kUnitsWithoutKey = uint64_t{1} << Spreading::kMostKeys;
inline constexpr uint64_t kAllUnits = UINT64_MAX;

/// A running policy. It reads no clock and starts no thread: events and time come in, and results go out at once.
class Runtime {
 public:
  using Listener = std::function<void(const Output&)>;

  /// A query, partition or named window whose state outgrows `state_cap` bytes starts again without it. A table takes
  /// no new rows while it is that large.
  static std::unique_ptr<Runtime> create(const Plan& plan, Listener listener, size_t state_cap = kUsualStateCap,
                                         Portion portion = {});
  virtual ~Runtime() = default;

  [[nodiscard]] virtual int64_t now() const = 0;
  /// Moves the clock, if this is later, and fires the timers that are due.
  virtual void advance(int64_t time) = 0;
  /// Advances to the event's time, and delivers it. Only the attributes that the stream has as `used` are read.
  void send(size_t stream, const Value* row, int64_t timestamp) { send(stream, row, timestamp, kAllUnits); }
  virtual void send(size_t stream, const Value* row, int64_t timestamp, uint64_t units) = 0;
  /// Of the result that the listener is being given.
  [[nodiscard]] virtual const Cause& cause() const = 0;
  /// kEndOfTime if no timer is set.
  [[nodiscard]] virtual int64_t next_deadline() const = 0;

  /// Whether all has gone well so far. Once it has not, nothing more is delivered.
  [[nodiscard]] virtual Status status() const = 0;
  virtual Tally take_tally() = 0;
  virtual std::vector<Error> take_warnings() = 0;
  [[nodiscard]] virtual std::vector<QueryCounts> counts() const = 0;
  /// Those that a window or a rate limit has taken and not yet passed on.
  [[nodiscard]] virtual size_t unreleased_rows() const = 0;

  /// Of a spread policy: the queries that have grown past this part's share of the cap since the last call. The caller
  /// adds up what all parts hold, and has them all start such a query again if that is too much.
  virtual std::vector<size_t> take_large_queries() = 0;
  [[nodiscard]] virtual size_t state_bytes(size_t query) const = 0;
  virtual void start_again(size_t query) = 0;
  /// What each event of this stream reads first, for a host with many runtimes to fetch ahead.
  virtual void add_busy_memory(size_t stream, std::vector<const void*>& addresses) const = 0;

  [[nodiscard]] virtual std::string snapshot() const = 0;
  /// Only before the first event, from the snapshots of all parts, however many there were. Returns the names of what
  /// is new or changed, and so starts without state.
  virtual Result<std::vector<std::string>> restore(std::span<const std::string_view> snapshots) = 0;
  /// The same from the snapshot of this very part, which may be empty. What has another key now starts without state.
  virtual Result<std::vector<std::string>> restore_own(std::string_view snapshot) = 0;
};

}  // namespace erne::policy
