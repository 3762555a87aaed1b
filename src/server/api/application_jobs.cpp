#include "server/api/alerting.h"
#include "server/jobs/job_service.h"

namespace erne::server {
namespace {

class ApplicationJobs final : public app::Jobs {
 public:
  explicit ApplicationJobs(JobService& jobs) : jobs_(jobs) {}

  Result<std::string> start(int64_t id, const std::string& name, const std::string& text,
                            const config::Variables& variables) override {
    const auto submit = [&](bool restores) {
      return jobs_.submit({{id, restores, {name + ".conf", text, name, variables}}}).transform([](const auto& jobs) {
        return jobs[0].remarks;
      });
    };
    Result<std::string> started = submit(jobs_.find(id).has_value());
    if (started || started.error().code != kStateOfAnotherJob) return started;
    ERNE_TRY(jobs_.remove(id));
    return submit(false).transform([](const std::string& remarks) {
      return remarks + "it now reads or writes elsewhere, and so begins without the state of its last run";
    });
  }

  Status stop(int64_t id) override { return jobs_.stop(id, true); }
  Status remove(int64_t id) override { return jobs_.remove(id); }

  [[nodiscard]] std::optional<Standing> find(int64_t id) const override {
    return jobs_.find(id).transform([](const JobRecord& job) { return Standing{job.state, job.failure}; });
  }

 private:
  JobService& jobs_;
};

}  // namespace

std::unique_ptr<app::Jobs> application_jobs(JobService& jobs) { return std::make_unique<ApplicationJobs>(jobs); }

}  // namespace erne::server
