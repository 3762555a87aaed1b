#include <charconv>

#include "base/random.h"
#include "base/text.h"
#include "database/postgres/output_log.h"
#include "database/postgres/postgres.h"
#include "database/postgres/session.h"

namespace erne::db {
namespace {

/// It writes the columns of each altered table into the log, in the same transaction.
constexpr std::string_view kEventTrigger = R"sql(
CREATE OR REPLACE FUNCTION erne_columns() RETURNS event_trigger LANGUAGE plpgsql SET search_path = pg_catalog
  SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET bytea_output = 'hex' SET extra_float_digits = 3 SET lc_monetary = 'C' AS $$
BEGIN
  PERFORM pg_logical_emit_message(true, 'erne.columns', json_build_object(
    'table', attrelid::bigint, 'computes', current_query() ~* '\mtype\M[^;]*\musing\M|\m(at|de)tach\s+partition\M',
    'key', (SELECT conkey FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p'),
    'columns', json_agg(json_build_object('id', attnum, 'name', attname, 'type', atttypid::bigint, 'modifier', atttypmod,
      'nullable', NOT attnotnull, 'has_default', atthasdef OR attidentity <> '',
      'filling', (attmissingval::text::text[])[1]) ORDER BY attnum))::text)
  FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped AND attgenerated = ''
    AND attrelid IN (SELECT objid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass)
  GROUP BY attrelid;
END $$;
CREATE EVENT TRIGGER erne_columns ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION erne_columns();
)sql";

uint64_t parse_lsn(std::string_view text) {
  uint64_t position = 0;
  for (const std::string_view half : split(text, "/")) {
    uint32_t part = 0;
    std::from_chars(half.begin(), half.end(), part, 16);
    position = position << 32U | part;
  }
  return position;
}

class PostgresCapture final : public Capture {
 public:
  explicit PostgresCapture(SlotOptions options) : options_(std::move(options)) {}

  [[nodiscard]] Status check(Connection& connection, std::span<const NativeTable> tables) const override {
    ERNE_ASSIGN(const TextRows facts, connection.query("SELECT current_setting('wal_level'), rolsuper, rolreplication "
                                                       "OR EXISTS (SELECT FROM pg_roles r WHERE r.rolname = "
                                                       "'rds_replication' AND pg_has_role(r.oid, 'member')), EXISTS "
                                                       "(SELECT FROM pg_event_trigger WHERE evtname = 'erne_columns') "
                                                       "FROM pg_roles WHERE rolname = current_user"));
    const bool is_superuser = facts[0][1] == "t";
    const auto lacks = [&](std::string_view what, std::string remedy) {
      return error("not-set-up", "{} is not set up for change capture: {}", options_.address.name(), what)
          .with_help(std::move(remedy));
    };
    if (facts[0][0] != "logical")
      return lacks("its wal_level is " + facts[0][0],
                   "run ALTER SYSTEM SET wal_level = logical, and restart the server");
    if (!is_superuser && facts[0][2] != "t")
      return lacks("this user may not replicate",
                   fmt::format("run ALTER ROLE {} REPLICATION", connection.quoted(options_.address.user)));
    if (options_.follows_ddl && !is_superuser && facts[0][3] != "t")
      return lacks("it lacks the event trigger for `schema-changes.enabled`",
                   "have a superuser run this once:" + std::string(kEventTrigger));
    for (const NativeTable& table : tables) {
      ERNE_ASSIGN(
          const std::string lacking,
          connection.value(fmt::format("SELECT oid::regclass FROM pg_class WHERE relreplident <> 'f' AND (oid = {0} OR "
                                       "oid IN (SELECT relid FROM pg_partition_tree({0})))",
                                       table.id)));
      if (!lacking.empty())
        return lacks(lacking + " does not log its old rows",
                     fmt::format("run ALTER TABLE {} REPLICA IDENTITY FULL", lacking));
      ERNE_ASSIGN(const std::string obstacle,
                  connection.value(fmt::format(
                      "SELECT 'has a deferrable key, by which its changes cannot be told apart' FROM pg_constraint "
                      "WHERE conrelid = {0} AND contype = 'p' AND condeferrable "
                      "UNION SELECT 'has tables that inherit from it, whose changes are not its own' FROM pg_class "
                      "WHERE oid = {0} AND relkind = 'r' AND oid IN (SELECT inhparent FROM pg_inherits)",
                      table.id)));
      if (!obstacle.empty())
        return lacks(table.name.path() + " " + obstacle, "leave this table out, or read it with Jdbc");
      ERNE_ASSIGN(const std::string generated,
                  connection.value(fmt::format(
                      "SELECT attname FROM pg_attribute WHERE attrelid = {} AND attgenerated <> ''", table.id)));
      if (!generated.empty())
        return lacks(fmt::format("`{}` of {} is generated, and so not in the log", generated, table.name.path()),
                     "leave this table out, or read it with Jdbc");
    }
    return {};
  }

  [[nodiscard]] Status enlist(Connection& connection, std::span<const NativeTable> tables) const override {
    const std::string publication = connection.quoted(options_.publication);
    ERNE_ASSIGN(const std::string exists, connection.value("SELECT 1 FROM pg_publication WHERE pubname = " +
                                                           connection.literal(options_.publication)));
    const auto with_remedy = [&](Error failure) {
      return failure.transient ? failure
                               : std::move(failure).with_help(
                                     fmt::format("have the owner of the tables run CREATE PUBLICATION {} FOR TABLE ... "
                                                 "WITH (publish_via_partition_root), without a WHERE",
                                                 publication));
    };
    if (exists.empty())
      ERNE_TRY(
          connection.run(fmt::format("CREATE PUBLICATION {} WITH (publish_via_partition_root = true)", publication))
              .transform_error(with_remedy));
    for (const NativeTable& table : tables) {
      ERNE_ASSIGN(const bool published, is_published(connection, table));
      if (!published)
        ERNE_TRY(
            connection.run(fmt::format("ALTER PUBLICATION {} ADD TABLE {}", publication, connection.quoted(table.name)))
                .transform_error(with_remedy));
    }
    ERNE_ASSIGN(const std::string has_trigger,
                connection.value("SELECT 1 FROM pg_event_trigger WHERE evtname = 'erne_columns'"));
    if (options_.follows_ddl && has_trigger.empty()) ERNE_TRY(connection.run(std::string(kEventTrigger)));
    ERNE_ASSIGN(const TextRows slot, find_slot(connection));
    if (slot.empty())
      return connection.run(fmt::format("SELECT pg_create_logical_replication_slot('{}', 'pgoutput')", options_.slot));
    if (slot[0][1] == "pgoutput" && slot[0][2] == options_.address.database && slot[0][3].empty()) return {};
    return error("not-set-up", "the slot {} is in use, or belongs to another database or plugin", options_.slot)
        .with_help("give each job a `slot.name` of its own");
  }

  /// Only a new slot comes with a snapshot. This one lasts as long as the view.
  [[nodiscard]] Result<View> view(std::span<const NativeTable> tables) const override {
    ERNE_ASSIGN(View view, PostgresSession::open(options_.address, nullptr, true).transform([](ConnectionPtr session) {
      return View{std::move(session)};
    }));
    Connection& session = *view.connection;
    ERNE_TRY(session.run("SET idle_in_transaction_session_timeout = 0; SET statement_timeout = 0"));
    ERNE_TRY(session.run("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ"));
    ERNE_ASSIGN(const TextRows made,
                session.query(fmt::format(
                    "CREATE_REPLICATION_SLOT erne_view_{:x} TEMPORARY LOGICAL pgoutput USE_SNAPSHOT", random_bits())));
    view.position.offset = parse_lsn(made[0][1]);
    for (const NativeTable& table : tables) {
      ERNE_ASSIGN(view.tables.emplace_back(), session.describe(table.name));
      // A table that is altered between the snapshot and the lock would not read as the snapshot describes it.
      ERNE_TRY(session.run(fmt::format("LOCK TABLE {} IN ACCESS SHARE MODE", session.quoted(table.name))));
      ERNE_ASSIGN(const std::string is_altered,
                  session.value(fmt::format(
                      "SELECT 1 FROM pg_class c, pg_attribute a WHERE c.oid = {} AND a.attrelid = c.oid AND a.attnum > "
                      "0 AND NOT a.attisdropped AND "
                      "(c.relfilenode <> coalesce(pg_relation_filenode(c.oid), 0) OR "
                      "a.attname::text IS DISTINCT FROM (pg_identify_object_as_address('pg_class'::regclass, c.oid, "
                      "a.attnum)).object_names[3])",
                      view.tables.back().id)));
      if (!is_altered.empty())
        return error("database", "{} was altered just as its snapshot began", table.name.path()).retryable();
    }
    return view;
  }

  [[nodiscard]] Result<LogPosition> earliest(Connection& connection) const override {
    return find_slot(connection).transform([](const TextRows& slot) {
      return LogPosition{"", slot.empty() ? 0 : parse_lsn(slot[0][0])};
    });
  }

  [[nodiscard]] Result<std::unique_ptr<ChangeLog>> follow(const LogPosition& from, std::span<const NativeTable> tables,
                                                          Host& host) const override {
    ERNE_ASSIGN(const ConnectionPtr connection, connect_postgres(options_.address, &host));
    ERNE_ASSIGN(TextRows slot, find_slot(*connection));
    // The server may take a moment to notice that the last reader is gone.
    for (int tries = 0; tries < 100 && !slot.empty() && !slot[0][3].empty(); ++tries) {
      ERNE_TRY(host.wait(-1, 0, Milliseconds(50)));
      ERNE_ASSIGN(slot, find_slot(*connection));
    }
    const std::string_view remedy =
        "changes are lost; start again with an empty state directory, which takes a new snapshot";
    if (slot.empty() || slot[0][4] == "lost" || parse_lsn(slot[0][0]) > from.offset)
      return error("position-lost", "the job stands at {}, and the slot {} {}", lsn_text(from.offset), options_.slot,
                   slot.empty() || slot[0][4] == "lost" ? "is gone" : "starts at " + slot[0][0])
          .with_help(std::string(remedy));
    for (const NativeTable& table : tables) {
      ERNE_ASSIGN(const bool published, is_published(*connection, table));
      ERNE_ASSIGN(const std::optional<NativeTable> now, connection->find_table(table.name));
      if (now && (!published || now->id != table.id))
        return error("position-lost", "{} was made anew, or has left the publication {}", table.name.path(),
                     options_.publication)
            .with_help(std::string(remedy));
    }
    return open_output_log(options_, from.offset, tables, host);
  }

 private:
  [[nodiscard]] Result<TextRows> find_slot(Connection& connection) const {
    return connection.query(
        fmt::format("SELECT confirmed_flush_lsn, plugin, database, active_pid, wal_status FROM pg_replication_slots "
                    "WHERE slot_name = '{}'",
                    options_.slot));
  }

  [[nodiscard]] Result<bool> is_published(Connection& connection, const NativeTable& table) const {
    return connection
        .query(
            fmt::format("SELECT 1 FROM pg_publication_tables t JOIN pg_publication USING (pubname) WHERE pubname = {} "
                        "AND schemaname = {} AND tablename = {} "
                        "AND pubinsert AND pubupdate AND pubdelete AND to_jsonb(t) ->> 'rowfilter' IS NULL",
                        connection.literal(options_.publication), connection.literal(table.name.schema),
                        connection.literal(table.name.name)))
        .transform([](const TextRows& rows) { return !rows.empty(); });
  }

  SlotOptions options_;
};

}  // namespace

std::unique_ptr<Capture> postgres_capture(Address address, std::string slot, std::string publication,
                                          bool follows_ddl) {
  return std::make_unique<PostgresCapture>(
      SlotOptions{std::move(address), std::move(slot), std::move(publication), follows_ddl});
}

}  // namespace erne::db
