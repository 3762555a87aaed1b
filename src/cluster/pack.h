#pragma once

#include "engine/hosted/deployment.h"
#include "launch/loaded_job.h"

namespace erne::cluster {

/// All that another machine needs to plan a job as this one did: the command line, and each file and variable that
/// planning has read. It holds the job's secrets.
struct Pack {
  std::string version;
  /// Its paths are absolute, but for those of the files below.
  JobArguments arguments;
  std::string directory;
  std::map<std::string, std::string> environment;
  std::map<std::string, std::string> files;
  /// A line for each block. Columns that are inferred or asked for could come out otherwise there.
  std::vector<std::string> outline;
  uint64_t job_id = 0;
  uint64_t run_number = 1;
  /// Whether `erne run` waits to hear what the job prints.
  bool is_followed = false;

  [[nodiscard]] std::string encode() const;
  static Result<Pack> decode(std::string_view bytes);
};

/// A job that is planned for a cluster, in one of its processes.
struct Site {
  Pack pack;
  Settings settings;
  hosted::Deployment deployment;
  hosted::Layout layout;
};

/// Plans the job where it is submitted, and reports all mistakes and all that the engine cannot do. `say` is as in
/// LoadedJob.
std::shared_ptr<Site> pack_job(JobArguments arguments, std::function<void(const std::string&)> say,
                               Diagnostics& diagnostics);

/// Plans it again anywhere else. The numbers are the engine's own, as in hosted::Layout.
Result<std::shared_ptr<Site>> unpack_job(std::string_view pack, size_t parallelism, size_t key_groups);

}  // namespace erne::cluster
