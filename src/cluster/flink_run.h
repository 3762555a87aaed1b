#pragma once

#include "cluster/pack.h"
#include "engine/local/runner.h"

namespace erne::cluster {

struct FlinkRun {
  std::optional<std::string> address;
  std::string authority_file;
  std::optional<std::string> savepoint;
  /// Prints the job's id, and returns once it is submitted.
  bool detaches = false;
  /// For standard error, and for figures while the job runs.
  std::function<void(const std::string&)> say;
  std::function<void(const Progress&)> show;
};

struct FlinkOutcome {
  RunResult result;
  /// As the cluster has worded it.
  std::string failure;
  /// Flink has stopped it, and has removed its checkpoints.
  bool has_savepoint = false;
};

/// Submits the job, or finds it still running from an earlier call with the same state, and follows it to its end.
/// `host` prints, and is asked to stop. Nothing if it was only submitted.
Result<std::optional<FlinkOutcome>> run_on_flink(Site& site, const FlinkRun& run, LocalHost& host);

}  // namespace erne::cluster
