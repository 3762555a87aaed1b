#include "sql/query/compile.h"
#include "transform/row/lowering.h"
#include "transform/row/plugins.h"

namespace erne {
namespace {

struct ParsedQuery {
  config::Node source;
  sql::Query query;
};

struct SqlOptions {
  enum class Engine : uint8_t { Zeta, Internal };

  ParsedQuery parsed;
  Engine engine = Engine::Zeta;
};

void lower_sql(const SqlOptions& options, const Setup& setup, expr::Program& program) {
  auto steps = sql::compile(options.parsed.query, options.parsed.source, program.input->fields, setup.diagnostics);
  if (steps) program.steps = std::move(*steps);
}

}  // namespace

template <>
struct OptionType<ParsedQuery> {
  static std::string name() { return "string"; }
  static std::string show(const ParsedQuery& /*value*/) { return {}; }
  static Result<ParsedQuery> read(const config::Node& node) {
    return sql::parse_query(node).transform([&](sql::Query query) { return ParsedQuery{node, std::move(query)}; });
  }
};

Plugin sql_transform() {
  Declaration<SqlOptions> declaration(Role::Transform, "Sql",
                                      "Selects, computes and filters with SQL, one row at a time.");
  declaration
      .required("query", &SqlOptions::parsed, "`SELECT ... FROM dual [LATERAL VIEW EXPLODE(...) AS name] [WHERE ...]`.")
      .choice("engine", &SqlOptions::engine, {"ZETA", "INTERNAL"}, "Both are Erne's own.")
      .rejecting_rows()
      .example(R"(query = "select upper(name) as name, age + 1 as age from dual where age >= 18")");
  return row::lowered_by(declaration, lower_sql);
}

}  // namespace erne
