#include <algorithm>
#include <deque>

#include "base/serial.h"
#include "connector/hadoop/finished_job.h"
#include "connector/hadoop/hadoop.h"

namespace erne::hadoop {
namespace {

enum class HistoryRows : uint8_t { Jobs, Attempts, FailedAttempts };

struct HistoryOptions {
  DaemonOptions daemon;
  polling::Options polling;
  HistoryRows rows = HistoryRows::Jobs;
  std::optional<Milliseconds> since;
  Milliseconds max_delay{3'600'000};
};

int64_t end_of(const Json& job) { return job["finishTime"].integer().value_or(0); }

/// Jobs reach the history in another order than they end. So the position is a time before which nothing is asked for,
/// and the jobs after it that were given.
class HistoryPoller final : public polling::Poller {
 public:
  HistoryPoller(HistoryOptions options, const Address& address, Host& host)
      : options_(std::move(options)),
        host_(host),
        server_(address, host),
        floor_(options_.since ? std::max<int64_t>(epoch_milliseconds(host.now()) - options_.since->count(), 0) : 0) {}

  Status restore(std::string_view state) {
    Deserializer in(state);
    ERNE_TRY(in.expect_version(kVersion, kState));
    floor_ = in.integer();
    for (size_t left = in.length(); left > 0; --left) {
      const std::string_view id = in.text();
      given_.emplace(id, in.integer());
    }
    return in.finish(kState);
  }

  [[nodiscard]] std::string snapshot() const override {
    Serializer out;
    out.count(kVersion).integer(floor_).count(given_.size());
    for (const auto& [id, end] : given_) out.text(id).integer(end);
    return out.take();
  }

  Status poll(polling::Round& round) override {
    if (waiting_.empty()) ERNE_TRY(list_jobs());
    if (waiting_.empty()) return {};
    const Json job = waiting_.front();
    waiting_.pop_front();
    if (Status read = read_job(job, round); !read) {
      waiting_.clear();
      return read;
    }
    given_.emplace(job["id"].text().value_or(""), end_of(job));
    // A job from a machine whose clock is ahead must not hide those that end before it.
    floor_ = std::max(floor_, std::min(end_of(job), round.time) - options_.max_delay.count());
    std::erase_if(given_, [&](const auto& given) { return given.second < floor_; });
    round.has_more = !waiting_.empty();
    return {};
  }

 private:
  static constexpr uint64_t kVersion = 1;
  static constexpr std::string_view kState = "the state of a MapReduceHistory source";

  Status list_jobs() {
    ERNE_ASSIGN(const Json all, server_.get(kJobsPath, "jobs", {{"finishedTimeBegin", std::to_string(floor_)}}));
    for (const Json& job : all["job"].list()) {
      if (end_of(job) >= floor_ && !given_.contains(job["id"].text().value_or(""))) waiting_.push_back(job);
    }
    std::ranges::stable_sort(waiting_, {}, end_of);
    return {};
  }

  Status fetch(FinishedJob& job) const {
    ERNE_TRY(job.fetch_details());
    return options_.rows == HistoryRows::Jobs ? Status()
                                              : job.fetch_attempts(options_.rows == HistoryRows::FailedAttempts);
  }

  Status read_job(const Json& listed, polling::Round& round) {
    std::optional<FinishedJob> job(std::in_place, listed, options_.polling.site, server_);
    if (!fetch(*job)) {
      // If the server is there and fails twice, it is this job: one that is damaged or closed to us must not hold up
      // all later ones.
      ERNE_TRY(server_.get("/ws/v1/history/info", "historyInfo"));
      if (const Status again = fetch(job.emplace(listed, options_.polling.site, server_)); !again) {
        host_.warn(error("incomplete", "{}; the job is taken without that", again.error().message)
                       .with_help("check the history server's log, and that this user may view the job"));
        round.tally.add(options_.rows == HistoryRows::Jobs
                            ? "lack details that the history server did not give"
                            : "stand for a job whose attempts the history server did not all give");
      }
    }
    options_.rows == HistoryRows::Jobs ? job->add_job(round) : job->add_attempts(round);
    return {};
  }

  HistoryOptions options_;
  Host& host_;
  Daemon server_;
  int64_t floor_;
  /// With the time at which each ended.
  std::map<std::string, int64_t, std::less<>> given_;
  /// The rest of the last list, oldest first.
  std::deque<Json> waiting_;
};

std::unique_ptr<Source> create_history_source(const HistoryOptions& options, const Setup& setup) {
  const std::vector<Address> addresses = addresses_of(options.daemon, "/jobhistory", setup);
  if (addresses.size() > 1)
    setup.fail("url", error("bad-value", "expected one history server").with_help("give each a block of its own"));
  if (addresses.size() != 1) return nullptr;
  polling::Plan plan = plan_for("MapReduceHistory", addresses, kJobsPath, true);
  // Ids and times still hold when the server has moved, so its address is no part of this.
  plan.identity = options.rows == HistoryRows::Jobs ? "finished jobs" : "attempts of finished jobs";
  plan.fields = options.rows == HistoryRows::Jobs ? job_fields() : attempt_fields();
  plan.replays = true;
  plan.open = [options,
               address = addresses[0]](const ReaderContext& context) -> Result<std::unique_ptr<polling::Poller>> {
    auto poller = std::make_unique<HistoryPoller>(options, address, context.host);
    if (context.state) ERNE_TRY(poller->restore(*context.state));
    return poller;
  };
  return polling::make_source(std::move(plan), options.polling, setup);
}

}  // namespace
}  // namespace erne::hadoop

namespace erne {

Plugin map_reduce_history_source() {
  using Options = hadoop::HistoryOptions;
  return hadoop::declare_daemon<Options>(
             "MapReduceHistory", "Polls a history server for the MapReduce jobs that have ended. Each is given once.",
             "The web port of the one history server.")
      .choice("rows", &Options::rows, {"jobs", "attempts", "failed_attempts"},
              "Whether a row is a job, or an attempt of one of its tasks.")
      .optional("since", &Options::since,
                "At its first start, it leaves out the jobs that ended longer ago. Without it, all are read.")
      .optional("max_delay", &Options::max_delay,
                "How much earlier than one that was read a job may have ended, and still be found.")
      .example("url = \"http://localhost:19888\"\nsince = 24h")
      .made_by(hadoop::create_history_source);
}

}  // namespace erne
