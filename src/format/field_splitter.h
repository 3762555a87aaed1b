#pragma once

#include <array>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "format/row_decoder.h"

namespace erne {

struct RawField {
  /// Without quotes, and with doubled quotes made single.
  std::string_view text;
  size_t offset = 0;
  size_t size = 0;
  bool quoted = false;
};

/// The state machine of CSV and delimited text. A quote opens only at the start of a field, and text has none.
class FieldSplitter {
 public:
  explicit FieldSplitter(const DecodeOptions& options);

  [[nodiscard]] size_t first_row(std::string_view bytes) const;
  [[nodiscard]] size_t whole_rows(std::string_view bytes) const;

  /// Splits the row at `start` into `fields` and returns where the next row starts. Unescaped text goes to `arena`.
  std::expected<size_t, BadRow> split(std::string_view bytes, size_t start, std::vector<RawField>& fields,
                                      Arena& arena) const;

 private:
  std::expected<size_t, BadRow> split_rest(std::string_view bytes, size_t start, std::vector<RawField>& fields,
                                           Arena& arena) const;
  [[nodiscard]] size_t row_ending_at(std::string_view bytes, size_t position) const;
  [[nodiscard]] bool delimiter_at(std::string_view bytes, size_t position) const;
  /// The position of the next delimiter or row ending, or the size of `bytes`.
  [[nodiscard]] size_t plain_end(std::string_view bytes, size_t position) const;
  [[nodiscard]] bool opens_quote(std::string_view bytes, size_t position) const {
    return quoting_ && position < bytes.size() && bytes[position] == '"';
  }

  std::string delimiter_;
  std::string row_delimiter_;
  bool quoting_;
  /// One byte separates fields, and any line break ends a row.
  bool is_simple_;
  std::array<bool, 256> may_end_field_{};
};

/// Separates the parts of nested values in text and CSV: 0x02 at the first level, up to 0x07.
inline constexpr size_t kNestingSeparators = 6;
constexpr char nesting_separator(size_t level) { return static_cast<char>(2 + level); }
/// Fails if text and CSV cannot hold these columns, or cannot use this delimiter.
Status check_delimited(std::span<const Field> fields, std::string_view field_delimiter);

}  // namespace erne
