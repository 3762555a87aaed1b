#include "base/text.h"
#include "cli/loaded_job.h"
#include "cli/stop_on_signal.h"
#include "engine/local/summary.h"
#include "rehearsal/probe.h"

namespace erne::cli {

ExitStatus run_command(const JobArguments& arguments) {
  const auto started = std::chrono::steady_clock::now();
  Terminal terminal;
  const std::unique_ptr<LoadedJob> loaded = LoadedJob::load(arguments, false, terminal);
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
  if (result.end == RunResult::End::Stopped || (result.end == RunResult::End::Failed && result.checkpoint > 0))
    terminal.say(arguments.state_directory ? "The same command goes on from there\n"
                                           : "Without --state, another run starts from the beginning\n");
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
  const std::unique_ptr<LoadedJob> loaded = LoadedJob::load(strict, true, terminal);
  if (!loaded) return terminal.world_has_failed ? kFailed : kInvalid;
  Diagnostics found;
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
  const std::unique_ptr<LoadedJob> loaded = LoadedJob::load(arguments, true, terminal);
  if (!loaded) return kInvalid;
  std::string text = explain(*loaded->job);
  if (const std::vector<std::string> lines = loaded->reporter->explain(); !lines.empty())
    text += fmt::format("\n{}\n", join(lines, "\n"));
  return print(terminal.secrets.masked(text));
}

}  // namespace erne::cli
