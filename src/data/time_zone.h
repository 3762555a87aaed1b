#pragma once

#include <absl/time/time.h>

#include <string_view>

#include "base/error.h"

namespace erne {

/// A name such as `Asia/Tokyo`, or an offset such as `+08:00` or `UTC+8`.
Result<absl::TimeZone> parse_zone(std::string_view name);

}  // namespace erne
