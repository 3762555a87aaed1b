#include "server/jobs/flink_sql_run.h"
#include "server/jobs/job_run.h"

namespace erne::server {

std::unique_ptr<Run> Run::make(const JobSurroundings& around, JobRecord record, Submission submission) {
  if (submission.file_name == kFlinkSqlFile)
    return make_flink_sql_run(around, std::move(record), std::move(submission));
  return std::make_unique<JobRun>(around, std::move(record), std::move(submission));
}

}  // namespace erne::server
