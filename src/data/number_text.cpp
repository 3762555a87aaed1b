#include "data/number_text.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace erne {
namespace {

std::string_view without_plus(std::string_view text) {
  return text.size() > 1 && text[0] == '+' && text[1] != '-' ? text.substr(1) : text;
}

template <class Real>
std::optional<Real> parse_real(std::string_view text) {
  text = without_plus(text);
  Real value = 0;
  const auto [end, problem] = fast_float::from_chars(text.begin(), text.end(), value);
  const bool rounds_to_zero = problem == std::errc::result_out_of_range && value == 0;
  if (end != text.end() || (problem != std::errc() && !rounds_to_zero)) return std::nullopt;
  return value;
}

template <class Real>
void append_real(std::string& out, Real value) {
  if (std::isnan(value)) {
    out += "NaN";
    return;
  }
  if (std::isinf(value)) {
    out += value < 0 ? "-Infinity" : "Infinity";
    return;
  }
  const Real size = std::abs(value);
  const bool plain = size == 0 || (size >= static_cast<Real>(1e-3) && size < static_cast<Real>(1e7));
  std::array<char, 40> room{};
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view text(room.data(), std::to_chars(room.begin(), room.end(), value, format).ptr);
  const std::string_view digits = text.substr(0, text.find('e'));
  out += digits;
  if (!digits.contains('.')) out += ".0";
  if (plain) return;
  out += 'E';
  append_integer(out, parse_integer(text.substr(digits.size() + 1)).value_or(0));
}

}  // namespace

std::optional<Int128> parse_decimal(std::string_view text, int precision, int scale) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  int64_t shift = scale;
  if (const size_t mark = std::ranges::find_if(text, [](char byte) { return (byte | 0x20) == 'e'; }) - text.begin();
      mark < text.size()) {
    const std::optional<int64_t> exponent = parse_integer(text.substr(mark + 1));
    if (!exponent || *exponent < INT32_MIN || *exponent > INT32_MAX) return std::nullopt;
    shift += *exponent;
    text = text.substr(0, mark);
  }
  if (text.empty() || text == ".") return std::nullopt;

  // Zeros are multiplied in only when another digit follows, so that trailing ones never overflow.
  Int128 units = 0;
  int64_t digits = 0;
  int64_t zeros = 0;
  bool after_point = false;
  for (const char byte : text) {
    if (byte == '.' && !std::exchange(after_point, true)) continue;
    if (!is_digit(byte)) return std::nullopt;
    if (after_point) --shift;
    if (byte == '0') {
      zeros += units != 0 ? 1 : 0;
      continue;
    }
    digits += zeros + 1;
    if (digits > precision) return std::nullopt;
    units = units * power_of_ten(static_cast<int>(std::exchange(zeros, 0)) + 1) + (byte - '0');
  }
  if (units == 0) return 0;
  shift += zeros;
  if (shift < 0 || digits + shift > precision) return std::nullopt;
  units *= power_of_ten(static_cast<int>(shift));
  return negative ? -units : units;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  text = without_plus(text);
  int64_t value = 0;
  const auto [end, problem] = fast_float::from_chars(text.begin(), text.end(), value);
  if (problem != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<double> parse_double(std::string_view text) { return parse_real<double>(text); }
std::optional<float> parse_float(std::string_view text) { return parse_real<float>(text); }

void append_integer(std::string& out, int64_t value) {
  const fmt::format_int digits(value);
  out.append(digits.data(), digits.size());
}

void append_decimal(std::string& out, Int128 units, int scale) {
  if (units < 0) out += '-';
  fmt::format_to(std::back_inserter(out), "{:0{}}", units < 0 ? -units : units, scale + 1);
  if (scale > 0) out.insert(out.size() - scale, 1, '.');
}

void append_double(std::string& out, double value) { append_real(out, value); }
void append_float(std::string& out, float value) { append_real(out, value); }

double decimal_to_double(Int128 units, int scale) {
  // Both operands are exact here, so the quotient is correctly rounded.
  constexpr Int128 kExact = Int128{1} << 53;
  constexpr int kExactPowers = 22;
  if (units > -kExact && units < kExact && scale <= kExactPowers) {
    return static_cast<double>(units) / static_cast<double>(power_of_ten(scale));
  }
  std::string text;
  append_decimal(text, units, scale);
  return parse_double(text).value_or(0);
}

}  // namespace erne
