#include "connector/hadoop/audit_line.h"

#include <array>

#include "base/text.h"
#include "data/time_text.h"

namespace erne::hadoop {
namespace {

Error not_an_audit_line(std::string_view reason) {
  return error("bad-row", "this is no line of an HDFS audit log: {}", reason)
      .with_help("one begins as `2031-03-04 05:06:07,089 INFO FSNamesystem.audit: allowed=true ugi=`");
}

std::optional<int64_t> logged_time(std::string_view line, const absl::TimeZone& zone) {
  constexpr size_t kComma = 19;
  std::string text(line.substr(0, kComma + 4));
  if (text.size() <= kComma || (text[kComma] != ',' && text[kComma] != '.')) return std::nullopt;
  text[kComma] = '.';
  const std::optional<int64_t> local = parse_timestamp(text, Type::kMicroseconds);
  if (!local) return std::nullopt;
  const int64_t seconds = floor_divide(*local, 1'000'000);
  return absl::ToUnixMillis(absl::FromCivil(absl::CivilSecond() + seconds, zone)) + *local / 1000 - seconds * 1000;
}

/// The NameNode escapes paths as Java does its strings.
std::optional<std::string> logged_path(std::string_view text) {
  if (text == "null") return std::nullopt;
  std::string path;
  for (size_t escape = text.find('\\'); escape != std::string_view::npos; escape = text.find('\\')) {
    path += text.substr(0, escape);
    const size_t size = decode_json_escape(text.substr(escape), path);
    if (size == 0) path += '\\';
    text.remove_prefix(escape + std::max<size_t>(size, 1));
  }
  return path += text;
}

/// Such as `/192.0.2.7`, perhaps with a name before it or a port after it.
std::optional<std::string_view> logged_host(std::string_view text) {
  if (text == "null") return std::nullopt;
  text.remove_prefix(text.find('/') + 1);
  return text.find(':') == text.rfind(':') ? text.substr(0, text.find(':')) : text;
}

}  // namespace

Result<AuditLine> AuditLine::parse(std::string_view line, const absl::TimeZone& zone) {
  enum : uint8_t { Allowed, User, Address, Command, From, To, Count };
  constexpr std::array<std::string_view, Count + 1> kKeys{"allowed=", "ugi=", "ip=", "cmd=", "src=", "dst=", "perm="};
  size_t start = line.find(kKeys[Allowed]);
  if (start == std::string_view::npos) return not_an_audit_line("it has no `allowed=`");
  // With the NameNode's own tabs, a path with ` dst=` in it cannot pass for two. Shippers may turn them into blanks.
  const bool has_tabs = line.contains("\tugi=");
  std::array<std::string_view, Count> values;
  for (size_t key = 0; key < Count; ++key) {
    start += kKeys[key].size();
    const size_t end = line.find((has_tabs ? "\t" : " ") + std::string(kKeys[key + 1]), start);
    if (end == std::string_view::npos) return not_an_audit_line(fmt::format("it has no `{}`", kKeys[key + 1]));
    values[key] = has_tabs ? line.substr(start, end - start) : trim(line.substr(start, end - start));
    start = end + 1;
  }
  const std::optional<int64_t> time = logged_time(line, zone);
  if (!time) return not_an_audit_line("it does not begin with a time");
  if (values[Allowed] != "true" && values[Allowed] != "false")
    return not_an_audit_line("`allowed` is neither true nor false");
  // A command may have options after it: `rename (options=[TO_TRASH])`.
  return AuditLine{*time,
                   values[Allowed] == "true",
                   trim(values[User].substr(0, values[User].find_first_of("/@("))),
                   logged_host(values[Address]),
                   values[Command].substr(0, values[Command].find(' ')),
                   logged_path(values[From]),
                   logged_path(values[To])};
}

}  // namespace erne::hadoop
