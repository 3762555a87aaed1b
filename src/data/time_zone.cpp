#include "data/time_zone.h"

#include <re2/re2.h>

#include "base/text.h"
#include "data/number_text.h"

namespace erne {

Result<absl::TimeZone> parse_zone(std::string_view name) {
  static const RE2 kOffset(R"((?:UTC|UT|GMT)?([+-])(0?\d|1[0-8])(?::?([0-5]\d))?)");
  static const RE2 kRegion(R"([A-Z][\w+-]*(/[A-Z][\w+-]*)*)");
  if (name == "Z" || name == "GMT") return absl::UTCTimeZone();
  std::string sign;
  std::string minutes;
  if (int hours = 0; RE2::FullMatch(name, kOffset, &sign, &hours, &minutes))
    return absl::FixedTimeZone((sign == "-" ? -60 : 60) *
                               (hours * 60 + static_cast<int>(parse_integer(minutes).value_or(0))));
  absl::TimeZone zone;
  if (RE2::FullMatch(name, kRegion) && absl::LoadTimeZone(name, &zone)) return zone;
  return error("bad-value", "there is no time zone {}", quote(name))
      .with_help("write a name such as Europe/Berlin, which needs this machine's tzdata, or an offset such as +08:00");
}

}  // namespace erne
