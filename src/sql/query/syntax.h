#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/node.h"
#include "data/type.h"

namespace erne::sql {

/// A range of the query's text.
struct Extent {
  size_t begin = 0;
  size_t end = 0;
};

struct Term {
  /// An operator is a call of its name, as the list of functions has it.
  enum class Form : uint8_t { Null, Boolean, Number, Text, Column, Call, Cast, TryCast };

  Form form = Form::Null;
  std::string text;
  std::vector<Term> arguments;
  Extent extent;
  /// Of a column: its name, and those of the fields inside it.
  std::vector<std::string> path;
  /// Of a cast.
  Type type;
  size_t height = 1;
};

struct Query {
  struct Item {
    /// Nothing for `*`.
    std::optional<Term> value;
    std::string name;
  };
  struct LateralView {
    Term array;
    std::string name;
    bool is_outer = false;
  };

  std::vector<Item> items;
  std::string table;
  std::vector<LateralView> views;
  std::optional<Term> condition;
};

inline Span span_of(const config::Node& query, Extent extent) {
  return query.span_within(extent.begin, extent.end - extent.begin);
}

Result<Query> parse_query(const config::Node& query);

}  // namespace erne::sql
