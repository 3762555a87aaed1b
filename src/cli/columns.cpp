#include "cli/columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace erne::cli {

std::string aligned(std::span<const std::vector<std::string>> lines, std::string_view margin) {
  std::vector<size_t> widths(lines[0].size());
  for (const std::vector<std::string>& cells : lines) {
    for (size_t index = 0; index < cells.size(); ++index)
      widths[index] = std::max(widths[index], count_characters(cells[index]));
  }
  std::string out;
  for (const std::vector<std::string>& cells : lines) {
    for (size_t index = 0; index < cells.size(); ++index)
      out.append(index > 0 ? "  " : margin)
          .append(cells[index])
          .append(index + 1 < cells.size() ? widths[index] - count_characters(cells[index]) : 0, ' ');
    out += '\n';
  }
  return out;
}

std::string printable(std::string_view text) {
  const bool is_plain = std::ranges::none_of(text, [](unsigned char byte) { return byte < ' '; });
  return printable_json(is_plain ? std::string(text) : json_string(text));
}

std::string printable_json(std::string_view json) {
  std::string out;
  for (size_t at = 0; at < json.size(); ++at) {
    const bool is_c1 =
        json[at] == '\xC2' && at + 1 < json.size() && (static_cast<uint8_t>(json[at + 1]) & 0xE0U) == 0x80;
    at += is_c1 ? 1 : 0;
    if (is_c1 || json[at] == '\x7F')
      out += fmt::format("\\u{:04X}", static_cast<uint8_t>(json[at]));
    else
      out += json[at];
  }
  return out;
}

std::string table_cell(std::string_view json, bool is_text) {
  constexpr size_t kWidestCell = 60;
  std::string text = printable_json(json.starts_with('"') && !is_text ? json.substr(1, json.size() - 2) : json);
  if (text.size() <= kWidestCell) return text;
  size_t end = kWidestCell - 3;
  while (is_utf8_continuation(text[end])) --end;
  return text.substr(0, end) + "...";
}

}  // namespace erne::cli
