#include "cli/cluster_commands.h"

#include "cli/job_loading.h"
#include "cluster/flink_run.h"
#include "cluster/spark_run.h"
#include "engine/local/summary.h"
#include "launch/stop_on_signal.h"

namespace erne::cli {
namespace {

ExitStatus status_of_failure(const Error& failure) {
  return failure.code == "usage" || failure.code == "unsupported" ? kInvalid : kFailed;
}

ExitStatus follow_on_flink(cluster::Site& site, const ClusterArguments& given, Terminal& terminal) {
  const auto started = std::chrono::steady_clock::now();
  LocalHost host({[&](std::string_view data) { return terminal.print(data); },
                  [&](const Error& warning) { terminal.say(render(warning, Severity::Warning)); }});
  const StopOnSignal signals(host);
  cluster::FlinkRun run{given.address, given.authority_file, given.savepoint, given.detaches,
                        [&](const std::string& text) { terminal.say(text); }};
  if (terminal.shows_progress()) run.show = [&](const Progress& progress) { terminal.show(progress); };
  const Result<std::optional<cluster::FlinkOutcome>> outcome = cluster::run_on_flink(site, run, host);
  if (!outcome) terminal.say(render(outcome.error()));
  if (!outcome || !*outcome) return outcome ? kDone : status_of_failure(outcome.error());
  const auto& [result, failure, has_savepoint] = **outcome;
  terminal.say(failure);
  terminal.say(summarize(site.deployment.job, result, std::chrono::steady_clock::now() - started));
  terminal.say(has_savepoint ? "With --from-savepoint, it goes on from there\n"
                             : advice_on_resuming(result, site.pack.arguments.state_directory.has_value()));
  return failure.empty() ? kDone : kFailed;
}

}  // namespace

ExitStatus run_on_cluster(const JobArguments& arguments, const ClusterArguments& cluster) {
  Terminal terminal;
  Diagnostics diagnostics;
  const std::shared_ptr<cluster::Site> site =
      cluster::pack_job(arguments, [&](const std::string& text) { terminal.say(text); }, diagnostics);
  if (!tell_diagnostics(arguments, diagnostics, terminal)) return terminal.world_has_failed ? kFailed : kInvalid;
  if (arguments.engine == Engine::Flink) return follow_on_flink(*site, cluster, terminal);
  return report(cluster::run_on_spark(*site, cluster.address), kFailed);
}

}  // namespace erne::cli
