#pragma once

#include <span>
#include <vector>

#include "base/error.h"

namespace erne::kafka {

/// How far a partition has been read.
struct Position {
  std::string topic;
  int32_t number = 0;
  /// Of the next record.
  int64_t offset = 0;
  int64_t end = INT64_MAX;
  /// The broker's, which a topic that is made anew does not share.
  std::string topic_id;
  /// A topic that a pattern had matched may be deleted.
  bool is_gone = false;

  [[nodiscard]] std::string name() const { return fmt::format("{}-{}", topic, number); }
};

Result<std::vector<Position>> decode_positions(std::string_view state);
std::string encode_positions(std::span<const Position> positions);

}  // namespace erne::kafka
