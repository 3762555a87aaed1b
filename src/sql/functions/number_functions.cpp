#include <cmath>
#include <numbers>
#include <random>

#include "base/random.h"
#include "sql/functions/function.h"

namespace erne::sql {
namespace {

/// These are too slow for a call through a pointer to matter.
Function::Bind of_real(double (*compute)(double)) {
  return strict(Kind::Double, [compute](const Cells& cells) { return Value::of_real(compute(cells.real(0))); });
}

Function::Bind logarithm(double (*compute)(double)) {
  return strict(Kind::Double, [compute](const Cells& cells) {
    for (size_t index = 0; index < cells.size(); ++index) {
      if (cells.real(index) <= 0) return cells.fail(error("bad-row", "{} has no logarithm", cells.real(index)));
    }
    if (cells.size() == 1) return Value::of_real(compute(cells.real(0)));
    const double base = cells.real(0);
    return Value::of_real(base == 10 ? std::log10(cells.real(1)) : compute(cells.real(1)) / compute(base));
  });
}

Value cotangent(const Cells& cells) {
  const double tangent = std::tan(cells.real(0));
  return tangent == 0 ? cells.fail(error("bad-row", "0 has no cotangent")) : Value::of_real(1 / tangent);
}

/// As a value of `type`, whose scale it does not exceed.
Value number_as(const Cells& cells, Decimal number, const Type& type) {
  if (type.kind() == Kind::Float) return Value::of_real(static_cast<float>(number.to_double()));
  if (type.kind() == Kind::Double) return Value::of_real(number.to_double());
  const std::optional<Int128> units = number.at_scale(type.scale(), Rounding::Exact);
  if (units && type.kind() == Kind::Decimal && has_at_most(*units, type.precision()))
    return decimal_value(*units, cells.arena());
  if (const Int128 limit = Int128{1} << (std::min<size_t>(type.width(), 8) * 8 - 1);
      units && type.is_integer() && *units >= -limit && *units < limit)
    return Value::of_integer(static_cast<int64_t>(*units));
  return cells.fail(error("bad-row", "{} is too large for {}", number.shortest_text(), type.name())
                        .with_help("ROUND and TRUNC keep the type of their argument, and CAST makes that wider"));
}

/// Nothing where the error of a multiplication could change the result.
std::optional<double> quickly_rounded(double real, int64_t places, Rounding rounding) {
  constexpr double kMargin = 1e-5;
  if (places < 0 || places > 9 || (rounding != Rounding::HalfUp && rounding != Rounding::Down)) return std::nullopt;
  const auto factor = static_cast<double>(static_cast<int64_t>(power_of_ten(static_cast<int>(places))));
  const double scaled = std::fabs(real) * factor + (rounding == Rounding::HalfUp ? 0.5 : 0);
  if (!(scaled < 1e10)) return std::nullopt;
  const auto whole = static_cast<double>(static_cast<int64_t>(scaled));
  if (scaled - whole < kMargin || scaled - whole > 1 - kMargin) return std::nullopt;
  return whole == 0 ? 0 : std::copysign(whole / factor, real);
}

Type rounded_type(const Call& call, Rounding rounding) {
  const Type& type = call.type(0);
  const Value given = call.arguments.size() > 1 ? call.arguments[1]->constant : Value::of_integer(0);
  const int64_t places = given.is_null() ? Type::kMostDecimalDigits : given.integer();
  if (rounding != Rounding::HalfUp && rounding != Rounding::Down && (places <= 0 || type.is_integer()))
    return Kind::Int;
  if (type.kind() != Kind::Decimal) return type;
  const auto scale = static_cast<int>(std::clamp<int64_t>(places, 0, type.scale()));
  return Type::decimal(std::min(type.precision() - type.scale() + 1 + scale, Type::kMostDecimalDigits), scale);
}

Function::Bind rounding_by(Rounding rounding) {
  return [rounding](const Call& call) {
    const Type result = rounded_type(call, rounding);
    return call.strict(result, [rounding, result, type = call.type(0)](const Cells& cells) {
      const int64_t places = cells.size() > 1 ? std::clamp<int64_t>(cells.whole(1), -400, 400) : 0;
      if (const auto quick =
              result.kind() == Kind::Double ? quickly_rounded(cells.real(0), places, rounding) : std::nullopt)
        return Value::of_real(*quick);
      std::optional<Decimal> number = Decimal::of(type, cells[0]);
      if (!number)
        return result.is_floating() ? cells[0] : cells.fail(error("bad-row", "{} is not int", cells.real(0)));
      if (places < number->scale)
        number = {number->at_scale(static_cast<int>(places), rounding).value_or(0), static_cast<int>(places)};
      return number_as(cells, *number, result);
    });
  };
}

Result<Expr> absolute(Call& call) {
  return call.strict(call.type(0), [type = call.type(0)](const Cells& cells) {
    if (type.is_floating()) return Value::of_real(std::fabs(cells.real(0)));
    const Decimal number = Decimal::of(type, cells[0]).value_or(Decimal());
    return number.units >= 0 ? cells[0] : number_as(cells, {-number.units, number.scale}, type);
  });
}

Result<Expr> sign_of(Call& call) {
  return call.strict(Kind::Int, [type = call.type(0)](const Cells& cells) {
    const auto sign = [](auto number) { return Value::of_integer(number > 0 ? 1 : number < 0 ? -1 : 0); };
    return type.is_floating() ? sign(cells.real(0)) : sign(Decimal::of(type, cells[0]).value_or(Decimal()).units);
  });
}

Result<Expr> modulo(Call& call) {
  const bool needs_fraction =
      !call.type(1).is_floating() && (call.type(0).is_floating() || call.type(0).scale() > call.type(1).scale());
  const Type result = needs_fraction ? common_type(call.arguments).value_or(Kind::Double) : call.type(1);
  return call.strict(result, [result, types = std::array{call.type(0), call.type(1)}](const Cells& cells) {
    const std::optional<Decimal> left = Decimal::of(types[0], cells[0]);
    const std::optional<Decimal> right = Decimal::of(types[1], cells[1]);
    if (!left || !right || right->units == 0)
      return cells.fail(error("bad-row", "MOD takes finite numbers, and cannot divide by zero"));
    const int scale = std::max(left->scale, right->scale);
    if (const int least = std::min(left->scale, right->scale); scale - least <= Type::kMostDecimalDigits) {
      const std::optional<Int128> units =
          decimal_remainder({left->units, left->scale - least}, {right->units, right->scale - least}, scale - least);
      if (units) return number_as(cells, {*units, scale}, result);
    }
    const double rest = std::fmod(left->to_double(), right->to_double());
    return number_as(cells, Decimal::of(Kind::Double, Value::of_real(rest)).value_or(Decimal()), result);
  });
}

Result<Expr> trim_scale(Call& call) {
  return call.strict(Kind::String, [type = call.type(0)](const Cells& cells) {
    const std::optional<Decimal> number = Decimal::of(type, cells[0]);
    return number ? cells.keep(number->shortest_text())
                  : cells.fail(error("bad-row", "{} has no digits", cells.real(0)));
  });
}

/// With a seed it is the first number of java.util.Random, whose generator its documentation fixes.
Value random_share(const Cells& cells) {
  thread_local std::mt19937_64 random(random_bits());
  if (!cells.has(0)) return Value::of_real(static_cast<double>(random() >> 11U) * 0x1p-53);
  constexpr uint64_t kFactor = 0x5DEECE66D;
  std::linear_congruential_engine<uint64_t, kFactor, 11, uint64_t{1} << 48U> java(
      static_cast<uint64_t>(int64_t{static_cast<int32_t>(cells.whole(0))}) ^ kFactor);
  const uint64_t high = java() >> 22U;
  return Value::of_real(static_cast<double>((high << 27U) + (java() >> 21U)) * 0x1p-53);
}

}  // namespace

std::vector<Function> number_functions() {
  return {
      {"ABS",
       "number x",
       "Without its sign, in the same type.",
       {{"ABS(-1.5)", "1.5"}, {"ABS(-2147483648)", "a bad row"}},
       absolute},
      {"SIGN", "number x", "-1, 0 or 1.", {{"SIGN(-0.5)", "-1"}}, sign_of},
      {"ROUND",
       "number x[, whole places]",
       "Halves go away from zero, by the digits that x prints with. It keeps its type, and a decimal has only the "
       "places asked for.",
       {{"ROUND(2.675, 2)", "2.68"},
        {"ROUND(CAST(9.996 AS DECIMAL(4, 3)), 2)", "10.00"},
        {"ROUND(-2.5)", "-3.0"},
        {"ROUND(1250, -2)", "1300"}},
       rounding_by(Rounding::HalfUp)},
      {"TRUNC, TRUNCATE",
       "number x[, whole places]",
       "Rounds towards zero, and keeps its type.",
       {{"TRUNC(-1.29, 1)", "-1.2"}, {"TRUNCATE(0.29, 2)", "0.29"}},
       rounding_by(Rounding::Down)},
      {"CEIL, CEILING",
       "number x[, whole places]",
       "Rounds up, to an int. With places, it keeps its type.",
       {{"CEIL(1.1)", "2"}, {"CEIL(1.234, 2)", "1.24"}, {"CEILING(3e10)", "a bad row"}},
       rounding_by(Rounding::Ceiling)},
      {"FLOOR",
       "number x[, whole places]",
       "Rounds down likewise.",
       {{"FLOOR(-1.1)", "-2"}},
       rounding_by(Rounding::Floor)},
      {"MOD",
       "number x, number divisor",
       "The remainder, computed in decimal. It has the divisor's type, unless that could not hold a fraction of x.",
       {{"MOD(13, 5.4)", "2.2"}, {"MOD(5.5, 2)", "1.5"}, {"MOD(1, 0)", "a bad row"}},
       modulo},
      {"TRIM_SCALE",
       "number x",
       "Its digits as a string, without zeros at the end of the fraction.",
       {{"TRIM_SCALE(CAST(1.5 AS DECIMAL(5, 3)))", "1.5"}, {"TRIM_SCALE(1e20)", "100000000000000000000"}},
       trim_scale},
      {"POWER",
       "real x, real exponent",
       "A double, as are the results below.",
       {{"POWER(2, 10)", "1024.0"}},
       strict(Kind::Double, [](const Cells& cells) { return Value::of_real(std::pow(cells.real(0), cells.real(1))); })},
      {"SQRT", "real x", "The square root.", {{"SQRT(2.25)", "1.5"}}, of_real(std::sqrt)},
      {"EXP", "real x", "e to that power.", {{"EXP(1)", "2.718281828459045"}}, of_real(std::exp)},
      {"LN", "real x", "The natural logarithm.", {{"LN(1)", "0.0"}, {"LN(0)", "a bad row"}}, logarithm(std::log)},
      {"LOG10", "real x", "The logarithm to base 10.", {{"LOG10(1000)", "3.0"}}, logarithm(std::log10)},
      {"LOG", "real base, real x", "The logarithm to any base.", {{"LOG(2, 4)", "2.0"}}, logarithm(std::log)},
      {"PI",
       "",
       "π.",
       {{"PI()", "3.141592653589793"}},
       strict(Kind::Double, [](const Cells& /*none*/) { return Value::of_real(std::numbers::pi); })},
      {"RADIANS",
       "real degrees",
       "The angle in radians.",
       {{"RADIANS(90)", "1.5707963267948966"}},
       of_real([](double degrees) { return degrees / 180 * std::numbers::pi; })},
      {"SIN", "real x", "The sine.", {{"SIN(PI() / 2)", "1.0"}}, of_real(std::sin)},
      {"COS", "real x", "The cosine.", {{"COS(PI())", "-1.0"}}, of_real(std::cos)},
      {"TAN", "real x", "The tangent.", {{"ROUND(TAN(1), 3)", "1.557"}}, of_real(std::tan)},
      {"COT",
       "real x",
       "The cotangent.",
       {{"ROUND(COT(1), 3)", "0.642"}, {"COT(0)", "a bad row"}},
       strict(Kind::Double, cotangent)},
      {"ASIN", "real x", "The arc sine.", {{"ASIN(1)", "1.5707963267948966"}}, of_real(std::asin)},
      {"ACOS", "real x", "The arc cosine.", {{"ACOS(-1)", "3.141592653589793"}}, of_real(std::acos)},
      {"ATAN", "real x", "The arc tangent.", {{"ATAN(1)", "0.7853981633974483"}}, of_real(std::atan)},
      {"ATAN2",
       "real y, real x",
       "The angle of a point.",
       {{"ATAN2(0, -1)", "3.141592653589793"}},
       strict(Kind::Double,
              [](const Cells& cells) { return Value::of_real(std::atan2(cells.real(0), cells.real(1))); })},
      {"SINH", "real x", "The hyperbolic sine.", {{"ROUND(SINH(1), 3)", "1.175"}}, of_real(std::sinh)},
      {"COSH", "real x", "The hyperbolic cosine.", {{"ROUND(COSH(1), 3)", "1.543"}}, of_real(std::cosh)},
      {"TANH", "real x", "The hyperbolic tangent.", {{"ROUND(TANH(1), 3)", "0.762"}}, of_real(std::tanh)},
      {"RAND, RANDOM",
       "[whole seed]",
       "From 0 up to 1. With a seed it is the same for every row.",
       {{"RAND() < 1", "true"}, {"RANDOM(42)", "0.7275636800328681"}},
       [](const Call& call) { return call.with_nulls(Kind::Double, random_share, false); }},
  };
}

}  // namespace erne::sql
