#include "cli/job_loading.h"

#include "base/text.h"

namespace erne::cli {

std::unique_ptr<LoadedJob> load_job(const JobArguments& arguments, bool only_checking, Terminal& terminal) {
  Diagnostics diagnostics;
  auto loaded = std::make_unique<LoadedJob>();
  loaded->say = [&](const std::string& text) { terminal.say(text); };
  loaded->read_settings(arguments, diagnostics);
  loaded->read_job(arguments, only_checking, diagnostics);
  if (loaded->job && loaded->job->is_whole() && diagnostics.errors() == 0)
    loaded->reporter =
        std::make_unique<JobReporter>(*loaded->job, loaded->settings, plugin_directories(arguments),
                                      arguments.strict ? Severity::Error : Severity::Warning, diagnostics);
  return tell_diagnostics(arguments, diagnostics, terminal) ? std::move(loaded) : nullptr;
}

bool tell_diagnostics(const JobArguments& arguments, const Diagnostics& diagnostics, Terminal& terminal) {
  terminal.secrets = diagnostics.secrets;
  terminal.say(diagnostics.render());
  if (diagnostics.errors() == 0) return true;
  terminal.world_has_failed = diagnostics.may_pass();
  if (!terminal.world_has_failed)
    terminal.say(fmt::format("{} has {}\n", arguments.file, counted(diagnostics.distinct_errors(), "mistake")));
  return false;
}

}  // namespace erne::cli
