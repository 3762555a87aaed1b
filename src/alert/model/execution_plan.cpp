#include "alert/model/rule.h"
#include "base/text.h"
#include "policy/functions/types.h"
#include "policy/plan/spreading.h"

namespace erne::alert {
namespace {

Json columns_json(std::span<const Field> fields) {
  Json columns = Json::array();
  for (const Field& field : fields)
    columns.push_back(
        {{"name", field.name}, {"type", field.type.is_nested() ? "object" : policy::type_name(field.type)}});
  return columns;
}

/// The columns of a stream that a query groups by, or that the equalities of its join compare.
std::vector<std::string> key_columns(const policy::QueryPlan& query, const policy::StreamPlan& stream, size_t index) {
  std::vector<expr::Expr> keys;
  if (const auto* source = std::get_if<policy::SourcePlan>(&query.input); source != nullptr && source->stream == index)
    keys = query.select.groups;
  if (const auto* join = std::get_if<policy::JoinPlan>(&query.input)) {
    for (const policy::JoinPlan::Side& side : join->sides) {
      if (side.source.stream == index) keys = side.index.keys;
    }
  }
  std::vector<std::string> names;
  for (const expr::Expr& key : keys) {
    if (key->op == expr::Op::Input && key->index < stream.fields.size())
      names.push_back(stream.fields[key->index].name);
  }
  return names;
}

Json proposed_partition(const policy::Plan& plan, size_t index) {
  const policy::StreamPlan& stream = plan.streams[index];
  Json proposal{{"streamId", stream.name}, {"type", "SHUFFLE"}, {"columns", Json::array()}, {"sortSpec", nullptr}};
  for (const size_t reader : stream.readers.queries) {
    const policy::QueryPlan& query = plan.queries[reader];
    if (const std::vector<std::string> key = key_columns(query, stream, index); !key.empty())
      proposal.update({{"type", "GROUPBY"}, {"columns", key}});
    for (const policy::SourcePlan* source : query.sources()) {
      const std::optional<policy::WindowPlan>& window = source->window;
      if (source->stream != index || !window || !window->time || !window->duration) continue;
      proposal["sortSpec"] = {{"windowPeriod", fmt::format("PT{}S", static_cast<double>(*window->duration) / 1000)},
                              {"windowMargin", *window->duration / 5}};
    }
  }
  return proposal;
}

}  // namespace

Json execution_plan(const Rule& rule) {
  Json described{{"inputStreams", Json::object()},
                 {"outputStreams", Json::object()},
                 {"streamPartitions", Json::array()},
                 {"executionPlanSource", rule.definition.text},
                 {"executionPlanDesc", ""}};
  const auto* plan = std::get_if<policy::Plan>(&rule.logic);
  for (const Rule::Input& input : rule.inputs) {
    described["inputStreams"][input.stream->id] = columns_json(input.fields);
    if (plan != nullptr) described["streamPartitions"].push_back(proposed_partition(*plan, input.planned));
  }
  for (const Rule::Output& output : rule.outputs) described["outputStreams"][output.name] = columns_json(output.fields);
  if (plan == nullptr) return described;
  std::vector<policy::Used> on_the_clock;
  for (const policy::StreamPlan& stream : plan->streams) on_the_clock.emplace_back(stream.fields.size());
  described["executionPlanDesc"] = join(policy::explain(*plan, policy::plan_spreading(*plan, on_the_clock)), "\n");
  return described;
}

}  // namespace erne::alert
