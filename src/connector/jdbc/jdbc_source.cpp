#include <re2/re2.h>

#include <algorithm>

#include "api/schema.h"
#include "base/text.h"
#include "connector/jdbc/jdbc.h"
#include "connector/jdbc/table_reader.h"
#include "data/number_text.h"
#include "database/any/connect.h"

namespace erne::jdbc {
namespace {

struct Choice {
  std::optional<std::string> path;
  std::optional<std::string> query;
  bool is_pattern = false;
  std::optional<std::string> split_column;
  std::optional<int64_t> most_splits;
  std::optional<std::string> least;
  std::optional<std::string> most;
};

struct ReadOptions : Choice {
  db::LoginOptions login;
  std::string driver;
  std::vector<config::Node> list;
  std::optional<std::string> condition;
  bool narrows_integers = true;
};

template <class Options>
void declare_choice(Declaration<Options>& declaration) {
  const auto own = [](auto member) { return [member](Options& all) -> auto& { return all.*member; }; };
  declaration.optional("table_path", own(&Choice::path), "`database.table`, or in PostgreSQL `database.schema.table`.")
      .optional("query", own(&Choice::query), "A SELECT to read. A `table_path` then only names its rows.")
      .optional("use_regex", own(&Choice::is_pattern), "Whether `table_path` is a regular expression for whole paths.")
      .optional("partition_column", own(&Choice::split_column),
                "The column that shares the rows out among readers: the first of the primary key if not given.")
      .optional("partition_num", own(&Choice::most_splits), "The most readers. There are no more than `parallelism`.")
      .at_least(1)
      .optional("partition_lower_bound", own(&Choice::least), "Only rows with at least this in that column are read.")
      .optional("partition_upper_bound", own(&Choice::most), "Only rows with at most this are.");
  for (const char* name : {"use_select_count", "skip_analyze"})
    declaration.ignored(name, "readers share a table by its least and largest key");
}

class JdbcSource final : public Source {
 public:
  JdbcSource(db::Address address, std::vector<Reading> readings)
      : address_(std::move(address)), readings_(std::move(readings)) {}

  [[nodiscard]] TablePtr table() const override { return readings_[0].table; }
  [[nodiscard]] std::vector<TablePtr> tables() const override {
    std::vector<TablePtr> all(readings_.size());
    std::ranges::transform(readings_, all.begin(), &Reading::table);
    return all;
  }
  [[nodiscard]] size_t readers(size_t /*parallelism*/) const override {
    return std::ranges::max(readings_, {}, [](const Reading& reading) { return reading.shares.size(); }).shares.size();
  }
  [[nodiscard]] std::string identity() const override {
    std::string all;
    for (const Reading& reading : readings_) all += reading.from + "\n";
    return fmt::format("{} {} #{:x}", address_.name(),
                       readings_.size() == 1 ? table()->path : counted(readings_.size(), "table"),
                       stable_hash(all) >> 40U);
  }
  [[nodiscard]] std::vector<DatasetAddress> datasets_of(size_t output) const override {
    const db::TableName& name = readings_[output].native.name;
    return name.name.empty() ? std::vector<DatasetAddress>() : std::vector{address_.dataset(name)};
  }
  [[nodiscard]] bool blocks() const override { return true; }

  [[nodiscard]] Status probe() const override {
    ERNE_ASSIGN(const db::ConnectionPtr connection, db::connect(address_));
    for (const Reading& reading : readings_)
      ERNE_TRY(connection->run(fmt::format("SELECT * FROM {} LIMIT 0", reading.from)));
    return {};
  }
  [[nodiscard]] Result<std::unique_ptr<Reader>> open(const ReaderContext& context) const override {
    return open_table_reader(address_, readings_, context);
  }

 private:
  db::Address address_;
  std::vector<Reading> readings_;
};

class ReadingMaker {
 public:
  ReadingMaker(const ReadOptions& options, const Setup& setup, db::Connection& connection)
      : options_(options), setup_(setup), connection_(connection) {}

  Result<std::vector<Reading>> make(std::span<const Choice> choices) {
    std::vector<Reading> all;
    for (const Choice& choice : choices) {
      std::vector<db::TableName> names{choice.path ? connection_.address().table(*choice.path) : db::TableName()};
      if (choice.is_pattern && choice.path) {
        ERNE_ASSIGN(names, db::tables_matching(connection_, *choice.path));
      }
      for (const db::TableName& name : names) {
        ERNE_ASSIGN(Reading reading, choice.query ? of_query(*choice.query, name) : of_table(name));
        if (options_.condition)
          reading.from = fmt::format("(SELECT * FROM {} {}\n) AS chosen", reading.from, *options_.condition);
        ERNE_TRY(share_out(choice, reading));
        if (std::ranges::any_of(all, [&](const Reading& other) { return other.table->path == reading.table->path; }))
          return error("duplicate", "two tables are called {}", reading.table->path)
              .with_help("give each entry a `table_path` of its own");
        all.push_back(std::move(reading));
      }
    }
    return all;
  }

 private:
  Result<Reading> of_table(const db::TableName& name) {
    ERNE_ASSIGN(db::NativeTable native, connection_.describe(name));
    Reading reading{.table = std::make_shared<const Table>(db::table_of(native, connection_.address(), "Jdbc")),
                    .from = connection_.quoted(name)};
    const std::optional<size_t> key = native.key.size() == 1 ? native.find(native.key[0]) : std::nullopt;
    if (key && reading.table->fields[*key].type.is_integer()) reading.key = key;
    reading.native = std::move(native);
    return reading;
  }

  Result<Reading> of_query(std::string_view text, const db::TableName& name) {
    static const RE2 kOneTable(
        R"re((?is)select\s(?:[^(]|\([^()]*\))*?\sfrom\s+([\w."`]+)(?:\s+(?:where|order|limit)\s.*)?)re");
    const std::string query(trim(text).substr(0, trim(text).find_last_not_of("; \n") + 1));
    db::NativeTable native{name};
    ERNE_ASSIGN(native.columns, connection_.describe_query(query));
    if (native.columns.empty()) return error("bad-value", "this query gives no columns");
    for (const db::NativeColumn& column : native.columns) {
      if (&native.columns[native.find(column.name).value_or(0)] != &column)
        return error("duplicate", "two columns of the query are called `{}`", column.name)
            .with_help("name one with AS");
    }
    if (std::string only; name.name.empty() && RE2::FullMatch(query, kOneTable, &only)) {
      if (connection_.is_postgres() && !only.contains('"')) only = to_lower(only);
      native.name = connection_.address().table(replace_all(replace_all(only, "\"", ""), "`", ""));
    }
    ERNE_ASSIGN(const std::optional<db::NativeTable> namesake, connection_.find_table(native.name));
    // A join or a function may give several rows for one key.
    if (namesake &&
        std::ranges::all_of(namesake->key,
                            [&](const std::string& column) { return native.find(column).has_value(); }) &&
        !RE2::PartialMatch(query, R"((?is)\s(join|union)\s|\(.*\sfrom\s)"))
      native.key = namesake->key;
    Table table = db::table_of(native, connection_.address(), "Jdbc");
    if (native.name.name.empty()) table.path.clear();
    if (!namesake) native.name = {};
    return Reading{std::move(native), name_table(std::move(table), setup_.output_labels, "Jdbc"),
                   fmt::format("({}\n) AS given", query)};
  }

  /// Integers are shared by ranges, and all else by a hash. Each row falls to just one reader, nulls too.
  Status share_out(const Choice& choice, Reading& reading) {
    const std::string name =
        choice.split_column.value_or(choice.query || reading.native.key.empty() ? "" : reading.native.key[0]);
    const std::optional<size_t> place = reading.native.find(name, true);
    if (!place && choice.split_column)
      return error("unknown-column", "{} has no column `{}`", reading.table->path, name)
          .with_help(suggest(name, field_names(reading.table->fields)));
    if (!place && (choice.least || choice.most)) return error("missing-option", "a bound needs `partition_column`");
    const std::string column = place ? connection_.quoted(reading.native.columns[*place].name) : "";
    const auto bound = [&](const std::string& text) { return parse_integer(text) ? text : connection_.literal(text); };
    std::vector<std::string> bounds;
    if (choice.least) bounds.push_back(fmt::format("{} >= {}", column, bound(*choice.least)));
    if (choice.most) bounds.push_back(fmt::format("{} <= {}", column, bound(*choice.most)));
    if (!bounds.empty())
      reading.from = fmt::format("(SELECT * FROM {} WHERE {}) AS bounded", reading.from, join(bounds, " AND "));
    const int64_t count =
        !place ? 1 : std::min(static_cast<int64_t>(setup_.parallelism), choice.most_splits.value_or(INT64_MAX));
    reading.shares.resize(count);
    if (count == 1) return {};
    if (!reading.table->fields[*place].type.is_integer()) {
      const std::string hash = connection_.is_postgres() ? fmt::format("abs(hashtext({}::text)::bigint)", column)
                                                         : fmt::format("CRC32({})", column);
      for (int64_t share = 0; share < count; ++share)
        reading.shares[share] = fmt::format("coalesce({}, 0) % {} = {}", hash, count, share);
      return {};
    }
    ERNE_ASSIGN(const db::TextRows range,
                connection_.query(fmt::format("SELECT min({0}), max({0}) FROM {1}", column, reading.from)));
    const Int128 least = parse_integer(range[0][0]).value_or(0);
    const auto cut = [&](int64_t share) {
      return least + (parse_integer(range[0][1]).value_or(0) - least + 1) * share / count;
    };
    reading.shares[0] =
        fmt::format("{0} < {1}{2}", column, cut(1),
                    reading.native.columns[*place].nullable ? fmt::format(" OR {} IS NULL", column) : "");
    for (int64_t share = 1; share < count; ++share)
      reading.shares[share] = fmt::format("{} >= {}{}", column, cut(share),
                                          share + 1 < count ? fmt::format(" AND {} < {}", column, cut(share + 1)) : "");
    return {};
  }

  const ReadOptions& options_;
  const Setup& setup_;
  db::Connection& connection_;
};

std::unique_ptr<Source> create_source(const ReadOptions& options, const Setup& setup) {
  const size_t errors_before = setup.diagnostics.errors();
  std::optional<db::Address> address = db::Address::of(options.login, setup);
  std::vector<Choice> choices;
  Declaration<Choice> entry(Role::Source, "an entry of `table_list`", "");
  declare_choice(entry);
  for (const auto& [node, choice] : entry.read_each(options.list, setup)) choices.push_back(choice);
  if (!options.list.empty() && (options.path || options.query))
    setup.fail("table_list", error("bad-value", "with `table_list`, each table or query is an entry of it"));
  for (const char* name :
       {"partition_column", "partition_num", "partition_lower_bound", "partition_upper_bound", "use_regex"}) {
    if (!options.list.empty()) setup.note_unused(name, "it belongs in an entry of `table_list`");
  }
  if (options.list.empty()) choices.push_back(static_cast<const Choice&>(options));
  if (!std::ranges::all_of(choices, [](const Choice& choice) { return choice.path || choice.query; }))
    setup.fail("table_list", error("missing-option", "expected `query`, `table_path` or `table_list`"));
  if (options.condition && !to_lower(trim(*options.condition)).starts_with("where"))
    setup.fail("where_condition", error("bad-value", "this must start with `where`"));
  if (!address || setup.diagnostics.errors() > errors_before) return nullptr;
  address->narrows_integers = address->narrows_integers && options.narrows_integers;
  std::vector<Reading> readings;
  const auto describe = [&](db::Connection& connection) -> Status {
    ERNE_ASSIGN(readings, ReadingMaker(options, setup, connection).make(choices));
    return {};
  };
  return db::ask_database(*address, setup, describe) ? std::make_unique<JdbcSource>(*address, std::move(readings))
                                                     : nullptr;
}

}  // namespace
}  // namespace erne::jdbc

namespace erne {

Plugin jdbc_source() {
  using jdbc::ReadOptions;
  Declaration<ReadOptions> declaration(Role::Source, "Jdbc",
                                       "Reads tables or queries of PostgreSQL, MySQL or MariaDB.");
  db::declare_login(declaration)
      .optional("driver", &ReadOptions::driver, "Switches nothing: the URL says which database it is.");
  jdbc::declare_choice(declaration);
  declaration
      .optional("table_list", &ReadOptions::list, "Several tables. Each entry has the options from `table_path` on.")
      .optional("where_condition", &ReadOptions::condition, "SQL for every table, which starts with `where`.")
      .optional("int_type_narrowing", &ReadOptions::narrows_integers, "Whether MySQL's `tinyint(1)` is a boolean.");
  for (const char* name : {"fetch_size", "split.size", "split.even-distribution.factor.lower-bound",
                           "split.even-distribution.factor.upper-bound", "split.sample-sharding.threshold",
                           "split.inverse-sampling.rate", "split.string_split_mode", "split.string_split_mode_collate"})
    declaration.ignored(name, "each reader streams its share in one query");
  for (const char* name : {"decimal_type_narrowing", "handle_blob_as_string"})
    declaration.ignored(name, "it is for Oracle");
  for (const char* name : {"dialect", "compatible_mode"})
    declaration.refused(name, "the URL says which database it is", {"mysql", "postgres", "postgresql"});
  return declaration.ignored("connection_check_timeout_sec", "a lost connection restarts the job from its checkpoint")
      .rejecting_rows()
      .example(
          "url = \"jdbc:postgresql://localhost:5432/shop\"\nusername = erne\npassword = \"${PASSWORD:}\"\ntable_path = "
          "shop.public.orders")
      .made_by(jdbc::create_source);
}

}  // namespace erne
