#pragma once

#include <functional>

#include "store/query/groups.h"

namespace erne::store {

/// The time that a query has.
class Deadline {
 public:
  Deadline() = default;
  explicit Deadline(std::chrono::milliseconds allowed) : allowed_(allowed), end_(Clock::now() + allowed) {}

  /// It looks at the clock only after some work, such as a row of so many bytes.
  bool has_passed(size_t work) {
    constexpr size_t kLeastWork = 256;
    constexpr size_t kWorkBetweenLooks = 256 * kLeastWork;
    work_ += work + kLeastWork;
    if (work_ < kWorkBetweenLooks) return has_passed_;
    work_ = 0;
    return has_passed_ = Clock::now() >= end_;
  }
  /// Nothing if there is no limit.
  [[nodiscard]] std::optional<std::chrono::milliseconds> allowed() const { return allowed_; }
  [[nodiscard]] Status status() const { return has_passed_ ? failure() : Status(); }
  [[nodiscard]] Error failure() const {
    return error("too-slow", "the query took longer than the limit of {} ms",
                 allowed_.value_or(std::chrono::milliseconds()).count())
        .with_help("narrow the time range or the filter, or raise `store.query_timeout`");
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<std::chrono::milliseconds> allowed_;
  Clock::time_point end_ = Clock::time_point::max();
  size_t work_ = 0;
  bool has_passed_ = false;
};

/// What becomes of one row. `before` is known where the type has indexes. Nothing stands for no row.
struct Change {
  std::string_view key;
  std::optional<std::string_view> before;
  std::optional<std::string_view> after;
};

/// Where rows are kept. Any thread may call it, and only one at a time changes a type. Its own failures have the code
/// `storage`, and the rules of entities are not its concern.
class Backend {
 public:
  /// Returns whether to go on.
  using Visitor = std::function<bool(const Row& row)>;

  virtual ~Backend() = default;

  /// The number and the JSON of each declaration.
  virtual Result<std::vector<std::pair<uint32_t, std::string>>> declarations() = 0;
  /// Durable once it returns.
  virtual Status declare(const EntityType& type) = 0;

  /// The fields of each.
  virtual Result<std::vector<std::optional<std::string>>> get(const EntityType& type,
                                                              std::span<const std::string_view> keys) = 0;
  /// The keys that an index files under each token, at least those in the partition that stands beside it.
  virtual Result<std::vector<std::vector<std::string>>> filed_under(
      const EntityType& type, size_t index, std::span<const std::pair<std::string, std::string_view>> tokens) = 0;
  /// All or nothing. The keys ascend, and none is repeated.
  virtual Status apply(const EntityType& type, std::span<const Change> changes) = 0;
  /// Makes durable all that was applied before.
  virtual Status sync() = 0;

  /// The rows that pass, in the order of a list, from behind the key `after`. `wanted` is a guess at how many will do.
  virtual Status list(const Scan& scan, const std::optional<std::string>& after, size_t wanted, Deadline& deadline,
                      const Visitor& visit) = 0;
  /// The same in any order, as they were at one moment. An empty prefix stands for all.
  virtual Status sweep(const Scan& scan, Deadline& deadline, const Visitor& visit) = 0;
  virtual Status aggregate(const Scan& scan, Deadline& deadline, Groups& groups) {
    return sweep(scan, deadline, [&](const Row& row) { return groups.add(row); });
  }
};

}  // namespace erne::store
