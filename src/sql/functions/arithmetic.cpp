#include <cmath>

#include "sql/functions/function.h"

namespace erne::sql {
namespace {

using expr::Op;

Value division_by_zero(const Cells& cells) {
  return cells.fail(error("bad-row", "this divides by zero").with_help("x / NULLIF(y, 0) gives null for such a row"));
}

Value overflow(const Cells& cells, const Type& type) {
  return cells.fail(error("bad-row", "the result is too large for {}", type.name())
                        .with_help("CAST one side to a wider type, such as bigint, a decimal or double"));
}

template <Op kOp>
Expr integer_arithmetic(const Call& call) {
  const Kind kind = std::max({call.type(0).kind(), call.type(1).kind(), Kind::Int});
  return call.strict(kind, [kind](const Cells& cells) {
    const int64_t left = cells.whole(0);
    const int64_t right = cells.whole(1);
    int64_t result = 0;
    bool overflows = false;
    if constexpr (kOp == Op::Add) overflows = __builtin_add_overflow(left, right, &result);
    if constexpr (kOp == Op::Subtract) overflows = __builtin_sub_overflow(left, right, &result);
    if constexpr (kOp == Op::Multiply) overflows = __builtin_mul_overflow(left, right, &result);
    if constexpr (kOp == Op::Divide || kOp == Op::Remainder) {
      if (right == 0) return division_by_zero(cells);
      // The least integer divided by -1 traps.
      if (right == -1) overflows = kOp == Op::Divide && __builtin_sub_overflow(0, left, &result);
      if (right != -1) result = kOp == Op::Divide ? left / right : left % right;
    }
    return overflows || (kind == Kind::Int && !std::in_range<int32_t>(result)) ? overflow(cells, kind)
                                                                               : Value::of_integer(result);
  });
}

/// A quotient has the scale of the sides that were decimals to begin with.
Type decimal_result(Op op, const Type& left, const Type& right, int quotient_scale) {
  constexpr int kMost = Type::kMostDecimalDigits;
  const int left_digits = left.precision() - left.scale();
  const int right_digits = right.precision() - right.scale();
  int scale = op == Op::Divide ? quotient_scale : std::max(left.scale(), right.scale());
  const int digits = op == Op::Multiply ? left_digits + right_digits
                     : op == Op::Divide ? left_digits + right.scale() + 1
                                        : std::max(left_digits, right_digits) + 1;
  if (op == Op::Multiply) scale = std::clamp(kMost - digits, scale, left.scale() + right.scale());
  return Type::decimal(std::clamp(digits + scale, 1, kMost), scale);
}

Expr decimal_arithmetic(Op op, Call& call) {
  const int quotient_scale = std::max(call.type(0).scale(), call.type(1).scale());
  for (Expr& argument : call.arguments) argument = as_decimal(argument);
  const Type type = decimal_result(op, call.type(0), call.type(1), quotient_scale);
  const auto compute = op == Op::Multiply    ? decimal_product
                       : op == Op::Divide    ? decimal_quotient
                       : op == Op::Remainder ? decimal_remainder
                                             : decimal_sum;
  return call.strict(type, [=, scales = std::pair(call.type(0).scale(), call.type(1).scale())](const Cells& cells) {
    const Int128 right = decimal_units(cells[1]);
    if (right == 0 && op >= Op::Divide) return division_by_zero(cells);
    const std::optional<Int128> units = compute({decimal_units(cells[0]), scales.first},
                                                {op == Op::Subtract ? -right : right, scales.second}, type.scale());
    return units && has_at_most(*units, type.precision()) ? decimal_value(*units, cells.arena())
                                                          : overflow(cells, type);
  });
}

template <Op kOp>
Result<Expr> arithmetic_of(Call& call) {
  if (call.type(0).is_integer() && call.type(1).is_integer()) return integer_arithmetic<kOp>(call);
  if (call.type(0).kind() == Kind::Decimal || call.type(1).kind() == Kind::Decimal)
    return decimal_arithmetic(kOp, call);
  for (Expr& argument : call.arguments) argument = expr::cast(argument, Kind::Double);
  if (kOp < Op::Divide) return expr::arithmetic(kOp, call.arguments[0], call.arguments[1]);
  return call.strict(Kind::Double, [](const Cells& cells) {
    return Value::of_real(kOp == Op::Divide ? cells.real(0) / cells.real(1) : std::fmod(cells.real(0), cells.real(1)));
  });
}

Result<Expr> negation(Call& call) {
  const Type type = call.type(0);
  if (type.is_floating()) return call.strict(type, [](const Cells& cells) { return Value::of_real(-cells.real(0)); });
  if (type.kind() == Kind::Decimal)
    return call.strict(type, [](const Cells& cells) { return decimal_value(-decimal_units(cells[0]), cells.arena()); });
  call.arguments.insert(call.arguments.begin(), expr::constant(Kind::Int, Value::of_integer(0)));
  return integer_arithmetic<Op::Subtract>(call);
}

}  // namespace

std::vector<Function> arithmetic_operators() {
  constexpr std::string_view kSides = "number left, number right";
  return {
      {"+",
       kSides,
       "Integers give an int or a bigint, a decimal on either side gives a decimal, and all else a double. A result "
       "that its type cannot hold is a bad row.",
       {{"1 + 2", "3"}, {"CAST(1.25 AS DECIMAL(3, 2)) + 9.1", "10.35"}, {"2147483647 + 1", "a bad row"}},
       arithmetic_of<Op::Add>},
      {"-", kSides, "Likewise.", {{"9007199254740993 - 1", "9007199254740992"}}, arithmetic_of<Op::Subtract>},
      {"*",
       kSides,
       "A decimal keeps every place for which 38 digits have room, and is rounded past those.",
       {{"1.5 * 2", "3.0"}, {"CAST(1.25 AS DECIMAL(3, 2)) * 1.25", "1.5625"}},
       arithmetic_of<Op::Multiply>},
      {"/",
       kSides,
       "Integers drop the remainder. A decimal keeps its scale, and is rounded away from zero. Only a double can be "
       "divided by zero.",
       {{"7 / 2", "3"}, {"CAST(10 AS DECIMAL(4, 2)) / 3", "3.34"}, {"1 / 0", "a bad row"}, {"1 / 0.0", "Infinity"}},
       arithmetic_of<Op::Divide>},
      {"%", kSides, "The remainder, with the sign of the left side.", {{"-7 % 2", "-1"}}, arithmetic_of<Op::Remainder>},
      {"MINUS SIGN", "number x", "Changes the sign.", {{"-(1 + 2)", "-3"}}, negation},
  };
}

}  // namespace erne::sql
