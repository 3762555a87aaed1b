#include "server/jobs/flink_sql_run.h"

#include <nlohmann/json.hpp>
#include <thread>

#include "base/text.h"
#include "foreign/flink_sql_job.h"
#include "server/jobs/job_lineage.h"
#include "server/jobs/job_log.h"

namespace erne::server {
namespace {

class FlinkSqlRun final : public Run, private foreign::Follower {
 public:
  FlinkSqlRun(const JobSurroundings& around, JobRecord record, Submission submission)
      : around_(around),
        submission_(std::move(submission)),
        folder_(around.jobs, record.id),
        log_(folder_.log()),
        record_(std::move(record)),
        details_(JobDetails::load(folder_)) {}

  Status plan() override {
    if (record_.is_restored)
      return error("bad-value", "the server cannot restore a Flink SQL job")
          .with_help("submit it anew, with SET 'execution.state-recovery.path' if it has a savepoint");
    const Settings::Server& own = around_.settings.server;
    if (!own.flink_home)
      return error("forbidden", "this server takes no Flink SQL").with_help("set `server.flink.home` in its settings");
    ERNE_ASSIGN(foreign::SqlScript script,
                foreign::SqlScript::parse(std::make_shared<const SourceText>("job.sql", submission_.text)));
    if (submission_.name) script.properties["pipeline.name"] = *submission_.name;
    const auto wish = submission_.variables.find(kLineageVariable);
    order_ = {std::move(script), "flink-sql", own.flink_home,
              own.flink_address, "",          wish != submission_.variables.end() && wish->second == "true",
              folder_.state()};
    const std::scoped_lock lock(mutex_);
    record_.name = order_.script.secrets.masked(order_.job_name());
    if (record_.env.empty()) record_.env = "{}";
    record_.graph = event::to_text({{"jobId", std::to_string(record_.id)},
                                    {"pipelineEdges", event::Json::object()},
                                    {"vertexInfoMap", event::Json::array()}});
    details_.vitals.mode = kFlinkSqlMode;
    details_.secret_places = order_.script.secret_places;
    return {};
  }

  Status save() override {
    ERNE_TRY(folder_.save(submission_));
    ERNE_TRY(details().save(folder_));
    return folder_.save(record());
  }

  void start() override {
    thread_ = std::jthread([this] {
      conclude(plan().and_then([&] { return foreign::run_flink_sql(order_, around_.settings, *this); }));
      is_done_ = true;
    });
  }

  Status stop(JobState wanted) override {
    if (wanted != JobState::Canceling)
      return error("bad-value", "the server takes no savepoint of a Flink SQL job")
          .with_help("use `flink stop`; the server then shows the job as finished");
    const std::scoped_lock lock(mutex_);
    if (is_final(record_.state)) return {};
    record_.state = wanted;
    return folder_.save(record_);
  }

  void suspend() override { is_suspended_ = true; }

  [[nodiscard]] JobRecord record() const override {
    const std::scoped_lock lock(mutex_);
    JobRecord record = record_;
    record.vitals = details_.vitals;
    return record;
  }
  [[nodiscard]] JobDetails details() const override {
    const std::scoped_lock lock(mutex_);
    return details_;
  }
  [[nodiscard]] bool is_done() const override { return is_done_; }

 private:
  [[nodiscard]] Wish wish() const override {
    return is_suspended_ ? Wish::Leave : record().state == JobState::Canceling ? Wish::Cancel : Wish::Follow;
  }

  void warn(const Error& warning, Severity severity) override {
    log_.say(around_.secrets.masked(render(warning, severity)));
  }

  void submitted(const std::string& job_id, const std::string& cluster) override {
    log_.say(fmt::format("It runs on {} as {}", cluster, job_id));
    const std::scoped_lock lock(mutex_);
    record_.env = event::to_text({{"flink.address", cluster}, {"flink.job-id", job_id}});
    if (record_.state == JobState::Created) record_.state = JobState::Running;
    if (record_.started == 0) record_.started = wall_milliseconds();
    complain_unless(folder_.save(record_));
  }

  void planned(const lineage::Graph& graph) override {
    const std::scoped_lock lock(mutex_);
    details_.vitals.flows = std::make_shared<const std::string>(flows_json(graph, order_.script.secrets));
    complain_unless(details_.save(folder_));
  }

  void conclude(const Result<foreign::FlinkSqlEnd>& end) {
    using How = foreign::FlinkSqlEnd::How;
    if (end && end->how == How::StillRunning) return;
    const std::scoped_lock lock(mutex_);
    const How how = end ? end->how : How::Failed;
    record_.state = how == How::Finished   ? JobState::Finished
                    : how == How::Canceled ? JobState::Canceled
                                           : JobState::Failed;
    record_.ended = wall_milliseconds();
    record_.failure = around_.secrets.masked(!end ? std::string(trim(render(end.error())))
                                             : how == How::Unknown
                                                 ? "The cluster no longer knows the job, so how it ended is unknown."
                                                 : end->failure);
    log_.say(record_.failure);
    log_.say(name_of(record_.state));
    around_.ended(record_);
    complain_unless(folder_.save(record_));
  }

  void complain_unless(const Status& saved) {
    if (!saved) warn(saved.error(), Severity::Warning);
  }

  const JobSurroundings& around_;
  const Submission submission_;
  const JobFolder folder_;
  JobLog log_;
  foreign::FlinkSqlOrder order_;

  mutable std::mutex mutex_;
  JobRecord record_;
  JobDetails details_;
  std::atomic<bool> is_suspended_ = false;
  std::atomic<bool> is_done_ = false;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Run> make_flink_sql_run(const JobSurroundings& around, JobRecord record, Submission submission) {
  return std::make_unique<FlinkSqlRun>(around, std::move(record), std::move(submission));
}

}  // namespace erne::server
