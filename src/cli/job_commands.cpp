#include "base/text.h"
#include "cli/job_loading.h"
#include "cluster/fitness.h"
#include "engine/local/summary.h"
#include "launch/stop_on_signal.h"
#include "rehearsal/probe.h"

namespace erne::cli {

ExitStatus run_command(const JobArguments& arguments) {
  const auto started = std::chrono::steady_clock::now();
  Terminal terminal;
  const std::unique_ptr<LoadedJob> loaded = load_job(arguments, false, terminal);
  if (!loaded) return terminal.world_has_failed ? kFailed : kInvalid;
  const Job* job = loaded->job.get();
  JobReporter& reporter = *loaded->reporter;
  LocalHost host({[&](std::string_view data) { return terminal.print(data); },
                  [&](const Error& warning) { terminal.say(render(warning, Severity::Warning)); }, &reporter});
  const StopOnSignal signals(host);
  std::function<void(const Progress&)> show;
  if (terminal.shows_progress()) show = [&](const Progress& progress) { terminal.show(progress); };
  const RunResult result = run_job(*job, arguments.state_directory, host, show);
  if (result.failure) terminal.say(render(*result.failure));
  if (!result.stages.empty()) terminal.say(summarize(*job, result, std::chrono::steady_clock::now() - started));
  terminal.say(advice_on_resuming(result, arguments.state_directory.has_value()));
  const ExitStatus status = result.failure ? kFailed : kDone;
  if (!reporter.has_left_threads()) return status;
  // A plugin is still busy, so no destructor may run. What others have printed must come out all the same.
  std::fflush(nullptr);
  std::_Exit(status);
}

ExitStatus check_command(const JobArguments& arguments, bool connects) {
  Terminal terminal;
  JobArguments strict = arguments;
  strict.strict = true;
  strict.connects = connects;
  const std::unique_ptr<LoadedJob> loaded = load_job(strict, true, terminal);
  if (!loaded) return terminal.world_has_failed ? kFailed : kInvalid;
  Diagnostics found;
  set_properties(arguments, loaded->job->properties, terminal.secrets, found);
  cluster::try_layout(*loaded->job, arguments.engine, found);
  if (connects) rehearsal::probe(*loaded->job, found);
  terminal.say(found.render());
  if (found.errors() > 0) return found.may_pass() ? kFailed : kInvalid;
  terminal.say(fmt::format(
      "{} has no mistakes{}\n", arguments.file,
      loaded->job->is_whole() ? "" : " so far; --connect also checks what needs the columns of a database"));
  return kDone;
}

ExitStatus explain_command(const JobArguments& arguments) {
  Terminal terminal;
  const std::unique_ptr<LoadedJob> loaded = load_job(arguments, true, terminal);
  if (!loaded) return kInvalid;
  std::string text = explain(*loaded->job);
  Diagnostics found;
  const hosted::Topology topology = cluster::try_layout(*loaded->job, arguments.engine, found);
  terminal.say(found.render());
  if (found.errors() > 0) return kInvalid;
  if (arguments.engine != Engine::Local)
    text += fmt::format("\non {}\n{}", kEngineNames[static_cast<size_t>(arguments.engine)], hosted::explain(topology));
  if (const std::vector<std::string> lines = loaded->reporter->explain(); !lines.empty())
    text += fmt::format("\n{}\n", join(lines, "\n"));
  return print(terminal.secrets.masked(text));
}

}  // namespace erne::cli
