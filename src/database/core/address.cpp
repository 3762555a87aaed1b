#include "database/core/address.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/query_string.h"
#include "base/text.h"
#include "data/number_text.h"

namespace erne::db {
namespace {

/// They tune a Java driver, or say what Erne always does.
constexpr std::string_view kIdleParameters =
    "allowmultiqueries allowpublickeyretrieval autoreconnect binarytransfer cacheprepstmts characterencoding "
    "charactersetresults charset defaultrowfetchsize loggerlevel preparethreshold prepstmtcachesize "
    "prepstmtcachesqllimit "
    "rewritebatchedinserts rewritebatchedstatements sockettimeout stringtype tcpkeepalive usecursorfetch "
    "useserverprepstmts useunicode";

Status take_tls(const std::string& key, const std::string& value, Address& address) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kModes{{{"disable", "disable"},
                                                                                  {"disabled", "disable"},
                                                                                  {"allow", "prefer"},
                                                                                  {"prefer", "prefer"},
                                                                                  {"preferred", "prefer"},
                                                                                  {"require", "require"},
                                                                                  {"required", "require"},
                                                                                  {"trust", "require"},
                                                                                  {"verify-ca", "verify-ca"},
                                                                                  {"verify-full", "verify-full"},
                                                                                  {"verify-identity", "verify-full"}}};
  if (key != "sslmode") {
    const bool verifies = key == "verifyservercertificate";
    std::string& mode = address.parameters["sslmode"];
    if (value == "true" && !mode.starts_with("verify"))
      mode = verifies ? "verify-ca" : key == "ssl" ? "verify-full" : "require";
    if (mode.empty()) mode = key == "usessl" || key == "ssl" ? "disable" : "prefer";
    return {};
  }
  const auto* mode =
      std::ranges::find(kModes, replace_all(value, "_", "-"), [](const auto& names) { return names.first; });
  if (mode == kModes.end())
    return error("bad-value", "`sslmode` cannot be {}", quote(value))
        .with_help("choose from disable, prefer, require, verify-ca and verify-full");
  address.parameters["sslmode"] = mode->second;
  return {};
}

Status take_parameter(const std::string& name, const std::string& value, Address& address, const Setup& setup) {
  const std::string key = to_lower(name);
  const auto is_one_of = [&](std::string_view keys) { return std::ranges::contains(split(keys, " "), key); };
  const auto note = [&](std::string_view reason) {
    setup.diagnostics.note(
        error("unused-option", "the parameter `{}` has no effect: {}", name, reason).at(setup.span_of("url")));
  };
  if (is_one_of("sslmode ssl usessl requiressl verifyservercertificate"))
    return take_tls(key, to_lower(value), address);
  if (key == "user" || key == "password") {
    (key == "user" ? address.user : address.password) = value;
  } else if (is_one_of("sslrootcert serversslcert sslcert sslkey sslpassword options")) {
    address.parameters[key == "serversslcert" ? "sslrootcert" : key] = value;
  } else if (key == "currentschema" || key == "applicationname") {
    address.parameters[key == "currentschema" ? "search_path" : "application_name"] = value;
  } else if (key == "tinyint1isbit") {
    address.narrows_integers = to_lower(value) != "false";
  } else if (is_one_of("connecttimeout logintimeout")) {
    address.timeout = Milliseconds(std::clamp<int64_t>(parse_integer(value).value_or(0), 0, 3'600'000) *
                                   (address.dialect == Dialect::Postgres ? 1000 : 1));
  } else if (is_one_of("servertimezone connectiontimezone uselegacydatetimecode")) {
    note("sessions are in UTC");
  } else if (key == "zerodatetimebehavior") {
    note("a zero date is null, and is counted");
  } else if (is_one_of(kIdleParameters)) {
    note("it is for a Java driver");
  } else {
    setup.diagnostics.add(setup.unknown_option,
                          error("unknown-option", "Erne does not know the parameter `{}`", name)
                              .at(setup.span_of("url"))
                              .with_help("remove it; TLS takes sslmode, sslrootcert, sslcert and sslkey"));
  }
  return {};
}

}  // namespace

std::optional<Address> Address::of(const LoginOptions& options, const Setup& setup) {
  static const RE2 kShape(
      R"((?is)jdbc:(postgresql|mysql|mariadb)://([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?(?:/([^?/]*))?(?:\?(.*))?)");
  Address address{.user = options.user, .password = options.password, .timeout = options.timeout};
  setup.diagnostics.secrets.add(options.password);
  std::string scheme;
  std::string port;
  std::string query;
  if (!RE2::FullMatch(trim(options.url), kShape, &scheme, &address.host, &port, &address.database, &query)) {
    setup.fail("url", error("unsupported", "`url` must be that of one PostgreSQL, MySQL or MariaDB server")
                          .with_help("write jdbc:postgresql://host:5432/database or jdbc:mysql://host:3306/database"));
    return std::nullopt;
  }
  address.dialect = to_lower(scheme) == "postgresql" ? Dialect::Postgres : Dialect::MySql;
  address.port = static_cast<int>(parse_integer(port).value_or(address.dialect == Dialect::Postgres ? 5432 : 3306));
  address.database = url_decoded(address.database);
  if (address.host.starts_with('[')) address.host = address.host.substr(1, address.host.size() - 2);
  std::vector<std::pair<std::string, std::string>> given;
  for (const std::string_view pair : split(query, "&")) {
    const size_t equals = std::min(pair.find('='), pair.size());
    if (!pair.empty())
      given.emplace_back(pair.substr(0, equals), equals < pair.size() ? url_decoded(pair.substr(equals + 1)) : "true");
  }
  for (const config::Member& member : options.properties.value_or(config::Node()).members)
    given.emplace_back(member.key, member.value.to_text());
  const size_t errors_before = setup.diagnostics.errors();
  for (const auto& [name, value] : given) {
    if (is_secret_name(name)) setup.diagnostics.secrets.add(value);
    if (Status taken = take_parameter(name, value, address, setup); !taken) setup.fail("url", std::move(taken.error()));
  }
  for (const char* name : {"sslrootcert", "sslcert", "sslkey"}) {
    if (address.parameters.contains(name)) std::ignore = setup.admits("url", address.parameters[name]);
  }
  if (hides_environment(setup.confinement) && address.password.empty() && address.dialect == Dialect::Postgres)
    address.password = kNoPassword;
  if (address.database.empty() && address.dialect == Dialect::Postgres) address.database = address.user;
  return setup.diagnostics.errors() == errors_before ? std::optional(address) : std::nullopt;
}

std::string Address::server() const {
  return fmt::format("{}://{}:{}", dialect == Dialect::Postgres ? "postgres" : "mysql",
                     host.contains(':') ? fmt::format("[{}]", host) : to_lower(host), port);
}

TableName Address::table(std::string_view path) const {
  const std::vector<std::string_view> parts = split(path, ".");
  TableName table{database, "", std::string(parts.back())};
  if (dialect == Dialect::MySql) {
    if (parts.size() > 1) table.database = parts[0];
    return table;
  }
  const auto search_path = parameters.find("search_path");
  table.schema = parts.size() > 1                  ? parts[parts.size() - 2]
                 : search_path != parameters.end() ? trim(split(search_path->second, ",")[0])
                                                   : "public";
  if (parts.size() > 2) table.database = parts[0];
  return table;
}

Error Address::login_failure(std::string_view reason, bool may_pass) const {
  Error failure = error("database", "cannot connect to {}: {}", name(), reason);
  failure.transient = may_pass;
  failure.help = may_pass ? "check that the server is running and can be reached, and the host and port in `url`"
                          : "check `username`, `password`, and the database and `sslmode` in `url`";
  return failure;
}

}  // namespace erne::db
