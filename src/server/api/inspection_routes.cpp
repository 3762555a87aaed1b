#include <ranges>
#include <set>

#include "base/text.h"
#include "server/api/alerting.h"
#include "server/api/routes.h"
#include "server/api/seats.h"
#include "server/jobs/job_file.h"
#include "server/jobs/job_json.h"
#include "server/jobs/job_lineage.h"
#include "server/jobs/job_request.h"

namespace erne::server {
namespace {

class InspectionRoutes {
 public:
  explicit InspectionRoutes(const JobService& jobs) : jobs_(jobs) {}

  Result<Reply> list(Request& request) const {
    const std::vector<std::string> known(event::kJobStateNames.begin(), event::kJobStateNames.end());
    std::vector<std::string> states;
    for (const std::string& state : request.parameters.take_all("status")) {
      if (!state.empty() && !std::ranges::contains(known, states.emplace_back(to_upper(state))))
        return error("bad-value", "no job is {}", quote(state)).with_help(suggest(state, known));
    }
    const std::string name = to_lower(request.parameters.take("name").value_or(""));
    ERNE_ASSIGN(const int64_t page, request.parameters.take_number("page", 1, 1, INT32_MAX));
    ERNE_ASSIGN(const int64_t rows, request.parameters.take_number("rows", 50, 1, 1000));
    std::vector<JobRecord> all = every_job();
    std::map<std::string, size_t> counts;
    for (const JobRecord& job : all) ++counts[std::string(name_of(job.state))];
    std::erase_if(all, [&](const JobRecord& job) {
      return (!states.empty() && !std::ranges::contains(states, name_of(job.state))) ||
             !to_lower(job.name).contains(name);
    });
    std::vector<std::string> data;
    std::ranges::transform(all | std::views::drop((page - 1) * rows) | std::views::take(rows), std::back_inserter(data),
                           summary_json);
    return Reply{
        fmt::format(R"({{"data":[{}],"total":{},"counts":{}}})", join(data, ","), all.size(), event::to_text(counts))};
  }

  Result<Reply> one(Request& request) const {
    ERNE_ASSIGN(const int64_t id, parse_job_id(request.argument));
    ERNE_ASSIGN(const auto job, jobs_.details(id));
    return Reply{details_json(job.first, job.second)};
  }

  Result<Reply> sample(Request& request) const {
    ERNE_ASSIGN(const int64_t id, parse_job_id(request.argument));
    SampleOrder order{request.parameters.take("step").value_or("")};
    if (order.step.empty()) return error("missing-option", "`step` is missing").with_help("give its number or its id");
    ERNE_ASSIGN(const int64_t output, request.parameters.take_number("output", -1, 0, INT64_MAX));
    if (output >= 0) order.output = output;
    ERNE_ASSIGN(order.rows, request.parameters.take_number("rows", 20, 1, 1000));
    ERNE_ASSIGN(const int64_t seconds, request.parameters.take_number("wait", 5, 0, 30));
    order.patience = std::chrono::seconds(seconds);
    ERNE_ASSIGN(const std::shared_ptr<JobTaps> taps, jobs_.taps(id));
    ERNE_ASSIGN(const std::shared_ptr<void> seat, samples_.take());
    ERNE_ASSIGN(std::string json, taps->sample(order));
    return Reply{std::move(json)};
  }

  Result<Reply> file(Request& request) const {
    ERNE_ASSIGN(const int64_t id, parse_job_id(request.argument));
    ERNE_ASSIGN(const auto job, jobs_.details(id));
    ERNE_ASSIGN(const Submission submission, jobs_.folder(id).submission());
    Diagnostics found;
    JobRequest planned = confined_request(submission, jobs_.surroundings(), found);
    planned.connects = false;
    planned.only_checking = planned.is_offline = true;
    // Without its details, only the plugins can tell which of their options are secrets.
    if (job.second.vitals.mode.empty()) std::ignore = plan_job(planned, jobs_.surroundings().plugins, found);
    const std::string text = masked_job_file(submission, job.second.secret_places, found.secrets);
    const std::string name = to_lower(submission.file_name);
    std::set<std::string> variables;
    for (const config::Variables* given : {&submission.variables, &submission.environment}) {
      for (const auto& [variable, value] : *given) variables.insert(variable);
    }
    return json_reply({{"name", submission.file_name},
                       {"format", name.ends_with(".json")  ? "json"
                                  : name.ends_with(".sql") ? "sql"
                                                           : "hocon"},
                       {"text", text},
                       {"masked", text != submission.text},
                       {"variables", variables}});
  }

  Result<Reply> lineage(Request& /*request*/) const { return Reply{lineage_json(every_job())}; }

 private:
  [[nodiscard]] std::vector<JobRecord> every_job() const {
    return jobs_.list([](JobState /*any*/) { return true; });
  }

  const JobService& jobs_;
  Seats samples_{16, "samples"};
};

}  // namespace

void add_inspection_routes(Router& router, const Services& services) {
  using enum Access;
  using Routes = InspectionRoutes;
  const auto add = [&router, routes = Routes(services.jobs)](std::string path, Access access, std::string summary,
                                                             std::string gives, auto method,
                                                             std::vector<Route::Parameter> parameters = {}) {
    router.add({"GET", std::move(path), access, std::move(summary), std::move(gives), "", std::move(parameters), false,
                std::bind_front(method, routes)});
  };
  add("/jobs", Read, "A page of jobs with their live figures: those that run, and then the latest.", "JobSummaries",
      &Routes::list,
      {{"status", "Only those in these states.", true},
       {"name", "Only those with this in their name, in any case."},
       {"page", "From 1."},
       {"rows", "The size of a page: 50 unless it is given, and at most 1,000."}});
  add("/jobs/{id}", Read, "One job with its steps, rates, checkpoints, files, rejected rows and events.", "JobDetails",
      &Routes::one);
  add("/jobs/{id}/sample", Read, "The next rows that leave a step of a running job.", "Sample", &Routes::sample,
      {{"step", "Its number, or its id."},
       {"output", "From 0. Without it, a sink gives the rows that enter it."},
       {"rows", "20 unless it is given, and at most 1,000."},
       {"wait", "The seconds to wait for them: 5 unless it is given, and at most 30."}});
  add("/jobs/{id}/file", Write, "Its job file, with secrets masked.", "JobFile", &Routes::file);
  add("/lineage", Read, "What each job makes from what, down to columns.", "Lineage", &Routes::lineage);
}

}  // namespace erne::server
