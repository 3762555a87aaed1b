#pragma once

#include <array>

#include "format/row_decoder.h"

/// Looking at the first rows of CSV, to find out how it is written.
namespace erne {

inline constexpr std::array<std::string_view, 5> kUsualDelimiters{",", ";", "\t", "|", "\x01"};
inline constexpr size_t kMostTitleLines = 20;

/// The fields of each row, without the spaces around them. Blank lines, and rows with a stray quote, are left out.
/// Unless `bytes` are `complete`, so is a last row that may be cut off.
using SampleRows = std::vector<std::vector<std::string>>;
SampleRows sample_rows(const DecodeOptions& options, std::string_view bytes, bool complete, size_t most_rows);

/// What a first line such as `sep=;` names. Spreadsheets write that.
std::optional<std::string> declared_delimiter(std::string_view line);
/// The names of a header, where an empty one is `column_3` and the second `id` is `id_2`.
std::vector<std::string> column_names(std::vector<std::string> header);

}  // namespace erne
