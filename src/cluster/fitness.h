#pragma once

#include "engine/hosted/deployment.h"

/// What Flink and Spark can do with a job.
namespace erne::cluster {

/// Lays the job out, refuses what the engine cannot run, and says what will run otherwise than the job file suggests.
/// It takes into `layout` what the job's properties say of it. A local job, or one that is not whole, gets no nodes.
hosted::Topology fit_job(Job& job, hosted::Layout& layout, Diagnostics& diagnostics);

/// The same for a cluster that has no settings of its own.
inline hosted::Topology try_layout(Job& job, Engine engine, Diagnostics& diagnostics) {
  hosted::Layout layout{engine};
  return fit_job(job, layout, diagnostics);
}

}  // namespace erne::cluster
