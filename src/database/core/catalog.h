#pragma once

#include "base/serial.h"
#include "database/core/address.h"

namespace erne::db {

/// A column as its database describes it.
struct NativeColumn {
  std::string name;
  /// Such as `numeric(6,2)`, `int unsigned` or `enum('a','b')`.
  std::string type;
  bool nullable = true;
  /// It stays with the column through a rename.
  int64_t id = 0;
  /// Of text in MySQL.
  std::string charset;
  /// Of a column that has just been added: the value that the rows before it got.
  std::optional<std::string> filling;
  /// Whether another server of the same kind would know the type.
  bool is_built_in = true;
};

struct NativeTable {
  TableName name;
  std::vector<NativeColumn> columns;
  std::vector<std::string> key;
  std::vector<Constraint> unique_keys;
  /// PostgreSQL's number for it.
  uint32_t id = 0;
  /// MySQL's, for new columns.
  std::string charset;
  /// Of one that was just altered: whether `key` is what the server now has. If not, it is still the old one.
  bool states_key = false;

  [[nodiscard]] std::optional<size_t> find(std::string_view column, bool in_any_case = false) const;
  /// The primary key has no name.
  void add_to_key(const std::string& key_name, const std::string& column);
  void save(Serializer& out) const;
  static NativeTable load(Deserializer& in);
};

/// A type's text in parts: `decimal`, with 6 and 2, and `unsigned`.
struct TypeText {
  explicit TypeText(std::string_view text);

  std::string name;
  /// What stands in the parentheses, without quotes.
  std::vector<std::string> arguments;
  bool is_unsigned = false;
  bool is_array = false;

  [[nodiscard]] int64_t number(size_t index, int64_t fallback) const;
};

/// Any type that Erne has no other for is a string.
Type type_of(const NativeColumn& column, const Address& address);
Table table_of(const NativeTable& native, const Address& address, std::string_view catalog);
/// The type that a new column gets.
std::string type_for(const Field& field, Dialect dialect, bool is_key);

}  // namespace erne::db
