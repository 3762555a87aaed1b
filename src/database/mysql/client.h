#pragma once

#include <mariadb/mysql.h>

#include "database/core/connection.h"

namespace erne::db {

class MySqlClient final : public Connection {
 public:
  /// With `patience`, a read that gets nothing for so long fails.
  static Result<std::unique_ptr<MySqlClient>> open(const Address& address,
                                                   std::optional<std::chrono::seconds> patience = {});
  explicit MySqlClient(const Address& address) : Connection(address), raw_(mysql_init(nullptr), mysql_close) {}

  Result<TextRows> query(const std::string& sql) override;
  Status execute(const std::string& sql, std::span<const Bound> values) override;
  Result<std::optional<NativeTable>> find_table(const TableName& name) override;
  Result<std::vector<NativeColumn>> describe_query(const std::string& sql) override;
  Result<std::vector<TableName>> list_tables() override;
  Result<std::unique_ptr<Cursor>> select(const NativeTable& table, const std::string& rest) override;

  [[nodiscard]] MYSQL* raw() const { return raw_.get(); }
  [[nodiscard]] Error failure(MYSQL_STMT* statement = nullptr) const;

 private:
  using Statement = std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)>;

  std::unique_ptr<MYSQL, decltype(&mysql_close)> raw_;
  /// By their text.
  std::map<std::string, Statement> prepared_;
};

}  // namespace erne::db
