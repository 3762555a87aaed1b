#pragma once

#include "server/jobs/job_record.h"
#include "store/engine/store.h"

namespace erne::server {

/// Makes a job that has ended a row that queries can find.
Status write_job_entity(store::Store& entities, const JobRecord& job);

}  // namespace erne::server
