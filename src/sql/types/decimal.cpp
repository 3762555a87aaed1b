#include "sql/types/decimal.h"

#include <arrow/util/basic_decimal.h>

#include <charconv>
#include <cmath>

#include "base/text.h"

namespace erne::sql {
namespace {

using Wide = arrow::BasicDecimal256;
constexpr int kMostDigits = Type::kMostDecimalDigits;
constexpr int kMostWideDigits = 76;
/// Two numbers of so many digits multiply within 128 bits.
constexpr int kNarrowDigits = 18;

template <class Number>
Number number_of(Int128 units) {
  if constexpr (std::is_same_v<Number, Wide>) {
    return Wide(arrow::BasicDecimal128(static_cast<int64_t>(units >> 64), static_cast<uint64_t>(units)));
  } else {
    return units;
  }
}

template <class Number>
Number ten_to(int exponent) {
  if constexpr (std::is_same_v<Number, Wide>) {
    return Wide::GetScaleMultiplier(exponent);
  } else {
    return power_of_ten(exponent);
  }
}

std::optional<Int128> narrowed(Int128 units) {
  return has_at_most(units, kMostDigits) ? std::optional(units) : std::nullopt;
}

std::optional<Int128> narrowed(const Wide& units) {
  if (!units.FitsInPrecision(kMostDigits)) return std::nullopt;
  const std::array<uint64_t, 4> words = units.little_endian_array();
  return static_cast<Int128>((static_cast<__uint128_t>(words[1]) << 64U) | words[0]);
}

template <class Number>
std::optional<Int128> rounded_quotient(const Number& dividend, const Number& divisor, Rounding rounding) {
  const auto zero = number_of<Number>(0);
  const auto size = [&](const Number& number) { return number < zero ? -number : number; };
  const Number whole = dividend / divisor;
  const Number rest = size(dividend + -(whole * divisor));
  if (rest == zero) return narrowed(whole);
  if (rounding == Rounding::Exact) return std::nullopt;
  const bool negative = (dividend < zero) != (divisor < zero);
  const bool grows = rounding == Rounding::HalfUp
                         ? !(rest < size(divisor) + -rest)
                         : rounding == Rounding::Up || rounding == (negative ? Rounding::Floor : Rounding::Ceiling);
  return narrowed(whole + number_of<Number>(!grows ? 0 : negative ? -1 : 1));
}

/// Calls `compute` with both numbers of units, in 128 bits where they and `shift` more digits leave room.
template <class Compute>
std::optional<Int128> in_enough_bits(Decimal left, Decimal right, int shift, Compute compute) {
  if (has_at_most(left.units, kNarrowDigits) && has_at_most(right.units, kNarrowDigits) && shift <= kNarrowDigits)
    return compute(left.units, right.units);
  return compute(number_of<Wide>(left.units), number_of<Wide>(right.units));
}

template <class Real>
std::optional<Decimal> shortest_decimal(Real real) {
  std::array<char, 32> room{};
  return Decimal::parse({room.data(), std::to_chars(room.begin(), room.end(), real).ptr});
}

}  // namespace

std::optional<Decimal> Decimal::of(const Type& type, Value value) {
  if (type.kind() == Kind::Decimal) return Decimal{decimal_units(value), type.scale()};
  if (type.kind() == Kind::Float) return shortest_decimal(static_cast<float>(value.real()));
  return type.kind() == Kind::Double ? shortest_decimal(value.real()) : Decimal{value.integer()};
}

std::optional<Decimal> Decimal::parse(std::string_view text) {
  constexpr int64_t kLargestScale = 10'000;
  const std::string_view digits = text.substr(0, text.find_first_of("eE"));
  const int64_t exponent = digits.size() < text.size() ? parse_integer(text.substr(digits.size() + 1)).value_or(0) : 0;
  const int64_t fraction = digits.contains('.') ? static_cast<int64_t>(digits.size() - digits.find('.')) - 1 : 0;
  if (exponent > kLargestScale || exponent < -kLargestScale || fraction > kLargestScale) return std::nullopt;
  const auto scale = static_cast<int>(fraction - exponent);
  return parse_decimal(text, kMostDigits, scale).transform([&](Int128 units) { return Decimal{units, scale}; });
}

std::optional<Int128> Decimal::at_scale(int wanted, Rounding rounding) const {
  const int shift = wanted - scale;
  if (units == 0 || shift == 0) return units;
  if (shift > 0) {
    if (shift > kMostDigits || !has_at_most(units, kMostDigits - shift)) return std::nullopt;
    return units * power_of_ten(shift);
  }
  // What is that small rounds as a tenth does.
  if (-shift > kMostDigits) return rounded_quotient<Int128>(units < 0 ? -1 : 1, 10, rounding);
  return rounded_quotient(units, power_of_ten(-shift), rounding);
}

double Decimal::to_double() const {
  if (scale >= 0 && scale <= kMostDigits) return decimal_to_double(units, scale);
  return parse_double(fmt::format("{}e{}", units, -scale)).value_or(units < 0 ? -HUGE_VAL : HUGE_VAL);
}

std::string Decimal::shortest_text() const {
  std::string text;
  append_decimal(text, units, std::max(scale, 0));
  if (scale <= 0) return text.append(units == 0 ? 0 : -scale, '0');
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

int order_of(Decimal left, Decimal right) {
  if (left.scale > right.scale) return -order_of(right, left);
  const std::optional<Int128> units = left.at_scale(right.scale, Rounding::Exact);
  if (!units) return left.units < 0 ? -1 : 1;
  return *units < right.units ? -1 : *units > right.units ? 1 : 0;
}

std::optional<Int128> decimal_sum(Decimal left, Decimal right, int scale) {
  return in_enough_bits(left, right, scale, [&]<class Number>(const Number& first, const Number& second) {
    return narrowed(first * ten_to<Number>(scale - left.scale) + second * ten_to<Number>(scale - right.scale));
  });
}

std::optional<Int128> decimal_product(Decimal left, Decimal right, int scale) {
  const int shift = left.scale + right.scale - scale;
  return in_enough_bits(left, right, shift, [&]<class Number>(const Number& first, const Number& second) {
    return shift == 0 ? narrowed(first * second)
                      : rounded_quotient<Number>(first * second, ten_to<Number>(shift), Rounding::HalfUp);
  });
}

std::optional<Int128> decimal_quotient(Decimal left, Decimal right, int scale) {
  const int shift = scale + right.scale - left.scale;
  if (shift > kMostDigits && !has_at_most(left.units, kMostWideDigits - shift)) return std::nullopt;
  return in_enough_bits(left, right, std::abs(shift), [&]<class Number>(const Number& first, const Number& second) {
    return rounded_quotient<Number>(first * ten_to<Number>(std::max(shift, 0)),
                                    second * ten_to<Number>(std::max(-shift, 0)), Rounding::Up);
  });
}

std::optional<Int128> decimal_remainder(Decimal left, Decimal right, int scale) {
  return in_enough_bits(left, right, scale, [&]<class Number>(const Number& first, const Number& second) {
    const Number dividend = first * ten_to<Number>(scale - left.scale);
    const Number divisor = second * ten_to<Number>(scale - right.scale);
    return narrowed(dividend + -(dividend / divisor * divisor));
  });
}

}  // namespace erne::sql
