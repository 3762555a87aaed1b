#include "api/schema.h"
#include "base/text.h"
#include "connector/assert/rules.h"

namespace erne::assertion {
namespace {

using config::Node;

/// Each part of the rule, and of the table, is put into words. Those are compared, and shown where they differ.
void expect_same(std::string_view what, const std::string& wanted, const std::string& actual, const Node& rule,
                 const Setup& setup) {
  if (wanted == actual) return;
  setup.diagnostics.fail(error("assertion", "{} of {} must be {}", what, setup.inputs[0].table->path, wanted)
                             .at(rule.span)
                             .with_help("it is " + (actual.empty() ? "none" : actual)));
}

std::string sorted_list(std::vector<std::string> names) {
  std::ranges::sort(names);
  return join(names);
}

std::string constraint_text(const Constraint& key) {
  std::vector<std::string> columns;
  for (size_t index = 0; index < key.columns.size(); ++index)
    columns.push_back(key.columns[index] + " " + to_upper(key.orders[index]));
  return fmt::format("{} {} ({})", to_upper(key.type), key.name, join(columns));
}

std::string column_text(const Field& field) {
  const ColumnNotes notes = field.notes ? *field.notes : ColumnNotes();
  return fmt::format("{} {}{}{}{}{}", field.name, field.type.name(),
                     !notes.length       ? " without a length"
                     : *notes.length > 0 ? fmt::format(" of length {}", *notes.length)
                                         : "",
                     field.nullable ? "" : " not null", notes.default_text ? " default " + *notes.default_text : "",
                     notes.comment ? " comment " + *notes.comment : "");
}

void check_primary_key(const Node& rule, const Setup& setup) {
  struct Entry {
    std::optional<std::string> name;
    std::optional<std::vector<std::string>> columns;
  };
  const Table& table = *setup.inputs[0].table;
  Declaration<Entry> entry(Role::Sink, "`primary_key_rule`", "");
  entry.optional("primary_key_name", &Entry::name, "").optional("primary_key_columns", &Entry::columns, "");
  for (const auto& [node, read] : entry.read_each({&rule, 1}, setup)) {
    if (read.name) expect_same("the name of the primary key", *read.name, table.primary_key_name, rule, setup);
    if (read.columns)
      expect_same("the primary key", sorted_list(*read.columns), sorted_list(table.primary_key), rule, setup);
  }
}

void check_constraints(const Node& rule, const Setup& setup) {
  struct Entry : Constraint {
    std::vector<Node> parts;
  };
  struct Part {
    std::string name;
    std::string order = "ASC";
  };
  Declaration<Entry> entry(Role::Sink, "a rule for a constraint", "");
  entry.required("constraint_key_name", &Entry::name, "Its name.")
      .required("constraint_key_type", &Entry::type, "Such as UNIQUE_KEY.")
      .optional("constraint_key_columns", &Entry::parts, "");
  Declaration<Part> part(Role::Sink, "a column of a constraint", "");
  part.required("constraint_key_column_name", &Part::name, "The column.")
      .optional("constraint_key_sort_type", &Part::order, "");
  const std::vector<Node> items = list_items(rule);
  std::vector<std::string> wanted;
  for (auto& [node, read] : entry.read_each(items, setup)) {
    for (const auto& column : part.read_each(read.parts, setup)) {
      read.columns.push_back(column.second.name);
      read.orders.push_back(column.second.order);
    }
    wanted.push_back(constraint_text(read));
  }
  std::vector<std::string> actual;
  std::ranges::transform(setup.inputs[0].table->constraints, std::back_inserter(actual), constraint_text);
  expect_same("the constraints", sorted_list(wanted), sorted_list(actual), rule, setup);
}

void check_columns(const Node& rule, const Setup& setup) {
  struct Entry : ColumnNotes {
    std::string name;
    Node type;
    bool nullable = true;
  };
  Declaration<Entry> entry(Role::Sink, "a rule for a column", "");
  entry.required("name", &Entry::name, "The column.")
      .required("type", &Entry::type, "Its type.")
      .optional("column_length", &Entry::length, "")
      .optional("nullable", &Entry::nullable, "")
      .optional("default_value", &Entry::default_text, "")
      .optional("comment", &Entry::comment, "");
  const std::vector<Node> items = list_items(rule);
  std::vector<std::string> wanted;
  for (auto& [node, read] : entry.read_each(items, setup)) {
    read.length = read.length.value_or(0);
    wanted.push_back(column_text(
        {read.name, read_type(read.type, setup.diagnostics), read.nullable, std::make_shared<const Entry>(read)}));
  }
  std::vector<std::string> actual;
  std::ranges::transform(setup.inputs[0].table->fields, std::back_inserter(actual), column_text);
  expect_same("the columns", join(wanted), join(actual), rule, setup);
}

void check_identifier(const Node& rule, const Setup& setup) {
  struct Entry {
    std::optional<std::string> catalog;
    std::optional<std::string> path;
  };
  const Table& table = *setup.inputs[0].table;
  Declaration<Entry> entry(Role::Sink, "`table_identifier_rule`", "");
  entry.optional("catalog_name", &Entry::catalog, "").optional("table", &Entry::path, "");
  for (const auto& [node, read] : entry.read_each({&rule, 1}, setup)) {
    if (read.catalog) expect_same("the catalog", *read.catalog, table.catalog, rule, setup);
    if (read.path) expect_same("the path", *read.path, table.full_name(), rule, setup);
  }
}

}  // namespace

void check_catalog_rule(const Node& rule, const Setup& setup) {
  struct Entry {
    std::optional<Node> primary_key;
    std::optional<Node> constraints;
    std::optional<Node> columns;
    std::optional<Node> identifier;
  };
  Declaration<Entry> entry(Role::Sink, "`catalog_table_rule`", "");
  entry.optional("primary_key_rule", &Entry::primary_key, "")
      .optional("constraint_key_rule", &Entry::constraints, "")
      .optional("column_rule", &Entry::columns, "")
      .optional("table_identifier_rule", &Entry::identifier, "")
      .ignored("table_path", "`table_identifier_rule` checks the path");
  for (const auto& [node, read] : entry.read_each({&rule, 1}, setup)) {
    if (read.primary_key) check_primary_key(*read.primary_key, setup);
    if (read.constraints) check_constraints(*read.constraints, setup);
    if (read.columns) check_columns(*read.columns, setup);
    if (read.identifier) check_identifier(*read.identifier, setup);
  }
}

}  // namespace erne::assertion
