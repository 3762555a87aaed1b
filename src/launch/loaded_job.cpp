#include "launch/loaded_job.h"

#include <thread>

#include "base/text.h"
#include "config/variables.h"
#include "engine/local/state_directory.h"
#include "launch/plugins.h"

namespace erne {

std::vector<fs::path> plugin_directories(const JobArguments& arguments) {
  std::vector<fs::path> directories(arguments.plugin_directories.begin(), arguments.plugin_directories.end());
  const std::string listed = config::environment_variable("ERNE_PLUGIN_PATH").value_or("");
  // An empty entry must not mean the current directory, since loading a library runs it.
  for (const std::string_view directory : split(listed, ":")) {
    if (!directory.empty()) directories.emplace_back(directory);
  }
  return directories;
}

void LoadedJob::read_settings(const JobArguments& arguments, Diagnostics& diagnostics) {
  Result<config::Variables> parsed = config::parse_variables(arguments.variables);
  if (!diagnostics.accept(parsed)) return;
  variables = std::move(*parsed);
  settings = load_settings(arguments.settings, variables, arguments.strict ? Severity::Error : Severity::Warning,
                           diagnostics, workplace);
}

void LoadedJob::read_job(const JobArguments& arguments, bool only_checking, Diagnostics& diagnostics) {
  const Result<SourcePtr> file = workplace.read(arguments.file);
  if (!diagnostics.accept(file)) return;
  JobRequest request{*file,         variables,         arguments.state_directory, arguments.strict,
                     only_checking, settings.defaults, arguments.connects};
  request.workplace = workplace;
  request.includer = includer;
  request.engine = arguments.engine;
  if (arguments.state_directory && arguments.engine == Engine::Local)
    request.saved_state = std::bind_front(StateDirectory::position_of, *arguments.state_directory);
  if (!only_checking && say) {
    request.before_retry = [&](const Error& warning, Milliseconds pause) {
      say(diagnostics.secrets.masked(render(warning, Severity::Warning)));
      std::this_thread::sleep_for(pause);
    };
  }
  std::optional<Job> planned = plan_job(request, all_plugins(), diagnostics);
  if (planned) job = std::make_unique<Job>(std::move(*planned));
  if (job && arguments.name) job->settings.name = *arguments.name;
}

}  // namespace erne
