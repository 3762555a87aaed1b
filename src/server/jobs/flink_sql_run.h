#pragma once

#include "server/jobs/run.h"

namespace erne::server {

/// The file name of a submission that is Flink SQL. No job file gets it.
inline constexpr std::string_view kFlinkSqlFile = "flink/job.sql";
inline constexpr std::string_view kFlinkSqlMode = "FLINK_SQL";
/// Such a submission has this variable, `true` or `false`, for whether to report its lineage.
inline constexpr std::string_view kLineageVariable = "lineage";

/// The job runs on Flink, and the server follows it.
std::unique_ptr<Run> make_flink_sql_run(const JobSurroundings& around, JobRecord record, Submission submission);

}  // namespace erne::server
