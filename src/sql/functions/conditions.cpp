#include <absl/container/flat_hash_set.h>

#include <cmath>

#include "base/unicode.h"
#include "sql/functions/function.h"

namespace erne::sql {
namespace {

using expr::Op;

Expr truth(bool value) { return expr::constant(Kind::Boolean, Value::of_bool(value)); }
Expr is_known(const Expr& value) { return expr::negate(expr::is_null(value)); }

/// Less than, equal to or more than zero, for numbers that no one type holds exactly. It is null for NaN.
Expr exact_order(const Expr& left, const Expr& right) {
  const bool has_decimal = left->type.kind() == Kind::Decimal || right->type.kind() == Kind::Decimal;
  const auto order = [has_decimal, types = std::array{left->type, right->type}](const Cells& cells) {
    const std::optional<Decimal> first = has_decimal ? Decimal::of(types[0], cells[0]) : std::nullopt;
    const std::optional<Decimal> second = has_decimal ? Decimal::of(types[1], cells[1]) : std::nullopt;
    if (first && second) return Value::of_integer(order_of(*first, *second));
    // A long double holds every bigint. Beside what is not finite, any decimal is as good as zero.
    const auto real = [&](size_t side) -> long double {
      if (types[side].is_floating()) return cells.real(side);
      return types[side].is_integer() ? cells.whole(side) : 0;
    };
    return std::isunordered(real(0), real(1)) ? Value()
                                              : Value::of_integer(real(0) < real(1)   ? -1
                                                                  : real(0) > real(1) ? 1
                                                                                      : 0);
  };
  return expr::apply("ORDER", Kind::Int, {left, right}, expr::strict_kernel(order));
}

Expr compare_numbers(Op op, Expr left, Expr right) {
  const auto [narrower, wider] = std::minmax({left->type.kind(), right->type.kind()});
  if (wider <= Kind::BigInt || (wider != Kind::Decimal && narrower != Kind::BigInt)) {
    const Kind kind = narrower == wider ? wider : wider <= Kind::BigInt ? std::max(wider, Kind::Int) : Kind::Double;
    return expr::compare(op, expr::cast(left, kind), expr::cast(right, kind));
  }
  for (Expr* side : {&left, &right}) {
    const Expr exact = wider == Kind::Decimal && (*side)->op == Op::Constant ? as_decimal(*side) : *side;
    if (exact->op == Op::Constant) *side = exact;
  }
  return expr::compare(op, exact_order(left, right), expr::constant(Kind::Int, Value::of_integer(0)));
}

/// A string that is compared with a date or a time is read as one.
Result<Expr> literal_beside(const Expr& value, const Type& other) {
  if (!other.is_temporal() || value->op != Op::Constant || value->type.kind() != Kind::String) return value;
  ERNE_ASSIGN(Expr time, cast_to(value, other.kind() == Kind::Date ? Kind::Timestamp : other));
  if (time->op == Op::Constant) return time;
  return error("bad-value", "{} is not {}", quote(value->constant.text()), other.name())
      .with_help("expected " + describe_values(other));
}

template <Op kOp, bool kMirrored>
Result<Expr> relation(Call& call) {
  return comparison(kOp, call.arguments[kMirrored ? 1 : 0], call.arguments[kMirrored ? 0 : 1], call.warnings);
}

Result<Expr> differs(Call& call) {
  return expr::sharing(call.arguments[0], [&](const Expr& left) {
    return expr::sharing(call.arguments[1], [&](const Expr& right) {
      return comparison(Op::Equal, left, right, call.warnings).transform([&](const Expr& equal) {
        const auto is_value = [](const Expr& side) { return side->op == Op::Constant && !side->constant.is_null(); };
        return expr::all_of({expr::negate(equal), is_value(left) || is_value(right)
                                                      ? nullptr
                                                      : expr::any_of({is_known(left), is_known(right)})});
      });
    });
  });
}

Result<Expr> is_among(const Expr& value, std::span<const Expr> items, std::vector<Error>& warnings) {
  constexpr size_t kFewItems = 4;
  const bool is_text = value->type.kind() == Kind::String;
  const auto is_key = [&](const Expr& item) {
    return item->op == Op::Constant && !item->constant.is_null() &&
           (is_text ? item->type == value->type : item->type.is_integer() && value->type.is_integer());
  };
  if (items.size() > kFewItems && std::ranges::all_of(items, is_key)) {
    absl::flat_hash_set<std::string> texts;
    absl::flat_hash_set<int64_t> numbers;
    for (const Expr& item : items)
      is_text ? void(texts.emplace(item->constant.text())) : void(numbers.insert(item->constant.integer()));
    return expr::apply(
        fmt::format("IN a list of {}", items.size()), Kind::Boolean, {value},
        expr::kernel_with_nulls([is_text, texts = std::move(texts), numbers = std::move(numbers)](const Cells& cells) {
          return Value::of_bool(cells.has(0) &&
                                (is_text ? texts.contains(cells.text(0)) : numbers.contains(cells.whole(0))));
        }));
  }
  std::vector<Expr> tests;
  for (const Expr& item : items) {
    ERNE_ASSIGN(tests.emplace_back(), comparison(Op::Equal, value, item, warnings));
  }
  return expr::any_of(std::move(tests));
}

Result<Expr> membership(Call& call) {
  const std::span<const Expr> items = std::span(call.arguments).subspan(1);
  return expr::sharing(call.arguments[0], [&](const Expr& value) {
    return is_among(value, items, call.warnings).transform([&](Expr found) {
      if (call.name == "NOT IN") found = expr::all_of({is_known(value), expr::negate(found)});
      return is_null_literal(items[0]) ? expr::any_of({expr::is_null(value), found}) : found;
    });
  });
}

Result<Expr> lies_between(Call& call) {
  return expr::sharing(call.arguments[0], [&](const Expr& value) -> Result<Expr> {
    const Expr& least = call.arguments[1];
    const Expr& most = call.arguments[2];
    const bool inside = call.name == "BETWEEN";
    const Op op = inside ? Op::LessOrEqual : Op::Less;
    ERNE_ASSIGN(const Expr low, comparison(op, inside ? least : value, inside ? value : least, call.warnings));
    ERNE_ASSIGN(const Expr high, comparison(op, inside ? value : most, inside ? most : value, call.warnings));
    return inside ? expr::all_of({low, high}) : expr::any_of({low, high});
  });
}

/// The parts of a pattern between its percent signs. In each, an underscore is kAnyCharacter.
class LikePattern {
 public:
  static Result<LikePattern> parse(const Cells& cells) {
    const std::string_view escape = cells.size() > 2 ? cells.text(2) : "";
    if (escape != first_character(escape)) return error("bad-arguments", "ESCAPE takes one character");
    LikePattern made;
    for (std::string_view rest = cells.text(1); !rest.empty(); rest.remove_prefix(1)) {
      const bool escaped = !escape.empty() && rest.starts_with(escape) && rest.size() > escape.size();
      if (escaped) rest.remove_prefix(escape.size());
      if (rest[0] == '%' && !escaped) {
        made.parts_.emplace_back();
      } else {
        made.parts_.back() += rest[0] == '_' && !escaped ? kAnyCharacter : rest[0];
      }
    }
    return made;
  }

  [[nodiscard]] bool matches(std::string_view text) const {
    if (!take(text, parts_[0])) return false;
    if (parts_.size() == 1) return text.empty();
    // The earliest place for a part leaves the most for those after it.
    for (const std::string& part : std::span(parts_).subspan(1, parts_.size() - 2)) {
      if (!part.contains(kAnyCharacter)) text.remove_prefix(std::min(text.find(part), text.size()));
      for (; !take(text, part); text.remove_prefix(first_character(text).size())) {
        if (text.empty()) return false;
      }
    }
    size_t start = text.size();
    for (size_t left = count_characters(parts_.back()); left > 0 && start > 0;)
      left -= is_utf8_continuation(text[--start]) ? 0 : 1;
    text.remove_prefix(start);
    return take(text, parts_.back());
  }

 private:
  /// UTF-8 has no such byte.
  static constexpr char kAnyCharacter = '\xFF';

  static bool take(std::string_view& text, std::string_view part) {
    std::string_view rest = text;
    for (const char byte : part) {
      if (rest.empty() || (byte != kAnyCharacter && byte != rest[0])) return false;
      rest.remove_prefix(byte == kAnyCharacter ? first_character(rest).size() : 1);
    }
    text = rest;
    return true;
  }

  std::vector<std::string> parts_{""};
};

Result<Expr> like(Call& call) {
  ERNE_ASSIGN(const Expr matches,
              call.prepared(Kind::Boolean, {1, 2}, LikePattern::parse,
                            [wanted = call.name == "LIKE"](const LikePattern& pattern, const Cells& cells) {
                              return Value::of_bool(pattern.matches(cells.text(0)) == wanted);
                            }));
  return expr::compare(Op::Equal, matches, truth(true));
}

Result<Expr> case_of(Call& call) {
  return expr::sharing(call.arguments[0], [&](const Expr& value) -> Result<Expr> {
    std::vector<Expr> parts(call.arguments.begin() + 1, call.arguments.end());
    for (size_t index = 0; index + 1 < parts.size(); index += 2) {
      ERNE_ASSIGN(parts[index], comparison(Op::Equal, value, parts[index], call.warnings));
    }
    return choice(std::move(parts));
  });
}

}  // namespace

Result<Expr> comparison(Op op, Expr left, Expr right, std::vector<Error>& warnings) {
  if (is_null_literal(left) || is_null_literal(right)) {
    if (op != Op::Equal) warnings.push_back(error("always-false", "no comparison with NULL holds"));
    return truth(false);
  }
  if (left->type.is_number() && right->type.is_number()) return compare_numbers(op, left, right);
  ERNE_ASSIGN(left, literal_beside(left, right->type));
  ERNE_ASSIGN(right, literal_beside(right, left->type));
  const std::optional<Type> type = common_type(std::array{left, right});
  if (!type && op == Op::Equal) {
    warnings.push_back(error("always-false", "{} never equals {}", left->type.name(), right->type.name())
                           .with_help("CAST one side to the type of the other"));
    return truth(false);
  }
  if (!type || (type->is_nested() && op != Op::Equal)) {
    return error("type-mismatch", "{} and {} have no order", left->type.name(), right->type.name())
        .with_help("CAST one side to the type of the other");
  }
  ERNE_ASSIGN(left, widen(left, *type));
  ERNE_ASSIGN(right, widen(right, *type));
  if (!type->is_nested()) return expr::compare(op, left, right);
  return expr::apply("=", Kind::Boolean, {left, right}, expr::kernel_with_nulls([](const Cells& cells) {
                       return Value::of_bool(cells.has(0) && cells[0] == cells[1]);
                     }));
}

Result<Expr> choice(std::vector<Expr> parts) {
  const auto is_condition = [&](size_t index) { return index % 2 == 0 && index + 1 < parts.size(); };
  std::vector<Expr> values;
  std::vector<std::string> types;
  for (size_t index = 0; index < parts.size(); ++index) {
    const Type& type = parts[index]->type;
    if (is_condition(index) && type.kind() > Kind::Boolean)
      return error("type-mismatch", "expected a condition, and this is {}", type.name()).at(parts[index]->span);
    if (is_condition(index) || type.kind() == Kind::Null) continue;
    values.push_back(parts[index]);
    if (!std::ranges::contains(types, type.name())) types.push_back(type.name());
  }
  const std::optional<Type> type = common_type(values);
  if (!type) {
    return error("type-mismatch", "the results are of the types {}, which have none in common", join(types))
        .with_help("CAST them to one");
  }
  for (size_t index = 0; index < parts.size(); ++index) {
    ERNE_ASSIGN(parts[index], widen(parts[index], is_condition(index) ? Kind::Boolean : *type));
  }
  return expr::choose(std::move(parts));
}

std::vector<Function> condition_operators() {
  constexpr std::string_view kSides = "any left, any right";
  return {
      {"=",
       kSides,
       "False with a null, as are the other comparisons. Numbers of any types compare exactly, and a string constant "
       "beside a date or time is read as one. Values of other types are never equal.",
       {{"9007199254740993 = 9007199254740992.0", "false"}, {"NULL = NULL", "false"}, {"1 = '1'", "false"}},
       relation<Op::Equal, false>},
      {"!=, <>",
       kSides,
       "Also true if just one side is null.",
       {{"1 <> NULL", "true"}, {"NULL != NULL", "false"}},
       differs},
      {"<",
       kSides,
       "Strings are in the order of their characters' numbers.",
       {{"'Z' < 'a'", "true"}},
       relation<Op::Less, false>},
      {"<=",
       kSides,
       "Less or equal.",
       {{"CAST(0.1 AS DECIMAL(2, 1)) <= 0.1", "true"}},
       relation<Op::LessOrEqual, false>},
      {">", kSides, "More.", {{"DATE '2031-05-06' > '2031-01-01'", "true"}}, relation<Op::Less, true>},
      {">=", kSides, "More or equal.", {{"1 >= 2", "false"}}, relation<Op::LessOrEqual, true>},
      {"AND",
       "condition part...",
       "A null counts as false. Each part is computed only for the rows that are undecided.",
       {{"1 = 2 AND 1 / 0 = 1", "false"}},
       [](const Call& call) { return expr::all_of(call.arguments); }},
      {"OR",
       "condition part...",
       "Likewise.",
       {{"NULL OR true", "true"}},
       [](const Call& call) { return expr::any_of(call.arguments); }},
      {"NOT",
       "condition x",
       "True wherever the condition is not.",
       {{"NOT 1 = 2", "true"}, {"NOT NULL > 1", "true"}},
       [](const Call& call) { return expr::negate(call.arguments[0]); }},
      {"IS NULL",
       "any x",
       "`IS NOT NULL` is its opposite. `IS TRUE` and `IS FALSE` work too.",
       {{"NULL IS NULL", "true"}, {"'' IS NOT NULL", "true"}, {"NULL IS NOT FALSE", "true"}},
       [](const Call& call) { return expr::is_null(call.arguments[0]); }},
      {"IN, NOT IN",
       "any x, any item...",
       "Both are false of a null, unless the list starts with NULL.",
       {{"2 IN (1, 2, 3, 4, 5)", "true"}, {"'c' NOT IN ('a', 'b')", "true"}, {"NULL NOT IN (1)", "false"}},
       membership},
      {"BETWEEN, NOT BETWEEN",
       "any x, any least, any most",
       "Both ends belong to the range. Both are false of a null.",
       {{"2 BETWEEN 1 AND 2", "true"}, {"1 + 2 NOT BETWEEN 1 AND 2", "true"}},
       lies_between},
      {"LIKE, NOT LIKE",
       "text s, text pattern[, text escape]",
       "`%` is any text and `_` any one character, wherever they stand. Both are false of a null.",
       {{"'a.cé' LIKE 'a%c_'", "true"}, {"'abc' LIKE 'a.c'", "false"}, {"'5%' LIKE '_!%' ESCAPE '!'", "true"}},
       like},
      {"CASE WHEN",
       "any part...",
       "The result of the first condition that holds, or of ELSE, or null. The results share a type, or are all "
       "numbers.",
       {{"CASE WHEN 1 > 2 THEN 1 / 0 WHEN true THEN 2 ELSE 0.5 END", "2.0"}},
       [](const Call& call) { return choice(call.arguments); }},
      {"CASE X WHEN",
       "any part...",
       "The same, for the first value that equals x.",
       {{"CASE 1 + 1 WHEN 1 THEN 'one' END", "null"}},
       case_of},
  };
}

}  // namespace erne::sql
