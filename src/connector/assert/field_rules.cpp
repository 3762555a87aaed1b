#include "api/schema.h"
#include "base/text.h"
#include "base/unicode.h"
#include "connector/assert/rules.h"
#include "data/nested.h"
#include "format/row_decoder.h"
#include "format/row_encoder.h"

namespace erne::assertion {
namespace {

bool has_type(const Type& type, Value value, const Type& wanted) {
  if (value.is_null()) return true;
  if (type.kind() != wanted.kind() || type.vector_kind() != wanted.vector_kind() ||
      type.fields().size() != wanted.fields().size())
    return false;
  if (type.kind() == Kind::Decimal) {
    const Int128 limit = power_of_ten(wanted.precision());
    return type.scale() == wanted.scale() && decimal_units(value) < limit && decimal_units(value) > -limit;
  }
  const std::vector<Value> parts = type.is_nested() ? parts_of(type, value) : std::vector<Value>();
  for (size_t index = 0; index < parts.size(); ++index) {
    if (!has_type(part_type(type, index), parts[index], part_type(wanted, index))) return false;
  }
  return true;
}

/// The entries of a map may be in any order.
bool are_equal(const Type& type, Value left, Value right) {
  if (left == right || !type.is_nested() || left.is_null() || right.is_null()) return left == right;
  const std::vector<Value> first = parts_of(type, left);
  const std::vector<Value> second = parts_of(type, right);
  if (first.size() != second.size()) return false;
  const bool is_map = type.kind() == Kind::Map;
  for (size_t index = is_map ? 1 : 0; index < first.size(); index += is_map ? 2 : 1) {
    size_t other = is_map ? 1 : index;
    while (is_map && other < second.size() && second[other - 1] != first[index - 1]) other += 2;
    if (other >= second.size() || !are_equal(part_type(type, index), first[index], second[other])) return false;
  }
  return true;
}

enum class Test : uint8_t { NotNull, Null, Min, Max, MinLength, MaxLength };

struct ValueEntry {
  Test test = Test::NotNull;
  std::optional<double> bound;
  std::optional<config::Node> equal;
};

FieldRule rule_for(Test test, double bound, const Type& type) {
  if (test <= Test::Null)
    return {.demand = test == Test::Null ? "be null" : "not be null",
            .holds = [test](Value value) { return value.is_null() == (test == Test::Null); }};
  const bool is_least = test == Test::Min || test == Test::MinLength;
  const auto size_of = [test, type](Value value) -> double {
    if (test >= Test::MinLength)
      return value.is_null() ? 0 : static_cast<double>(count_utf16_units(text_of(type, value)));
    if (value.is_null() || !type.is_number()) return std::numeric_limits<double>::quiet_NaN();
    if (type.kind() == Kind::Decimal) return decimal_to_double(decimal_units(value), type.scale());
    return type.is_floating() ? value.real() : static_cast<double>(value.integer());
  };
  return {.demand = fmt::format("{} {} {}", test >= Test::MinLength ? "have a length of" : "be a number of",
                                is_least ? "at least" : "at most", bound),
          .holds = [=](Value value) { return is_least ? size_of(value) >= bound : size_of(value) <= bound; }};
}

void add_value_rules(std::span<const config::Node> nodes, size_t column, const Setup& setup,
                     std::vector<FieldRule>& rules) {
  const Field& field = setup.inputs[0].table->fields[column];
  Declaration<ValueEntry> entry(Role::Sink, "a rule for values", "");
  entry.choice("rule_type", &ValueEntry::test, {"NOT_NULL", "NULL", "MIN", "MAX", "MIN_LENGTH", "MAX_LENGTH"}, "")
      .optional("rule_value", &ValueEntry::bound, "")
      .optional("equals_to", &ValueEntry::equal, "");
  for (const auto& [node, read] : entry.read_each(nodes, setup)) {
    const bool has_test = node->find("rule_type") != nullptr;
    if (has_test ? read.test > Test::Null && !read.bound : node->member("equals_to") == nullptr)
      setup.diagnostics.fail(
          error("missing-option", "this rule needs {}", has_test ? "a `rule_value`" : "a `rule_type` or `equals_to`")
              .at(node->span));
    if (has_test) {
      FieldRule& rule = rules.emplace_back(rule_for(read.test, read.bound.value_or(0), field.type));
      std::tie(rule.column, rule.span) = std::tie(column, node->span);
    }
    if (!read.equal) continue;
    Result<Column> wanted = column_from_json(field, read.equal->to_json());
    if (!wanted) {
      setup.diagnostics.fail(std::move(wanted.error()).at(read.equal->span));
      continue;
    }
    Arena arena;
    rules.push_back({column, "equal " + read.equal->to_json(), read.equal->span,
                     [type = field.type, wanted = OwnedValue(value_at(*wanted, 0, arena))](Value value) {
                       return value.is_null() || are_equal(type, value, wanted.get());
                     }});
  }
}

}  // namespace

std::string text_of(const Type& type, Value value) {
  std::string text;
  type.is_nested() ? append_json(text, column_of(type, value), 0) : append_scalar(text, type, value);
  return text;
}

std::vector<FieldRule> read_field_rules(std::span<const config::Node> rules, const Setup& setup) {
  struct Entry {
    std::string name;
    std::optional<config::Node> type;
    std::vector<config::Node> values;
  };
  const std::vector<Field>& fields = setup.inputs[0].table->fields;
  Declaration<Entry> entry(Role::Sink, "a rule for a field", "");
  entry.required("field_name", &Entry::name, "The column.")
      .optional("field_type", &Entry::type, "")
      .optional("field_value", &Entry::values, "");
  std::vector<FieldRule> all;
  for (const auto& [node, read] : entry.read_each(rules, setup)) {
    const std::optional<size_t> column = find_field(fields, read.name);
    if (!column) {
      setup.diagnostics.fail(error("unknown-column", "there is no column `{}`", read.name)
                                 .at(node->span)
                                 .with_help(suggest(read.name, field_names(fields))));
      continue;
    }
    if (read.type) {
      const Type wanted = read_type(*read.type, setup.diagnostics);
      const Type& type = fields[*column].type;
      if (type != wanted)
        all.push_back({*column, fmt::format("be {}, and it is {}", wanted.name(), type.name()), read.type->span,
                       [=](Value value) { return has_type(type, value, wanted); }});
    }
    add_value_rules(read.values, *column, setup, all);
  }
  return all;
}

}  // namespace erne::assertion
