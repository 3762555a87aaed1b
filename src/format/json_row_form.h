#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "data/column_builder.h"

namespace erne::json {

/// The text around the values of one line's object. A producer spells its rows alike, so the next lines are read by
/// comparing that text in whole registers. A block of lines is read a column at a time, so that no line waits for the
/// one before. It reports nothing: a line that differs in any way is left to the general decoder.
class RowForm {
 public:
  static constexpr size_t kNoColumn = SIZE_MAX;

  /// Gives kNoColumn for a value that is only checked, and nothing for a key that has rules of its own.
  using ColumnOfKey = std::function<std::optional<size_t>(std::string_view key)>;
  /// Appends the value there to the column, unless it does not fit.
  using Convert = std::function<bool(const char* at, size_t column)>;

  /// Of the padded line at `at`, if it is a flat object that fills a column. `limit` is the end of all lines, and a
  /// double of more than `most_real_bytes` is left to the general decoder.
  static std::optional<RowForm> of(const char* at, const char* limit, std::span<ColumnBuilder> columns,
                                   const ColumnOfKey& column_of, size_t most_real_bytes);

  /// Appends a block of lines of this form to the columns that it has. Returns where each began, and then where the
  /// next one does.
  std::span<const char* const> read(const char* at, const Convert& convert);
  /// Whether the last block ended at a line of another form, or with the text.
  [[nodiscard]] bool has_stopped() const { return block_rows_ == kFewestRows; }

 private:
  /// The work on the lines after one that differs is lost, so blocks grow only while none does.
  static constexpr size_t kFewestRows = 4;
  static constexpr size_t kMostRows = 64;

  enum class Token : uint8_t { None, Text, Real, BigInt, Int, Literal };

  /// A piece of the text, and the value after it. The quotes of a string belong to the pieces.
  struct Step {
    std::array<uint64_t, 2> text{};
    std::array<uint64_t, 2> mask{};
    size_t size = 0;
    Token token = Token::None;
    size_t column = kNoColumn;
  };

  void add(std::string_view text, Token token, size_t column);
  size_t find_lines(const char* at);
  /// Each returns how many of the rows fit.
  template <class Scan>
  size_t scan_each(const Step& step, size_t rows, Scan scan_value);
  size_t scan(const Step& step, size_t rows);
  size_t store(const Step& step, size_t rows, const Convert& convert);

  std::span<ColumnBuilder> columns_;
  const char* limit_ = nullptr;
  size_t most_real_bytes_ = 0;
  std::vector<Step> steps_;
  size_t block_rows_ = kFewestRows;
  std::array<const char*, kMostRows + 1> starts_{};
  /// For each line: how far it is read, and the bits of its last number or else the size of its last value.
  std::array<const char*, kMostRows> places_{};
  std::array<uint64_t, kMostRows> cells_{};
};

}  // namespace erne::json
