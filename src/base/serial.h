#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace erne {

/// Writes the plain data of checkpoints: variable-length integers and length-prefixed bytes.
class Serializer {
 public:
  Serializer& count(uint64_t value) {
    constexpr uint64_t kMore = 0x80;
    if (bytes_.size() - size_ < kLongestCount) [[unlikely]]
      grow(kLongestCount);
    char* at = bytes_.data() + size_;
    for (; value >= kMore; value >>= 7U) *at++ = static_cast<char>(value | kMore);
    *at++ = static_cast<char>(value);
    size_ = at - bytes_.data();
    return *this;
  }
  Serializer& integer(int64_t value) {
    return count(std::rotl(static_cast<uint64_t>(value), 1) ^ (value < 0 ? ~uint64_t{1} : 0));
  }
  Serializer& real(double value) { return count(std::byteswap(std::bit_cast<uint64_t>(value))); }
  Serializer& text(std::string_view value);
  Serializer& texts(std::span<const std::string> values) {
    count(values.size());
    for (const std::string& value : values) text(value);
    return *this;
  }
  Serializer& flag(bool value) { return count(value ? 1 : 0); }
  /// What another Serializer wrote.
  Serializer& raw(std::string_view bytes);

  [[nodiscard]] std::string take() {
    bytes_.resize(std::exchange(size_, 0));
    return std::exchange(bytes_, {});
  }

 private:
  static constexpr size_t kLongestCount = 10;

  void grow(size_t more);

  /// Only the first `size_` are written.
  std::string bytes_;
  size_t size_ = 0;
};

/// Reads what a Serializer wrote. Past the end it yields zeros and remembers it, so callers check once, in `finish`.
class Deserializer {
 public:
  explicit Deserializer(std::string_view bytes) : bytes_(bytes) {}

  uint64_t count();
  /// A number of items that follow. It cannot exceed the bytes left, so it is safe to loop or allocate by.
  size_t length();
  int64_t integer() {
    const uint64_t folded = count();
    return static_cast<int64_t>(std::rotr(folded ^ ((folded & 1U) != 0 ? ~uint64_t{1} : 0), 1));
  }
  double real() { return std::bit_cast<double>(std::byteswap(count())); }
  std::string_view text();
  std::string owned_text() { return std::string(text()); }
  std::vector<std::string> texts() {
    std::vector<std::string> values(length());
    for (std::string& value : values) value = text();
    return values;
  }
  bool flag() { return count() != 0; }
  [[nodiscard]] std::string_view rest() const { return bytes_; }

  /// Reads a format's version, and fails if a later release wrote it.
  Status expect_version(uint64_t version, std::string_view what);
  /// The same, for a format whose older versions are still read.
  Result<uint64_t> version_up_to(uint64_t newest, std::string_view what);
  /// Fails unless exactly all bytes were read.
  [[nodiscard]] Status finish(std::string_view what) const;

 private:
  std::string_view bytes_;
  bool damaged_ = false;
};

/// A 64-bit hash that is the same in every release, so it may be stored.
uint64_t stable_hash(std::string_view bytes);

/// Puts a mark and a checksum before what is to be stored, and checks them.
std::string sealed(std::string_view mark, std::string_view body);
Result<Deserializer> unsealed(std::string_view mark, std::string_view bytes);

}  // namespace erne
