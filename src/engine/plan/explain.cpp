#include "base/text.h"
#include "engine/plan/job.h"

namespace erne {
namespace {

std::string label_of(const Job& job, const Stage::Edge& edge) {
  const Stage& stage = job.stages[edge.stage];
  return stage.labels[edge.output].empty() ? "the " + stage.plugin->name : stage.labels[edge.output];
}

std::vector<std::string> explain_source(const Stage& stage) {
  constexpr size_t kLongestFilterShown = 400;
  std::vector<std::string> lines{
      fmt::format("{}, decoded on {}", counted(stage.subtasks, "reader"), counted(stage.parallelism, "thread"))};
  std::vector<std::string> skipped;
  for (size_t column = 0; column < stage.demand.columns.size(); ++column) {
    if (!stage.demand.columns[column]) skipped.push_back(stage.tables[0]->fields[column].name);
  }
  if (!skipped.empty()) lines.push_back("nothing reads " + join(skipped));
  const std::string& filter = stage.demand.filter_text;
  if (stage.demand.filter)
    lines.push_back("screens rows as they are decoded: " +
                    (filter.size() > kLongestFilterShown ? "by the filters of all queries" : filter));
  return lines;
}

}  // namespace

std::string Stage::title() const {
  const std::string which = source() != nullptr ? source()->identity()
                            : sink() != nullptr ? sink()->identity()
                                                : join(std::span(labels).first(dead_letters.value_or(labels.size())));
  return fmt::format("{} {}{}{}", kRoleNames[static_cast<size_t>(plugin->role)], plugin->name,
                     which.empty() ? "" : " (" + which + ")", table_path.empty() ? "" : " for " + table_path);
}

std::string explain(const Job& job) {
  const JobSettings& settings = job.settings;
  std::string out = fmt::format(
      "job {}: {}, {}\n", settings.name, settings.mode == JobMode::Batch ? "BATCH" : "STREAMING",
      settings.checkpoint_interval ? fmt::format("a checkpoint every {} ms", settings.checkpoint_interval->count())
                                   : "one commit at the end");
  for (const Stage& stage : job.stages) {
    std::vector<std::string> lines;
    if (stage.source() != nullptr) lines = explain_source(stage);
    if (stage.transform() != nullptr) lines = stage.transform()->explain();
    if (const Sink* sink = stage.sink()) {
      lines = sink->explain();
      lines.insert(lines.begin(),
                   fmt::format("{}, {}", counted(stage.subtasks, "writer"),
                               sink->exactly_once() ? "exactly once" : "may repeat rows after a failure"));
    }
    out += fmt::format("\n{}\n", stage.title());
    for (const Stage::Edge& edge : stage.inputs) out += fmt::format("  from {}\n", label_of(job, edge));
    for (const std::string& line : lines) out += fmt::format("  {}\n", line);
    for (size_t output = 0; output < stage.tables.size(); ++output) {
      out += fmt::format("  gives {}({})\n", stage.labels[output].empty() ? "" : stage.labels[output] + " ",
                         describe_fields(stage.tables[output]->fields));
    }
  }
  return out;
}

}  // namespace erne
