#include "store/query/syntax.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/number_text.h"

namespace erne::store {
namespace {

constexpr size_t kDeepest = 64;
constexpr size_t kMostPieces = 1000;

Formula operation(Formula::Op op, Formula first, std::optional<Formula> second = std::nullopt) {
  Formula result{op};
  result.operands.push_back(std::move(first));
  if (second) result.operands.push_back(std::move(*second));
  return result;
}

}  // namespace

size_t Grouping::place_of(const Function& function) {
  const size_t place = std::ranges::find(functions, function) - functions.begin();
  if (place == functions.size()) functions.push_back(function);
  return place;
}

Status check_groupable(const Attribute& column) {
  if (column.type != FieldType::Double && column.type != FieldType::Json) return {};
  return error("bad-value", "rows cannot be grouped by {}", column.title())
      .with_help("group by tags, or by string, int, long or bool fields");
}

Result<Formula> formula_of(const Attribute& column) {
  if (column.is_numeric()) return Formula{.op = Formula::Op::Column, .column = column};
  return error("bad-value", "{} is not a numeric field", column.title());
}

std::string_view Syntax::trim_end(std::string_view text) { return trim(text); }

size_t Syntax::position() {
  while (at_ < text_.size() && is_space(text_[at_])) ++at_;
  return at_;
}

bool Syntax::is_at(std::string_view sign) { return text_.substr(position()).starts_with(sign); }

bool Syntax::take(std::string_view sign) {
  if (!is_at(sign)) return false;
  at_ += sign.size();
  return true;
}

bool Syntax::take_word(std::string_view word) {
  const size_t start = at_;
  if (equals_ignoring_case(name(), word)) return true;
  at_ = start;
  return false;
}

Error Syntax::expected(std::string_view what) {
  const std::string_view rest = text_.substr(position());
  return error("syntax", "expected {}, and found {}", what, rest.empty() ? "the end" : quote(rest))
      .at({source_, at_, 1});
}

Status Syntax::expect(std::string_view sign) { return take(sign) ? Status() : expected(fmt::format("`{}`", sign)); }

Status Syntax::expect_end() { return position() == text_.size() ? Status() : expected("the end"); }

Status Syntax::nest() {
  if (++depth_ <= kDeepest) return {};
  return error("too-deep", "the query is nested more than {} deep", kDeepest).at({source_, at_, 1});
}

Status Syntax::grow() {
  if (++steps_ <= kMostPieces) return {};
  return error("too-large", "the query has more than {} conditions and operands", with_commas(kMostPieces))
      .with_help("IN takes many values as one condition");
}

std::string_view Syntax::name() {
  const size_t start = position();
  if (at_ < text_.size() && is_digit(text_[at_])) return {};
  while (at_ < text_.size() && is_word_byte(text_[at_])) ++at_;
  return text_.substr(start, at_ - start);
}

std::optional<std::string> Syntax::number() {
  const size_t start = position();
  // Moves past one of `marks`, perhaps a sign, and digits, if all of that is there.
  const auto digits_after = [&](std::string_view marks, std::string_view signs) {
    size_t end = at_;
    if (!marks.empty() && (end == text_.size() || !marks.contains(text_[end]))) return false;
    if (!marks.empty()) ++end;
    if (end < text_.size() && signs.contains(text_[end])) ++end;
    const size_t first = end;
    while (end < text_.size() && is_digit(text_[end])) ++end;
    if (end > first) at_ = end;
    return end > first;
  };
  if (!digits_after("", "-")) return std::nullopt;
  digits_after(".", "");
  digits_after("eE", "+-");
  return std::string(text_.substr(start, at_ - start));
}

Result<std::string> Syntax::literal() {
  if (std::optional<std::string> digits = number()) return std::move(*digits);
  const size_t start = at_;
  if (!take("\"")) return expected("a number, or a string in double quotes");
  std::string content;
  while (at_ < text_.size() && text_[at_] != '"') {
    const bool is_pair = text_[at_] == '\\' && at_ + 1 < text_.size();
    const size_t decoded = is_pair && std::string_view("\"\\ntru").contains(text_[at_ + 1])
                               ? decode_json_escape(text_.substr(at_), content)
                               : 0;
    if (decoded == 0) content += text_.substr(at_, is_pair ? 2 : 1);
    at_ += decoded > 0 ? decoded : is_pair ? 2 : 1;
  }
  if (at_ == text_.size()) return error("syntax", "this string is never closed").at({source_, start, 1});
  ++at_;
  return content;
}

std::optional<Comparison> Syntax::comparison() {
  using enum Comparison;
  for (const Comparison one : {AtMost, AtLeast, Unequal, Equal, Less, Greater}) {
    if (take(kComparisonSigns[static_cast<size_t>(one)])) return one;
  }
  return std::nullopt;
}

Result<Attribute> Syntax::column() {
  const size_t start = position();
  const std::string_view given = name();
  if (given.empty()) return expected("the name of a tag or a field");
  return type_->attribute(given).transform_error([&](Error cause) { return std::move(cause).at(span_since(start)); });
}

Result<Formula> Syntax::numeric_column() {
  take("@");
  const size_t start = position();
  return column().and_then(formula_of).transform_error([&](Error cause) {
    return std::move(cause).at(span_since(start));
  });
}

bool Syntax::opens_formula() {
  const size_t start = at_;
  if (take_word("EXP") && take("{")) return true;
  at_ = start;
  return false;
}

Result<Formula> Syntax::formula() {
  ERNE_ASSIGN(Formula whole, chain(false));
  ERNE_TRY(expect("}"));
  return whole;
}

Result<Formula> Syntax::chain(bool of_products) {
  using enum Formula::Op;
  const auto next = [&] { return of_products ? factor() : chain(true); };
  ERNE_ASSIGN(Formula left, next());
  while (true) {
    const Formula::Op op = !of_products ? (take("+")   ? Add
                                           : take("-") ? Subtract
                                                       : Number)
                           : take("*")  ? Multiply
                           : take("/")  ? Divide
                           : take("%")  ? Remainder
                                        : Number;
    if (op == Number) return left;
    ERNE_ASSIGN(Formula right, next());
    left = operation(op, std::move(left), std::move(right));
  }
}

Result<Formula> Syntax::factor() {
  ERNE_TRY(nest());
  ERNE_TRY(grow());
  const bool is_negated = take("-");
  ERNE_ASSIGN(Formula value, is_negated ? factor() : primary());
  if (is_negated) {
    value = operation(Formula::Op::Negate, std::move(value));
  } else if (take("^")) {
    ERNE_ASSIGN(Formula exponent, factor());
    value = operation(Formula::Op::Power, std::move(value), std::move(exponent));
  }
  unnest();
  return value;
}

Result<Formula> Syntax::primary() {
  const size_t start = position();
  if (const std::optional<std::string> digits = number()) {
    const std::optional<double> value = parse_double(*digits);
    return value ? Result<Formula>({.number = *value})
                 : error("bad-value", "this number is too large").at(span_since(start));
  }
  const std::string called = to_lower(name());
  if (!take("(")) {
    at_ = start;
    return called.empty() && !is_at("@") ? expected("a number, a field or `(`") : numeric_column();
  }
  const auto* known = std::ranges::find(Formula::kFunctionNames, called);
  if (!called.empty() && known == Formula::kFunctionNames.end())
    return error("unknown-function", "an expression has no function `{}`", called)
        .at({source_, start, called.size()})
        .with_help("choose from abs, sqrt, floor, ceil, ln, exp, min and max");
  ERNE_ASSIGN(Formula value, chain(false));
  const auto op =
      static_cast<Formula::Op>(std::to_underlying(Formula::Op::Abs) + (known - Formula::kFunctionNames.begin()));
  if (!called.empty()) value = operation(op, std::move(value));
  if (!called.empty() && op >= Formula::Op::Min) {
    ERNE_TRY(expect(","));
    ERNE_ASSIGN(value.operands.emplace_back(), chain(false));
  }
  ERNE_TRY(expect(")"));
  return value;
}

Result<Function> Syntax::function() {
  ERNE_TRY(grow());
  const auto* known = std::ranges::find_if(Function::kNames, [&](std::string_view word) { return take_word(word); });
  if (known == Function::kNames.end()) return expected("count, sum, avg, min or max");
  Function called{static_cast<Function::Kind>(known - Function::kNames.begin())};
  if (called.kind == Function::Kind::Count) return called;
  ERNE_TRY(expect("("));
  ERNE_ASSIGN(called.operand, opens_formula() ? formula() : numeric_column());
  ERNE_TRY(expect(")"));
  return called;
}

Result<Having> Syntax::having(Grouping& grouping) { return having_chain(grouping, false); }

Result<Having> Syntax::having_chain(Grouping& grouping, bool needs_all) {
  Having whole{needs_all};
  do {
    ERNE_ASSIGN(whole.parts.emplace_back(), needs_all ? having_atom(grouping) : having_chain(grouping, true));
  } while (take_word(needs_all ? "AND" : "OR"));
  return whole;
}

Result<Having> Syntax::having_atom(Grouping& grouping) {
  if (take("(")) {
    ERNE_TRY(nest());
    ERNE_ASSIGN(Having inner, having(grouping));
    unnest();
    ERNE_TRY(expect(")"));
    return inner;
  }
  ERNE_ASSIGN(const Function called, function());
  const std::optional<Comparison> test = comparison();
  if (!test) return expected("one of = != < <= > >=");
  const std::string digits = number().value_or("");
  const std::optional<double> real = parse_double(digits);
  if (!real) return expected("a number");
  const std::optional<int64_t> whole = parse_integer(digits);
  return Having{.function = grouping.place_of(called),
                .comparison = *test,
                .bound = whole ? static_cast<long double>(*whole) : *real};
}

}  // namespace erne::store
