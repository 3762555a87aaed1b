#include "base/secrets.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace erne {
namespace {

bool is_name_byte(char byte) { return is_word_byte(byte) || byte == '.' || byte == '-'; }

/// The end of the value that starts at `start`. A quoted value that is never closed runs to the end of the line.
size_t value_end(std::string_view line, size_t start) {
  // Without quotes it may hold a comma or a brace, which is then the very mistake that gets the line printed.
  if (line[start] != '"') return std::min({line.find(", ", start), line.find(" }", start), line.size()});
  if (constexpr std::string_view kTriple = R"(""")"; line.substr(start).starts_with(kTriple))
    return std::min(line.find_first_not_of('"', line.find(kTriple, start + kTriple.size())), line.size());
  size_t end = start + 1;
  while (end < line.size() && line[end] != '"') end += line[end] == '\\' ? 2 : 1;
  return std::min(end + 1, line.size());
}

void mask_url_passwords(std::string& line) {
  for (size_t scheme = line.find("://"); scheme != std::string::npos; scheme = line.find("://", scheme + 1)) {
    const size_t start = scheme + 3;
    const std::string_view authority = std::string_view(line).substr(start, line.find_first_of("/\" ", start) - start);
    const size_t colon = authority.find(':');
    const size_t at = authority.rfind('@');
    if (at != std::string_view::npos && colon < at)
      line.replace(start + colon + 1, at - colon - 1, at - colon - 1, '*');
  }
}

}  // namespace

void Secrets::add(std::string_view value) {
  constexpr size_t kShortest = 4;
  if (value.size() < kShortest) return;
  values_.emplace_back(value);
  // Escaped once, as in a job file or a row of JSON, and twice, as when such a row is itself shown as JSON.
  for (int depth = 0; depth < 2; ++depth) {
    const std::string escaped = json_string(values_.back());
    if (escaped.size() == values_.back().size() + 2) break;
    values_.push_back(escaped.substr(1, escaped.size() - 2));
  }
}

std::string Secrets::masked(std::string_view text) const {
  std::string out(text);
  // Each is sought in the original, since one may overlap another.
  for (const std::string& value : values_) {
    for (size_t at = text.find(value); at != std::string_view::npos; at = text.find(value, at + 1))
      out.replace(at, value.size(), value.size(), '*');
  }
  return out;
}

bool is_secret_name(std::string_view name) {
  constexpr auto kMarks =
      std::to_array<std::string_view>({"encryptionkey", "password", "passwd", "secret", "token", "accesskey", "apikey",
                                       "jaas", "credential", "privatekey", "accountkey"});
  constexpr auto kNames =
      std::to_array<std::string_view>({"auth", "xauth", "pwd", "authorization", "proxyauthorization", "cookie"});
  std::string plain = to_lower(name);
  std::erase_if(plain, [](char byte) { return byte == '_' || byte == '.' || byte == '-'; });
  return std::ranges::contains(kNames, plain) ||
         std::ranges::any_of(kMarks, [&](std::string_view mark) { return plain.contains(mark); });
}

std::string mask_secrets(std::string_view line) {
  std::string masked(line);
  for (size_t position = 0; position < line.size();) {
    size_t end = position;
    while (end < line.size() && is_name_byte(line[end])) ++end;
    if (end > position && is_secret_name(line.substr(position, end - position))) {
      const size_t sign = line.find_first_not_of("\\\" \t", end);
      const bool assigns = sign < line.size() && (line[sign] == '=' || line[sign] == ':');
      const size_t start = assigns ? line.find_first_not_of(" \t", sign + 1) : line.size();
      if (start < line.size()) {
        end = value_end(line, start);
        masked.replace(start, end - start, end - start, '*');
      }
    }
    position = std::max(end, position + 1);
  }
  mask_url_passwords(masked);
  return masked;
}

}  // namespace erne
