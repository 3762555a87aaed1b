#include "launch/job_arguments.h"

#include <CLI/CLI.hpp>

namespace erne {

void set_properties(const JobArguments& job, std::map<std::string, std::string>& properties, Secrets& secrets,
                    Diagnostics& diagnostics) {
  for (const std::string& property : job.properties) {
    const size_t sign = property.find('=');
    if (sign == std::string::npos || sign == 0) diagnostics.fail(error("usage", "-D needs NAME=VALUE"));
    const std::string& value = properties[property.substr(0, sign)] = property.substr(sign + 1);
    if (is_secret_name(property.substr(0, sign))) secrets.add(value);
  }
}

void add_surroundings(CLI::App& command, JobArguments& job) {
  command.add_option("-i,--variable", job.variables, "A value for ${name}; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--settings", job.settings, "A seatunnel.yaml, for events and lineage; or set ERNE_SETTINGS")
      ->type_name("FILE");
}

void add_plugins_flag(CLI::App& command, JobArguments& job) {
  command
      .add_option("--plugins", job.plugin_directories,
                  "A directory of handler plugins, beside those of ERNE_PLUGIN_PATH")
      ->type_name("DIR")
      ->allow_extra_args(false);
}

void add_job_flags(CLI::App& command, JobArguments& job) {
  command.add_option("-c,--config,JOB", job.file, "The job file: HOCON, or JSON if it ends in .json")
      ->required()
      ->type_name("FILE");
  add_surroundings(command, job);
  command.add_option("--state", job.state_directory, "Where checkpoints are kept; the same command resumes from there")
      ->type_name("DIR")
      ->check([](const std::string& path) { return path.empty() ? "it cannot be empty" : ""; });
  add_plugins_flag(command, job);
  command.add_flag("--strict", job.strict, "Make an unknown option an error, as check always does");
}

void add_name_flag(CLI::App& command, JobArguments& job) {
  command.add_option("-n,--name", job.name, "The job's name, in place of env.job.name");
}

Result<JobArguments> parse_job_arguments(std::vector<std::string> words) {
  JobArguments job;
  CLI::App app("", "JAR");
  add_job_flags(app, job);
  add_name_flag(app, job);
  app.allow_extras();
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::ParseError& failure) {
    return error("usage", "{}", failure.get_exit_code() == 0 ? "no job is run" : failure.what()).with_help(app.help());
  }
  // They are not shown, since one may be half of a secret.
  if (app.remaining_size() > 0) return error("usage", "an argument is unknown, or one too many").with_help(app.help());
  return job;
}

}  // namespace erne
