#include "connector/assert/assert_sink.h"

#include "base/secrets.h"
#include "base/text.h"
#include "connector/assert/rules.h"

namespace erne {
namespace {

using config::Node;

struct TableRules {
  std::string path;
  std::vector<Node> rows;
  std::vector<Node> fields;
  std::optional<Node> catalog;
};

struct AssertOptions : TableRules {
  std::optional<std::vector<std::string>> table_names;
  std::vector<Node> tables;
};

struct RowBound {
  enum class Side : uint8_t { Least, Most };

  Side side = Side::Least;
  double rows = 0;
  Span span;
};

struct Checks {
  TablePtr table;
  std::vector<RowBound> bounds;
  std::vector<assertion::FieldRule> fields;

  void add(const TableRules& rules, const Setup& setup) {
    Declaration<RowBound> bound(Role::Sink, "a rule for rows", "");
    bound.choice("rule_type", &RowBound::side, {"MIN_ROW", "MAX_ROW"}, "MIN_ROW or MAX_ROW.")
        .mandatory()
        .required("rule_value", &RowBound::rows, "The number of rows.");
    for (const auto& [node, read] : bound.read_each(rules.rows, setup))
      bounds.push_back({read.side, read.rows, node->span});
    std::ranges::move(assertion::read_field_rules(rules.fields, setup), std::back_inserter(fields));
    if (rules.catalog) assertion::check_catalog_rule(*rules.catalog, setup);
  }
};

constexpr uint64_t kStateVersion = 1;
constexpr std::string_view kStateName = "the state of Assert";

class AssertWriter final : public Writer {
 public:
  AssertWriter(const Checks& checks, uint64_t rows) : checks_(checks), rows_(rows) {}

  std::vector<RowFault> screen(const Batch& batch) override {
    std::vector<RowFault> faults;
    const Selection rows = all_rows(batch.rows);
    std::vector<Value> values(batch.rows);
    for (const assertion::FieldRule& rule : checks_.fields) {
      const Field& field = checks_.table->fields[rule.column];
      Arena arena;
      batch.columns[rule.column].load(rows, values.data(), 1, arena);
      for (const uint32_t row : rows) {
        if (rule.holds(values[row])) continue;
        const std::string shown = values[row].is_null()        ? "null"
                                  : is_secret_name(field.name) ? "secret"
                                                               : quote(assertion::text_of(field.type, values[row]));
        faults.push_back(
            {row, error("assertion", "column `{}` is {}, and must {}", field.name, shown, rule.demand).at(rule.span)});
      }
    }
    keep_first_of_each_row(faults);
    return faults;
  }

  Status write(const Batch& batch, Tally& /*tally*/) override {
    rows_ += batch.rows;
    return {};
  }

  Result<PreparedOutput> prepare(const Barrier& barrier, Tally& /*tally*/) override {
    for (const RowBound& bound : checks_.bounds) {
      const bool is_least = bound.side == RowBound::Side::Least;
      if (is_least ? barrier.last && static_cast<double>(rows_) < bound.rows : static_cast<double>(rows_) > bound.rows)
        return error("assertion", "{} has {}, and must have at {} {}", checks_.table->path, counted(rows_, "row"),
                     is_least ? "least" : "most", bound.rows)
            .at(bound.span);
    }
    return PreparedOutput{.state = Serializer().count(kStateVersion).count(rows_).take()};
  }

 private:
  const Checks& checks_;
  uint64_t rows_;
};

class AssertSink final : public Sink {
 public:
  explicit AssertSink(Checks checks) : checks_(std::move(checks)) {}

  [[nodiscard]] std::string identity() const override { return "rules"; }
  [[nodiscard]] bool exactly_once() const override { return true; }
  [[nodiscard]] bool has_one_writer() const override { return true; }

  [[nodiscard]] Result<std::unique_ptr<Writer>> open(const SinkContext& context, size_t /*index*/) const override {
    uint64_t rows = 0;
    for (const std::string& state : context.states) {
      Deserializer in(state);
      ERNE_TRY(in.expect_version(kStateVersion, kStateName));
      rows += in.count();
      ERNE_TRY(in.finish(kStateName));
    }
    return std::make_unique<AssertWriter>(checks_, rows);
  }

 private:
  Checks checks_;
};

Error unknown_table(const std::string& path, const Setup& setup) {
  return error("assertion", "no table {} comes here", path).with_help(suggest(path, setup.tables));
}

std::unique_ptr<Sink> create(const AssertOptions& options, const Setup& setup) {
  Checks checks{setup.inputs[0].table};
  const std::string path = checks.table->full_name();
  checks.add(options, setup);
  bool has_rule = !options.rows.empty() || !options.fields.empty() || options.catalog || options.table_names;
  Declaration<TableRules> entry(Role::Sink, "an entry of `tables_configs`", "");
  entry.required("table_path", &TableRules::path, "The table.")
      .optional("row_rules", &TableRules::rows, "")
      .optional("field_rules", &TableRules::fields, "")
      .optional("catalog_table_rule", &TableRules::catalog, "");
  for (const auto& [node, read] : entry.read_each(options.tables, setup)) {
    has_rule = has_rule || !read.rows.empty() || !read.fields.empty() || read.catalog;
    // SeaTunnel applies a lone entry to a lone table, whatever it names.
    const bool is_lone = options.tables.size() == 1 && setup.tables.size() == 1;
    if (!std::ranges::contains(setup.tables, read.path))
      setup.diagnostics.add(is_lone ? Severity::Warning : Severity::Error,
                            unknown_table(read.path, setup).at(node->span));
    if (read.path == path || is_lone) checks.add(read, setup);
  }
  if (!has_rule)
    setup.fail("rules", error("missing-option", "Assert needs at least one rule")
                            .with_help("write rules { row_rules = [{ rule_type = MIN_ROW, rule_value = 1 }] }"));
  if (options.table_names) {
    for (const std::string& name : *options.table_names) {
      if (!std::ranges::contains(setup.tables, name)) setup.fail("rules.table-names", unknown_table(name, setup));
    }
    const bool is_named = std::ranges::contains(*options.table_names, path);
    checks.bounds.push_back({is_named ? RowBound::Side::Least : RowBound::Side::Most, is_named ? 1.0 : 0.0,
                             setup.span_of("rules.table-names")});
  }
  return std::make_unique<AssertSink>(std::move(checks));
}

}  // namespace

Plugin assert_sink() {
  return Declaration<AssertOptions>(Role::Sink, "Assert",
                                    "Checks rows against rules, and fails the job if one is broken. It stores nothing.")
      .optional(
          "rules.row_rules", &AssertOptions::rows,
          "Each is `{ rule_type, rule_value }`, with MIN_ROW or MAX_ROW. They count each table's rows, over all runs.")
      .optional("rules.field_rules", &AssertOptions::fields,
                "Each is `{ field_name, field_type, field_value = [...] }`. A value's rule is `{ equals_to }`, which "
                "null passes, or "
                "`{ rule_type, rule_value }` with NULL, NOT_NULL, MIN, MAX, MIN_LENGTH or MAX_LENGTH. A row that "
                "breaks one is a bad row.")
      .optional("rules.catalog_table_rule", &AssertOptions::catalog,
                "`primary_key_rule`, `constraint_key_rule`, `column_rule` and `table_identifier_rule`, which are "
                "checked before any row moves.")
      .optional("rules.table-names", &AssertOptions::table_names, "Just these tables must have rows.")
      .optional("rules.tables_configs", &AssertOptions::tables,
                "Each has a `table_path`, and rules of the first three kinds for that table.")
      .ignored("multi_table_sink_replica", "each table has one writer")
      .heeding_tables()
      .rejecting_rows()
      .example("rules {\n  row_rules = [{ rule_type = MIN_ROW, rule_value = 1 }]\n}")
      .made_by(create);
}

}  // namespace erne
