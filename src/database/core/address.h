#pragma once

#include <map>

#include "api/plugin.h"

/// What PostgreSQL and MySQL have in common, for the connectors that read and write them.
namespace erne::db {

enum class Dialect : uint8_t { Postgres, MySql };

struct TableName {
  std::string database;
  /// MySQL has none.
  std::string schema;
  std::string name;

  [[nodiscard]] std::string path() const {
    return schema.empty() ? fmt::format("{}.{}", database, name) : fmt::format("{}.{}.{}", database, schema, name);
  }
  bool operator==(const TableName& other) const = default;
};

/// As a block writes them.
struct LoginOptions {
  std::string url;
  std::string user;
  std::string password;
  std::optional<config::Node> properties;
  Milliseconds timeout{30'000};
};

/// A server, and how to log in to it.
struct Address {
  Dialect dialect = Dialect::Postgres;
  std::string host;
  int port = 0;
  std::string database;
  std::string user;
  std::string password;
  /// In libpq's names for both dialects, such as `sslmode`.
  std::map<std::string, std::string> parameters;
  Milliseconds timeout{};
  /// Whether MySQL's `tinyint(1)` is a boolean.
  bool narrows_integers = true;

  /// Reports mistakes, and gives nothing after one.
  static std::optional<Address> of(const LoginOptions& options, const Setup& setup);

  [[nodiscard]] std::string server() const;
  /// Such as `postgres://db:5432/shop`, without any secret.
  [[nodiscard]] std::string name() const { return fmt::format("{}/{}", server(), database); }
  [[nodiscard]] DatasetAddress dataset(const TableName& table) const { return named_dataset(server(), table.path()); }
  /// Fills in the parts that a path lacks.
  [[nodiscard]] TableName table(std::string_view path) const;
  /// For a failure to log in. One that `may_pass` is retried.
  [[nodiscard]] Error login_failure(std::string_view reason, bool may_pass) const;
};

/// For options that have a member `login`.
template <class Options>
Declaration<Options>& declare_login(Declaration<Options>& declaration) {
  const auto login = [](auto member) { return [member](Options& all) -> auto& { return all.login.*member; }; };
  return declaration
      .required("url", login(&LoginOptions::url),
                "`jdbc:postgresql://`, `jdbc:mysql://` or `jdbc:mariadb://`, and then `host:port/database`.")
      .formerly("base-url")
      .optional("username", login(&LoginOptions::user), "Who logs in.")
      .formerly("user")
      .optional("password", login(&LoginOptions::password), "That user's password.")
      .optional("properties", login(&LoginOptions::properties), "More parameters, as after a `?` in the URL.");
}

}  // namespace erne::db
