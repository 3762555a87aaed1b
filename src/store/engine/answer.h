#pragma once

#include "store/engine/store.h"

namespace erne::store {

inline constexpr size_t kLargestAnswer = size_t{128} << 20U;

/// The result of a plan.
struct Answer {
  /// The JSON of the elements, with commas between them.
  std::string elements;
  size_t count = 0;
  /// Of the rows that were returned or aggregated. The first is above the last if there were none.
  int64_t first_time = INT64_MAX;
  int64_t last_time = INT64_MIN;
  /// The last key of a page that more rows follow.
  std::optional<std::string> next_key;
  /// Whether more rows follow the page of some part of a union or a join.
  bool is_cut_short = false;
  /// Of groups.
  struct Part {
    size_t count = 0;
    /// What each part of a key, and each value, is called.
    std::vector<std::string> key_names;
    std::vector<std::string> value_names;
    /// Of time series: when the first bucket starts, and its length.
    int64_t start = 0;
    int64_t interval = 0;
  };
  std::vector<Part> parts;
  bool is_joined = false;

  /// Where to append the next element.
  std::string& next() { return count++ > 0 ? elements += ',' : elements; }
  void see_time(int64_t time) {
    first_time = std::min(first_time, time);
    last_time = std::max(last_time, time);
  }
};

Result<Answer> answer(Store& store, const Plan& plan);
Result<Answer> answer_groups(Store& store, const Plan& plan, Deadline& deadline);
Result<Answer> answer_buckets(Store& store, const Plan& plan, Deadline& deadline);

/// As the query shows it.
void append_entity(std::string& out, const Query& query, const Row& row, Answer& answer);
Status check_size(size_t bytes);

}  // namespace erne::store
