#include "config/load.h"
#include "policy_events.h"
#include "sql/query/compile.h"
#include "targets.h"

namespace erne::fuzz {
namespace {

Batch rows_for_sql() {
  const TablePtr table = table_with(
      "name string; age int; big bigint; price decimal(12, 2); ratio double; ok boolean; day date; at timestamp; "
      "clock time; data bytes; tags array<string>; counts map<string, int>");
  Buffer rows(
      R"({"name":"Ann Lée","age":31,"big":7,"price":12.5,"ratio":0.25,"ok":true,"day":"2031-05-06","at":"2031-05-06T07:08:09","clock":"07:08:09","data":"YWJj","tags":["a",null],"counts":{"a":1}}
{"name":"","age":-2147483648,"big":-9223372036854775808,"price":-9999999999.99,"ratio":-1e308,"day":"0001-01-01","at":"0001-01-01T00:00:00","tags":[]}
{"name":"😀","age":2147483647,"big":9223372036854775807,"price":0,"ratio":5e-324,"day":"9999-12-31","at":"9999-12-31T23:59:59.999999","data":""}
{}
)");
  return make_json_decoder({.table = table})->decode(rows).value().batch;
}

}  // namespace

/// What loads gives JSON that loads as the same.
void hocon(std::string_view input) {
  const config::Surroundings surroundings{
      .environment = [](const std::string& name) { return name == "HOME" ? std::optional("/home") : std::nullopt; },
      .variables = {{"city", "Oslo"}},
      .includer =
          [](const std::string& path) { return path.contains('x') ? nullptr : source_with("a = 1, b = ${a}"); }};
  for (const auto dialect : {config::Dialect::Hocon, config::Dialect::SeaTunnel, config::Dialect::Json}) {
    Diagnostics diagnostics;
    const std::optional<config::Node> node = config::load(source_with(input), dialect, surroundings, diagnostics);
    ERNE_CHECK(node || !diagnostics.render().empty());
    if (!node || diagnostics.errors() > 0) continue;
    const std::string text = node->to_json();
    const std::optional<config::Node> again = config::load(source_with(text), config::Dialect::Json, {}, diagnostics);
    if (!again && diagnostics.render().contains("nest")) continue;
    expect_same(again ? again->to_json() : diagnostics.render(), text);
  }
}

/// What compiles runs on any row.
void sql(std::string_view input) {
  static const Batch kRows = rows_for_sql();
  const config::Node text = config::Node::string(std::string(input), {source_with(input), 0, input.size()});
  const Result<sql::Query> query = sql::parse_query(text);
  if (!query) {
    expect_clear(query.error());
    return;
  }
  Diagnostics diagnostics;
  auto steps = sql::compile(*query, text, kRows.table->fields, diagnostics);
  ERNE_CHECK(steps || !diagnostics.render().empty());
  if (!steps) return;
  const expr::Program program{kRows.table, std::move(*steps)};
  std::optional<Mapped> mapped = program.run(kRows, 0);
  if (!mapped) return;
  for (const RowFault& fault : mapped->faults) expect_clear(fault.reason);
  mapped->batch.table = std::make_shared<const Table>(program.output());
  ERNE_CHECK(json_rows(mapped->batch).empty() == (mapped->batch.rows == 0));
}

/// What compiles runs on any event, and goes on from its own snapshot.
void siddhiql(std::string_view input) {
  Diagnostics diagnostics;
  const std::optional<policy::Plan> plan = policy::compile(source_with(input), {}, diagnostics);
  ERNE_CHECK(plan || !diagnostics.render().empty());
  if (!plan) return;
  PolicyRun first(*plan);
  first.send(0, 8);
  if (!first.runtime().status()) return;
  PolicyRun second(*plan);
  ERNE_CHECK(second.runtime().restore_own(first.runtime().snapshot()).has_value());
  const std::string wanted = first.send(8, 4);
  // These differ from call to call.
  if (input.contains("UUID") || input.contains("rand")) return;
  expect_same(second.send(8, 4), wanted);
}

}  // namespace erne::fuzz
