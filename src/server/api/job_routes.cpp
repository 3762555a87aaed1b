#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "config/json.h"
#include "data/number_text.h"
#include "server/api/routes.h"
#include "server/jobs/flink_sql_run.h"
#include "server/jobs/job_json.h"

namespace erne::server {
namespace {

using config::Node;

Result<JobOrder> order_from(QueryString& parameters) {
  JobOrder order;
  if (const std::string id = parameters.take("jobId").value_or(""); !id.empty()) {
    ERNE_ASSIGN(order.id, parse_job_id(id));
  }
  if (std::string name = parameters.take("jobName").value_or(""); !name.empty())
    order.submission.name = std::move(name);
  ERNE_ASSIGN(order.restores, parameters.take_flag("isStartWithSavePoint", false));
  if (order.restores && !order.id)
    return error("missing-option", "`isStartWithSavePoint` needs the `jobId` to restore");
  return order;
}

/// To pass over one would start a job anew that was to be restored, and so double its rows.
Status check_none_misplaced(std::ranges::input_range auto&& names) {
  for (const std::string& name : names) {
    if (name == "jobId" || name == "jobName" || name == "isStartWithSavePoint")
      return error("bad-value", "`{}` belongs in the URL, and not in the body", name);
  }
  return {};
}

Status set_job_file(JobOrder& order, std::string name, std::string_view text) {
  ERNE_TRY(set_job_text(order.submission, std::move(name), text));
  if (trim(order.submission.text).empty() && !order.restores)
    return error("missing-option", "the request has no job in its body");
  return {};
}

Status read_context(std::string_view json, Submission& submission) {
  ERNE_ASSIGN(const Node context, config::parse_json(json));
  if (!context.is_object()) return error("bad-value", "`context` must be a JSON object");
  for (const config::Member& member : context.members) {
    if (member.key == "fileName") {
      submission.file_name = member.value.text;
      if (submission.file_name == kFlinkSqlFile) submission.file_name.insert(0, "./");
      continue;
    }
    config::Variables* texts = member.key == "variables"     ? &submission.variables
                               : member.key == "environment" ? &submission.environment
                               : member.key == "included"    ? &submission.included
                                                             : nullptr;
    if (texts == nullptr || !member.value.is_object())
      return error("bad-value",
                   "`context` has `fileName` and the objects `variables`, `environment` and `included`, and no such {}",
                   quote(member.key));
    for (const config::Member& entry : member.value.members) (*texts)[entry.key] = entry.value.to_text();
  }
  return {};
}

/// The members of an object, as if they stood in a URL.
Result<QueryString> as_parameters(const Node* object) {
  std::string text;
  if (object != nullptr && !object->is_object())
    return error("bad-value", "expected a JSON object, and found {}", quote(mask_secrets(object->to_json())));
  for (const config::Member& member : object != nullptr ? object->members : std::span<const config::Member>()) {
    if (!member.value.is_null())
      text += fmt::format("&{}={}", url_encoded(member.key), url_encoded(member.value.to_text()));
  }
  return QueryString::parse(text);
}

Result<Node> array_in(const Request& request) {
  ERNE_ASSIGN(Node all, config::parse_json(request.body));
  if (!all.is_list()) return error("bad-value", "the body must be a JSON array");
  return all;
}

class JobRoutes {
 public:
  explicit JobRoutes(const Services& services) : jobs_(services.jobs), settings_(services.settings) {}

  Result<Reply> submit(Request& request) const {
    ERNE_ASSIGN(JobOrder order, order_from(request.parameters));
    if (const Result<Node> job = config::parse_json(request.body); job && job->find("params") != nullptr)
      ERNE_TRY(check_none_misplaced(job->find("params")->members | std::views::transform(&config::Member::key)));
    const std::string format = to_lower(request.parameters.take("format").value_or(""));
    ERNE_TRY(set_job_file(order, job_file_name(format), request.body));
    return accept({std::move(order)}, false);
  }

  Result<Reply> upload(Request& request) const {
    ERNE_ASSIGN(JobOrder order, order_from(request.parameters));
    ERNE_TRY(check_none_misplaced(request.parts | std::views::transform(&Request::Part::name)));
    const Request::Part* file = request.part("config_file");
    if (file == nullptr) return error("missing-option", "the request has no multipart field `config_file`");
    const std::string name = fs::path(replace_invalid_utf8(file->file_name)).filename();
    ERNE_TRY(set_job_file(order, name.empty() ? "job.conf" : name, file->content));
    if (const Request::Part* context = request.part("context"))
      ERNE_TRY(read_context(context->content, order.submission));
    // Only Erne's own client is sure to take a member that SeaTunnel's reply lacks.
    return accept({std::move(order)}, false, request.part("context") != nullptr);
  }

  Result<Reply> submit_flink_sql(Request& request) const {
    JobOrder order;
    if (std::string name = request.parameters.take("jobName").value_or(""); !name.empty())
      order.submission.name = std::move(name);
    ERNE_ASSIGN(const bool wants_lineage, request.parameters.take_flag("lineage", settings_.defaults.lineage));
    order.submission.variables.emplace(kLineageVariable, wants_lineage ? "true" : "false");
    ERNE_TRY(set_job_file(order, std::string(kFlinkSqlFile), request.body));
    return accept({std::move(order)}, false);
  }

  Result<Reply> submit_many(Request& request) const {
    ERNE_ASSIGN(Node all, array_in(request));
    std::vector<JobOrder> orders;
    for (Node& job : all.items) {
      ERNE_ASSIGN(QueryString parameters, as_parameters(job.find("params")));
      ERNE_ASSIGN(orders.emplace_back(), order_from(parameters));
      ERNE_TRY(parameters.finish("`params`"));
      std::erase_if(job.members, [](const config::Member& member) { return member.key == "params"; });
      ERNE_TRY(set_job_file(orders.back(), fmt::format("job-{}.json", orders.size()),
                            job.is_object() && job.members.empty() ? "" : job.to_json()));
    }
    return accept(std::move(orders), true);
  }

  Result<Reply> stop(Request& request) const {
    ERNE_ASSIGN(const Node order, config::parse_json(request.body));
    ERNE_ASSIGN(const std::vector<std::string> ids, stop_all({&order, 1}));
    return Reply{fmt::format(R"({{"jobId":"{}"}})", ids[0])};
  }

  Result<Reply> stop_many(Request& request) const {
    ERNE_ASSIGN(const Node all, array_in(request));
    ERNE_ASSIGN(std::vector<std::string> ids, stop_all(all.items));
    for (std::string& id : ids) id = fmt::format(R"({{"jobId":{}}})", id);
    return Reply{"[" + join(ids, ",") + "]"};
  }

  Result<Reply> info(Request& request) const {
    ERNE_ASSIGN(const int64_t id, parse_job_id(request.argument));
    return Reply{jobs_.find(id).transform(job_json).value_or(fmt::format(R"({{"jobId":"{}"}})", id))};
  }

  Result<Reply> remove(Request& request) const {
    ERNE_ASSIGN(const int64_t id, parse_job_id(request.argument));
    ERNE_TRY(jobs_.remove(id));
    return Reply{fmt::format(R"({{"jobId":"{}"}})", id)};
  }

  Result<Reply> running(Request& request) const { return page(request, jobs_.list(std::not_fn(event::is_final))); }

  Result<Reply> finished(Request& request) const {
    const std::string wanted = to_upper(request.argument);
    const auto ends = std::span(event::kJobStateNames).subspan(std::to_underlying(JobState::Finished));
    if (!wanted.empty() && wanted != "UNKNOWABLE" && !std::ranges::contains(ends, wanted))
      return error("bad-value", "no job ends as {}", quote(request.argument))
          .with_help("choose from FINISHED, FAILED, CANCELED and SAVEPOINT_DONE");
    return page(request, jobs_.list([&](JobState state) {
      return is_final(state) && (wanted.empty() || name_of(state) == wanted);
    }));
  }

  /// The server is the one worker. It has no tags, so any filter leaves it out.
  Result<Reply> overview(Request& request) const {
    std::map<JobState, size_t> counts = jobs_.counts();
    int64_t live = 0;
    for (const auto& [state, count] : counts) live += is_final(state) ? 0 : static_cast<int64_t>(count);
    const int64_t workers = request.parameters.finish() ? 1 : 0;
    const int64_t slots = settings_.server.most_jobs;
    return Reply{fmt::format(
        R"({{"projectVersion":"{}","gitCommitAbbrev":"","totalSlot":"{}","unassignedSlot":"{}","workers":"{}","runningJobs":"{}",)"
        R"("pendingJobs":"0","finishedJobs":"{}","failedJobs":"{}","cancelledJobs":"{}"}})",
        ERNE_VERSION, workers * slots, workers * std::max<int64_t>(slots - live, 0), workers, live,
        counts[JobState::Finished] + counts[JobState::SavepointDone], counts[JobState::Failed],
        counts[JobState::Canceled])};
  }

 private:
  [[nodiscard]] Result<Reply> accept(std::vector<JobOrder> orders, bool as_array, bool with_remarks = false) const {
    ERNE_ASSIGN(const std::vector<AcceptedJob> accepted, jobs_.submit(std::move(orders)));
    std::vector<std::string> replies;
    for (const AcceptedJob& job : accepted)
      replies.push_back(fmt::format(R"({{"jobId":"{}","jobName":{}{}}})", job.id, json_string(job.name),
                                    with_remarks ? R"(,"remarks":)" + json_string(job.remarks) : ""));
    return Reply{as_array ? "[" + join(replies, ",") + "]" : replies[0]};
  }

  [[nodiscard]] Result<std::vector<std::string>> stop_all(std::span<const Node> orders) const {
    std::vector<std::pair<int64_t, bool>> stops;
    for (const Node& order : orders) {
      ERNE_ASSIGN(QueryString members, as_parameters(&order));
      auto& [id, with_savepoint] = stops.emplace_back();
      ERNE_ASSIGN(id, parse_job_id(members.take("jobId").value_or("")));
      ERNE_ASSIGN(with_savepoint, members.take_flag("isStopWithSavePoint", false));
      // Later releases of SeaTunnel send it. Canceling gives up on a job that is stuck in any case.
      ERNE_TRY(members.take_flag("force", false));
      ERNE_TRY(members.finish("a request to stop"));
      if (!jobs_.find(id)) return error("bad-value", "there is no job {}", id);
    }
    std::vector<std::string> ids;
    for (const auto& [id, with_savepoint] : stops) {
      ERNE_TRY(jobs_.stop(id, with_savepoint));
      ids.push_back(std::to_string(id));
    }
    return ids;
  }

  static Result<Reply> page(Request& request, std::span<const JobRecord> all) {
    ERNE_ASSIGN(const size_t number, request.parameters.take_number("page", 0, 1, INT32_MAX));
    ERNE_ASSIGN(const size_t rows, request.parameters.take_number("rows", number > 0 ? 10 : INT32_MAX, 1, INT32_MAX));
    const size_t first = number > 0 ? (number - 1) * rows : 0;
    std::vector<std::string> jobs;
    for (size_t index = first; index < std::min(all.size(), first + rows); ++index)
      jobs.push_back(job_json(all[index]));
    const std::string array = "[" + join(jobs, ",") + "]";
    return Reply{number > 0 ? fmt::format(R"({{"data":{},"total":{}}})", array, all.size()) : array};
  }

  JobService& jobs_;
  const Settings& settings_;
};

}  // namespace

Result<int64_t> parse_job_id(std::string_view text) {
  const std::optional<int64_t> id = parse_integer(text);
  if (id && *id >= 0) return *id;
  return text.empty() ? error("missing-option", "`jobId` is missing")
                      : error("bad-value", "the id of a job is a whole number from 0 on, and not {}", quote(text));
}

Status set_job_text(Submission& submission, std::string name, std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (const size_t bad = find_invalid_utf8(text); bad != std::string_view::npos)
    return error("bad-value", "the job is not UTF-8 at byte {}", bad + 1).with_help("save it as UTF-8");
  submission.file_name = std::move(name);
  submission.text = text;
  return {};
}

std::string job_file_name(std::string_view format) {
  return format == "hocon" ? "job.conf" : format == "sql" ? "job.sql" : "job.json";
}

void add_job_routes(Router& router, const Services& services) {
  using enum Access;
  const auto by = [routes = JobRoutes(services)](auto method) { return std::bind_front(method, routes); };
  const std::vector<Route::Parameter> submitting{
      {"jobId", "The job's id. Without it, the server chooses one."},
      {"jobName", "In place of `env.job.name`."},
      {"isStartWithSavePoint", "`true` goes on from the state of the job with that id."},
      {"format", "`json` or `hocon`. An uploaded file goes by the ending of its name."}};
  const std::vector<Route::Parameter> paging{{"page", "From 1. With it, the reply is `{data, total}`."},
                                             {"rows", "The size of a page: 10 unless it is given."}};
  router.add({"POST", "/submit-job", Write, "Submits a job, or restores one.", "Accepted", "text/plain", submitting,
              false, by(&JobRoutes::submit)});
  router.add({"POST", "/submit-job/upload", Write, "The same, with the job in the multipart field `config_file`.",
              "Accepted", "multipart/form-data", submitting, false, by(&JobRoutes::upload)});
  router.add({"POST",
              "/submit-flink-sql",
              Write,
              "Submits Flink SQL to the cluster of `server.flink.home`, and follows the job.",
              "Accepted",
              "text/plain",
              {{"jobName", "In place of `pipeline.name`."},
               {"lineage", "Whether it reports its lineage. Without it, `lineage.enable` decides."}},
              false,
              by(&JobRoutes::submit_flink_sql)});
  router.add({"POST",
              "/submit-jobs",
              Write,
              "Submits JSON jobs, each with its `params`: all, or none if one has a mistake.",
              "Accepted[]",
              "Object[]",
              {},
              false,
              by(&JobRoutes::submit_many)});
  router.add({"POST",
              "/stop-job",
              Write,
              "Cancels a job, or stops it with a savepoint. It does not wait.",
              "JobId",
              "Stop",
              {},
              false,
              by(&JobRoutes::stop)});
  router.add({"POST",
              "/stop-jobs",
              Write,
              "The same for several.",
              "JobId[]",
              "Stop[]",
              {},
              false,
              by(&JobRoutes::stop_many)});
  router.add({"GET",
              "/job-info/{id}",
              Read,
              "One job. An unknown id gives just `jobId`.",
              "Job",
              "",
              {},
              false,
              by(&JobRoutes::info)});
  router.add({"DELETE",
              "/job-info/{id}",
              Write,
              "Forgets a job that has ended, with its log and its state.",
              "JobId",
              "",
              {},
              false,
              by(&JobRoutes::remove)});
  router.add(
      {"GET", "/running-job/{id}", Read, "The former name of /job-info.", "Job", "", {}, false, by(&JobRoutes::info)});
  router.add({"GET", "/running-jobs", Read, "The jobs that have not ended.", "Jobs", "", paging, false,
              by(&JobRoutes::running)});
  router.add({"GET", "/finished-jobs", Read, "Those that have, with the latest first.", "Jobs", "", paging, false,
              by(&JobRoutes::finished)});
  router.add({"GET", "/finished-jobs/{state}", Read, "Those that ended in one state.", "Jobs", "", paging, false,
              by(&JobRoutes::finished)});
  router.add({"GET",
              "/overview",
              Read,
              "The version, and counts of jobs.",
              "Overview",
              "",
              {},
              true,
              by(&JobRoutes::overview)});
}

}  // namespace erne::server
