#pragma once

#include "server/jobs/job_run.h"

namespace erne::server {

/// How a server plans a job: it reaches only what the submission brings along, or the settings allow. Adds the secrets
/// that are known so far. The result refers to the first two.
JobRequest confined_request(const Submission& submission, const JobSurroundings& around, Diagnostics& diagnostics);

}  // namespace erne::server
