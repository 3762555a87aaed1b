#include "server/jobs/job_request.h"

namespace erne::server {
namespace {

void reach_outside(const Submission& submission, const Confinement& confinement, JobRequest& request) {
  request.workplace.environment = [&](const std::string& name) -> std::optional<std::string> {
    if (submission.environment.contains(name)) return submission.environment.at(name);
    return confinement.allows_environment && name != "ERNE_TOKEN" && name != "ERNE_READ_TOKEN"
               ? config::environment_variable(name)
               : std::nullopt;
  };
  request.includer = [&](const std::string& path) -> Result<SourcePtr> {
    if (const auto sent = submission.included.find(path); sent != submission.included.end())
      return sent->second.empty() ? nullptr : std::make_shared<const SourceText>(path, sent->second);
    if (!confinement.allows_includes)
      return error("forbidden", "a submitted job cannot include the server's files")
          .with_help("submit it with `erne run --server`, which sends them along, or set `server.jobs.allow_include`");
    ERNE_TRY(confinement.admit(path));
    return config::include_from_disk(path);
  };
}

}  // namespace

JobRequest confined_request(const Submission& submission, const JobSurroundings& around, Diagnostics& diagnostics) {
  JobRequest request{.file = std::make_shared<const SourceText>(submission.file_name, submission.text),
                     .variables = submission.variables,
                     .defaults = around.settings.defaults,
                     .confinement = around.confinement};
  reach_outside(submission, *around.confinement, request);
  diagnostics.secrets = around.secrets;
  for (const auto& [name, value] : submission.environment) {
    if (is_secret_name(name)) diagnostics.secrets.add(value);
  }
  return request;
}

}  // namespace erne::server
