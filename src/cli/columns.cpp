#include "cli/columns.h"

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
  return is_plain ? std::string(text) : json_string(text);
}

}  // namespace erne::cli
