#include "data/column.h"

#include <algorithm>
#include <numeric>

#include "data/column_builder.h"

namespace erne {
namespace {

/// Calls `use` with a function from a row number to its Value, so that loops are compiled for each physical type.
template <class Use>
auto with_reader(const Column& column, Use use) {
  switch (column.type.kind()) {
    case Kind::Boolean: return use([&](size_t row) { return Value::of_bool(column.boolean(row)); });
    case Kind::TinyInt: return use([&](size_t row) { return Value::of_integer(column.at<int8_t>(row)); });
    case Kind::SmallInt: return use([&](size_t row) { return Value::of_integer(column.at<int16_t>(row)); });
    case Kind::Int:
    case Kind::Date: return use([&](size_t row) { return Value::of_integer(column.at<int32_t>(row)); });
    case Kind::BigInt:
    case Kind::Time:
    case Kind::Timestamp:
    case Kind::TimestampTz: return use([&](size_t row) { return Value::of_integer(column.at<int64_t>(row)); });
    case Kind::Float: return use([&](size_t row) { return Value::of_real(column.at<float>(row)); });
    case Kind::Double: return use([&](size_t row) { return Value::of_real(column.at<double>(row)); });
    case Kind::Decimal:
      return use(
          [&](size_t row) { return Value::of_text({column.values + row * column.type.width(), column.type.width()}); });
    case Kind::String:
    case Kind::Bytes: return use([&](size_t row) { return Value::of_text(column.text(row)); });
    default: return use([](size_t /*row*/) { return Value(); });
  }
}

}  // namespace

Selection row_range(size_t first, size_t count) {
  Selection rows(count);
  std::ranges::iota(rows, static_cast<uint32_t>(first));
  return rows;
}

Selection without(Rows rows, Rows removed) {
  Selection rest;
  rest.reserve(rows.size() - removed.size());
  std::ranges::set_difference(rows, removed, std::back_inserter(rest));
  return rest;
}

size_t Column::bytes(size_t first, size_t end) const {
  if (first == end) return 0;
  if (type.layout() == Layout::Binary) return offsets[end] - offsets[first];
  if (type.layout() == Layout::List) return children[0].bytes(offsets[first], offsets[end]);
  size_t total = (end - first) * (type.layout() == Layout::Bits ? 1 : type.width());
  for (const Column& child : children) total += child.bytes(first, end);
  return total;
}

Value Column::scalar(size_t row) const {
  return is_null(row) ? Value() : with_reader(*this, [row](auto read) { return read(row); });
}

void Column::load(Rows rows, Value* out, size_t stride, Arena& arena) const {
  if (type.is_nested()) {
    for (size_t index = 0; index < rows.size(); ++index) {
      Serializer packed;
      pack(*this, rows[index], packed);
      out[index * stride] = Value::of_text(arena.copy(packed.take()));
    }
  } else {
    with_reader(*this, [=](auto read) {
      for (size_t index = 0; index < rows.size(); ++index) out[index * stride] = read(rows[index]);
    });
  }
  if (validity == nullptr) return;
  for (size_t index = 0; index < rows.size(); ++index) {
    if (is_null(rows[index])) out[index * stride] = Value();
  }
}

Column Column::take(Rows rows) const {
  ColumnBuilder builder(type);
  builder.append_rows(*this, rows);
  return builder.finish();
}

void pack(const Column& column, size_t row, Serializer& out) {
  if (!column.type.is_nested()) {
    column.scalar(row).save(out);
    return;
  }
  out.count(column.is_null(row) ? 0 : 1);
  if (column.is_null(row)) return;
  if (column.type.layout() == Layout::Struct) {
    for (const Column& child : column.children) pack(child, row, out);
    return;
  }
  out.count(column.offsets[row + 1] - column.offsets[row]);
  for (int32_t item = column.offsets[row]; item < column.offsets[row + 1]; ++item) pack(column.children[0], item, out);
}

}  // namespace erne
