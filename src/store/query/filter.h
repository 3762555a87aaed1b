#pragma once

#include "store/model/row.h"

namespace re2 {
class RE2;
}

namespace erne::store {

/// Arithmetic in doubles. It has no value once an operand is absent or a step is not finite.
struct Formula {
  /// Those from Abs on are functions.
  enum class Op : uint8_t {
    Number,
    Column,
    Negate,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Ln,
    Exp,
    Min,
    Max
  };
  static constexpr std::array<std::string_view, 8> kFunctionNames{"abs", "sqrt", "floor", "ceil",
                                                                  "ln",  "exp",  "min",   "max"};

  Op op = Op::Number;
  std::vector<Formula> operands;
  double number = 0;
  Attribute column;

  /// NaN stands for no value.
  [[nodiscard]] double evaluate(const Row& row) const;
  bool operator==(const Formula& other) const = default;
};

enum class Comparison : uint8_t { Equal, Unequal, Less, AtMost, Greater, AtLeast };
inline constexpr std::array<std::string_view, 6> kComparisonSigns{"=", "!=", "<", "<=", ">", ">="};
/// False if the two have no order.
bool holds(Comparison comparison, std::partial_ordering order);

/// A condition on a row. Only its leaves are negated, so leaving one out of account can only add rows.
struct Filter {
  enum class Form : uint8_t {
    All,
    Any,
    /// Tests of `column`.
    In,
    Order,
    Matches,
    Contains,
    Absent,
    /// Tests of `sides`: a comparison of two, or whether one has no value.
    Computed,
    Undefined,
  };

  Form form = Form::All;
  std::vector<Filter> parts;
  Attribute column;
  /// Those of In are sorted. That of Contains is plain text in lower case.
  std::vector<OwnedValue> literals;
  Comparison comparison = Comparison::Equal;
  std::shared_ptr<const re2::RE2> pattern;
  std::vector<Formula> sides;
  bool negated = false;
  /// Whether a row without the column passes, negated or not.
  bool admits_absent = false;

  /// Tests of a column. They fail unless it and the plain text of the literals fit the test.
  static Result<Filter> among(const Attribute& column, std::span<const std::string> literals);
  static Result<Filter> ordered(const Attribute& column, Comparison comparison, std::string_view literal);
  static Result<Filter> matching(const Attribute& column, std::string_view pattern);
  static Result<Filter> containing(const Attribute& column, std::string_view text);

  [[nodiscard]] bool is_empty() const { return form == Form::All && parts.empty(); }
  [[nodiscard]] bool admits(const Row& row) const;
  /// All values, perhaps null, that the column can have in a row that passes, or nothing if they cannot be listed.
  [[nodiscard]] std::optional<std::vector<Value>> possible_values(const Attribute& wanted) const;
};

/// Each combination of the values that the first of `columns` can have, for as many columns as that stays few.
std::vector<std::vector<Value>> possible_combinations(const Filter& filter, std::span<const Attribute> columns);

/// The tokens of one index under which all rows that pass are filed.
struct IndexLookup {
  size_t index = 0;
  std::vector<std::string> tokens;
};
std::optional<IndexLookup> choose_index(const EntityType& type, const Filter& filter);

}  // namespace erne::store
