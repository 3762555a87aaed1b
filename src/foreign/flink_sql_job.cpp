#include "foreign/flink_sql_job.h"

#include <thread>

#include "engine/local/state_directory.h"
#include "flink/rest.h"
#include "foreign/flink_client.h"
#include "foreign/listeners.h"
#include "foreign/open_runs.h"

namespace erne::foreign {
namespace {

using How = FlinkSqlEnd::How;
using Wish = Follower::Wish;

/// How far one submission has come. Each step may be repeated, so it is saved after the step.
struct Progress {
  static constexpr std::string_view kMark = "ERNEFSQL";
  static constexpr uint64_t kVersion = 1;
  enum class Step : uint8_t { Named, Submitted, Announced, Ended };

  std::string job_id = flink::random_job_id();
  std::string address;
  uint64_t script_hash = 0;
  Step step = Step::Named;
  Instant submitted;
  FlinkSqlEnd end;

  [[nodiscard]] std::string encode() const {
    Serializer out;
    out.count(kVersion)
        .text(job_id)
        .text(address)
        .count(script_hash)
        .count(std::to_underlying(step))
        .integer(submitted.time_since_epoch().count());
    return sealed(kMark, out.count(std::to_underlying(end.how)).text(end.failure).take());
  }

  static Result<Progress> decode(const std::string& bytes) {
    constexpr std::string_view kName = "the state of a Flink SQL job";
    ERNE_ASSIGN(Deserializer in, unsealed(kMark, bytes));
    ERNE_TRY(in.expect_version(kVersion, kName));
    Progress saved{in.owned_text(),
                   in.owned_text(),
                   in.count(),
                   static_cast<Step>(in.count()),
                   Instant(Instant::duration(in.integer())),
                   {static_cast<How>(in.count()), in.owned_text()}};
    ERNE_TRY(in.finish(kName));
    return saved;
  }
};

class Shepherd {
 public:
  Shepherd(const FlinkSqlOrder& order, const Settings& settings, Follower& follower, const std::string& address)
      : order_(order), settings_(settings), follower_(follower), cluster_(address, order.authority_file) {}

  Result<FlinkSqlEnd> run() {
    ERNE_TRY(load());
    Diagnostics notes;
    const std::vector<LineageReceiver> receivers = receivers_for(settings_, order_.wants_lineage, notes);
    pass_on(notes);
    // What an earlier process has begun is ended, whatever this one is told.
    OpenRuns runs(
        settings_,
        progress_.step >= Step::Announced && !settings_.is_lineage_disabled ? lineage_receivers(settings_) : receivers,
        order_.state_directory, [this](const Error& warning) { follower_.warn(warning, Severity::Warning); });
    if (progress_.step == Step::Ended) {
      follower_.warn(error("ended-before", "the job of this state had already ended, and is not submitted again")
                         .with_help("to run the script once more, give it a new state directory"),
                     Severity::Note);
      return progress_.end;
    }
    ERNE_TRY(check_cluster());
    if (progress_.step == Step::Named) ERNE_TRY(submit(receivers));
    follower_.submitted(progress_.job_id, cluster_.name());
    if (progress_.step == Step::Submitted) ERNE_TRY(announce(runs));
    progress_.end = follow(runs);
    if (progress_.end.how == How::StillRunning) return progress_.end;
    constexpr std::array kEventTypes{"COMPLETE", "ABORT", "FAIL", "OTHER"};
    runs.end(kEventTypes[std::to_underlying(progress_.end.how)], wall_time(), progress_.end.failure);
    return reach(Step::Ended).transform([&] { return progress_.end; });
  }

 private:
  using Step = Progress::Step;

  Status load() {
    std::string all;
    for (const SqlScript::Statement& statement : order_.script.statements) all += statement.text + ";";
    for (const auto& [name, value] : order_.script.properties) all += fmt::format("{}={};", name, value);
    const uint64_t hash = progress_.script_hash = stable_hash(all);
    if (!order_.state_directory) return {};
    ERNE_ASSIGN(lock_, StateDirectory::open(*order_.state_directory));
    const fs::path file = *order_.state_directory / kFileName;
    if (std::error_code ignored; !fs::exists(file, ignored)) return {};
    ERNE_ASSIGN(progress_, read_file(file, size_t{1} << 20U).and_then(Progress::decode));
    if (progress_.script_hash == hash) return {};
    return error("state-mismatch", "{} holds the state of other SQL, which is Flink's job {}",
                 order_.state_directory->string(), progress_.job_id)
        .with_help("give this job a state directory of its own");
  }

  Result<bool> is_there() {
    return cluster_.status(progress_.job_id).transform([](const flink::JobStatus& own) { return !own.state.empty(); });
  }

  /// One cluster may have two addresses.
  Status check_cluster() {
    const std::string earlier = std::exchange(progress_.address, cluster_.name());
    if (earlier.empty() || earlier == cluster_.name()) return {};
    ERNE_ASSIGN(const bool is_known, is_there());
    if (is_known) return {};
    return error("state-mismatch", "the job {} went to {}, and {} does not know it", progress_.job_id, earlier,
                 cluster_.name())
        .with_help("follow it there, or give this job a state directory of its own");
  }

  Status reach(Step step) {
    progress_.step = step;
    return order_.state_directory ? replace_file(*order_.state_directory / kFileName, progress_.encode()) : Status();
  }

  void pass_on(const Diagnostics& diagnostics) {
    for (const auto& [severity, said] : diagnostics.all()) follower_.warn(said, severity);
  }

  Status submit(std::span<const LineageReceiver> receivers) {
    // Once it has begun, a submission is seen through, so that it is known whether there is a job.
    ERNE_ASSIGN(const FlinkClient client, FlinkClient::find(order_.home, [] { return true; }));
    ERNE_TRY(cluster_.version());
    ERNE_ASSIGN(const bool was_there, is_there());
    if (was_there) return reach(Step::Submitted);
    constexpr std::chrono::hours kMemoryOfCluster{1};
    if (progress_.submitted != Instant() && wall_time() - progress_.submitted > kMemoryOfCluster)
      return error("state-lost",
                   "the job {} was being submitted over an hour ago, and {} may have run and forgotten it",
                   progress_.job_id, cluster_.name())
          .with_help("if its output shows that it did not run, submit it with a new state directory");
    progress_.submitted = wall_time();
    ERNE_TRY(reach(Step::Named));
    SqlScript script = order_.script;
    script.properties["pipeline.name"] = order_.job_name();
    script.properties["$internal.pipeline.job-id"] = progress_.job_id;
    const bool adds_listener = settings_.adds_flink_listener && !receivers.empty();
    if (adds_listener) script.secrets.add(receivers[0].token);
    Status submitted =
        client.submit(script, adds_listener ? flink_listener(receivers[0]) : Properties(), order_.address);
    const Result<bool> has_arrived = submitted ? true : is_there();
    if (!has_arrived) return submitted;
    if (*has_arrived) return reach(Step::Submitted);
    // The script is free to be mended.
    if (order_.state_directory) ERNE_TRY(remove_tree(*order_.state_directory / kFileName));
    return submitted;
  }

  /// After the submission, so that planning delays no job, and finds the tables that the script has made.
  Status announce(OpenRuns& runs) {
    if (!runs.has_receivers()) return reach(Step::Announced);
    Diagnostics diagnostics;
    const Result<FlinkClient::Plan> plan = FlinkClient::find(order_.home, [this] {
                                             return follower_.wish() != Wish::Leave;
                                           }).and_then([&](const FlinkClient& client) {
      return client.plan(order_.script, settings_.naming, diagnostics);
    });
    pass_on(diagnostics);
    if (!plan && follower_.wish() == Wish::Leave) return {};
    if (!plan)
      follower_.warn(error("no-lineage", "the job runs without lineage, since it cannot be planned for that: {}",
                           plan.error().message),
                     Severity::Warning);
    if (plan) {
      runs.start(plan->graph, {progress_.job_id, cluster_.version().value_or("unknown")}, order_.job_name(),
                 plan->is_batch, progress_.submitted);
      follower_.planned(plan->graph);
    }
    return reach(Step::Announced);
  }

  FlinkSqlEnd follow(OpenRuns& runs) {
    Instant kept_alive = wall_time();
    bool is_cut_off = false;
    bool has_canceled = false;
    for (; follower_.wish() != Wish::Leave; std::this_thread::sleep_for(Milliseconds(250))) {
      if (follower_.wish() == Wish::Cancel && !has_canceled)
        has_canceled = cluster_.cancel(progress_.job_id).has_value();
      const Result<flink::JobStatus> status = cluster_.status(progress_.job_id);
      if (!std::exchange(is_cut_off, !status) && !status)
        follower_.warn(error("retrying", "{}; it is asked until it answers", status.error().message),
                       Severity::Warning);
      if (!status) continue;
      if (status->state.empty()) return {How::Unknown};
      if (status->state == "FAILED")
        return {How::Failed, mask_secrets(order_.script.secrets.masked(
                                 flink::root_cause(cluster_.last_failure(progress_.job_id).value_or(""))))};
      if (status->has_ended()) return {status->state == "FINISHED" ? How::Finished : How::Canceled};
      if (settings_.running_interval.count() > 0 && wall_time() - kept_alive >= settings_.running_interval)
        runs.keep_alive(kept_alive = wall_time());
    }
    return {};
  }

  static constexpr std::string_view kFileName = "flink-sql";

  const FlinkSqlOrder& order_;
  const Settings& settings_;
  Follower& follower_;
  flink::Cluster cluster_;
  std::optional<StateDirectory> lock_;
  Progress progress_;
};

}  // namespace

Result<FlinkSqlEnd> run_flink_sql(const FlinkSqlOrder& order, const Settings& settings, Follower& follower) {
  ERNE_ASSIGN(const std::string address, flink::find_address(order.address, order.home));
  return Shepherd(order, settings, follower, address).run();
}

}  // namespace erne::foreign
