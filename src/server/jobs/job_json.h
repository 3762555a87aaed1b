#pragma once

#include "engine/local/attempt.h"
#include "server/jobs/job_record.h"

/// Jobs in the shapes of SeaTunnel's REST API.
namespace erne::server {

/// Sets the record's `name`, `env` and `graph`.
void describe_job(const Job& job, const Secrets& secrets, JobRecord& record);
/// Sets its `amounts`, after a run of so many seconds.
void measure_job(const Job& job, const Progress& progress, double seconds, JobRecord& record);

std::string job_json(const JobRecord& record);
/// `yyyy-MM-dd HH:mm:ss`, in the machine's zone.
std::string local_time(int64_t milliseconds);

}  // namespace erne::server
