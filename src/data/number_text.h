#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace erne {

using Int128 = __int128_t;

inline constexpr auto kPowersOfTen = [] {
  std::array<Int128, 39> powers{1};
  for (size_t exponent = 1; exponent < powers.size(); ++exponent) powers[exponent] = powers[exponent - 1] * 10;
  return powers;
}();
/// Up to 10^38.
constexpr Int128 power_of_ten(int exponent) { return kPowersOfTen[exponent]; }

/// Reads a decimal number, with or without an exponent, as a count of units of 10^-scale. It is exact: a number that
/// needs more than `precision` digits, or more than `scale` after the point, gives nothing.
std::optional<Int128> parse_decimal(std::string_view text, int precision, int scale);
/// An optional sign and digits.
std::optional<int64_t> parse_integer(std::string_view text);
/// Also reads `NaN` and `Infinity`. A finite number too large for the type gives nothing.
std::optional<double> parse_double(std::string_view text);
std::optional<float> parse_float(std::string_view text);

void append_integer(std::string& out, int64_t value);
void append_decimal(std::string& out, Int128 units, int scale);
/// The shortest text that reads back the same, laid out as Java does: `2.0`, `0.001`, `1.0E-4`, `1.2E7`.
void append_double(std::string& out, double value);
void append_float(std::string& out, float value);

double decimal_to_double(Int128 units, int scale);

}  // namespace erne
