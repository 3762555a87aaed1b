#include "database/core/catalog.h"

#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"

namespace erne::db {
namespace {

/// For exact numbers whose size is not declared, or is more than a decimal has.
constexpr int kOpenScale = 18;

Type decimal_for(int64_t precision, int64_t scale) {
  if (scale < 0) precision -= std::exchange(scale, 0);
  precision = std::max(precision, scale);
  if (precision < 1 || precision > Type::kMostDecimalDigits) return Type::decimal(Type::kMostDecimalDigits, kOpenScale);
  return Type::decimal(static_cast<int>(precision), static_cast<int>(scale));
}

Type postgres_type(const TypeText& text) {
  static const std::map<std::string, Kind, std::less<>> kKinds{{"boolean", Kind::Boolean},
                                                               {"smallint", Kind::SmallInt},
                                                               {"integer", Kind::Int},
                                                               {"bigint", Kind::BigInt},
                                                               {"oid", Kind::BigInt},
                                                               {"real", Kind::Float},
                                                               {"double precision", Kind::Double},
                                                               {"bytea", Kind::Bytes},
                                                               {"date", Kind::Date},
                                                               {"time without time zone", Kind::Time},
                                                               {"time with time zone", Kind::Time},
                                                               {"timestamp without time zone", Kind::Timestamp},
                                                               {"timestamp with time zone", Kind::TimestampTz}};
  if (text.name == "numeric") return decimal_for(text.number(0, 0), text.number(1, 0));
  if (text.name == "money") return Type::decimal(30, 2);
  const auto found = kKinds.find(text.name);
  return found != kKinds.end() ? found->second : Kind::String;
}

Type mysql_type(const TypeText& text, bool narrows) {
  static const std::map<std::string, std::pair<Kind, Kind>, std::less<>> kSignedAndNot{
      {"tinyint", {Kind::TinyInt, Kind::SmallInt}},
      {"smallint", {Kind::SmallInt, Kind::Int}},
      {"mediumint", {Kind::Int, Kind::Int}},
      {"int", {Kind::Int, Kind::BigInt}},
      {"year", {Kind::Int, Kind::Int}},
      {"bigint", {Kind::BigInt, Kind::BigInt}},
      {"float", {Kind::Float, Kind::Float}},
      {"double", {Kind::Double, Kind::Double}},
      {"date", {Kind::Date, Kind::Date}},
      {"time", {Kind::Time, Kind::Time}},
      {"datetime", {Kind::Timestamp, Kind::Timestamp}},
      {"timestamp", {Kind::Timestamp, Kind::Timestamp}}};
  if (text.name == "bit") return text.number(0, 1) == 1 ? Kind::Boolean : Kind::Bytes;
  if (text.name == "tinyint" && narrows && text.number(0, 0) == 1 && !text.is_unsigned) return Kind::Boolean;
  if (text.name == "bigint" && text.is_unsigned) return Type::decimal(20, 0);
  if (text.name == "decimal") return decimal_for(text.number(0, 10), text.number(1, 0));
  if (const auto found = kSignedAndNot.find(text.name); found != kSignedAndNot.end())
    return text.is_unsigned ? found->second.second : found->second.first;
  const bool is_bytes = std::ranges::any_of(split("binary blob geom point linestring polygon vector", " "),
                                            [&](std::string_view part) { return text.name.contains(part); });
  return is_bytes ? Kind::Bytes : Kind::String;
}

std::string_view prefix_of(Dialect dialect) { return dialect == Dialect::Postgres ? "postgres:" : "mysql:"; }

std::string postgres_type_for(const Type& type, int64_t length) {
  constexpr std::array<std::string_view, 15> kNames{
      "text", "boolean", "smallint", "smallint", "integer", "bigint",    "real",       "double precision",
      "",     "text",    "bytea",    "date",     "time",    "timestamp", "timestamptz"};
  constexpr int64_t kLongestVarchar = 10'485'760;
  if (type.kind() == Kind::Decimal) return fmt::format("numeric({},{})", type.precision(), type.scale());
  if (type.kind() == Kind::String && length > 0 && length <= kLongestVarchar) return fmt::format("varchar({})", length);
  if (type.kind() == Kind::Array && !type.fields()[0].type.is_nested())
    return postgres_type_for(type.fields()[0].type, 0) + "[]";
  return type.is_nested() ? "jsonb" : std::string(kNames[static_cast<size_t>(type.kind())]);
}

std::string mysql_type_for(const Type& type, int64_t length, bool is_key) {
  constexpr std::array<std::string_view, 15> kNames{
      "text", "tinyint(1)", "tinyint",  "smallint", "int",     "bigint",      "float",      "double",
      "",     "",           "longblob", "date",     "time(6)", "datetime(6)", "datetime(6)"};
  constexpr int64_t kLongestKey = 768;
  if (type.kind() == Kind::Decimal) return fmt::format("decimal({},{})", type.precision(), type.scale());
  if (type.kind() == Kind::Bytes && is_key) return "varbinary(255)";
  if (type.kind() != Kind::String)
    return type.is_nested() ? "json" : std::string(kNames[static_cast<size_t>(type.kind())]);
  if (is_key || (length > 0 && length < 256))
    return fmt::format("varchar({})", length > 0 && length <= kLongestKey ? length : 255);
  return length <= 0 || length >= (1 << 22) ? "longtext" : length < (1 << 14) ? "text" : "mediumtext";
}

}  // namespace

TypeText::TypeText(std::string_view text) : is_array(text.ends_with("[]")) {
  text.remove_suffix(is_array ? 2 : 0);
  const size_t open = std::min(text.find('('), text.size());
  const size_t close = text.contains(')') ? text.rfind(')') + 1 : text.size();
  name = replace_all(std::string(text.substr(0, open)).append(text.substr(std::max(open, close))), " zerofill", "");
  is_unsigned = name.ends_with(" unsigned");
  name = replace_all(name, " unsigned", "");
  bool is_quoted = false;
  if (open < close) arguments.emplace_back();
  for (size_t at = open + 1; at + 1 < close; ++at) {
    if (is_quoted && (text[at] == '\\' || text.substr(at).starts_with("''"))) {
      const bool is_escape = text[at++] == '\\';
      arguments.back() += !is_escape        ? '\''
                          : text[at] == 'n' ? '\n'
                          : text[at] == 'r' ? '\r'
                          : text[at] == '0' ? '\0'
                                            : text[at];
    } else if (text[at] == '\'') {
      is_quoted = !is_quoted;
    } else if (text[at] == ',' && !is_quoted) {
      arguments.emplace_back();
    } else {
      arguments.back() += text[at];
    }
  }
}

int64_t TypeText::number(size_t index, int64_t fallback) const {
  return index < arguments.size() ? parse_integer(trim(arguments[index])).value_or(fallback) : fallback;
}

Type type_of(const NativeColumn& column, const Address& address) {
  const TypeText text(column.type);
  if (address.dialect == Dialect::MySql) return mysql_type(text, address.narrows_integers);
  return text.is_array ? Type::array(postgres_type(text)) : postgres_type(text);
}

Table table_of(const NativeTable& native, const Address& address, std::string_view catalog) {
  Table table{native.name.path(),  {}, native.key, native.key.empty() ? "" : "PRIMARY", native.unique_keys,
              std::string(catalog)};
  for (const NativeColumn& column : native.columns) {
    const TypeText text(column.type);
    ColumnNotes notes{.default_text = column.filling};
    if (text.name.contains("char") && text.number(0, 0) > 0) notes.length = text.number(0, 0);
    if (column.is_built_in) notes.native_type = std::string(prefix_of(address.dialect)) + column.type;
    const Type type = type_of(column, address);
    // A zero date is null.
    const bool nullable = column.nullable || (address.dialect == Dialect::MySql && type.is_temporal());
    table.fields.push_back({column.name, type, nullable, std::make_shared<const ColumnNotes>(std::move(notes))});
  }
  return table;
}

std::string type_for(const Field& field, Dialect dialect, bool is_key) {
  const ColumnNotes notes = field.notes ? *field.notes : ColumnNotes();
  const bool cannot_be_key =
      dialect == Dialect::MySql && (notes.native_type.ends_with("text") || notes.native_type.ends_with("blob"));
  if (notes.native_type.starts_with(prefix_of(dialect)) && !(is_key && cannot_be_key))
    return notes.native_type.substr(prefix_of(dialect).size());
  return dialect == Dialect::Postgres ? postgres_type_for(field.type, notes.length.value_or(0))
                                      : mysql_type_for(field.type, notes.length.value_or(0), is_key);
}

std::optional<size_t> NativeTable::find(std::string_view column, bool in_any_case) const {
  auto found = std::ranges::find(columns, column, &NativeColumn::name);
  if (found == columns.end() && in_any_case)
    found =
        std::ranges::find_if(columns, [&](const NativeColumn& own) { return equals_ignoring_case(own.name, column); });
  return found != columns.end() ? std::optional<size_t>(found - columns.begin()) : std::nullopt;
}

void NativeTable::add_to_key(const std::string& key_name, const std::string& column) {
  if (key_name.empty()) {
    key.push_back(column);
    return;
  }
  if (unique_keys.empty() || unique_keys.back().name != key_name) unique_keys.push_back({key_name, "UNIQUE_KEY"});
  unique_keys.back().columns.push_back(column);
  unique_keys.back().orders.emplace_back("ASC");
}

void NativeTable::save(Serializer& out) const {
  out.text(name.database).text(name.schema).text(name.name).count(id).text(charset).count(columns.size());
  for (const NativeColumn& column : columns) {
    out.text(column.name).text(column.type).count(column.nullable ? 1 : 0).integer(column.id).text(column.charset);
    out.count(column.is_built_in ? 1 : 0).count(column.filling ? 1 : 0);
    if (column.filling) out.text(*column.filling);
  }
  out.count(key.size());
  for (const std::string& column : key) out.text(column);
  out.count(unique_keys.size());
  for (const Constraint& unique : unique_keys) {
    out.text(unique.name).count(unique.columns.size());
    for (const std::string& column : unique.columns) out.text(column);
  }
}

NativeTable NativeTable::load(Deserializer& in) {
  const auto text = [&] { return std::string(in.text()); };
  NativeTable table{.name = {text(), text(), text()}, .id = static_cast<uint32_t>(in.count()), .charset = text()};
  table.columns.resize(in.length());
  for (NativeColumn& column : table.columns) {
    column = {text(), text(), in.count() != 0, in.integer(), text(), std::nullopt, in.count() != 0};
    if (in.count() != 0) column.filling = text();
  }
  table.key.resize(in.length());
  std::ranges::generate(table.key, text);
  for (size_t keys = in.length(); keys > 0; --keys) {
    const std::string name = text();
    for (size_t parts = in.length(); parts > 0; --parts) table.add_to_key(name, text());
  }
  return table;
}

}  // namespace erne::db
