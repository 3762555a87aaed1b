#include "data/column_builder.h"

#include <limits>

namespace erne {
namespace {

struct Storage {
  Buffer values;
  Buffer offsets;
  std::vector<uint8_t> validity;
};

Buffer to_bits(std::string_view bytes) {
  Buffer bits;
  for (size_t start = 0; start < bytes.size(); start += 8) {
    unsigned byte = 0;
    for (size_t bit = 0; bit < 8 && start + bit < bytes.size(); ++bit)
      byte |= (bytes[start + bit] != 0 ? 1U : 0U) << bit;
    bits.push(static_cast<uint8_t>(byte));
  }
  return bits;
}

}  // namespace

ColumnBuilder::ColumnBuilder(Type type) : type_(std::move(type)), children_(builders_for(type_.fields())) {
  if (has_offsets()) offsets_.push(int32_t{0});
}

void ColumnBuilder::reserve(size_t rows, size_t value_bytes) {
  if (has_offsets()) offsets_.room(rows * sizeof(int32_t));
  values_.room(std::max(value_bytes, rows * width()));
}

void ColumnBuilder::append_null() {
  nulls_.push_back(static_cast<uint32_t>(size_));
  if (type_.layout() == Layout::Binary) {
    close_text();
  } else if (type_.is_nested()) {
    if (type_.layout() == Layout::Struct) std::ranges::for_each(children_, &ColumnBuilder::append_null);
    close_nested();
  } else {
    std::memset(values_.room(width()), 0, width());
    values_.advance(width());
    ++size_;
  }
}

void ColumnBuilder::append(Value value) {
  switch (value.is_null() ? Kind::Null : type_.kind()) {
    case Kind::Null: append_null(); break;
    case Kind::Boolean:
    case Kind::TinyInt: append_fixed(static_cast<int8_t>(value.integer())); break;
    case Kind::SmallInt: append_fixed(static_cast<int16_t>(value.integer())); break;
    case Kind::Int:
    case Kind::Date: append_fixed(static_cast<int32_t>(value.integer())); break;
    case Kind::BigInt:
    case Kind::Time:
    case Kind::Timestamp:
    case Kind::TimestampTz:
    case Kind::Double: append_fixed(value.integer()); break;
    case Kind::Float: append_fixed(static_cast<float>(value.real())); break;
    case Kind::Decimal: append_fixed(load_unaligned<__int128_t>(value.text().data())); break;
    case Kind::String:
    case Kind::Bytes: append_text(value.text()); break;
    case Kind::Array:
    case Kind::Map:
    case Kind::Row: {
      Deserializer packed(value.text());
      append_packed(packed);
    }
  }
}

void ColumnBuilder::append_all(const Value* values, size_t stride, size_t count) {
  const auto each = [&](auto append_one) {
    for (size_t index = 0; index < count; ++index) {
      const Value value = values[index * stride];
      value.is_null() ? append_null() : append_one(value);
    }
  };
  if (type_.layout() == Layout::Binary) {
    each([&](Value value) { append_text(value.text()); });
  } else if (type_.layout() == Layout::Fixed && width() == sizeof(int64_t)) {
    each([&](Value value) { append_fixed(value.integer()); });
  } else {
    each([&](Value value) { append(value); });
  }
}

void ColumnBuilder::append_packed(Deserializer& in) {
  if (!type_.is_nested()) {
    const Value value = Value::load(in);
    const bool is_damaged = type_.kind() == Kind::Decimal && !value.is_null() && value.text().size() != width();
    append(is_damaged ? Value() : value);
  } else if (in.count() == 0) {
    append_null();
  } else {
    for (size_t items = type_.layout() == Layout::List ? in.length() : 1; items > 0; --items) {
      for (ColumnBuilder& child : children_) child.append_packed(in);
    }
    const bool is_damaged = type_.kind() == Kind::Map && !children_[0].children_[0].nulls_.empty();
    if (is_damaged) truncate(size_);
    is_damaged ? append_null() : close_nested();
  }
}

template <class T>
void ColumnBuilder::gather(const Column& column, Rows rows) {
  char* target = values_.room(rows.size() * sizeof(T));
  const char* source = column.values;
  for (const uint32_t row : rows) {
    std::memcpy(target, source + size_t{row} * sizeof(T), sizeof(T));
    target += sizeof(T);
  }
  values_.advance(rows.size() * sizeof(T));
  size_ += rows.size();
}

void ColumnBuilder::gather_text(const Column& column, Rows rows) {
  size_t bytes = 0;
  for (const uint32_t row : rows) bytes += column.text(row).size();
  reserve(rows.size(), bytes);
  const char* end = column.values + (rows.empty() ? 0 : column.offsets[column.size]);
  for (const uint32_t row : rows) {
    const std::string_view text = column.text(row);
    if (static_cast<size_t>(end - text.data()) >= Buffer::kPadding) {
      append_padded_text(text);
    } else {
      append_text(text);
    }
  }
}

void ColumnBuilder::append_rows(const Column& column, Rows rows) {
  if (column.validity != nullptr) {
    for (size_t index = 0; index < rows.size(); ++index) {
      if (column.is_null(rows[index])) nulls_.push_back(static_cast<uint32_t>(size_ + index));
    }
  }
  switch (type_.layout()) {
    case Layout::None: size_ += rows.size(); break;
    case Layout::Bits:
      for (const uint32_t row : rows) append_fixed(column.boolean(row));
      break;
    case Layout::Fixed:
      if (width() == 1) gather<int8_t>(column, rows);
      if (width() == 2) gather<int16_t>(column, rows);
      if (width() == 4) gather<int32_t>(column, rows);
      if (width() == 8) gather<int64_t>(column, rows);
      if (width() == 16) gather<__int128_t>(column, rows);
      break;
    case Layout::Binary: gather_text(column, rows); break;
    case Layout::List: {
      Selection items;
      for (const uint32_t row : rows) {
        for (int32_t item = column.offsets[row]; item < column.offsets[row + 1]; ++item) items.push_back(item);
        offsets_.push(static_cast<int32_t>(children_[0].size() + items.size()));
      }
      children_[0].append_rows(column.children[0], items);
      size_ += rows.size();
      break;
    }
    case Layout::Struct:
      for (size_t index = 0; index < children_.size(); ++index)
        children_[index].append_rows(column.children[index], rows);
      size_ += rows.size();
  }
}

void ColumnBuilder::close_nested() {
  if (type_.layout() == Layout::List) offsets_.push(static_cast<int32_t>(children_[0].size()));
  ++size_;
}

void ColumnBuilder::truncate(size_t size) {
  size_ = size;
  while (!nulls_.empty() && nulls_.back() >= size) nulls_.pop_back();
  size_t inner_size = size;
  if (has_offsets()) {
    offsets_.truncate((size + 1) * sizeof(int32_t));
    inner_size = load_unaligned<int32_t>(offsets_.data() + size * sizeof(int32_t));
  }
  values_.truncate(type_.layout() == Layout::Binary ? inner_size : size * width());
  for (ColumnBuilder& child : children_) child.truncate(inner_size);
}

Column ColumnBuilder::finish() {
  ERNE_CHECK(!has_offsets() || values_.size() <= std::numeric_limits<int32_t>::max());
  if (type_.layout() == Layout::None) {
    nulls_.clear();
    return Column::absent(std::exchange(size_, 0));
  }
  auto storage = std::make_shared<Storage>(std::move(values_), std::move(offsets_));
  if (type_.layout() == Layout::Bits) storage->values = to_bits(storage->values.view());
  storage->values.room(0);
  if (!nulls_.empty()) storage->validity.assign((size_ + 7) / 8, 0xFF);
  for (const uint32_t row : nulls_) storage->validity[row / 8] &= static_cast<uint8_t>(~(1U << (row % 8)));

  Column column{.type = type_,
                .size = std::exchange(size_, 0),
                .validity = nulls_.empty() ? nullptr : storage->validity.data(),
                .offsets = reinterpret_cast<const int32_t*>(storage->offsets.data()),
                .values = storage->values.data(),
                .memory = storage};
  for (ColumnBuilder& child : children_) column.children.push_back(child.finish());
  nulls_.clear();
  if (has_offsets()) offsets_.push(int32_t{0});
  return column;
}

std::vector<ColumnBuilder> builders_for(std::span<const Field> fields) {
  std::vector<ColumnBuilder> builders;
  builders.reserve(fields.size());
  for (const Field& field : fields) builders.emplace_back(field.type);
  return builders;
}

}  // namespace erne
