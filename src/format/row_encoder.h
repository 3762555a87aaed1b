#pragma once

#include <memory>
#include <string>

#include "data/batch.h"
#include "data/scalar_text.h"

namespace erne {

/// Turns rows into text. It keeps no state.
class RowEncoder {
 public:
  virtual ~RowEncoder() = default;

  /// What a file starts with.
  [[nodiscard]] virtual std::string header() const { return {}; }
  /// Appends one row and its ending. Rows that the format cannot hold faithfully are counted in `tally`.
  virtual void encode(const Batch& batch, size_t row, std::string& out, Tally& tally) const = 0;
};

std::unique_ptr<RowEncoder> make_json_encoder(std::span<const Field> fields, std::string row_ending);
void append_json(std::string& out, const Column& column, size_t row);
/// For a type that is not nested.
void append_json(std::string& out, const Type& type, Value value);

/// An update is written as a delete and an insert.
enum class ChangeFormat : uint8_t { Canal, Debezium, Maxwell };
std::unique_ptr<RowEncoder> make_change_encoder(const Table& table, ChangeFormat format, const std::string& row_ending);

enum class QuoteMode : uint8_t { All, Minimal, None };

struct DelimitedStyle {
  std::string field_delimiter;
  std::string row_ending = "\n";
  /// Plain text is None.
  QuoteMode quotes = QuoteMode::None;
  bool header = false;
  TimeFormats times;
  /// Whether text that a spreadsheet would take for a formula gets an apostrophe before it.
  bool escapes_formulas = false;
};

std::unique_ptr<RowEncoder> make_delimited_encoder(std::span<const Field> fields, DelimitedStyle style);

}  // namespace erne
