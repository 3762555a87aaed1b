#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace erne {

enum class Kind : uint8_t {
  Null,
  Boolean,
  TinyInt,
  SmallInt,
  Int,
  BigInt,
  Float,
  Double,
  Decimal,
  String,
  Bytes,
  Date,
  Time,
  Timestamp,
  TimestampTz,
  Array,
  Map,
  Row,
};

/// How values lie in memory. These are Arrow's layouts, so columns cross to Arrow without a copy.
enum class Layout : uint8_t { None, Bits, Fixed, Binary, List, Struct };

/// Dense vectors are bytes that remember their element type. The elements are big-endian.
enum class VectorKind : uint8_t { None, Binary, Float, Float16, BFloat16 };

struct Field;

/// The type of a column: SeaTunnel's type system. Cheap to copy.
class Type {
 public:
  static constexpr int kMostDecimalDigits = 38;
  static constexpr int kMicroseconds = 6;
  static constexpr int kNanoseconds = 9;

  Type(Kind kind = Kind::Null);  // NOLINT(google-explicit-constructor): a plain kind is a type
  static Type decimal(int precision, int scale);
  /// A Time, Timestamp or TimestampTz that counts kMicroseconds or kNanoseconds.
  static Type temporal(Kind kind, int fraction_digits);
  static Type vector(VectorKind kind);
  static Type array(Type element);
  static Type map(Type key, Type value);
  static Type row(std::vector<Field> fields);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] Layout layout() const { return layout_; }
  /// Bytes per value in the Fixed layout.
  [[nodiscard]] size_t width() const { return width_; }
  [[nodiscard]] int precision() const { return precision_; }
  /// Digits after the point, of a decimal or of a time's seconds.
  [[nodiscard]] int scale() const { return scale_; }
  [[nodiscard]] VectorKind vector_kind() const { return vector_kind_; }
  /// A row's fields, an array's one element, or a map's one entry, which is a row of key and value.
  [[nodiscard]] std::span<const Field> fields() const;

  [[nodiscard]] bool is_integer() const { return kind_ >= Kind::TinyInt && kind_ <= Kind::BigInt; }
  [[nodiscard]] bool is_floating() const { return kind_ == Kind::Float || kind_ == Kind::Double; }
  [[nodiscard]] bool is_number() const { return kind_ >= Kind::TinyInt && kind_ <= Kind::Decimal; }
  [[nodiscard]] bool is_temporal() const { return kind_ >= Kind::Date && kind_ <= Kind::TimestampTz; }
  [[nodiscard]] bool is_timestamp() const { return kind_ == Kind::Timestamp || kind_ == Kind::TimestampTz; }
  [[nodiscard]] bool is_nested() const { return kind_ >= Kind::Array; }

  /// As a job file spells it: `map<string, decimal(6, 2)>`.
  [[nodiscard]] std::string name() const;
  bool operator==(const Type& other) const;

 private:
  Kind kind_;
  Layout layout_;
  uint8_t width_;
  uint8_t precision_ = 0;
  uint8_t scale_ = 0;
  VectorKind vector_kind_ = VectorKind::None;
  std::shared_ptr<const std::vector<Field>> fields_;
};

/// What a schema says of a column, and no row depends on.
struct ColumnNotes {
  std::optional<int64_t> length;
  std::optional<std::string> default_text;
  std::optional<std::string> comment;
  /// Such as `postgres:uuid`, for a database of the same kind to make the same column.
  std::string native_type;
};

struct Field {
  std::string name;
  Type type;
  bool nullable = true;
  std::shared_ptr<const ColumnNotes> notes;

  bool operator==(const Field& other) const { return name == other.name && type == other.type; }
};

/// Parses a type as a job file spells it, in any letter case.
Result<Type> parse_type(std::string_view text);

std::optional<size_t> find_field(std::span<const Field> fields, std::string_view name);
std::vector<std::string> field_names(std::span<const Field> fields);
/// "name string, age int"
std::string describe_fields(std::span<const Field> fields);

}  // namespace erne
