#pragma once

#include "engine/plan/job.h"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's own name
class App;
}

namespace erne {

/// What the command line says of a job.
struct JobArguments {
  std::string file;
  std::vector<std::string> variables;
  std::optional<std::string> state_directory;
  std::optional<std::string> name;
  bool strict = false;
  std::optional<std::string> settings;
  std::vector<std::string> plugin_directories;
  /// Whether a database may be asked for its columns.
  bool connects = true;
  Engine engine = Engine::Local;
  /// Of Flink or Spark, each as NAME=VALUE.
  std::vector<std::string> properties;
};

/// Lays those of -D over `properties`.
void set_properties(const JobArguments& job, std::map<std::string, std::string>& properties, Secrets& secrets,
                    Diagnostics& diagnostics);

/// The variables and the settings.
void add_surroundings(CLI::App& command, JobArguments& job);
void add_plugins_flag(CLI::App& command, JobArguments& job);
/// All of those, and the job file, --state and --strict.
void add_job_flags(CLI::App& command, JobArguments& job);
void add_name_flag(CLI::App& command, JobArguments& job);

/// For a runner's jar, which takes those flags alone.
Result<JobArguments> parse_job_arguments(std::vector<std::string> words);

}  // namespace erne
