#pragma once

#include "config/node.h"

namespace erne::config {

inline constexpr size_t kMostJsonValues = 1'000'000;

/// Strict JSON that is data, and no job file: numbers keep their spelling, and a name may stand only once in an object.
Result<Node> parse_json(std::string_view text, size_t most_values = kMostJsonValues);

}  // namespace erne::config
