#pragma once

#include <span>
#include <string>
#include <vector>

namespace erne::cli {

/// Lines of equally many cells, in columns.
std::string aligned(std::span<const std::vector<std::string>> lines, std::string_view margin = "");
/// So that no control character reaches a terminal.
std::string printable(std::string_view text);

}  // namespace erne::cli
