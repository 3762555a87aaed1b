#pragma once

#include <absl/container/flat_hash_map.h>

#include <cmath>

#include "store/query/plan.h"

namespace erne::store {

/// What one function has seen. A long double holds every 64-bit integer.
struct Partial {
  long double value = 0;
  uint64_t count = 0;
  /// What a sum has lost while it was beyond 64 bits.
  double rounded_off = 0;

  void add(Function::Kind kind, long double more, uint64_t rows = 1) {
    if (rows == 0) return;
    if (kind < Function::Kind::Min) {
      const long double sum = value + more;
      if (std::abs(sum) >= 0x1p64L) [[unlikely]]
        rounded_off += static_cast<double>(std::abs(value) >= std::abs(more) ? value - sum + more : more - sum + value);
      value = sum;
    } else if (count == 0 || (kind == Function::Kind::Min ? more < value : more > value)) {
      value = more;
    }
    count += rows;
  }
  /// NaN stands for null.
  [[nodiscard]] long double result(const Function& function) const;
};

/// The state of an aggregation: for each group, and each step of a time series, a Partial of each function.
class Groups {
 public:
  static constexpr size_t kMostGroups = 1'000'000;
  static constexpr size_t kMostPartials = 8'000'000;
  static constexpr size_t kMostKeyBytes = size_t{256} << 20U;

  Groups(Grouping grouping, const Scan& scan);

  /// Returns false, as `add` does, once there are too many. `partials` is then null.
  bool find(std::string_view key, int64_t time, Partial*& partials);
  bool add(const Row& row);
  void see_time(int64_t time) {
    first_time_ = std::min(first_time_, time);
    last_time_ = std::max(last_time_, time);
  }
  /// Forgets what it has seen. With `keys`, it has only those groups from now on, and `find` may give null.
  void reset(std::optional<std::vector<std::string>> keys);
  void clear() { reset(std::move(only_)); }
  [[nodiscard]] Status status() const;

  [[nodiscard]] const Grouping& grouping() const { return grouping_; }
  /// Of the first step.
  [[nodiscard]] int64_t start() const { return start_; }
  [[nodiscard]] size_t steps() const { return steps_; }
  /// A key is the group text of each column, each with a zero byte behind it.
  [[nodiscard]] const absl::flat_hash_map<std::string, size_t>& keys() const { return places_; }
  [[nodiscard]] const Partial& at(size_t group, size_t step, size_t function) const {
    return partials_[(group * steps_ + step) * grouping_.functions.size() + function];
  }
  [[nodiscard]] std::pair<int64_t, int64_t> times() const { return {first_time_, last_time_}; }

 private:
  bool make(std::string_view key);

  Grouping grouping_;
  int64_t start_;
  size_t steps_ = 1;
  absl::flat_hash_map<std::string, size_t> places_;
  std::vector<Partial> partials_;
  std::optional<std::vector<std::string>> only_;
  size_t key_bytes_ = 0;
  bool is_full_ = false;
  std::string key_;
  int64_t first_time_ = INT64_MAX;
  int64_t last_time_ = INT64_MIN;
};

}  // namespace erne::store
