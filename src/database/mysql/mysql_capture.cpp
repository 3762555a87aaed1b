#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"
#include "database/mysql/binlog.h"
#include "database/mysql/mysql.h"

namespace erne::db {
namespace {

Result<LogPosition> end_of_binlog(Connection& connection) {
  // The second is the name before MySQL 8.2.
  ERNE_ASSIGN(const TextRows status, connection.query("SHOW BINARY LOG STATUS").or_else([&](const Error& failure) {
    return failure.message.contains("syntax") ? connection.query("SHOW MASTER STATUS") : Error(failure);
  }));
  if (status.empty()) return error("not-set-up", "{} has no binlog", connection.address().server());
  return LogPosition{status[0][0], static_cast<uint64_t>(parse_integer(status[0][1]).value_or(0))};
}

class MySqlCapture final : public Capture {
 public:
  MySqlCapture(Address address, uint32_t server_id) : address_(std::move(address)), server_id_(server_id) {}

  [[nodiscard]] Status check(Connection& connection, std::span<const NativeTable> /*tables*/) const override {
    const std::map<std::string, std::string> wanted{{"log_bin", "ON"},
                                                    {"binlog_format", "ROW"},
                                                    {"binlog_row_image", "FULL"},
                                                    {"binlog_row_value_options", ""},
                                                    {"binlog_transaction_compression", "OFF"}};
    const auto lacks = [&](std::string_view what, std::string remedy) {
      return error("not-set-up", "{} is not set up for change capture: {}", address_.server(), what)
          .with_help(std::move(remedy));
    };
    ERNE_ASSIGN(const TextRows settings, connection.query("SHOW GLOBAL VARIABLES LIKE '%bin%'"));
    for (const std::vector<std::string>& setting : settings) {
      if (const auto found = wanted.find(setting[0]); found != wanted.end() && found->second != setting[1])
        return lacks(fmt::format("its {} is {}", setting[0], setting[1]),
                     setting[0] == "log_bin" ? "start the server with --log-bin"
                                             : fmt::format("run SET PERSIST {} = '{}'", setting[0], found->second));
    }
    // This needs the one right, and that the other.
    for (const Status& tried : {connection.run("SHOW BINLOG EVENTS LIMIT 1"), connection.run("SHOW BINARY LOGS")}) {
      if (!tried && tried.error().transient) return tried;
      if (!tried)
        return lacks("this user may not read the binlog",
                     "run GRANT SELECT, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + address_.user);
    }
    return {};
  }

  /// A second session keeps writers out for the moment in which the snapshot and the position are taken.
  [[nodiscard]] Result<View> view(std::span<const NativeTable> tables) const override {
    ERNE_ASSIGN(const ConnectionPtr guard, connect_mysql(address_));
    View view;
    ERNE_ASSIGN(view.connection, connect_mysql(address_));
    Connection& session = *view.connection;
    std::vector<std::string> locks;
    for (const NativeTable& table : tables) locks.push_back(session.quoted(table.name) + " READ");
    ERNE_TRY(guard->run("SET lock_wait_timeout = 10; LOCK TABLES " + join(locks)).or_else([&](const Error& failure) {
      return failure.help.starts_with("grant") ? guard->run("FLUSH TABLES WITH READ LOCK") : Error(failure);
    }));
    // An ALTER TABLE that waits for the guard would otherwise hold this session up, and so both.
    ERNE_TRY(
        session.run("SET lock_wait_timeout = 1; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION "
                    "WITH CONSISTENT SNAPSHOT, READ ONLY"));
    for (const NativeTable& table : tables) {
      ERNE_TRY(session.run(fmt::format("SELECT 1 FROM {} LIMIT 0", session.quoted(table.name))));
      ERNE_ASSIGN(view.tables.emplace_back(), session.describe(table.name));
    }
    ERNE_ASSIGN(view.position, end_of_binlog(session));
    return view;
  }

  [[nodiscard]] Result<LogPosition> earliest(Connection& connection) const override {
    constexpr uint64_t kFirstEvent = 4;
    return connection.value("SHOW BINARY LOGS").transform([](std::string file) {
      return LogPosition{std::move(file), kFirstEvent};
    });
  }

  [[nodiscard]] Result<std::unique_ptr<ChangeLog>> follow(const LogPosition& from, std::span<const NativeTable> tables,
                                                          Host& /*host*/) const override {
    ERNE_ASSIGN(const ConnectionPtr connection, connect_mysql(address_));
    ERNE_ASSIGN(const TextRows files, connection->query("SHOW BINARY LOGS"));
    const auto file =
        std::ranges::find_if(files, [&](const std::vector<std::string>& row) { return row[0] == from.file; });
    if (file == files.end() || std::cmp_less(parse_integer((*file)[1]).value_or(0), from.offset))
      return error("position-lost", "the job stands at {}:{}, and {} has only the binlog from {} to {}:{}", from.file,
                   from.offset, address_.server(), files.front()[0], files.back()[0], files.back()[1])
          .with_help(
              "changes are lost; start again with an empty state directory, which takes a new snapshot, and raise "
              "binlog_expire_logs_seconds");
    return open_binlog(address_, server_id_, from, tables);
  }

 private:
  Address address_;
  uint32_t server_id_;
};

}  // namespace

std::unique_ptr<Capture> mysql_capture(Address address, uint32_t server_id) {
  return std::make_unique<MySqlCapture>(std::move(address), server_id);
}

}  // namespace erne::db
