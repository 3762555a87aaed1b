#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "data/type.h"
#include "data/value.h"

namespace erne {

/// Row numbers within a batch.
using Selection = std::vector<uint32_t>;
using Rows = std::span<const uint32_t>;

Selection row_range(size_t first, size_t count);
inline Selection all_rows(size_t count) { return row_range(0, count); }

/// Both are in ascending order.
Selection without(Rows rows, Rows removed);

template <class T>
std::vector<T> picked(std::span<const T> all, Rows rows) {
  std::vector<T> some(rows.size());
  for (size_t index = 0; index < rows.size(); ++index) some[index] = all[rows[index]];
  return some;
}

/// An immutable array in Arrow's memory format. It is a view plus shared ownership, so a copy is cheap, and code that
/// only reads values does not compile Arrow's headers. See arrow_bridge.h for the way to and from arrow::Array.
struct Column {
  Type type;
  size_t size = 0;
  /// One bit per row, or nullptr if no row is null.
  const uint8_t* validity = nullptr;
  const int32_t* offsets = nullptr;
  const char* values = nullptr;
  std::vector<Column> children;
  std::shared_ptr<const void> memory;

  /// Stands in for a column that nobody reads.
  static Column absent(size_t rows) { return {.size = rows}; }

  [[nodiscard]] bool is_null(size_t row) const {
    return validity != nullptr ? !bit(validity, row) : type.kind() == Kind::Null;
  }
  template <class T>
  [[nodiscard]] T at(size_t row) const {
    return load_unaligned<T>(values + row * sizeof(T));
  }
  [[nodiscard]] bool boolean(size_t row) const { return bit(reinterpret_cast<const uint8_t*>(values), row); }
  [[nodiscard]] std::string_view text(size_t row) const {
    return {values + offsets[row], static_cast<size_t>(offsets[row + 1] - offsets[row])};
  }

  /// The value of a column that is not nested.
  [[nodiscard]] Value scalar(size_t row) const;
  /// Writes the values of `rows` to `out[0]`, `out[stride]` and so on. Nested values are packed into `arena`.
  void load(Rows rows, Value* out, size_t stride, Arena& arena) const;
  [[nodiscard]] Column take(Rows rows) const;
  /// The size of the values of all rows, or of a range.
  [[nodiscard]] size_t bytes() const { return bytes(0, size); }
  [[nodiscard]] size_t bytes(size_t first, size_t end) const;

 private:
  static bool bit(const uint8_t* bits, size_t index) { return ((bits[index / 8] >> (index % 8)) & 1) != 0; }
};

/// Writes one value, nested or not, in the form that ColumnBuilder::append_packed reads.
void pack(const Column& column, size_t row, Serializer& out);

}  // namespace erne
