#pragma once

#include "store/model/entity_json.h"
#include "store/query/filter.h"

/// What both grammars parse to.
namespace erne::store {

inline constexpr size_t kUsualPage = 10'000;
inline constexpr size_t kLargestPage = 100'000;
inline constexpr size_t kMostSteps = 100'000;

/// The rows that a query reads.
struct Scan {
  TypePtr type;
  /// Escaped.
  std::string prefix;
  /// The first time, and the first that is too late.
  int64_t start = -kFurthestTime;
  int64_t end = kFurthestTime + 1;
  Filter filter;
};

struct Function {
  enum class Kind : uint8_t { Count, Sum, Average, Min, Max };
  static constexpr std::array<std::string_view, 5> kNames{"count", "sum", "avg", "min", "max"};

  Kind kind = Kind::Count;
  Formula operand;

  /// Then no value passes through a double.
  [[nodiscard]] bool reads_integers() const { return operand.op == Formula::Op::Column && operand.column.is_integer(); }
  bool operator==(const Function& other) const = default;
};

struct Grouping {
  std::vector<Attribute> columns;
  std::vector<Function> functions;
  /// Of a time series: the length of a step. Otherwise 0.
  int64_t interval = 0;

  /// Its place among the functions. It is added if it is new.
  size_t place_of(const Function& function);
};

/// A condition on a group: all or any of its parts, or without parts a comparison.
struct Having {
  bool needs_all = true;
  std::vector<Having> parts;
  size_t function = 0;
  Comparison comparison = Comparison::Equal;
  long double bound = 0;
};

struct ListQuery {
  struct Order {
    Attribute column;
    bool descending = false;
  };
  /// A column of the first part of a join, and one of this part.
  struct Link {
    Attribute first;
    Attribute own;
  };

  size_t page_size = kUsualPage;
  std::optional<std::string> after;
  std::vector<Order> order;
  std::vector<Link> links;
};

struct GroupQuery {
  struct Order {
    bool is_function = false;
    /// Among the grouping's functions or columns.
    size_t index = 0;
    bool descending = false;
  };

  Grouping grouping;
  /// The places of the functions that are shown, and how they were written.
  std::vector<size_t> outputs;
  std::vector<std::string> labels;
  std::optional<Having> having;
  std::vector<Order> order;
  size_t top = 0;
  bool is_tree = false;
};

struct BucketQuery {
  std::vector<Attribute> levels;
  /// The most values of each level under one parent, and then the most entities of a leaf.
  std::vector<size_t> limits;
};

struct Query {
  Scan scan;
  /// Of the entities of a list or of buckets.
  Shown shown;
  std::vector<std::pair<std::string, Formula>> computed;
  std::variant<ListQuery, GroupQuery, BucketQuery> shape;
};

/// Several parts have one shape.
struct Plan {
  std::vector<Query> parts;
  bool joins = false;
};

}  // namespace erne::store
