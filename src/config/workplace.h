#pragma once

#include "base/file.h"
#include "config/variables.h"

namespace erne::config {

/// Where a job was started. On a cluster that is another machine, whose files and variables came along with the job.
struct Workplace {
  std::function<std::optional<std::string>(const std::string&)> environment = environment_variable;
  /// For settings and policies.
  std::function<Result<SourcePtr>(const fs::path&)> read = read_source;
  /// Where the relative paths of data begin. Empty is the current directory.
  fs::path directory;
};

}  // namespace erne::config
