#pragma once

#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/job_reporter.h"

namespace erne::cli {

/// Those of --plugins and of ERNE_PLUGIN_PATH.
std::vector<fs::path> plugin_directories(const JobArguments& arguments);

/// A job with all that the command line puts around it. Its parts refer to one another, so it stays where it is.
struct LoadedJob {
  config::Variables variables;
  Settings settings;
  std::unique_ptr<Job> job;
  std::unique_ptr<JobReporter> reporter;

  /// In this order. They report all mistakes.
  void read_settings(const JobArguments& arguments, Diagnostics& diagnostics);
  void read_job(const JobArguments& arguments, bool only_checking, Terminal& terminal, Diagnostics& diagnostics);

  /// Does both and makes the reporter, and tells the user. Returns nullptr if there was a mistake.
  static std::unique_ptr<LoadedJob> load(const JobArguments& arguments, bool only_checking, Terminal& terminal);
};

}  // namespace erne::cli
