#include "base/file.h"
#include "cli/job_loading.h"
#include "foreign/flink_client.h"

namespace erne::cli {
namespace {

Result<lineage::Graph> graph_of_flink_sql(const std::string& file, const lineage::Naming& naming,
                                          Diagnostics& diagnostics) {
  ERNE_ASSIGN(const foreign::SqlScript script, read_source(file).and_then(foreign::SqlScript::parse));
  ERNE_ASSIGN(const foreign::FlinkClient client, foreign::FlinkClient::find(std::nullopt, [] { return true; }));
  ERNE_ASSIGN(foreign::FlinkClient::Plan plan, client.plan(script, naming, diagnostics));
  return std::move(plan.graph);
}

}  // namespace

ExitStatus lineage_command(const JobArguments& arguments, const LineageArguments& what, Style style) {
  constexpr size_t kLargestPlan = size_t{64} << 20U;
  Terminal terminal;
  Diagnostics diagnostics;
  LoadedJob loaded;
  loaded.read_settings(arguments, diagnostics);
  Result<lineage::Graph> graph;
  if (what.flink_sql) {
    graph = graph_of_flink_sql(*what.flink_sql, loaded.settings.naming, diagnostics);
    diagnostics.accept(graph);
  } else if (const std::optional<std::string>& flink_plan = what.flink_plan) {
    graph = read_file(*flink_plan, kLargestPlan).and_then([&](const std::string& plan) {
      return lineage::graph_of_flink_plan(plan, *flink_plan, loaded.settings.naming, diagnostics);
    });
    diagnostics.accept(graph);
  } else {
    loaded.read_job(arguments, true, diagnostics);
    if (loaded.job) graph = lineage::graph_of_job(*loaded.job, loaded.settings.naming, diagnostics);
  }
  terminal.secrets = diagnostics.secrets;
  terminal.say(diagnostics.render());
  if (diagnostics.errors() > 0) return kInvalid;
  if (graph->empty() && style == Style::Text) terminal.say("No output is a dataset with a name\n");
  return print(style == Style::Json ? as_json(*graph) : style == Style::Mermaid ? as_mermaid(*graph) : as_text(*graph));
}

}  // namespace erne::cli
