#include "connector/manifest/warehouse.h"

#include <libpq-fe.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/crash_point.h"
#include "base/text.h"
#include "database/postgres/login.h"

namespace erne::manifest {
namespace {

/// Closing it rolls back what is not committed.
class Session {
 public:
  static Result<Session> open(const std::map<std::string, std::string>& parameters, const std::string& name) {
    Result<db::PostgresHandle> handle = db::log_in(parameters);
    if (handle) return Session(std::move(*handle), name);
    Error failure = error("warehouse", "cannot connect to {}: {}", name, handle.error().message)
                        .with_help("check `copy.url`, `copy.user` and `copy.password`");
    failure.transient = handle.error().transient;
    return failure;
  }

  /// Returns the number of rows. A failure's code is its SQLSTATE, where that is `expected_state`.
  Result<int> run(const std::string& sql, std::string_view action, std::string_view expected_state = "") {
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQexec(connection_.get(), sql.c_str()), PQclear);
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return PQntuples(result.get());
    const auto field = [&](int which) -> std::string_view {
      const char* text = PQresultErrorField(result.get(), which);
      return text != nullptr ? text : "";
    };
    const std::string_view state = field(PG_DIAG_SQLSTATE);
    const std::string_view reason = !state.empty()                ? field(PG_DIAG_MESSAGE_PRIMARY)
                                    : status == PGRES_FATAL_ERROR ? split(PQerrorMessage(connection_.get()), "\n")[0]
                                                                  : "the statement does not run on the server alone";
    Error failure = error(!state.empty() && state == expected_state ? state : "warehouse", "cannot {} in {}: {}",
                          action, name_, reason);
    // Lost connections, conflicts between transactions, a lack of resources, and a server that is shutting down.
    failure.transient = status == PGRES_FATAL_ERROR && (state.empty() || RE2::PartialMatch(state, "^(08|40|53|57)") ||
                                                        reason.contains("erializable isolation"));
    return failure;
  }

  [[nodiscard]] bool is_in_transaction() const { return PQtransactionStatus(connection_.get()) == PQTRANS_INTRANS; }

 private:
  Session(db::PostgresHandle connection, std::string name)
      : connection_(std::move(connection)), name_(std::move(name)) {}

  db::PostgresHandle connection_;
  std::string name_;
};

/// The ledger is made only if it is missing, since a loader may have no right to make tables.
Status begin_with_ledger(Session& session, const std::string& ledger) {
  constexpr std::string_view kNoSuchTable = "42P01";
  const std::string begin = fmt::format("BEGIN; LOCK TABLE {}", ledger);
  const Result<int> locked = session.run(begin, "lock the ledger", kNoSuchTable);
  if (locked || locked.error().code != kNoSuchTable) return locked.transform([](int) {});
  ERNE_TRY(session.run("ROLLBACK", "make the ledger"));
  const Result<int> made =
      session.run(fmt::format("CREATE TABLE IF NOT EXISTS {} (manifest varchar(2048) NOT NULL, target varchar(512) NOT "
                              "NULL, files bigint NOT NULL, bytes bigint NOT NULL, loaded_at timestamptz NOT NULL)",
                              ledger),
                  "make the ledger");
  // Another job may have made it in the same moment.
  return session.run(begin, "lock the ledger").transform([](int) {}).transform_error([&](const Error& failure) {
    return made ? failure : made.error();
  });
}

}  // namespace

Warehouse::Warehouse(const CopyOptions& options, CopyPlan plan, const Setup& setup)
    : plan_(std::move(plan)),
      parameters_{{"connect_timeout", "10"},
                  {"application_name", "erne"},
                  {"client_encoding", "UTF8"},
                  {"keepalives_idle", "60"}},
      timeout_(std::min<Milliseconds>(options.timeout, Milliseconds(INT32_MAX))) {
  std::string scheme;
  std::string rest;
  const bool is_url =
      RE2::FullMatch(options.url, "(?:jdbc:)?(redshift|postgresql|postgres)://([^;?]*(?:\\?.*)?)", &scheme, &rest);
  // The library's own message would quote the URL, and so a password in it.
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
      PQconninfoParse(("postgresql://" + rest).c_str(), nullptr), PQconninfoFree);
  if (!is_url || !parsed) {
    setup.fail("copy.url", error(options.url.empty() ? "missing-option" : "bad-value",
                                 "`copy.url` must be a URL of Redshift or PostgreSQL")
                               .with_help("write jdbc:redshift://host:5439/database; after a ?, it takes libpq's "
                                          "parameters, such as sslmode, and none after a ;"));
    return;
  }
  parameters_["port"] = scheme == "redshift" ? "5439" : "5432";
  for (const PQconninfoOption* option = parsed.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) parameters_[option->keyword] = option->val;
  }
  if (!options.user.empty()) parameters_["user"] = options.user;
  if (!options.password.empty()) parameters_["password"] = options.password;
  setup.diagnostics.secrets.add(parameters_["password"]);
  for (const auto& [name, value] : parameters_) {
    if (RE2::FullMatch(name, "passfile|ssl(cert|key|rootcert|crl|crldir|keylogfile)"))
      std::ignore = setup.admits("copy.url", value);
    if (name == "service" && hides_environment(setup.confinement))
      setup.fail("copy.url", error("forbidden", "a job on this server cannot use the server's own `service` file"));
  }
  if (hides_environment(setup.confinement) && parameters_["password"].empty()) parameters_["password"] = kNoPassword;
  name_ = fmt::format("{}:{}/{}", parameters_["host"], parameters_["port"], parameters_["dbname"]);
  std::string table = plan_.table;
  RE2::GlobalReplace(&table, R"re("("?))re", R"(\1)");
  const std::string host =
      parameters_["host"].contains(':') ? fmt::format("[{}]", parameters_["host"]) : parameters_["host"];
  address_ = {scheme == "redshift" ? "redshift" : "jdbc",
              {{"url", fmt::format("jdbc:{}://{}:{}/{}", scheme, host, parameters_["port"], parameters_["dbname"])},
               {"table-name", table}}};
}

Status Warehouse::check() const {
  return Session::open(parameters_, name_).transform([](const Session&) {});
}

Status Warehouse::load_once(const Load& load) const {
  ERNE_ASSIGN(Session session, Session::open(parameters_, name_));
  ERNE_TRY(session.run(fmt::format("SET statement_timeout TO {}", timeout_.count()), "set a time limit"));
  ERNE_TRY(begin_with_ledger(session, plan_.ledger));
  const std::string manifest = sql_literal(load.manifest_url);
  const std::string target = sql_literal(plan_.table);
  ERNE_ASSIGN(const int loads, session.run(fmt::format("SELECT 1 FROM {} WHERE manifest = {}", plan_.ledger, manifest),
                                           "read the ledger"));
  if (loads > 0) return {};
  // The row comes first, so that even a statement that commits by itself cannot be run twice.
  ERNE_TRY(session.run(
      fmt::format(
          "INSERT INTO {} (manifest, target, files, bytes, loaded_at) VALUES ({}, {}, {}, {}, CURRENT_TIMESTAMP)",
          plan_.ledger, manifest, target, load.files, load.bytes),
      "add to the ledger"));
  if (Result<int> loaded = session.run(plan_.statement(load.manifest_url), "load " + load.manifest_url); !loaded)
    return std::move(loaded.error())
        .with_help(
            "Redshift tells more in SYS_LOAD_ERROR_DETAIL; with --state, the next run loads this manifest first");
  crash_point("copy-run");
  if (session.is_in_transaction()) ERNE_TRY(session.run("COMMIT", "commit the load of " + load.manifest_url));
  crash_point("copy-committed");
  return {};
}

}  // namespace erne::manifest
