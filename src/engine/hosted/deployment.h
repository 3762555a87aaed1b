#pragma once

#include "engine/hosted/topology.h"

namespace erne::hosted {

/// A job as each process of a cluster has planned it. Nothing changes it, so all threads there share it.
struct Deployment {
  Job job;
  Topology topology;
  /// For a job that starts anew. One that resumes finds its own in its state.
  uint64_t job_id = 0;
  Secrets secrets;

  [[nodiscard]] const Stage& stage_of(size_t node) const { return job.stages[topology.nodes[node].stage]; }
  [[nodiscard]] std::string worded(const Error& said, Severity severity = Severity::Error) const {
    return secrets.masked(render(said, severity));
  }
};

}  // namespace erne::hosted
