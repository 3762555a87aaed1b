#pragma once

#include <libpq-fe.h>

#include "database/core/connection.h"

namespace erne::db {

class PostgresSession final : public Connection {
 public:
  using Reply = std::unique_ptr<PGresult, decltype(&PQclear)>;

  static Result<std::unique_ptr<PostgresSession>> open(const Address& address, Host* host, bool replicates = false);
  PostgresSession(const Address& address, PGconn* raw, Host* host)
      : Connection(address), raw_(raw, PQfinish), host_(host) {}

  Result<TextRows> query(const std::string& sql) override;
  Status execute(const std::string& sql, std::span<const Bound> values) override;
  Status load(const NativeTable& target, std::span<const std::string> names, const Batch& batch) override;
  Result<std::optional<NativeTable>> find_table(const TableName& name) override;
  Result<std::vector<NativeColumn>> describe_query(const std::string& sql) override;
  Result<std::vector<TableName>> list_tables() override;
  Result<std::unique_ptr<Cursor>> select(const NativeTable& table, const std::string& rest) override;

  /// Of the type with this number, where a domain is the type that it stands for.
  Result<NativeColumn> column_of_type(std::string name, int64_t type, int64_t modifier);
  [[nodiscard]] PGconn* raw() const { return raw_.get(); }
  /// The last result of what was sent, or the first failure, or the start of a COPY.
  Result<Reply> finish(int was_sent);
  [[nodiscard]] Error failure(const PGresult* reply) const;

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> raw_;
  Host* host_;
  /// The names of prepared statements, by their text.
  std::map<std::string, std::string> prepared_;
};

}  // namespace erne::db
