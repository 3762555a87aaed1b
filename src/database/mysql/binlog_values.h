#pragma once

#include "base/charset.h"
#include "base/wire.h"
#include "database/core/cells.h"

namespace erne::db {

/// Reads one column of row events into the text that a query would give for it.
class BinlogColumn {
 public:
  /// Takes what the table map says beyond the type from `metadata`. Fails if that is another type than `column` has.
  static Result<BinlogColumn> of(const NativeColumn& column, uint8_t type, Wire& metadata, const Address& address);

  Value read(Wire& in, Row& row, Arena& arena, Tally& tally);

 private:
  BinlogColumn(const NativeColumn& column, const Address& address) : text_(column.type), cells_(column, address) {}

  [[nodiscard]] bool fits() const;
  Value read_whole(Wire& in, size_t size, Row& row, Arena& arena, Tally& tally) const;
  std::string_view read_text(Wire& in, Arena& arena);
  [[nodiscard]] std::string read_choice(Wire& in) const;

  TypeText text_;
  CellReader cells_;
  uint8_t type_ = 0;
  /// A length, the bytes of a length, a precision or the digits of a fraction, and then a scale.
  size_t size_ = 0;
  size_t scale_ = 0;
  std::optional<Transcoder> transcoder_;
};

/// Of a packed decimal, and of a JSON document as the server prints it.
std::string read_packed_decimal(Wire& in, size_t precision, size_t scale);
std::optional<std::string> binary_json_text(std::string_view bytes);

}  // namespace erne::db
