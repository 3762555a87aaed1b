#include "capi/handles.h"
#include "cluster/fitness.h"
#include "cluster/properties.h"
#include "engine/hosted/splits.h"

namespace erne::capi {
namespace {

std::string list_of(const cluster::Properties& properties) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : properties) entries.push_back(as_list({name, value}));
  return as_list(entries);
}

std::string graph_of(const cluster::Site& site) {
  const hosted::Deployment& deployment = site.deployment;
  std::vector<std::string> nodes;
  for (const hosted::Node& node : deployment.topology.nodes) {
    const Source* source = deployment.job.stages[node.stage].source();
    const Enumerator* enumerator = source != nullptr ? source->enumerator() : nullptr;
    const std::optional<Milliseconds> interval =
        enumerator != nullptr ? enumerator->discovery_interval() : std::nullopt;
    nodes.push_back(
        as_list({std::string(hosted::Node::kRoleNames[static_cast<size_t>(node.role)]), node.id, node.name,
                 std::to_string(node.parallelism), std::to_string(interval.value_or(Milliseconds()).count())}));
  }
  std::vector<std::string> links;
  for (const hosted::Link& link : deployment.topology.links)
    links.push_back(as_list({std::to_string(link.from), std::to_string(link.to),
                             std::string(hosted::Link::kKindNames[static_cast<size_t>(link.kind)])}));
  return as_list({deployment.job.settings.name, std::to_string(site.layout.key_groups), as_list(nodes), as_list(links),
                  list_of(cluster::required_properties(deployment.job, site.layout.engine)),
                  list_of(cluster::usual_properties(deployment.job, site.layout.engine))});
}

Result<JobArguments> arguments_for(std::string_view engine, std::string_view list) {
  ERNE_ASSIGN(JobArguments arguments, items_of(list).and_then(parse_job_arguments));
  if (engine != "flink" && engine != "spark") return error("usage", "the engine is `flink` or `spark`");
  arguments.engine = engine == "flink" ? Engine::Flink : Engine::Spark;
  if (arguments.engine == Engine::Spark || !arguments.state_directory) return arguments;
  return error("usage", "--state is for `erne run --engine flink`")
      .with_help("with `flink run`, resume by its own --fromSavepoint");
}

}  // namespace

extern "C" {

void erne_pack(const char* engine, const char* arguments, size_t size, erne_reply* reply) {
  Diagnostics diagnostics;
  answer(reply, nullptr, [&]() -> Result<std::string> {
    ERNE_ASSIGN(JobArguments given, arguments_for(engine, {arguments, size}));
    const std::shared_ptr<cluster::Site> site = cluster::pack_job(std::move(given), nullptr, diagnostics);
    return site ? as_list({site->pack.encode(), diagnostics.render()}) : "";
  });
  if (diagnostics.errors() > 0) *reply = {diagnostics.may_pass() ? ERNE_MAY_PASS : ERNE_INVALID, diagnostics.render()};
}

erne_job* erne_job_open(const char* pack, size_t size, size_t parallelism, size_t key_groups, erne_reply* reply) {
  return answer(reply, nullptr, [&] {
    return cluster::unpack_job({pack, size}, parallelism, key_groups)
        .transform(hand_over<erne_job, std::shared_ptr<cluster::Site>>);
  });
}

void erne_job_close(erne_job* job) { destroy(job); }

void erne_job_graph(const erne_job* job, erne_reply* reply) {
  answer(reply, job->site.get(), [&] { return Result<std::string>(graph_of(*job->site)); });
}

void erne_job_splits(const erne_job* job, size_t node, const char* known, size_t size, erne_reply* reply) {
  answer(reply, job->site.get(), [&]() -> Result<std::string> {
    const hosted::Deployment& deployment = job->site->deployment;
    if (node >= deployment.topology.nodes.size() || deployment.stage_of(node).source() == nullptr)
      return error("usage", "node {} is no source", node);
    std::mutex mutex;
    std::string warnings;
    LocalHost host({nullptr, [&](const Error& warning) {
                      const std::scoped_lock lock(mutex);
                      warnings += deployment.worded(warning, Severity::Warning);
                    }});
    ERNE_ASSIGN(const std::vector<std::string> earlier, items_of({known, size}));
    ERNE_ASSIGN(const std::vector<std::string> found, hosted::find_splits(deployment.stage_of(node), host, earlier));
    return as_list({as_list(found), warnings});
  });
}

}  // extern "C"
}  // namespace erne::capi
