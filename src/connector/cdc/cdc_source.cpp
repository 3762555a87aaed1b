#include <algorithm>

#include "base/random.h"
#include "base/regex.h"
#include "base/text.h"
#include "connector/cdc/capture_reader.h"
#include "connector/cdc/cdc.h"
#include "data/number_text.h"
#include "data/time_zone.h"
#include "database/any/connect.h"
#include "database/mysql/mysql.h"
#include "database/postgres/postgres.h"

namespace erne::cdc {
namespace {

struct CdcOptions {
  db::LoginOptions login;
  std::vector<std::string> tables;
  std::optional<std::string> table_pattern;
  std::vector<std::string> databases;
  std::optional<std::string> database_pattern;
  std::vector<std::string> schemas;
  std::vector<config::Node> table_options;
  Startup startup = Startup::Initial;
  std::string start_file;
  int64_t start_offset = 4;
  int64_t start_time = 0;
  Stop stop = Stop::Never;
  std::string end_file;
  int64_t end_offset = 4;
  bool follows_ddl = false;
  bool exactly_once = true;
  bool narrows_integers = true;
  std::optional<std::string> zone;
  std::optional<std::string> server_id;
  std::string slot = "seatunnel";
  std::optional<config::Node> debezium;
};

class CdcSource final : public Source {
 public:
  CdcSource(CapturePlan plan, std::string identity) : plan_(std::move(plan)), identity_(std::move(identity)) {
    for (const db::NativeTable& table : plan_.tables) tables_.push_back(plan_.table_of(table));
  }

  [[nodiscard]] TablePtr table() const override { return tables_[0]; }
  [[nodiscard]] std::vector<TablePtr> tables() const override { return tables_; }
  [[nodiscard]] std::string identity() const override { return identity_; }
  [[nodiscard]] std::vector<DatasetAddress> datasets_of(size_t output) const override {
    return {plan_.address.dataset(plan_.tables[output].name)};
  }
  [[nodiscard]] bool keeps_order() const override { return true; }
  [[nodiscard]] bool changes_schema() const override { return true; }
  [[nodiscard]] bool fixes_start() const override { return true; }
  [[nodiscard]] bool blocks() const override { return true; }

  [[nodiscard]] Status probe() const override {
    return db::connect(plan_.address).and_then([&](const db::ConnectionPtr& connection) {
      return plan_.capture->check(*connection, plan_.tables);
    });
  }
  [[nodiscard]] Result<std::unique_ptr<Reader>> open(const ReaderContext& context) const override {
    return open_capture_reader(plan_, context);
  }

 private:
  CapturePlan plan_;
  std::string identity_;
  std::vector<TablePtr> tables_;
};

/// A job that resumes keeps its tables, also one that has been dropped since.
Status find_tables(const CdcOptions& options, const Setup& setup, std::span<const db::NativeTable> saved,
                   db::Connection& connection, std::vector<db::NativeTable>& tables) {
  std::vector<db::TableName> names;
  for (const std::string& path : options.tables) names.push_back(connection.address().table(path));
  if (options.table_pattern) {
    ERNE_ASSIGN(names, db::tables_matching(connection, *options.table_pattern));
  }
  ERNE_ASSIGN(const Regex databases, Regex::compile(options.database_pattern.value_or(".*")));
  const auto allows = [](std::span<const std::string> listed, const std::string& name) {
    return listed.empty() || std::ranges::contains(listed, name);
  };
  tables.clear();
  for (const db::TableName& name : names) {
    const bool is_wanted = databases.matches(name.database) && allows(options.databases, name.database) &&
                           allows(options.schemas, name.schema);
    if (!is_wanted && !options.table_pattern)
      return error("bad-value", "{} lies outside the databases or schemas that this block names", name.path());
    if (!is_wanted || std::ranges::contains(tables, name, &db::NativeTable::name)) continue;
    if (std::ranges::contains(saved, name, &db::NativeTable::name)) continue;
    if (saved.empty()) {
      ERNE_ASSIGN(tables.emplace_back(), connection.describe(name));
      continue;
    }
    setup.diagnostics.add(options.table_pattern ? Severity::Warning : Severity::Error,
                          error("state-mismatch", "{} is new since the job began, and is not captured", name.path())
                              .at(setup.block.span)
                              .with_help("give it a job of its own"));
  }
  for (const db::NativeTable& table : saved) {
    if (!options.table_pattern && !std::ranges::contains(names, table.name))
      return error("state-mismatch", "the job has captured {} so far", table.name.path())
          .with_help("name it again, or start with an empty state directory");
    ERNE_ASSIGN(const std::optional<db::NativeTable> now, connection.find_table(table.name));
    tables.push_back(now.value_or(table));
  }
  return tables.empty() ? error("unknown-table", "no table is left to capture")
                              .with_help("check the names and patterns of tables and databases")
                        : Status();
}

void override_keys(const CdcOptions& options, const Setup& setup, CapturePlan& plan) {
  struct Entry {
    std::string table;
    std::vector<std::string> key;
  };
  Declaration<Entry> entry(Role::Source, "an entry of `table-names-config`", "");
  entry.required("table", &Entry::table, "")
      .optional("primaryKeys", &Entry::key, "")
      .ignored("snapshotSplitColumn", "a table is copied in the order of its key");
  for (const auto& [node, read] : entry.read_each(options.table_options, setup)) {
    const auto table = std::ranges::find(plan.tables, plan.address.table(read.table), &db::NativeTable::name);
    if (table == plan.tables.end()) {
      setup.diagnostics.fail(error("unknown-table", "{} is not captured", read.table).at(node->span));
    } else if (!read.key.empty() &&
               setup.columns("table-names-config", read.key, plan.table_of(*table)->fields).size() == read.key.size()) {
      table->key = read.key;
      plan.given_keys.insert(table - plan.tables.begin());
    }
  }
}

void check_modes(const CdcOptions& options, const Setup& setup) {
  if (setup.has("table-names") == setup.has("table-pattern"))
    setup.fail("table-pattern", error("missing-option", "expected either `table-names` or `table-pattern`"));
  for (const auto& [applies, name] : {std::pair{options.startup == Startup::Specific, "startup.specific-offset.file"},
                                      {options.startup == Startup::Specific, "startup.specific-offset.pos"},
                                      {options.startup == Startup::Timestamp, "startup.timestamp"},
                                      {options.stop == Stop::Specific, "stop.specific-offset.file"},
                                      {options.stop == Stop::Specific, "stop.specific-offset.pos"}}) {
    if (applies && !setup.has(name)) setup.fail(name, error("missing-option", "this mode needs `{}`", name));
    if (!applies) setup.note_unused(name, "it is for another mode");
  }
  if (!setup.streaming && options.stop == Stop::Never)
    setup.fail("stop.mode", error("bad-value", "change capture never ends, and this is a BATCH job")
                                .with_help("set job.mode = STREAMING, or stop.mode = latest"));
}

/// Of Debezium's properties, only the name of the publication means something here.
std::string publication_of(const CdcOptions& options, const Setup& setup) {
  std::string name = "erne_" + options.slot;
  for (const config::Member& member : options.debezium.value_or(config::Node()).members) {
    if (member.key == "publication.name") {
      name = member.value.to_text();
    } else if (member.key == "include.schema.changes" || member.key.starts_with("heartbeat.") ||
               member.key.starts_with("max.")) {
      setup.diagnostics.note(
          error("unused-option", "`{}` has no effect: Erne uses no Debezium", member.key).at(member.key_span));
    } else {
      setup.diagnostics.fail(error("unsupported", "Debezium's `{}` is not supported", member.key)
                                 .at(member.key_span)
                                 .with_help("remove it; Erne uses no Debezium"));
    }
  }
  return name;
}

uint32_t server_id_of(const CdcOptions& options, const Setup& setup) {
  if (!options.server_id) return static_cast<uint32_t>(random_bits() % 2'000'000'000 + 100'000);
  const int64_t first = parse_integer(trim(split(*options.server_id, "-")[0])).value_or(0);
  if (first < 1 || first > UINT32_MAX)
    setup.fail("server-id", error("bad-value", "expected a number from 1 on, or a range such as 5400-5408"));
  return static_cast<uint32_t>(first);
}

std::unique_ptr<Source> create(db::Dialect dialect, const CdcOptions& options, const Setup& setup) {
  const size_t errors_before = setup.diagnostics.errors();
  const bool is_postgres = dialect == db::Dialect::Postgres;
  const std::optional<db::Address> address = db::Address::of(options.login, setup);
  check_modes(options, setup);
  if (address && address->dialect != dialect)
    setup.fail("url", error("bad-value", "this is the URL of another kind of database"));
  if (options.slot.empty() || options.slot.size() > 58 || to_lower(options.slot) != options.slot ||
      !std::ranges::all_of(options.slot, is_word_byte))
    setup.fail("slot.name",
               error("bad-value", "the name of a slot has up to 58 small letters, digits and underscores"));
  CapturePlan plan{.address = address.value_or(db::Address()),
                   .plugin = is_postgres ? "Postgres-CDC" : "MySQL-CDC",
                   .follows_ddl = options.follows_ddl,
                   .startup = options.startup,
                   .start = {options.start_file, static_cast<uint64_t>(options.start_offset)},
                   .start_time = options.start_time,
                   .stop = options.stop,
                   .end = {options.end_file, static_cast<uint64_t>(options.end_offset)}};
  plan.address.narrows_integers = plan.address.narrows_integers && options.narrows_integers;
  if (options.zone) {
    const Result<absl::TimeZone> zone = parse_zone(*options.zone);
    if (!zone) setup.fail("server-time-zone", zone.error());
    if (zone) plan.zone = *zone;
  }
  const std::string publication = publication_of(options, setup);
  plan.capture = is_postgres ? db::postgres_capture(plan.address, options.slot, publication, options.follows_ddl)
                             : db::mysql_capture(plan.address, server_id_of(options, setup));
  const std::string identity = plan.address.name() + (is_postgres ? " slot " + options.slot : "") +
                               (options.table_pattern    ? " " + *options.table_pattern
                                : options.tables.empty() ? ""
                                                         : " from " + options.tables[0]);
  const std::vector<db::NativeTable> saved =
      tables_in(setup.saved_state ? setup.saved_state(fmt::format("source {} ({})", plan.plugin, identity)) : "");
  if (setup.diagnostics.errors() > errors_before ||
      !db::ask_database(plan.address, setup, [&](db::Connection& connection) {
        return find_tables(options, setup, saved, connection, plan.tables);
      }))
    return nullptr;
  override_keys(options, setup, plan);
  for (const db::NativeTable& table : plan.tables) {
    if (table.key.empty() && table.unique_keys.empty())
      setup.diagnostics.note(
          error("no-key", "{} has no key, so a Jdbc sink cannot apply its updates and deletes", table.name.path())
              .at(setup.block.span)
              .with_help("give it a primary key, or name one in `table-names-config`"));
  }
  return std::make_unique<CdcSource>(std::move(plan), identity);
}

Declaration<CdcOptions> declare_capture(std::string_view name, std::string_view summary,
                                        std::vector<std::string> startups, std::vector<std::string> stops) {
  Declaration<CdcOptions> declaration(Role::Source, name, summary);
  db::declare_login(declaration)
      .optional("table-names", &CdcOptions::tables, "The tables, each with its whole path.")
      .optional("table-pattern", &CdcOptions::table_pattern,
                "Or else a regular expression for those paths. It is applied when the job starts.")
      .optional("database-names", &CdcOptions::databases, "Only tables of these databases.")
      .optional("database-pattern", &CdcOptions::database_pattern, "Only tables of databases that this matches.")
      .optional("table-names-config", &CdcOptions::table_options,
                "Each is `{ table, primaryKeys }`, for a table that is to have another key.")
      .choice("startup.mode", &CdcOptions::startup, std::move(startups),
              "Where a new job starts. Only initial copies the tables first.")
      .choice("stop.mode", &CdcOptions::stop, std::move(stops),
              "With latest, the job ends at the position that the log had when it began.")
      .optional("schema-changes.enabled", &CdcOptions::follows_ddl,
                "Whether columns that are added, dropped, renamed or retyped are passed on.")
      .optional("exactly_once", &CdcOptions::exactly_once, "Switches nothing: no change ever comes twice.")
      .optional(
          "connect.timeout.ms", [](CdcOptions& all) -> auto& { return all.login.timeout; },
          "How long a login may take.")
      .optional("debezium", &CdcOptions::debezium, "Of these properties, only `publication.name` has an effect.")
      .refused("format", "rows have their own columns; a Kafka sink can write them as debezium_json", {"DEFAULT"})
      .ignored("driver", "Erne has its own")
      .ignored("connect.max-retries", "`job.retry.times` counts the tries")
      .ignored("stop.timestamp", "no mode uses it")
      .rejecting_rows();
  for (const char* tuning :
       {"snapshot.split.size", "snapshot.fetch.size", "incremental.parallelism", "connection.pool.size",
        "chunk-key.even-distribution.factor.lower-bound", "chunk-key.even-distribution.factor.upper-bound",
        "sample-sharding.threshold", "inverse-sampling.rate"})
    declaration.ignored(tuning, "one session streams each table, and then the log");
  return declaration;
}

}  // namespace
}  // namespace erne::cdc

namespace erne {

Plugin mysql_cdc_source() {
  using cdc::CdcOptions;
  return cdc::declare_capture("MySQL-CDC", "Copies tables of MySQL, and then gives their changes from the binlog.",
                              {"initial", "earliest", "latest", "specific", "timestamp"},
                              {"never", "latest", "specific"})
      .optional("startup.specific-offset.file", &CdcOptions::start_file, "The file of the binlog to start in.")
      .optional("startup.specific-offset.pos", &CdcOptions::start_offset, "The start of a transaction in it.")
      .between(4, UINT32_MAX)
      .optional("startup.timestamp", &CdcOptions::start_time, "The time of the first change to give, in milliseconds.")
      .optional("stop.specific-offset.file", &CdcOptions::end_file, "The file to end in.")
      .optional("stop.specific-offset.pos", &CdcOptions::end_offset, "The position to end at.")
      .at_least(4)
      .optional("server-id", &CdcOptions::server_id,
                "What this replica is called, or a range that starts with that. It is random if not given.")
      .optional("server-time-zone", &CdcOptions::zone,
                "The zone in which `timestamp` columns are given: UTC if not given.")
      .optional("int_type_narrowing", &CdcOptions::narrows_integers, "Whether `tinyint(1)` is a boolean.")
      .example(
          "url = \"jdbc:mysql://localhost:3306/shop\"\nusername = erne\npassword = \"${PASSWORD:}\"\ntable-names = "
          "[shop.orders]\nstop.mode = latest")
      .made_by(std::bind_front(cdc::create, db::Dialect::MySql));
}

Plugin postgres_cdc_source() {
  using cdc::CdcOptions;
  return cdc::declare_capture("Postgres-CDC",
                              "Copies tables of PostgreSQL, and then gives their changes from a replication slot.",
                              {"initial", "earliest", "latest"}, {"never", "latest"})
      .optional("schema-names", &CdcOptions::schemas, "Only tables of these schemas.")
      .formerly("schema-name")
      .optional("slot.name", &CdcOptions::slot,
                "The job's own slot. It is made if it is missing, and keeps the log until it is dropped.")
      .refused("decoding.plugin.name", "use pgoutput, which every server has", {"pgoutput"})
      .ignored("server-time-zone", "a timestamptz is an instant")
      .example(
          "url = \"jdbc:postgresql://localhost:5432/shop\"\nusername = erne\npassword = \"${PASSWORD:}\"\ntable-names "
          "= [shop.public.orders]\nstop.mode = latest")
      .made_by(std::bind_front(cdc::create, db::Dialect::Postgres));
}

}  // namespace erne
