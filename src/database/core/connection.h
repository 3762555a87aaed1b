#pragma once

#include "database/core/cells.h"

namespace erne::db {

/// Null is empty.
using TextRows = std::vector<std::vector<std::string>>;

/// The rows of a query, as they come. Its connection does nothing else until the last has.
class Cursor {
 public:
  virtual ~Cursor() = default;

  /// False at the end. Values are good until the next call.
  virtual Result<bool> next(Row& row, Tally& tally) = 0;
  /// Of the last row as the server sent it.
  [[nodiscard]] virtual size_t size() const = 0;
  [[nodiscard]] virtual uint64_t hash() const = 0;
};

/// A value for a `?` of a statement.
struct Bound {
  const Type* type = nullptr;
  Value value;
};

/// A failure's code is `kRefusedRow` if the server would not take a value or a row.
inline constexpr std::string_view kRefusedRow = "refused-row";

/// One session, in UTC. Closing it rolls back what is neither committed nor prepared.
class Connection {
 public:
  explicit Connection(Address address) : address_(std::move(address)) {}
  virtual ~Connection() = default;

  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] bool is_postgres() const { return address_.dialect == Dialect::Postgres; }
  [[nodiscard]] std::string quoted(std::string_view name) const;
  [[nodiscard]] std::string quoted(const TableName& table) const;
  [[nodiscard]] std::string quoted(std::span<const std::string> names) const;
  /// For what cannot be bound, such as the default of a column.
  [[nodiscard]] std::string literal(std::string_view text) const;

  virtual Result<TextRows> query(const std::string& sql) = 0;
  Status run(const std::string& sql) {
    return query(sql).transform([](const TextRows&) {});
  }
  /// The first value of the result, or empty text.
  Result<std::string> value(const std::string& sql);
  /// The text for the bound value at this position, from 0.
  [[nodiscard]] std::string marker(size_t position) const {
    return is_postgres() ? fmt::format("${}", position + 1) : "?";
  }
  virtual Status execute(const std::string& sql, std::span<const Bound> values) = 0;
  /// Inserts by the quickest way. `names` are the target's, for each column of the batch.
  virtual Status load(const NativeTable& target, std::span<const std::string> names, const Batch& batch);

  /// Nothing if there is no such table.
  virtual Result<std::optional<NativeTable>> find_table(const TableName& name) = 0;
  /// Fails with a likely name if there is none.
  Result<NativeTable> describe(const TableName& name);
  virtual Result<std::vector<NativeColumn>> describe_query(const std::string& sql) = 0;
  /// Those of users that this session can reach.
  virtual Result<std::vector<TableName>> list_tables() = 0;
  /// `rest` is what follows the select list.
  virtual Result<std::unique_ptr<Cursor>> select(const NativeTable& table, const std::string& rest) = 0;

  /// Inserts in statements of several rows, each of which ends with `tail`.
  Status insert(const TableName& target, std::span<const std::string> names, const Batch& batch,
                std::string_view tail = "");
  /// Runs `head`, a list in parentheses with these columns of each row, and `tail`, as often as the rows need.
  Status execute_for_rows(std::string_view head, const Batch& batch, std::span<const size_t> columns,
                          std::string_view tail);

 private:
  Address address_;
};
using ConnectionPtr = std::unique_ptr<Connection>;

}  // namespace erne::db
