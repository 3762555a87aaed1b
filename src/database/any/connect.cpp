#include "database/any/connect.h"

#include "base/regex.h"
#include "base/text.h"
#include "database/mysql/mysql.h"
#include "database/postgres/postgres.h"

namespace erne::db {

Result<ConnectionPtr> connect(const Address& address, Host* host) {
  return address.dialect == Dialect::Postgres ? connect_postgres(address, host) : connect_mysql(address);
}

bool ask_database(const Address& address, const Setup& setup, const std::function<Status(Connection&)>& work) {
  if (!setup.connecting) return false;
  Status outcome = setup.connecting(
      [&] { return connect(address).and_then([&](const ConnectionPtr& connection) { return work(*connection); }); });
  if (!outcome) setup.diagnostics.fail(std::move(outcome.error()).at(setup.block.span));
  return outcome.has_value();
}

Result<std::vector<TableName>> tables_matching(Connection& connection, const std::string& pattern) {
  ERNE_ASSIGN(const Regex regex, Regex::compile(pattern));
  ERNE_ASSIGN(std::vector<TableName> names, connection.list_tables());
  const std::string example = names.empty() ? "" : names[0].path();
  std::erase_if(names, [&](const TableName& name) { return !regex.matches(name.path()); });
  if (!names.empty()) return names;
  return error("unknown-table", "{} matches no table of {}", quote(pattern), connection.address().server())
      .with_help(example.empty() ? "this user sees no table" : "it must match a whole path, such as " + example);
}

}  // namespace erne::db
