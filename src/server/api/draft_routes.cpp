#include "base/text.h"
#include "rehearsal/probe.h"
#include "rehearsal/rehearsal.h"
#include "server/api/remarks.h"
#include "server/api/routes.h"
#include "server/api/seats.h"
#include "server/jobs/job_request.h"

namespace erne::server {
namespace {

Result<Submission> draft_in(Request& request) {
  const std::string format = to_lower(request.parameters.take("format").value_or(""));
  if (!format.empty() && format != "json" && format != "hocon" && format != "sql")
    return error("bad-value", "`format` is `json` or `hocon`, and not {}", quote(format));
  Submission draft;
  ERNE_TRY(set_job_text(draft, job_file_name(format), request.body));
  return draft;
}

std::string draft_remarks(const Diagnostics& diagnostics, const JobRequest& planned, const Request& request) {
  return event::to_text(remarks_json(diagnostics, planned.file, request.body.size() - planned.file->text.size()));
}

/// For jobs that are being written. Nothing of them is kept.
class DraftRoutes {
 public:
  explicit DraftRoutes(const JobSurroundings& around) : around_(around) {}

  Result<Reply> check(Request& request) const {
    ERNE_ASSIGN(const Submission draft, draft_in(request));
    ERNE_ASSIGN(const bool connects, request.parameters.take_flag("connect", false));
    ERNE_ASSIGN(const std::shared_ptr<void> seat, checks_.take());
    Diagnostics diagnostics;
    JobRequest wanted = confined_request(draft, around_, diagnostics);
    wanted.strict = wanted.only_checking = true;
    wanted.connects = connects;
    wanted.is_offline = !connects;
    const std::optional<Job> job = plan_job(wanted, around_.plugins, diagnostics);
    if (job && connects) rehearsal::probe(*job, diagnostics);
    if (job && !job->is_whole())
      diagnostics.note(error("not-connected", "what needs the columns of a database or of S3 is not checked yet")
                           .with_help("check it with `connect=true`"));
    const bool is_ok = job && diagnostics.errors() == 0;
    const std::string plan = is_ok && job->is_whole() ? diagnostics.secrets.masked(explain(*job)) : "";
    return Reply{fmt::format(
        R"({{"ok":{},"diagnostics":{},"steps":{},"plan":{}}})", is_ok, draft_remarks(diagnostics, wanted, request),
        is_ok ? JobMeter(*job, diagnostics.secrets).steps(false) : "[]", json_string(replace_invalid_utf8(plan)))};
  }

  Result<Reply> preview(Request& request) const {
    ERNE_ASSIGN(const Submission draft, draft_in(request));
    ERNE_ASSIGN(const size_t rows, request.parameters.take_number("rows", 10, 1, 1000));
    ERNE_ASSIGN(const std::shared_ptr<void> seat, previews_.take());
    Diagnostics diagnostics;
    const JobRequest wanted = confined_request(draft, around_, diagnostics);
    std::optional<Job> job = plan_job(wanted, around_.plugins, diagnostics);
    std::vector<std::string> outputs;
    const std::optional<Error> failure = job ? rehearse(std::move(*job), rows, diagnostics, outputs) : std::nullopt;
    const std::string told = failure ? mask_secrets(diagnostics.secrets.masked(trim(render(*failure)))) : "";
    return Reply{fmt::format(R"({{"diagnostics":{},"failure":{},"outputs":[{}]}})",
                             draft_remarks(diagnostics, wanted, request),
                             failure ? json_string(replace_invalid_utf8(told)) : "null", join(outputs, ","))};
  }

 private:
  static std::optional<Error> rehearse(Job job, size_t rows, Diagnostics& diagnostics,
                                       std::vector<std::string>& outputs) {
    constexpr size_t kMostOfAllOutputs = 8 * kMostSampleBytes;
    const std::vector<rehearsal::Outlet> outlets = rehearsal::rehearsed_outlets(job);
    std::mutex mutex;
    rehearsal::Outcome outcome = rehearsal::rehearse(
        std::move(job), {rows, rehearsal::kPreviewPatience, Milliseconds(500)}, [&](const Error& warning) {
          const std::scoped_lock lock(mutex);
          diagnostics.warn(warning);
        });
    for (const rehearsal::Outlet& outlet : outlets) {
      rehearsal::Sample sample(outlet, diagnostics.secrets, rows,
                               std::min(kMostSampleBytes, kMostOfAllOutputs / outlets.size()));
      for (const Batch& batch : outcome.batches[{outlet.stage, outlet.output}]) sample.add(batch);
      if (outlet.output == 0 && outlet.stage < outcome.result.stages.size()) {
        for (const auto& [fate, count] : outcome.result.stages[outlet.stage].committed.tally.counts())
          sample.note(fmt::format("Rows so far that {}: {}", fate, with_commas(count)));
      }
      outputs.push_back(sample.json());
    }
    return outcome.result.failure;
  }

  const JobSurroundings& around_;
  Seats checks_{16, "checks"};
  Seats previews_{4, "previews"};
};

}  // namespace

void add_draft_routes(Router& router, const Services& services) {
  const DraftRoutes routes(services.jobs.surroundings());
  const Route::Parameter format{"format", "`json` or `hocon`."};
  const std::vector<Route::Parameter> checking{format, {"connect", "`true` also tries the systems that it names."}};
  const std::vector<Route::Parameter> previewing{
      format, {"rows", "For each output: 10 unless it is given, and at most 1,000."}};
  router.add({"POST", "/jobs/check", Access::Write, "Finds the mistakes of a job, and changes nothing.", "Check",
              "text/plain", checking, false, std::bind_front(&DraftRoutes::check, routes)});
  router.add({"POST", "/jobs/preview", Access::Write, "The first rows of each step of a job. It touches no sink.",
              "Preview", "text/plain", previewing, false, std::bind_front(&DraftRoutes::preview, routes)});
}

}  // namespace erne::server
