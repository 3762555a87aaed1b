#include "api/schema.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/text.h"

namespace erne {
namespace {

using config::Member;
using config::Node;

class SchemaReader {
 public:
  explicit SchemaReader(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  Schema read(const Node& node) {
    if (!expect_keys(node, "a schema",
                     {"fields", "columns", "table", "comment", "schema_first", "primaryKey", "constraintKeys"}))
      return {};
    if (const Node* table = node.find("table")) schema_.table.path = table->to_text();
    const Node* fields = node.find("fields");
    const Node* columns = node.find("columns");
    if (fields != nullptr && columns != nullptr) fail(*columns, "a schema has `fields` or `columns`, and not both");
    if (fields != nullptr) schema_.table.fields = read_fields(*fields);
    schema_.facts.resize(schema_.table.fields.size());
    if (columns != nullptr) {
      for (const Node& column : list_items(*columns)) read_column(column);
    }
    if (const Node* key = node.find("primaryKey");
        key != nullptr && expect_keys(*key, "a primary key", {"name", "columnNames"})) {
      schema_.table.primary_key_name = read_value<std::string>(*key, "name").value_or("");
      if (const Node* names = key->find("columnNames")) {
        for (const Node& name : list_items(*names)) schema_.table.primary_key.push_back(column_name(name));
      }
    }
    if (const Node* constraints = node.find("constraintKeys")) {
      for (const Node& constraint : list_items(*constraints)) read_constraint(constraint);
    }
    return std::move(schema_);
  }

  Type read_type(const Node& node) {
    if (node.is_object()) return Type::row(read_fields(node));
    Result<Type> type = parse_type(node.to_text());
    if (type) return *type;
    diagnostics_.fail(std::move(type.error()).at(node.span));
    return Kind::Null;
  }

 private:
  void fail(const Node& node, std::string_view message) {
    diagnostics_.fail(error("bad-schema", "{}", message).at(node.span));
  }

  bool expect_keys(const Node& node, std::string_view what, const std::vector<std::string>& keys) {
    if (!node.is_object()) fail(node, fmt::format("{} is an object with the keys {}", what, join(keys)));
    for (const Member& member : node.members) {
      if (std::ranges::contains(keys, member.key)) continue;
      diagnostics_.warn(error("unknown-option", "{} has no `{}`", what, member.key)
                            .at(member.key_span)
                            .with_help(suggest(member.key, keys)));
    }
    return node.is_object();
  }

  std::vector<Field> read_fields(const Node& node) {
    if (node.members.empty()) fail(node, "expected names with their types, such as { name = string, age = int }");
    std::vector<Field> fields;
    for (const Member& member : node.members) fields.push_back({member.key, read_type(member.value)});
    return fields;
  }

  template <class T>
  std::optional<T> read_value(const Node& object, std::string_view key) {
    const Node* node = object.find(key);
    if (node == nullptr) return std::nullopt;
    const Result<T> value = OptionType<T>::read(*node);
    return diagnostics_.accept(value) ? std::optional(*value) : std::nullopt;
  }

  void read_column(const Node& node) {
    if (!expect_keys(node, "a column",
                     {"name", "type", "nullable", "columnLength", "columnScale", "defaultValue", "comment"}))
      return;
    const Node* name = node.find("name");
    const Member* type = node.member("type");
    if (name == nullptr || type == nullptr) {
      fail(node, "a column needs a `name` and a `type`");
      return;
    }
    if (!names_.insert(name->to_text()).second) fail(*name, "this column is declared twice");
    const Schema::ColumnFacts facts{read_value<int64_t>(node, "columnLength"), read_value<int64_t>(node, "columnScale"),
                                    read_value<Node>(node, "defaultValue")};
    Field field{name->to_text(), read_type(type->value), read_value<bool>(node, "nullable").value_or(true)};
    field.notes =
        std::make_shared<const ColumnNotes>(facts.length.value_or(0), read_value<std::string>(node, "defaultValue"),
                                            read_value<std::string>(node, "comment"));
    if ((field.type.is_timestamp() || field.type.kind() == Kind::Time) && facts.scale > Type::kMicroseconds) {
      field.type = Type::temporal(field.type.kind(), Type::kNanoseconds);
    }
    schema_.table.fields.push_back(std::move(field));
    schema_.facts.push_back(facts);
  }

  void read_constraint(const Node& node) {
    if (!expect_keys(node, "a constraint", {"constraintName", "constraintType", "constraintColumns"})) return;
    Constraint& key =
        schema_.table.constraints.emplace_back(read_value<std::string>(node, "constraintName").value_or(""),
                                               to_upper(read_value<std::string>(node, "constraintType").value_or("")));
    for (const Node& column : list_items(read_value<Node>(node, "constraintColumns").value_or(Node::string("")))) {
      const Node* name = column.find("columnName");
      if (name == nullptr) continue;
      key.columns.push_back(column_name(*name));
      key.orders.push_back(to_upper(read_value<std::string>(column, "sortType").value_or("ASC")));
    }
  }

  /// Only a warning, because SeaTunnel lets keys name columns that do not exist.
  std::string column_name(const Node& node) {
    std::string name = node.to_text();
    if (!find_field(schema_.table.fields, name)) {
      diagnostics_.warn(error("unknown-column", "there is no column `{}`", name)
                            .at(node.span)
                            .with_help(suggest(name, field_names(schema_.table.fields))));
    }
    return name;
  }

  Diagnostics& diagnostics_;
  Schema schema_;
  absl::flat_hash_set<std::string> names_;
};

}  // namespace

std::optional<Schema> OptionType<Schema>::read(const Node& node, Diagnostics& diagnostics) {
  const size_t errors_before = diagnostics.errors();
  Schema schema = SchemaReader(diagnostics).read(node);
  if (const Node* first = node.find("schema_first");
      first != nullptr && OptionType<bool>::read(*first).value_or(false)) {
    // `a.b` then names a schema and a table, with no database.
    if (std::ranges::count(schema.table.path, '.') == 1) schema.table.path.insert(0, ".");
  }
  return diagnostics.errors() == errors_before ? std::optional(std::move(schema)) : std::nullopt;
}

Type read_type(const Node& node, Diagnostics& diagnostics) { return SchemaReader(diagnostics).read_type(node); }

TablePtr name_table(Table table, std::span<const std::string> output_labels, std::string_view catalog) {
  table.catalog = catalog;
  if (table.path.empty()) table.path = output_labels.empty() ? "default.default.default" : output_labels[0];
  return std::make_shared<const Table>(std::move(table));
}

}  // namespace erne
