#include "database/mysql/client.h"

#include <dlfcn.h>
#include <re2/re2.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "database/mysql/mysql.h"

namespace erne::db {
namespace {

using Answer = std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)>;

/// Lost connections, a server that starts or stops or is full, deadlocks and waits for locks.
bool may_pass(unsigned number, std::string_view message) {
  constexpr unsigned kTlsFailure = 2026;
  if (number == kTlsFailure) return RE2::PartialMatch(message, "(?i)eof|reset|pipe|closed|success|time|system");
  return std::ranges::contains(std::array{1040U, 1053U, 1152U, 1158U, 1159U, 1160U, 1161U, 1205U, 1213U, 1317U, 1614U,
                                          1927U, 2002U, 2003U, 2005U, 2006U, 2013U, 2055U, 4031U},
                               number);
}

class MySqlCursor final : public Cursor {
 public:
  MySqlCursor(MySqlClient& client, Answer answer, const NativeTable& table)
      : client_(client), answer_(std::move(answer)), readers_(readers_for(table, client.address())) {}
  MySqlCursor(const MySqlCursor&) = delete;
  MySqlCursor& operator=(const MySqlCursor&) = delete;
  /// The library would read all that is left.
  ~MySqlCursor() override {
    if (!has_ended_) ::shutdown(mysql_get_socket(client_.raw()), SHUT_RDWR);
  }

  Result<bool> next(Row& row, Tally& tally) override {
    cells_ = mysql_fetch_row(answer_.get());
    has_ended_ = cells_ == nullptr;
    if (has_ended_) return mysql_errno(client_.raw()) == 0 ? Result<bool>(false) : client_.failure();
    sizes_ = mysql_fetch_lengths(answer_.get());
    arena_.reset();
    size_ = 0;
    row.values.resize(readers_.size());
    for (size_t column = 0; column < readers_.size(); ++column) {
      row.values[column] = cells_[column] == nullptr
                               ? Value()
                               : readers_[column].read({cells_[column], sizes_[column]}, row, arena_, tally);
      size_ += sizes_[column] + 1;
    }
    return true;
  }

  [[nodiscard]] size_t size() const override { return size_; }
  [[nodiscard]] uint64_t hash() const override {
    uint64_t all = 0;
    for (size_t column = 0; column < readers_.size(); ++column)
      all = std::rotl(all, 7) ^ (cells_[column] == nullptr ? 1 : stable_hash({cells_[column], sizes_[column]}));
    return all;
  }

 private:
  MySqlClient& client_;
  Answer answer_;
  std::vector<CellReader> readers_;
  MYSQL_ROW cells_ = nullptr;
  const unsigned long* sizes_ = nullptr;  // NOLINT(google-runtime-int): the library's type
  size_t size_ = 0;
  bool has_ended_ = false;
  Arena arena_;
};

std::string type_of_field(const MYSQL_FIELD& field) {
  constexpr unsigned kBinary = 63;
  static const std::map<enum_field_types, std::string> kNames{{MYSQL_TYPE_TINY, "tinyint"},
                                                              {MYSQL_TYPE_SHORT, "smallint"},
                                                              {MYSQL_TYPE_INT24, "mediumint"},
                                                              {MYSQL_TYPE_LONG, "int"},
                                                              {MYSQL_TYPE_LONGLONG, "bigint"},
                                                              {MYSQL_TYPE_FLOAT, "float"},
                                                              {MYSQL_TYPE_DOUBLE, "double"},
                                                              {MYSQL_TYPE_YEAR, "year"},
                                                              {MYSQL_TYPE_DATE, "date"},
                                                              {MYSQL_TYPE_TIME, "time(6)"},
                                                              {MYSQL_TYPE_DATETIME, "datetime(6)"},
                                                              {MYSQL_TYPE_TIMESTAMP, "datetime(6)"},
                                                              {MYSQL_TYPE_JSON, "json"},
                                                              {MYSQL_TYPE_NULL, "text"}};
  const bool is_unsigned =
      (field.flags & UNSIGNED_FLAG) != 0 && field.type != MYSQL_TYPE_YEAR && field.type != MYSQL_TYPE_TIMESTAMP;
  if (field.type == MYSQL_TYPE_BIT) return fmt::format("bit({})", field.length);
  if (field.type == MYSQL_TYPE_TINY && field.length == 1 && !is_unsigned) return "tinyint(1)";
  if (field.type == MYSQL_TYPE_NEWDECIMAL)
    return fmt::format("decimal({},{})",
                       std::min<size_t>(field.length - (field.decimals > 0 ? 1 : 0) - (is_unsigned ? 0 : 1), 65),
                       field.decimals);
  if (const auto found = kNames.find(field.type); found != kNames.end())
    return found->second + (is_unsigned ? " unsigned" : "");
  if (field.charsetnr == kBinary) return "longblob";
  return field.length > 0 && field.length < 1024 ? fmt::format("varchar({})", (field.length + 3) / 4) : "longtext";
}

enum_field_types bound_type(const Type& type) {
  if (type.is_integer() || type.kind() == Kind::Boolean) return MYSQL_TYPE_LONGLONG;
  if (type.is_floating()) return MYSQL_TYPE_DOUBLE;
  if (type.kind() == Kind::Decimal) return MYSQL_TYPE_NEWDECIMAL;
  return type.kind() == Kind::Bytes ? MYSQL_TYPE_BLOB : MYSQL_TYPE_STRING;
}

/// On a cluster, the client's login plugins lie beside it and not where it was built to look.
std::optional<fs::path> bundled_plugins() {
  Dl_info library{};
  if (::dladdr(mysql_get_client_info(), &library) == 0) return std::nullopt;
  fs::path directory = fs::path(library.dli_fname).parent_path();
  std::error_code ignored;
  return fs::exists(directory / "caching_sha2_password.so", ignored) ? std::optional(directory) : std::nullopt;
}

}  // namespace

Result<ConnectionPtr> connect_mysql(const Address& address) { return MySqlClient::open(address); }

Result<std::unique_ptr<MySqlClient>> MySqlClient::open(const Address& address,
                                                       std::optional<std::chrono::seconds> patience) {
  static const int kStarted = mysql_library_init(0, nullptr, nullptr);
  ERNE_CHECK(kStarted == 0);
  auto client = std::make_unique<MySqlClient>(address);
  MYSQL* raw = client->raw();
  const auto parameter = [&](const char* name) {
    return address.parameters.contains(name) ? address.parameters.at(name) : "";
  };
  const auto set = [raw](mysql_option option, auto value) { mysql_options(raw, option, &value); };
  set(MYSQL_OPT_CONNECT_TIMEOUT, static_cast<unsigned>(address.timeout.count() / 1000));
  set(MYSQL_OPT_PROTOCOL, unsigned{MYSQL_PROTOCOL_TCP});
  // A server could otherwise ask for any file of this machine.
  set(MYSQL_OPT_LOCAL_INFILE, 0U);
  if (patience) set(MYSQL_OPT_READ_TIMEOUT, static_cast<unsigned>(patience->count()));
  const std::string mode = parameter("sslmode");
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, my_bool{mode.starts_with("verify")});
  set(MYSQL_OPT_SSL_ENFORCE, my_bool{mode != "disable"});
  for (const auto& [name, option] : {std::pair{"sslrootcert", MYSQL_OPT_SSL_CA},
                                     {"sslcert", MYSQL_OPT_SSL_CERT},
                                     {"sslkey", MYSQL_OPT_SSL_KEY},
                                     {"sslpassword", MARIADB_OPT_TLS_PASSPHRASE}}) {
    if (!parameter(name).empty()) mysql_options(raw, option, parameter(name).c_str());
  }
  static const std::optional<fs::path> kPlugins = bundled_plugins();
  if (kPlugins) mysql_options(raw, MYSQL_PLUGIN_DIR, kPlugins->c_str());
  mysql_options(raw, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  if (mysql_real_connect(raw, address.host.c_str(), address.user.c_str(), address.password.c_str(),
                         address.database.empty() ? nullptr : address.database.c_str(), address.port, nullptr,
                         CLIENT_MULTI_STATEMENTS) == nullptr) {
    const bool lacks_tls = std::string_view(mysql_error(raw)).contains("server does not support");
    if (!lacks_tls || (!mode.empty() && mode != "prefer"))
      return address.login_failure(mysql_error(raw), may_pass(mysql_errno(raw), mysql_error(raw)));
    Address plain = address;
    plain.parameters["sslmode"] = "disable";
    return open(plain, patience);
  }
  if (mode != "disable" && mode != "prefer" && !mode.empty() && mysql_get_ssl_cipher(raw) == nullptr)
    return address.login_failure("the server offers no TLS", false);
  const int is_on = 1;
  ::setsockopt(mysql_get_socket(raw), SOL_SOCKET, SO_KEEPALIVE, &is_on, sizeof is_on);
  // Values that do not fit are refused, a 0 stays one in any column, and a slow sink may hold a query back for a day.
  ERNE_TRY(client->run(
      "SET time_zone = '+00:00', net_write_timeout = 86400, wait_timeout = 2000000, autocommit = 1, sql_mode = "
      "CONCAT(REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', 'STRICT_ALL_TABLES'), "
      "',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')"));
  return client;
}

Error MySqlClient::failure(MYSQL_STMT* statement) const {
  const unsigned number = statement != nullptr ? mysql_stmt_errno(statement) : mysql_errno(raw());
  const std::string_view state = statement != nullptr ? mysql_stmt_sqlstate(statement) : mysql_sqlstate(raw());
  const bool is_about_row = state.starts_with("22") || state.starts_with("23") ||
                            std::ranges::contains(std::array{1265U, 1366U, 3819U}, number);
  Error failure = error(is_about_row ? kRefusedRow : "database", "{} says: {}", address().name(),
                        replace_invalid_utf8(statement != nullptr ? mysql_stmt_error(statement) : mysql_error(raw())));
  failure.transient = may_pass(number, failure.message);
  failure.help = std::ranges::contains(std::array{1044U, 1142U, 1227U}, number) ? "grant that to " + address().user
                 : number == 1146                  ? "check the name and its database, or create the table"
                 : number >= 2000 && number < 3000 ? "check that the server is running and can be reached"
                                                   : "";
  return failure;
}

Result<TextRows> MySqlClient::query(const std::string& sql) {
  if (mysql_real_query(raw(), sql.data(), sql.size()) != 0) return failure();
  while (true) {
    const Answer answer(mysql_store_result(raw()), mysql_free_result);
    if (!answer && mysql_field_count(raw()) > 0) return failure();
    TextRows rows(answer ? mysql_num_rows(answer.get()) : 0);
    for (std::vector<std::string>& row : rows) {
      MYSQL_ROW cells = mysql_fetch_row(answer.get());
      for (unsigned column = 0; column < mysql_num_fields(answer.get()); ++column)
        row.emplace_back(cells[column] != nullptr ? cells[column] : "", mysql_fetch_lengths(answer.get())[column]);
    }
    if (const int more = mysql_next_result(raw()); more != 0)
      return more < 0 ? Result<TextRows>(std::move(rows)) : failure();
  }
}

Status MySqlClient::execute(const std::string& sql, std::span<const Bound> values) {
  constexpr size_t kMostPrepared = 32;
  if (!prepared_.contains(sql)) {
    if (prepared_.size() >= kMostPrepared) prepared_.clear();
    Statement made(mysql_stmt_init(raw()), mysql_stmt_close);
    if (mysql_stmt_prepare(made.get(), sql.data(), sql.size()) != 0) return failure(made.get());
    if (mysql_stmt_param_count(made.get()) != values.size())
      return error("bad-value", "the statement takes {}", counted(mysql_stmt_param_count(made.get()), "value"));
    prepared_.emplace(sql, std::move(made));
  }
  MYSQL_STMT* statement = prepared_.at(sql).get();
  std::vector<std::string> texts(values.size());
  std::vector<MYSQL_BIND> binds(values.size());
  for (size_t index = 0; index < values.size(); ++index) {
    const auto& [type, value] = values[index];
    const bool is_whole = type->is_integer() || type->kind() == Kind::Boolean;
    if (is_whole || type->is_floating())
      texts[index].assign(std::bit_cast<std::array<char, 8>>(value.integer()).data(), 8);
    if (texts[index].empty() && !value.is_null()) append_cell(texts[index], *type, value, Dialect::MySql);
    binds[index].buffer = texts[index].data();
    binds[index].buffer_length = texts[index].size();
    binds[index].buffer_type = value.is_null() ? MYSQL_TYPE_NULL : bound_type(*type);
  }
  if (mysql_stmt_bind_param(statement, binds.data()) != 0 || mysql_stmt_execute(statement) != 0)
    return failure(statement);
  while (mysql_stmt_free_result(statement) == 0 && mysql_stmt_more_results(statement) != 0) {
    if (mysql_stmt_next_result(statement) > 0) return failure(statement);
  }
  return {};
}

Result<std::optional<NativeTable>> MySqlClient::find_table(const TableName& name) {
  const std::string which =
      fmt::format("TABLE_SCHEMA = {} AND TABLE_NAME = {}", literal(name.database), literal(name.name));
  ERNE_ASSIGN(
      const TextRows columns,
      query("SELECT COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, CHARACTER_SET_NAME FROM information_schema.COLUMNS WHERE " +
            which + " ORDER BY ORDINAL_POSITION"));
  if (columns.empty()) return std::nullopt;
  ERNE_ASSIGN(const std::string collation,
              value("SELECT TABLE_COLLATION FROM information_schema.TABLES WHERE " + which));
  NativeTable table{.name = name, .charset = collation.substr(0, collation.find('_'))};
  for (const std::vector<std::string>& found : columns)
    table.columns.push_back({found[0], found[1], found[2] == "YES", std::ssize(table.columns), found[3]});
  ERNE_ASSIGN(const TextRows keys,
              query("SELECT CONSTRAINT_NAME, COLUMN_NAME FROM information_schema.KEY_COLUMN_USAGE WHERE " + which +
                    " AND REFERENCED_TABLE_NAME IS NULL ORDER BY CONSTRAINT_NAME, ORDINAL_POSITION"));
  for (const std::vector<std::string>& part : keys) table.add_to_key(part[0] == "PRIMARY" ? "" : part[0], part[1]);
  return table;
}

Result<std::vector<NativeColumn>> MySqlClient::describe_query(const std::string& sql) {
  const Statement statement(mysql_stmt_init(raw()), mysql_stmt_close);
  if (mysql_stmt_prepare(statement.get(), sql.data(), sql.size()) != 0) return failure(statement.get());
  const Answer shape(mysql_stmt_result_metadata(statement.get()), mysql_free_result);
  std::vector<NativeColumn> columns;
  while (const MYSQL_FIELD* field = shape ? mysql_fetch_field(shape.get()) : nullptr)
    columns.push_back({field->name, type_of_field(*field)});
  return columns;
}

Result<std::vector<TableName>> MySqlClient::list_tables() {
  ERNE_ASSIGN(
      const TextRows rows,
      query("SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_TYPE = 'BASE TABLE' AND "
            "TABLE_SCHEMA NOT IN ('mysql', 'sys', 'performance_schema') ORDER BY 1, 2"));
  std::vector<TableName> names;
  names.reserve(rows.size());
  for (const std::vector<std::string>& row : rows) names.push_back({row[0], "", row[1]});
  return names;
}

Result<std::unique_ptr<Cursor>> MySqlClient::select(const NativeTable& table, const std::string& rest) {
  std::vector<std::string> items;
  // As text, a float has only six digits.
  for (const NativeColumn& column : table.columns)
    items.push_back(quoted(column.name) + (column.type.starts_with("float") ? " * 1e0" : ""));
  const std::string sql = fmt::format("SELECT {} {}", join(items), rest);
  if (mysql_real_query(raw(), sql.data(), sql.size()) != 0) return failure();
  Answer answer(mysql_use_result(raw()), mysql_free_result);
  if (!answer) return failure();
  return std::make_unique<MySqlCursor>(*this, std::move(answer), table);
}

}  // namespace erne::db
