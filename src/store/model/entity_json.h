#pragma once

#include "store/model/row.h"

/// Entities as clients write and read them.
namespace erne::store {

/// The plain text of a literal or of a JSON scalar as a value of the column, whose text is escaped.
Result<OwnedValue> parse_value(const Attribute& column, std::string_view text);

/// Adds one mutation, or for a metric one for each of its values. To remove an entity, its identity is enough.
Status read_entity(const EntityType& type, const config::Node& entity, Mutation::Kind kind, std::vector<Mutation>& out);

/// Of `{"merge": entity}`, `{"replace": entity}` or `{"remove": key}`.
Status read_change(const EntityType& type, const config::Node& change, std::vector<Mutation>& out);

/// What is shown of an entity.
struct Shown {
  /// Nothing means all.
  std::optional<std::vector<Attribute>> columns;
  /// Whether it has its prefix and its key.
  bool verbose = true;
};

/// Without the closing brace.
void begin_entity(std::string& out, const Row& row, const Shown& shown);
/// Of escaped text.
void append_stored_string(std::string& out, std::string_view text);

}  // namespace erne::store
