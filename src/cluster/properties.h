#pragma once

#include "engine/hosted/deployment.h"

/// How Flink and Spark must be set up for a job.
namespace erne::cluster {

using Properties = std::map<std::string, std::string>;

/// The commit protocol rests on these.
const Properties& fixed_for_flink();
/// Where the job's `env` gives this option, if it does.
Span span_in_env(const Job& job, std::string_view name);

/// Those that hold whatever the cluster says, and those for where it says nothing.
Properties required_properties(const Job& job, Engine engine);
Properties usual_properties(const Job& job, Engine engine);

}  // namespace erne::cluster
