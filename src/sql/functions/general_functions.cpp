#include "base/random.h"
#include "data/nested.h"
#include "sql/functions/function.h"

namespace erne::sql {
namespace {

Result<Expr> first_known(std::span<const Expr> values, const Type& type) {
  ERNE_ASSIGN(Expr first, cast_to(values[0], type));
  if (values.size() == 1) return first;
  return expr::sharing(first, [&](const Expr& value) {
    return first_known(values.subspan(1), type).transform([&](const Expr& rest) {
      return expr::choose({expr::is_null(value), rest, value});
    });
  });
}

Result<Expr> coalesce(Call& call) {
  constexpr size_t kMostValues = 100;
  if (call.arguments.size() > kMostValues)
    return error("too-large", "{} takes at most {} values", call.name, kMostValues);
  const auto typed = std::ranges::find_if_not(call.arguments, is_null_literal);
  if (typed == call.arguments.end()) return call.arguments[0];
  return first_known(call.arguments, (*typed)->type);
}

Result<Expr> null_if(Call& call) {
  if (!common_type(call.arguments) && !call.type(0).is_temporal())
    return error("type-mismatch", "{} never equals {}", call.type(0).name(), call.type(1).name());
  return expr::sharing(call.arguments[0], [&](const Expr& value) {
    return comparison(expr::Op::Equal, value, call.arguments[1], call.warnings).transform([&](const Expr& equal) {
      return expr::choose({equal, expr::constant(value->type, Value()), value});
    });
  });
}

Result<Expr> multi_if(Call& call) {
  if (call.arguments.size() % 2 == 0)
    return error("bad-arguments", "{} takes pairs of a condition and a value, and then one more value", call.name);
  return choice(call.arguments);
}

/// Gives every `step`th argument from `first` on the type that they have in common, or else makes them strings.
Result<Type> unify(Call& call, size_t first, size_t step) {
  std::vector<Expr> some;
  for (size_t index = first; index < call.arguments.size(); index += step) some.push_back(call.arguments[index]);
  Type type = common_type(some).value_or(Kind::String);
  if (type.kind() == Kind::Null) type = Kind::String;
  for (size_t index = first; index < call.arguments.size(); index += step) {
    ERNE_ASSIGN(call.arguments[index], widen(call.arguments[index], type));
  }
  return type;
}

Result<Expr> make_array(Call& call) {
  ERNE_ASSIGN(const Type element, unify(call, 0, 1));
  return call.with_nulls(Type::array(element), [type = Type::array(element)](const Cells& cells) {
    std::vector<Value> elements(cells.size());
    for (size_t index = 0; index < cells.size(); ++index) elements[index] = cells[index];
    return nest(type, elements, cells.arena());
  });
}

Result<Expr> make_map(Call& call) {
  if (call.arguments.size() % 2 != 0) return error("bad-arguments", "MAP takes a value after each key");
  ERNE_ASSIGN(const Type key, unify(call, 0, 2));
  ERNE_ASSIGN(const Type value, unify(call, 1, 2));
  if (key.is_nested()) return error("type-mismatch", "{} cannot be the key of a map", key.name());
  return call.with_nulls(Type::map(key, value), [type = Type::map(key, value)](const Cells& cells) {
    std::vector<Value> parts;
    for (size_t index = 0; index < cells.size(); index += 2) {
      if (!cells.has(index)) return cells.fail(error("bad-row", "the key of a map cannot be null"));
      size_t place = 0;
      while (place < parts.size() && parts[place] != cells[index]) place += 2;
      parts.resize(std::max(parts.size(), place + 2), cells[index]);
      parts[place + 1] = cells[index + 1];
    }
    return nest(type, parts, cells.arena());
  });
}

Result<Expr> extreme_element(Call& call) {
  const Type& type = call.type(0);
  const Type element = part_type(type, 0);
  if (element.is_nested()) return error("type-mismatch", "{} has no order", element.name());
  const auto is_less = [element](Value left, Value right) {
    if (element.kind() == Kind::Decimal) return decimal_units(left) < decimal_units(right);
    if (element.layout() == Layout::Binary) return left.text() < right.text();
    return element.is_floating() ? left.real() < right.real() : left.integer() < right.integer();
  };
  return call.strict(element, [type, is_less, wants_most = call.name == "ARRAY_MAX"](const Cells& cells) {
    Value best;
    for (const Value value : parts_of(type, cells[0])) {
      if (!value.is_null() && (best.is_null() || (wants_most ? is_less(best, value) : is_less(value, best))))
        best = value;
    }
    return best;
  });
}

}  // namespace

// The second argument of each is a null of the wanted type.
std::vector<Function> conversion_operators() {
  return {
      {"CAST",
       "any x, any type",
       "A value that the type cannot hold is a bad row. Only a decimal rounds, and it rounds up. A bigint is a "
       "timestamp in milliseconds since 1970, and an int is a date as yyyyMMdd or a time as HHmmss.",
       {{"CAST(' 12 ' AS INT)", "12"},
        {"CAST(1.5 AS INT)", "a bad row"},
        {"CAST(300 AS TINYINT)", "a bad row"},
        {"CAST('1.231' AS DECIMAL(3, 2))", "1.24"},
        {"CAST(20310506 AS DATE)", "2031-05-06"},
        {"CAST('2031-05-06 07:08:00' AS TIMESTAMP)", "2031-05-06T07:08"}},
       [](const Call& call) { return cast_to(call.arguments[0], call.type(1)); }},
      {"TRY_CAST",
       "any x, any type",
       "The same, with null in place of a bad row.",
       {{"TRY_CAST('n/a' AS DOUBLE)", "null"}, {"TRY_CAST('TRUE' AS BOOLEAN)", "true"}},
       [](const Call& call) { return cast_to(call.arguments[0], call.type(1), OnMisfit::Null); }},
  };
}

std::vector<Function> general_functions() {
  return {
      {"COALESCE, IFNULL",
       "any value...",
       "The first that is not null, cast to the type of the first that is not NULL itself.",
       {{"COALESCE(NULL, TRY_CAST('x' AS INT), '7')", "7"}, {"IFNULL('a', 1)", "a"}},
       coalesce},
      {"NULLIF",
       "any x, any other",
       "x, or null if they are equal.",
       {{"NULLIF('n/a', 'n/a')", "null"}, {"NULLIF(1, 2)", "1"}},
       null_if},
      {"MULTI_IF",
       "any part...",
       "Conditions, each followed by its result, and then the result for all other rows.",
       {{"MULTI_IF(1 > 2, 'a', 2 > 1, 'b', 'c')", "b"}},
       multi_if},
      {"UUID",
       "",
       "A new random one for each row.",
       {{"LENGTH(UUID())", "36"}},
       [](const Call& call) {
         return call.with_nulls(Kind::String, [](const Cells& cells) { return cells.keep(random_uuid()); }, false);
       }},
      {"ARRAY",
       "[any element...]",
       "Mixed numbers take the widest type, and any other mix becomes strings.",
       {{"ARRAY(1, 2.5, NULL)", "[1.0,2.5,null]"}, {"ARRAY(1, 'a')", R"(["1","a"])"}},
       make_array},
      {"MAP",
       "[any part...]",
       "Keys, each followed by its value. The last of two equal keys wins.",
       {{"MAP('a', ARRAY(1), 'b', ARRAY(2.5))", R"({"a":[1.0],"b":[2.5]})"}, {"MAP('a', 1, 'a', 2)", R"({"a":2})"}},
       make_map},
      {"ARRAY_MAX, ARRAY_MIN",
       "array elements",
       "The largest or the least that is not null.",
       {{"ARRAY_MAX(ARRAY(1, NULL, 3))", "3"}, {"ARRAY_MIN(ARRAY('b', 'a'))", "a"}},
       extreme_element},
  };
}

}  // namespace erne::sql
