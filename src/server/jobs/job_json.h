#pragma once

#include "engine/local/attempt.h"
#include "event/message.h"
#include "server/jobs/job_details.h"

/// Jobs in the shapes of SeaTunnel's REST API, and in Erne's own.
namespace erne::server {

/// Sets the record's `name`, `env` and `graph`.
void describe_job(const Job& job, const Secrets& secrets, JobRecord& record);
/// Sets its `amounts`, after a run of so many seconds.
void measure_job(const Job& job, const Progress& progress, double seconds, JobRecord& record);

std::string job_json(const JobRecord& record);
std::string summary_json(const JobRecord& record);
std::string details_json(const JobRecord& record, const JobDetails& details);

event::Json number_or_null(std::optional<int64_t> number);
/// `yyyy-MM-dd HH:mm:ss`, in the machine's zone.
std::string local_time(int64_t milliseconds);

}  // namespace erne::server
