#include <thread>

#include "base/query_string.h"
#include "base/text.h"
#include "cli/columns.h"
#include "cli/held_signals.h"
#include "cli/job_upload.h"
#include "cli/server_commands.h"

namespace erne::cli {
namespace {

using config::Node;

constexpr Milliseconds kBetweenLooks{100};

Result<Node> job_info(ServerClient& client, std::string_view id) {
  ERNE_ASSIGN(Node job, client.ask({.target = fmt::format("/job-info/{}", id)}));
  if (job.find("jobStatus") == nullptr)
    return error("not-found", "there is no job {}", id).with_help("`erne jobs` lists them");
  return job;
}

Status ask_to_stop(ServerClient& client, std::string_view id, bool with_savepoint) {
  ERNE_TRY(client.send(
      {"POST", "/stop-job", fmt::format(R"({{"jobId":{},"isStopWithSavePoint":{}}})", id, with_savepoint)}));
  return {};
}

std::string count_in(const Node& job, std::string_view name) {
  return job.find("metrics") != nullptr ? text_in(*job.find("metrics"), name) : "";
}

/// `pause` waits between looks. A server that restarts is waited for. A stop that someone else asked for is a failure,
/// since whoever waits may need the whole output.
ExitStatus await_end(ServerClient& client, const std::string& id, const bool& has_asked_to_stop,
                     const std::function<Status()>& pause) {
  constexpr int kMostMisses = 600;
  for (int misses = 0;;) {
    const Result<Node> job = job_info(client, id);
    misses = job ? 0 : misses + 1;
    if (!job && (!job.error().transient || misses > kMostMisses)) return report_reply(job.error());
    if (job && job->find("finishTime") != nullptr) {
      const std::string failure = text_in(*job, "errorMsg");
      fmt::print(stderr, "{}{}Job {} ({}) ended as {}: {} rows read, {} written\n", failure,
                 failure.empty() ? "" : "\n", printable(text_in(*job, "jobName")), id, text_in(*job, "jobStatus"),
                 count_in(*job, "SourceReceivedCount"), count_in(*job, "SinkCommittedCount"));
      const std::string status = text_in(*job, "jobStatus");
      return status == "FINISHED" || (has_asked_to_stop && status != "FAILED") ? kDone : kFailed;
    }
    if (const Status paused = pause(); !paused) return report(paused.error(), kFailed);
  }
}

}  // namespace

ExitStatus report_reply(const Error& failure) {
  const ExitStatus status = failure.code == "server" ? kFailed : kInvalid;
  // The mistakes of a job come as `erne check` prints them.
  if (!failure.message.contains('\n')) return report(failure, status);
  fmt::print(stderr, "{}\n", failure.message);
  return status;
}

ExitStatus submit_command(const ServerAddress& server, const JobArguments& job, const SubmitArguments& arguments) {
  Result<ServerClient::Request> request = upload_of(job);
  if (!request) return report(request.error(), kInvalid);
  const std::optional<int64_t> chosen = arguments.restored ? arguments.restored : arguments.id;
  request->target += fmt::format("jobId={}&jobName={}&isStartWithSavePoint={}", chosen ? std::to_string(*chosen) : "",
                                 url_encoded(job.name.value_or("")), arguments.restored.has_value());
  const HeldSignals signals;
  ServerClient client(server);
  const Result<Node> accepted = client.ask(*request);
  if (!accepted) return report_reply(accepted.error());
  const std::string id = text_in(*accepted, "jobId");
  fmt::print(stderr, "{}Job {} runs on {}, with the log {}/logs/job-{}.log\n", text_in(*accepted, "remarks"),
             printable(text_in(*accepted, "jobName")), server.name(), server.name(), id);
  const ExitStatus printed = print(id + "\n");
  if (arguments.returns_at_once) return printed;
  bool has_canceled = false;
  return await_end(client, id, has_canceled, [&]() -> Status {
    if (!signals.wait(kBetweenLooks)) return {};
    if (arguments.cancels_on_signal && !std::exchange(has_canceled, true)) return ask_to_stop(client, id, false);
    return error("interrupted", "the job {} has not ended, and is left to the server", id);
  });
}

ExitStatus stop_command(const ServerAddress& server, std::span<const int64_t> ids, bool with_savepoint) {
  ServerClient client(server);
  ExitStatus worst = kDone;
  std::vector<std::string> asked;
  for (const int64_t id : ids) {
    const Status sent = ask_to_stop(client, std::to_string(id), with_savepoint);
    if (sent)
      asked.push_back(std::to_string(id));
    else
      worst = report_reply(sent.error());
  }
  for (const std::string& id : asked) {
    worst = std::max(worst, await_end(client, id, true, [] {
                       std::this_thread::sleep_for(kBetweenLooks);
                       return Status();
                     }));
  }
  return worst;
}

ExitStatus jobs_command(const ServerAddress& server, Style style) {
  ServerClient client(server);
  Node all{.form = Node::Form::List};
  for (const char* route : {"/running-jobs", "/finished-jobs"}) {
    Result<Node> jobs = client.ask({.target = route});
    if (!jobs) return report_reply(jobs.error());
    // One may have ended between the two.
    std::erase_if(all.items, [&](const Node& running) {
      return std::ranges::any_of(
          jobs->items, [&](const Node& ended) { return text_in(ended, "jobId") == text_in(running, "jobId"); });
    });
    std::ranges::move(jobs->items, std::back_inserter(all.items));
  }
  if (style == Style::Json) return print(all.to_json() + "\n");
  std::vector<std::vector<std::string>> lines{
      {"Job ID", "Job Name", "Job Status", "Submit Time", "Finished Time", "Read", "Written"}};
  for (const Node& job : all.items) {
    std::vector<std::string>& cells = lines.emplace_back();
    for (const char* name : {"jobId", "jobName", "jobStatus", "createTime", "finishTime"})
      cells.push_back(printable(text_in(job, name)));
    for (const char* name : {"SourceReceivedCount", "SinkWriteCount"}) cells.push_back(count_in(job, name));
  }
  return print(aligned(lines));
}

ExitStatus job_command(const ServerAddress& server, int64_t id, std::string_view member) {
  ServerClient client(server);
  const Result<Node> job = job_info(client, std::to_string(id));
  return job ? print((member.empty() ? job->to_json() : text_in(*job, member)) + "\n") : report_reply(job.error());
}

ExitStatus running_metrics_command(const ServerAddress& server) {
  Result<Node> jobs = ServerClient(server).ask({.target = "/running-jobs"});
  if (!jobs) return report_reply(jobs.error());
  for (Node& job : jobs->items)
    std::erase_if(job.members,
                  [](const config::Member& member) { return member.key != "jobId" && member.key != "metrics"; });
  return print(jobs->to_json() + "\n");
}

}  // namespace erne::cli
