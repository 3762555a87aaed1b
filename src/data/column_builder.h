#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "data/column.h"

namespace erne {

/// Appends straight into Arrow buffers. Each append must fit the builder's type; nothing checks that per value.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(Type type);

  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t value_bytes() const { return values_.size(); }
  void reserve(size_t rows, size_t value_bytes);

  /// For the Fixed layout, with T of the type's width, and for booleans, with T = bool.
  template <class T>
  ERNE_ALWAYS_INLINE void append_fixed(T value) {
    values_.push(value);
    ++size_;
  }
  void append_text(std::string_view text) {
    values_.append(text);
    close_text();
  }
  /// As append_text, and faster for short text, which must be followed by Buffer::kPadding readable bytes.
  ERNE_ALWAYS_INLINE void append_padded_text(std::string_view text) {
    if (text.size() > Buffer::kPadding) [[unlikely]] {
      append_text(text);
      return;
    }
    std::memcpy(values_.room(text.size()), text.data(), Buffer::kPadding);
    values_.advance(text.size());
    close_text();
  }
  /// As append_fixed of `value_at(0)`, `value_at(1)` and so on, with one check for room.
  template <class At>
  void append_each_fixed(size_t count, At value_at) {
    constexpr size_t kWidth = sizeof(value_at(0));
    char* target = values_.room(count * kWidth);
    for (size_t index = 0; index < count; ++index) {
      const auto value = value_at(index);
      std::memcpy(target + index * kWidth, &value, kWidth);
    }
    values_.advance(count * kWidth);
    size_ += count;
  }
  /// Likewise for append_padded_text. The texts have at most `most_bytes` together.
  template <class At>
  void append_each_padded_text(size_t count, size_t most_bytes, At text_at) {
    constexpr size_t kShort = 16;
    char* target = values_.room(most_bytes);
    const char* const first = values_.data();
    char* ends = offsets_.room(count * sizeof(int32_t));
    for (size_t index = 0; index < count; ++index) {
      const std::string_view text = text_at(index);
      std::memcpy(target, text.data(), kShort);
      if (text.size() > kShort) std::memcpy(target + kShort, text.data() + kShort, Buffer::kPadding - kShort);
      if (text.size() > Buffer::kPadding) std::memcpy(target, text.data(), text.size());
      target += text.size();
      const auto end = static_cast<int32_t>(target - first);
      std::memcpy(ends + index * sizeof end, &end, sizeof end);
    }
    values_.truncate(target - first);
    offsets_.advance(count * sizeof(int32_t));
    size_ += count;
  }
  void append_null();
  void append(Value value);
  /// Appends `values[0]`, `values[stride]` and so on.
  void append_all(const Value* values, size_t stride, size_t count);
  void append_packed(Deserializer& in);
  void append_rows(const Column& column, Rows rows);

  /// A nested value is built by appending to the children and then closing it.
  [[nodiscard]] std::span<ColumnBuilder> children() { return children_; }
  void close_nested();

  /// Drops all values past the first `size`, and any half-built one.
  void truncate(size_t size);

  /// Returns the column and leaves the builder empty.
  Column finish();

 private:
  ERNE_ALWAYS_INLINE void close_text() {
    offsets_.push(static_cast<int32_t>(values_.size()));
    ++size_;
  }
  [[nodiscard]] bool has_offsets() const { return type_.layout() == Layout::Binary || type_.layout() == Layout::List; }
  /// Booleans take a byte each until `finish`.
  [[nodiscard]] size_t width() const { return type_.layout() == Layout::Bits ? 1 : type_.width(); }
  template <class T>
  void gather(const Column& column, Rows rows);
  void gather_text(const Column& column, Rows rows);

  Type type_;
  size_t size_ = 0;
  Buffer values_;
  Buffer offsets_;
  Selection nulls_;
  std::vector<ColumnBuilder> children_;
};

std::vector<ColumnBuilder> builders_for(std::span<const Field> fields);

}  // namespace erne
