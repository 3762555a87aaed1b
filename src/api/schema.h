#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/options.h"
#include "data/batch.h"

namespace erne {

/// The `schema` option of a source.
struct Schema {
  struct ColumnFacts {
    std::optional<int64_t> length;
    std::optional<int64_t> scale;
    std::optional<config::Node> default_value;
  };

  Table table;
  /// One for each field of the table.
  std::vector<ColumnFacts> facts;
};

template <>
struct OptionType<Schema> {
  static std::string name() { return "schema"; }
  static std::string show(const Schema& /*value*/) { return {}; }
  static std::optional<Schema> read(const config::Node& node, Diagnostics& diagnostics);
};

/// A type's name, or an object of fields for a row. It gives the null type after a mistake.
Type read_type(const config::Node& node, Diagnostics& diagnostics);

/// `table` with its path filled in where the schema gave none: from `plugin_output`, or else SeaTunnel's default.
TablePtr name_table(Table table, std::span<const std::string> output_labels, std::string_view catalog = "");

}  // namespace erne
