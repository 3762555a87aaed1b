#pragma once

#include <optional>
#include <string>

#include "data/scalar_text.h"

/// Exact arithmetic. A result is nothing if it needs more than 38 digits.
namespace erne::sql {

enum class Rounding : uint8_t { Exact, Down, Up, Floor, Ceiling, HalfUp };

/// `units` times 10^-scale, for a scale of any size and sign.
struct Decimal {
  Int128 units = 0;
  int scale = 0;

  /// Of a number that is not null. A float or a double counts as its shortest digits, and nothing if it is not finite.
  static std::optional<Decimal> of(const Type& type, Value value);
  static std::optional<Decimal> parse(std::string_view text);

  /// The units at another scale.
  [[nodiscard]] std::optional<Int128> at_scale(int wanted, Rounding rounding) const;
  [[nodiscard]] double to_double() const;
  /// Without an exponent, and without zeros at the end of a fraction.
  [[nodiscard]] std::string shortest_text() const;
};

inline bool has_at_most(Int128 units, int digits) {
  return units < power_of_ten(digits) && units > -power_of_ten(digits);
}
/// Less than, equal to or more than zero.
int order_of(Decimal left, Decimal right);

/// These take scales from 0 to 38, and give units of `scale`. The right side is not zero where it divides.
std::optional<Int128> decimal_sum(Decimal left, Decimal right, int scale);
std::optional<Int128> decimal_product(Decimal left, Decimal right, int scale);
std::optional<Int128> decimal_quotient(Decimal left, Decimal right, int scale);
std::optional<Int128> decimal_remainder(Decimal left, Decimal right, int scale);

}  // namespace erne::sql
