#include "connector/cdc/table_copy.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/scalar_text.h"

namespace erne::cdc {
namespace {

/// Types whose values are held and ordered alike.
std::string sort_of(const Type& type) { return type.is_integer() ? "integer" : type.name(); }

std::partial_ordering compare(const Type& type, Value left, Value right) {
  const auto rank = [](bool holds) { return holds ? 1 : 0; };
  if (left.is_null() || right.is_null()) return rank(right.is_null()) <=> rank(left.is_null());
  if (type.kind() == Kind::Decimal) return decimal_units(left) <=> decimal_units(right);
  if (type.layout() == Layout::Binary) return left.text() <=> right.text();
  if (!type.is_floating()) return left.integer() <=> right.integer();
  return std::isnan(left.real()) || std::isnan(right.real())
             ? rank(std::isnan(left.real())) <=> rank(std::isnan(right.real()))
             : left.real() <=> right.real();
}

}  // namespace

void CopyFrontier::begin(const db::NativeTable& table, const db::Address& address) {
  *this = {};
  const auto add = [&](size_t column) {
    const Type type = db::type_of(table.columns[column], address);
    if (!type.is_nested()) parts_.push_back({table.columns[column].id, sort_of(type), column, type});
  };
  for (const std::string& name : table.key) {
    if (const std::optional<size_t> column = table.find(name)) add(*column);
  }
  for (size_t column = 0; table.key.empty() && column < table.columns.size(); ++column) {
    // MySQL sorts only by the start of a long value.
    const std::string& type = table.columns[column].type;
    if (address.dialect == db::Dialect::Postgres || !(type.contains("text") || type.contains("blob") || type == "json"))
      add(column);
  }
}

Status CopyFrontier::locate(const db::NativeTable& table, const db::Address& address) {
  for (Part& part : parts_) {
    const auto found = std::ranges::find(table.columns, part.id, &db::NativeColumn::id);
    if (found != table.columns.end()) part.type = db::type_of(*found, address);
    if (found == table.columns.end() || sort_of(part.type) != part.sort)
      return error("schema-change", "the snapshot of {} was interrupted, and a column that orders it has changed since",
                   table.name.path())
          .with_help("start again with an empty state directory");
    part.column = found - table.columns.begin();
  }
  return {};
}

int CopyFrontier::order_of(std::span<const Value> row) const {
  if (!has_row_) return 1;
  for (const Part& part : parts_) {
    if (const std::partial_ordering order = compare(part.type, row[part.column], part.last.get()); order != 0)
      return order < 0 ? -1 : 1;
  }
  return 0;
}

void CopyFrontier::advance(std::span<const Value> row) {
  has_row_ = true;
  for (Part& part : parts_) part.last = OwnedValue(row[part.column]);
}

std::string CopyFrontier::query_tail(const db::NativeTable& table, const db::Connection& connection) const {
  std::string sql = "FROM " + connection.quoted(table.name);
  std::vector<std::string> terms;
  for (const Part& part : parts_) {
    const db::NativeColumn& column = table.columns[part.column];
    const std::string name = connection.quoted(column.name);
    if (terms.empty() && part.type.is_integer() && has_row_ && !part.last.get().is_null())
      sql += fmt::format(" WHERE {} >= {}", name, part.last.get().integer());
    if (column.nullable && connection.is_postgres()) terms.push_back(name + " IS NOT NULL");
    // Text goes by its bytes, whatever the server's collation.
    terms.push_back(part.type.kind() != Kind::String || column.type == "uuid" ? name
                    : connection.is_postgres() ? fmt::format("format('%s', {}) COLLATE \"C\"", name)
                                               : fmt::format("CAST(CONVERT({} USING utf8mb4) AS BINARY)", name));
  }
  return terms.empty() ? sql : fmt::format("{} ORDER BY {}", sql, join(terms));
}

void CopyFrontier::save(Serializer& out) const {
  out.count(has_row_ ? 1 : 0).count(parts_.size());
  for (const Part& part : parts_) part.last.get().save(out.integer(part.id).text(part.sort));
}

void CopyFrontier::load(Deserializer& in) {
  has_row_ = in.count() != 0;
  parts_.resize(in.length());
  for (Part& part : parts_)
    part = {.id = in.integer(), .sort = std::string(in.text()), .last = OwnedValue(Value::load(in))};
}

}  // namespace erne::cdc
