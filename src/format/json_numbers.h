#pragma once

#include <fast_float/fast_float.h>

#include <array>
#include <bit>

#include "base/buffer.h"
#include "base/text.h"

/// The numbers of JSON Lines, in padded text. Functions return the position after their number, or nullptr.
namespace erne::json {

static_assert(std::endian::native == std::endian::little);

struct Digits {
  uint64_t value;
  size_t count;
};

/// Up to eight, without a branch, since the lengths of numbers cannot be predicted.
ERNE_ALWAYS_INLINE Digits leading_digits(const char* at) {
  constexpr uint64_t kEach = 0x0101010101010101;
  const uint64_t bytes = load_unaligned<uint64_t>(at) ^ (kEach * '0');
  const size_t count = static_cast<size_t>(std::countr_zero((bytes | (bytes + kEach * 0x76)) & (kEach * 0x80))) / 8;
  // In two halves, since a shift by 64 is undefined.
  const size_t half = 32 - count * 4;
  return {fast_float::parse_eight_digits_unrolled((bytes << half << half) | (kEach * '0')), count};
}

inline constexpr auto kPowersOfTen = [] {
  std::array<int64_t, 9> powers{1};
  for (size_t index = 1; index < powers.size(); ++index) powers[index] = powers[index - 1] * 10;
  return powers;
}();

/// Reads up to 18 digits that no fraction or exponent follows.
ERNE_ALWAYS_INLINE const char* plain_integer(const char* at, int64_t& value) {
  const bool negative = *at == '-';
  const char* digits = negative ? at + 1 : at;
  auto [sum, count] = leading_digits(digits);
  if (count == 8) {
    const Digits more = leading_digits(digits + 8);
    sum = sum * kPowersOfTen[more.count] + more.value;
    for (count = 8 + more.count; is_digit(digits[count]); ++count) sum = sum * 10 + (digits[count] - '0');
  }
  at = digits + count;
  if (count == 0 || count > 18 || (*digits == '0' && count > 1) || *at == '.' || (*at | 0x20) == 'e') return nullptr;
  value = negative ? -static_cast<int64_t>(sum) : static_cast<int64_t>(sum);
  return at;
}

/// Reads up to 15 digits, with up to 8 on each side of a point and no exponent. Both the digits and the power of ten
/// are exact as doubles, so one division rounds correctly.
ERNE_ALWAYS_INLINE const char* plain_real(const char* at, double& value) {
  const bool negative = *at == '-';
  const char* digits = negative ? at + 1 : at;
  const Digits whole = leading_digits(digits);
  at = digits + whole.count;
  // One test for both an empty part and a leading zero, whose first digit alone is as unpredictable.
  if (*at != '.' || whole.count - 1 > (*digits == '0' ? 0U : 7U)) return nullptr;
  const Digits fraction = leading_digits(at + 1);
  at += 1 + fraction.count;
  if (fraction.count == 0 || whole.count + fraction.count > 15 || is_digit(*at) || (*at | 0x20) == 'e') return nullptr;
  const int64_t power = kPowersOfTen[fraction.count];
  value = static_cast<double>(static_cast<int64_t>(whole.value * power + fraction.value)) /
          static_cast<double>(negative ? -power : power);
  return at;
}

/// Reads any number that a double can hold and that has at most `most_bytes`; those of `plain_real` may have more.
ERNE_ALWAYS_INLINE const char* real(const char* at, const char* limit, size_t most_bytes, double& value) {
  if (const char* end = plain_real(at, value)) [[likely]]
    return end;
  const auto [end, problem] = fast_float::from_chars(at, limit, value, fast_float::chars_format::json);
  return problem == std::errc() && std::cmp_less_equal(end - at, most_bytes) ? end : nullptr;
}

}  // namespace erne::json
