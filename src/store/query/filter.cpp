#include "store/query/filter.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "store/model/entity_json.h"

namespace erne::store {
namespace {

constexpr size_t kMostCombinations = 1024;
constexpr size_t kLongestPattern = 2000;
constexpr int kLargestPatternProgram = 10'000;

double apply(Formula::Op op, double first, double second) {
  using enum Formula::Op;
  switch (op) {
    case Negate: return -first;
    case Add: return first + second;
    case Subtract: return first - second;
    case Multiply: return first * second;
    case Divide: return first / second;
    case Remainder: return std::fmod(first, second);
    case Power: return std::pow(first, second);
    case Abs: return std::abs(first);
    case Sqrt: return std::sqrt(first);
    case Floor: return std::floor(first);
    case Ceil: return std::ceil(first);
    case Ln: return std::log(first);
    case Exp: return std::exp(first);
    case Min: return std::min(first, second);
    default: return std::max(first, second);
  }
}

auto ascending(FieldType type) {
  return [type](Value left, Value right) {
    return left.is_null() || right.is_null() ? !right.is_null() : compare(type, left, right) < 0;
  };
}

Status needs_text(const Attribute& column, std::string_view test) {
  if (column.type == FieldType::String) return {};
  return error("bad-value", "{} works on tags and string fields, and not on {}", test, column.title());
}

Result<OwnedValue> literal_for(const Attribute& column, std::string_view text) {
  if (column.type != FieldType::Json) return parse_value(column, text);
  return error("bad-value", "{} can be tested only for NULL", column.title());
}

bool passes(const Filter& test, Value value) {
  const FieldType type = test.column.type;
  if (test.form == Filter::Form::Order) return holds(test.comparison, compare(type, value, test.literals[0].get()));
  if (test.form == Filter::Form::In) {
    if (test.literals.size() == 1) return compare(type, value, test.literals[0].get()) == 0;
    return std::ranges::binary_search(test.literals, value, ascending(type), &OwnedValue::get);
  }
  if (test.form == Filter::Form::Matches) {
    return value.text().contains('\1') ? RE2::FullMatch(unescaped(value.text()), *test.pattern)
                                       : RE2::FullMatch(value.text(), *test.pattern);
  }
  const std::string text = to_lower(unescaped(value.text()));
  const std::string_view wanted = test.literals[0].get().text();
  return wanted.empty() || ::memmem(text.data(), text.size(), wanted.data(), wanted.size()) != nullptr;
}

}  // namespace

double Formula::evaluate(const Row& row) const {
  if (op == Op::Number) return number;
  if (op == Op::Column) {
    const Value value = row.field(column.index);
    return value.is_null() ? NAN : column.is_integer() ? static_cast<double>(value.integer()) : value.real();
  }
  const double first = operands[0].evaluate(row);
  const double second = operands.size() > 1 ? operands[1].evaluate(row) : 0;
  const double result = std::isnan(first) || std::isnan(second) ? NAN : apply(op, first, second);
  return std::isfinite(result) ? result : NAN;
}

bool holds(Comparison comparison, std::partial_ordering order) {
  switch (comparison) {
    case Comparison::Equal: return order == 0;
    case Comparison::Unequal: return order < 0 || order > 0;
    case Comparison::Less: return order < 0;
    case Comparison::AtMost: return order <= 0;
    case Comparison::Greater: return order > 0;
    default: return order >= 0;
  }
}

Result<Filter> Filter::among(const Attribute& column, std::span<const std::string> literals) {
  Filter test{.form = Form::In, .column = column};
  if (column.type == FieldType::Json) ERNE_TRY(literal_for(column, ""));
  for (const std::string& text : literals) {
    ERNE_ASSIGN(test.literals.emplace_back(), literal_for(column, text));
  }
  std::ranges::sort(test.literals, ascending(column.type), &OwnedValue::get);
  return test;
}

Result<Filter> Filter::ordered(const Attribute& column, Comparison comparison, std::string_view literal) {
  if (column.is_tag())
    return error("bad-value", "{} has no order", column.title()).with_help("compare it with =, IN, =~ or CONTAINS");
  ERNE_ASSIGN(OwnedValue bound, literal_for(column, literal));
  return Filter{.form = Form::Order, .column = column, .literals = {std::move(bound)}, .comparison = comparison};
}

Result<Filter> Filter::matching(const Attribute& column, std::string_view pattern) {
  ERNE_TRY(needs_text(column, "a regular expression"));
  if (pattern.size() > kLongestPattern)
    return error("too-large", "a regular expression has at most {} bytes", with_commas(kLongestPattern));
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(true);
  options.set_never_capture(true);
  options.set_max_mem(int64_t{1} << 20U);
  auto compiled = std::make_shared<const RE2>(pattern, options);
  if (!compiled->ok())
    return error("bad-value", "{} is not a regular expression that Erne takes: {}", quote(pattern), compiled->error());
  if (compiled->ProgramSize() > kLargestPatternProgram)
    return error("too-large", "the regular expression {} is too large once its repeats are written out",
                 quote(pattern));
  return Filter{.form = Form::Matches, .column = column, .pattern = std::move(compiled)};
}

Result<Filter> Filter::containing(const Attribute& column, std::string_view text) {
  ERNE_TRY(needs_text(column, "CONTAINS"));
  ERNE_TRY(parse_value(column, text));
  return Filter{.form = Form::Contains, .column = column, .literals = {OwnedValue(Value::of_text(to_lower(text)))}};
}

bool Filter::admits(const Row& row) const {
  const auto admitted = [&](const Filter& part) { return part.admits(row); };
  switch (form) {
    case Form::All: return std::ranges::all_of(parts, admitted);
    case Form::Any: return std::ranges::any_of(parts, admitted);
    case Form::Absent: return row.get(column).is_null() != negated;
    case Form::Computed: return holds(comparison, sides[0].evaluate(row) <=> sides[1].evaluate(row));
    case Form::Undefined: return std::isnan(sides[0].evaluate(row)) != negated;
    default: {
      const Value value = row.get(column);
      return value.is_null() ? admits_absent : passes(*this, value) != negated;
    }
  }
}

std::optional<std::vector<Value>> Filter::possible_values(const Attribute& wanted) const {
  std::optional<std::vector<Value>> values;
  if (form == Form::Any) values.emplace();
  for (const Filter& part : parts) {
    std::optional<std::vector<Value>> own = part.possible_values(wanted);
    if (form == Form::Any && !own) return std::nullopt;
    if (form == Form::Any) std::ranges::copy(*own, std::back_inserter(*values));
    if (form == Form::All && own && (!values || own->size() < values->size())) values = std::move(own);
  }
  if ((form == Form::In || form == Form::Absent) && !negated && column == wanted) {
    values.emplace(form == Form::Absent || admits_absent ? 1 : 0);
    for (const OwnedValue& literal : literals) values->push_back(literal.get());
  }
  if (!values) return values;
  const auto is_below = ascending(wanted.type);
  std::ranges::sort(*values, is_below);
  values->erase(std::ranges::unique(*values, std::not_fn(is_below)).begin(), values->end());
  return values;
}

std::vector<std::vector<Value>> possible_combinations(const Filter& filter, std::span<const Attribute> columns) {
  std::vector<std::vector<Value>> combinations(1);
  for (const Attribute& column : columns) {
    const std::optional<std::vector<Value>> values = filter.possible_values(column);
    if (!values || values->size() * combinations.size() > kMostCombinations) break;
    for (const std::vector<Value>& start : std::exchange(combinations, {})) {
      for (const Value value : *values) combinations.emplace_back(start).push_back(value);
    }
  }
  return combinations;
}

std::optional<IndexLookup> choose_index(const EntityType& type, const Filter& filter) {
  std::optional<IndexLookup> best;
  const auto merit = [&](size_t index) {
    return std::pair(type.indexes[index].unique, type.indexes[index].columns.size());
  };
  for (size_t index = 0; index < type.indexes.size(); ++index) {
    const std::vector<Attribute> columns = index_columns(type, index);
    const std::vector<std::vector<Value>> combinations = possible_combinations(filter, columns);
    if (!combinations.empty() && combinations[0].size() < columns.size()) continue;
    if (best && merit(best->index) >= merit(index)) continue;
    best = {index};
    for (const std::vector<Value>& values : combinations) best->tokens.push_back(index_token(columns, values));
  }
  return best;
}

}  // namespace erne::store
