#pragma once

#include "store/kv/key_values.h"

namespace erne::store {

inline constexpr KeyValues::Space kSpacesOfType = 64;
static_assert(kSpacesOfType > EntityType::kMostIndexes);

/// A type's rows are kept under their keys. An index keeps each row's token and key, with no value.
inline KeyValues::Space row_space(const EntityType& type) { return type.number * kSpacesOfType; }
inline KeyValues::Space index_space(const EntityType& type, size_t index) {
  return row_space(type) + 1 + static_cast<KeyValues::Space>(index);
}

/// The lowest key above all that start with `start`, or empty if there is none.
std::string successor(std::string_view start);

/// Reads just the ranges of keys that a scan's rows can lie in: those of its index tokens, its partitions and its
/// times.
class RangeReader {
 public:
  RangeReader(KeyValues::Snapshot& snapshot, const Scan& scan, Deadline& deadline, const Backend::Visitor& visit);

  Status sweep();
  Status list(const std::optional<std::string>& after);

 private:
  /// All keys that start so. The first `token_size` bytes are not part of a row's key.
  struct Range {
    std::string start;
    size_t token_size = 0;
  };
  /// One partition of a range, whose rows are in the order of a list.
  struct Lane {
    Range range;
    /// Read ahead, with the next at the back. Their keys are those of rows.
    std::vector<StoredRow> ahead;
    int64_t time = 0;
    size_t turns = 0;
  };

  /// Gives each entry that is in time and behind `after_`. With `only_first`, that is one of each partition.
  template <class Take>
  Status walk(const Range& range, bool only_first, Take take);
  [[nodiscard]] std::string first_wanted(std::string_view partition) const;
  /// Returns whether to go on.
  bool offer(std::string_view key, std::string_view value, size_t time_at);
  Status advance(Lane& lane, size_t most);
  Status read_rest(const Lane& lane, const KeyValues::Snapshot::Visitor& visit);
  Status merge(std::vector<Lane> lanes);

  KeyValues::Snapshot& snapshot_;
  const Scan& scan_;
  Deadline& deadline_;
  const Backend::Visitor& visit_;
  KeyValues::Space space_;
  std::vector<Range> ranges_;
  std::optional<Row> after_;
  Row row_;
  bool has_ended_ = false;
  Status failure_;
};

}  // namespace erne::store
