#include "database/postgres/session.h"

#include <poll.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"
#include "database/postgres/login.h"
#include "database/postgres/postgres.h"

namespace erne::db {
namespace {

/// The text of values then is the same on every server, and so is the order of a table's rows in each scan.
constexpr std::string_view kSessionOptions =
    "-c TimeZone=UTC -c DateStyle=ISO -c IntervalStyle=postgres -c extra_float_digits=3 -c bytea_output=hex "
    "-c lc_monetary=C -c standard_conforming_strings=on -c synchronize_seqscans=off -c "
    "max_parallel_workers_per_gather=0";

/// Types from this number on were made by users.
constexpr int64_t kFirstUserType = 16384;

std::string first_line(const char* message) { return std::string(trim(split(message, "\n")[0])); }

}  // namespace

Result<ConnectionPtr> connect_postgres(const Address& address, Host* host) {
  return PostgresSession::open(address, host);
}

Result<std::unique_ptr<PostgresSession>> PostgresSession::open(const Address& address, Host* host, bool replicates) {
  std::map<std::string, std::string> all = address.parameters;
  const auto search_path = all.extract("search_path");
  all["options"] = fmt::format("{} {}", all["options"], kSessionOptions);
  if (search_path)
    all["options"] += " -c search_path=" + replace_all(replace_all(search_path.mapped(), "\\", "\\\\"), " ", "\\ ");
  all.insert({{"host", address.host},
              {"port", std::to_string(address.port)},
              {"dbname", address.database},
              {"user", address.user},
              {"password", address.password},
              {"application_name", "erne"},
              {"client_encoding", "UTF8"},
              {"keepalives_idle", "30"},
              {"tcp_user_timeout", "120000"},
              {"gssencmode", "disable"},
              {"connect_timeout", std::to_string(address.timeout.count() / 1000)}});
  if (replicates) all["replication"] = "database";
  Result<PostgresHandle> handle = log_in(all);
  if (!handle) return address.login_failure(handle.error().message, handle.error().transient);
  return std::make_unique<PostgresSession>(address, handle->release(), host);
}

Error PostgresSession::failure(const PGresult* reply) const {
  const auto field = [&](int which) -> std::string {
    const char* text = reply != nullptr ? PQresultErrorField(reply, which) : nullptr;
    return text != nullptr ? text : "";
  };
  const std::string state = field(PG_DIAG_SQLSTATE);
  const bool is_about_row = state.starts_with("22") || state.starts_with("23");
  Error failure = error(is_about_row ? kRefusedRow : "database", "{} says: {}", address().name(),
                        state.empty() ? first_line(PQerrorMessage(raw())) : field(PG_DIAG_MESSAGE_PRIMARY));
  // Lost connections, conflicts between transactions, a lack of resources, an object in use, and a shutdown.
  failure.transient = state.empty() || RE2::PartialMatch(state, "^(08|40|53|55006|55P03|57P)");
  failure.help = state == "42501"   ? "grant that to " + address().user
                 : state == "42P01" ? "check the name and its schema, or create the table"
                 : state == "42P10" ? "the columns of `primary_keys` need a primary key or a unique index in the table"
                 : state.empty() || state.starts_with("57") ? "check that the server is running and can be reached"
                                                            : field(PG_DIAG_MESSAGE_HINT);
  return failure;
}

Result<PostgresSession::Reply> PostgresSession::finish(int was_sent) {
  if (was_sent != 1) return failure(nullptr);
  Result<Reply> last = Reply(nullptr, PQclear);
  while (true) {
    while (host_ != nullptr && PQisBusy(raw()) == 1) {
      ERNE_TRY(host_->wait(PQsocket(raw()), POLLIN, std::nullopt));
      if (PQconsumeInput(raw()) != 1) return last ? failure(nullptr) : Error(last.error());
    }
    Reply reply(PQgetResult(raw()), PQclear);
    if (!reply) return last;
    const ExecStatusType status = PQresultStatus(reply.get());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) return reply;
    if (last)
      last = status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE ? Result<Reply>(failure(reply.get()))
                                                                         : std::move(reply);
  }
}

Result<TextRows> PostgresSession::query(const std::string& sql) {
  ERNE_ASSIGN(const Reply reply, finish(PQsendQuery(raw(), sql.c_str())));
  TextRows rows(PQntuples(reply.get()));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(reply.get()); ++column)
      rows[row].emplace_back(PQgetvalue(reply.get(), row, column));
  }
  return rows;
}

Status PostgresSession::execute(const std::string& sql, std::span<const Bound> values) {
  constexpr size_t kMostPrepared = 64;
  std::vector<std::string> texts(values.size());
  std::vector<const char*> pointers(values.size());
  for (size_t index = 0; index < values.size(); ++index) {
    if (values[index].value.is_null()) continue;
    append_cell(texts[index], *values[index].type, values[index].value, Dialect::Postgres);
    if (texts[index].contains('\0')) return error(kRefusedRow, "text in PostgreSQL cannot hold a zero byte");
    pointers[index] = texts[index].c_str();
  }
  const int count = static_cast<int>(values.size());
  if (!prepared_.contains(sql) && prepared_.size() < kMostPrepared) {
    const std::string name = fmt::format("erne_{}", prepared_.size());
    ERNE_TRY(finish(PQsendPrepare(raw(), name.c_str(), sql.c_str(), count, nullptr)));
    prepared_[sql] = name;
  }
  const auto known = prepared_.find(sql);
  ERNE_TRY(finish(known != prepared_.end()
                      ? PQsendQueryPrepared(raw(), known->second.c_str(), count, pointers.data(), nullptr, nullptr, 0)
                      : PQsendQueryParams(raw(), sql.c_str(), count, nullptr, pointers.data(), nullptr, nullptr, 0)));
  return {};
}

Result<NativeColumn> PostgresSession::column_of_type(std::string name, int64_t type, int64_t modifier) {
  while (true) {
    ERNE_ASSIGN(const TextRows found,
                query(fmt::format("SELECT format_type(oid, {}), typbasetype, typtypmod FROM pg_type WHERE oid = {}",
                                  modifier, type)));
    if (found.empty() || found[0][1] == "0")
      return NativeColumn{
          .name = std::move(name), .type = found.empty() ? "text" : found[0][0], .is_built_in = type < kFirstUserType};
    type = parse_integer(found[0][1]).value_or(0);
    modifier = parse_integer(found[0][2]).value_or(-1);
  }
}

Result<std::optional<NativeTable>> PostgresSession::find_table(const TableName& name) {
  ERNE_ASSIGN(
      const TextRows columns,
      query(fmt::format(
          "SELECT a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull, a.attnum, a.atttypid, a.atttypmod, "
          "c.oid "
          "FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace "
          "WHERE n.nspname = {} AND c.relname = {} AND current_database() = {} AND a.attnum > 0 AND NOT a.attisdropped "
          "ORDER BY a.attnum",
          literal(name.schema), literal(name.name), literal(name.database))));
  if (columns.empty()) return std::nullopt;
  NativeTable table{.name = name, .id = static_cast<uint32_t>(parse_integer(columns[0][6]).value_or(0))};
  for (const std::vector<std::string>& found : columns) {
    NativeColumn& column = table.columns.emplace_back(found[0], found[1]);
    if (const int64_t type = parse_integer(found[4]).value_or(0); type >= kFirstUserType) {
      ERNE_ASSIGN(column, column_of_type(found[0], type, parse_integer(found[5]).value_or(-1)));
    }
    column.nullable = found[2] != "t";
    column.id = parse_integer(found[3]).value_or(0);
  }
  ERNE_ASSIGN(const TextRows keys,
              query(fmt::format("SELECT k.conname, k.contype, a.attname FROM pg_constraint k, unnest(k.conkey) WITH "
                                "ORDINALITY p(number, place), pg_attribute a "
                                "WHERE k.conrelid = {} AND k.contype IN ('p', 'u') AND a.attrelid = k.conrelid AND "
                                "a.attnum = p.number ORDER BY 1, p.place",
                                table.id)));
  for (const std::vector<std::string>& part : keys) table.add_to_key(part[1] == "p" ? "" : part[0], part[2]);
  return table;
}

Result<std::vector<NativeColumn>> PostgresSession::describe_query(const std::string& sql) {
  ERNE_TRY(finish(PQsendPrepare(raw(), "", sql.c_str(), 0, nullptr)));
  ERNE_ASSIGN(const Reply shape, finish(PQsendDescribePrepared(raw(), "")));
  std::vector<NativeColumn> columns;
  for (int index = 0; index < PQnfields(shape.get()); ++index) {
    ERNE_ASSIGN(columns.emplace_back(),
                column_of_type(PQfname(shape.get(), index), PQftype(shape.get(), index), PQfmod(shape.get(), index)));
  }
  return columns;
}

Result<std::vector<TableName>> PostgresSession::list_tables() {
  ERNE_ASSIGN(const TextRows rows,
              query("SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
                    "WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ "
                    "'^(pg_|information_schema$)' ORDER BY 1, 2"));
  std::vector<TableName> names;
  names.reserve(rows.size());
  for (const std::vector<std::string>& row : rows) names.push_back({address().database, row[0], row[1]});
  return names;
}

}  // namespace erne::db
