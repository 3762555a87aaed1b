#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

#include "base/error.h"

namespace erne::hadoop {

/// What a NameNode logs of one request. It borrows from the line.
struct AuditLine {
  int64_t time = 0;
  bool is_allowed = false;
  std::string_view user;
  std::optional<std::string_view> host;
  std::string_view command;
  std::optional<std::string> source;
  std::optional<std::string> destination;

  static Result<AuditLine> parse(std::string_view line, const absl::TimeZone& zone);
};

}  // namespace erne::hadoop
