#pragma once

#include "cli/commands.h"

namespace erne::cli {

struct ClusterArguments {
  std::optional<std::string> address;
  std::optional<std::string> savepoint;
  std::string authority_file;
  bool detaches = false;
};

/// For a job whose `engine` is Flink or Spark.
ExitStatus run_on_cluster(const JobArguments& arguments, const ClusterArguments& cluster);

}  // namespace erne::cli
