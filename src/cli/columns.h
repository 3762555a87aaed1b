#pragma once

#include <span>
#include <string>
#include <vector>

namespace erne::cli {

/// Lines of equally many cells, in columns.
std::string aligned(std::span<const std::vector<std::string>> lines, std::string_view margin = "");
/// So that no control character reaches a terminal.
std::string printable(std::string_view text);
/// The same JSON, with escapes also for the control characters that JSON allows.
std::string printable_json(std::string_view json);
/// The JSON of a value, cut to fit a table. So null differs from "null", and only text keeps its quotes.
std::string table_cell(std::string_view json, bool is_text);

}  // namespace erne::cli
