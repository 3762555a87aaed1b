#pragma once

#include "engine/hosted/deployment.h"

namespace erne::hosted {

/// A split as a host deals it out and saves it: one of an Enumerator, or else a whole reader.
struct SavedSplit {
  std::string source;
  size_t number = 0;
  /// How many there were when it was found.
  size_t all = 1;
  /// Nothing before a whole reader has opened. For an Enumerator that found none, one without it stands in.
  std::optional<std::string> position;
  int64_t latest = kStartOfTime;

  [[nodiscard]] std::string encode() const;
  static Result<SavedSplit> decode(const Stage& stage, std::string_view bytes);
};

/// The splits of a source that are not among `known`, which is all that this gave before, in that order.
Result<std::vector<std::string>> find_splits(const Stage& stage, Host& host, std::span<const std::string> known);

}  // namespace erne::hosted
