#pragma once

#include "format/row_decoder.h"

/// Finding the columns of files that have no schema.
namespace erne {

/// The start of a file, as UTF-8 with a row on each line.
struct Sample {
  std::string bytes;
  bool is_whole = false;
};

struct Inferred {
  std::vector<Field> fields;
  /// Why a column stays a string that could be more.
  std::vector<Error> doubts;
};

/// For CSV it also settles the delimiter, the header and the spelling in `options`, where they are to be guessed.
Inferred infer_csv(std::span<const Sample> samples, DecodeOptions& options);
Inferred infer_json(std::span<const Sample> samples, const DecodeOptions& options);

/// The narrowest type that loses nothing of these values, none of which is null or has spaces around it.
Type infer_type(std::span<const std::string_view> values, const Spelling& spelling);

/// By a double.
inline constexpr size_t kDigitsAlwaysKept = 15;
/// Why a value would not have been given this type, though it can be read as one. Mostly nothing.
std::string_view loss_in(const Type& type, std::string_view text, const Spelling& spelling);

}  // namespace erne
