#pragma once

#include "launch/job_arguments.h"
#include "report/job_reporter.h"

namespace erne {

/// Those of --plugins and of ERNE_PLUGIN_PATH.
std::vector<fs::path> plugin_directories(const JobArguments& arguments);

/// A job with all that the command line puts around it. Its parts refer to one another, so it stays where it is.
struct LoadedJob {
  config::Workplace workplace;
  config::Includer includer = config::include_from_disk;
  /// Is told that a source is tried again. Without it, none is.
  std::function<void(const std::string&)> say;

  config::Variables variables;
  Settings settings;
  std::unique_ptr<Job> job;
  std::unique_ptr<JobReporter> reporter;

  /// In this order. They report all mistakes.
  void read_settings(const JobArguments& arguments, Diagnostics& diagnostics);
  void read_job(const JobArguments& arguments, bool only_checking, Diagnostics& diagnostics);
};

}  // namespace erne
