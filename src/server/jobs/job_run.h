#pragma once

#include <thread>

#include "engine/local/runner.h"
#include "report/job_reporter.h"
#include "server/jobs/event_feed.h"
#include "server/jobs/job_log.h"
#include "server/jobs/job_taps.h"
#include "server/jobs/job_watch.h"

namespace erne::server {

/// What all jobs of a server have around them.
struct JobSurroundings {
  const Settings& settings;
  Secrets secrets;
  std::span<const Plugin> plugins;
  std::vector<fs::path> plugin_directories;
  ConfinementPtr confinement;
  fs::path jobs;
  EventFeed& events;
  /// Gets the record of each job that ends, on that job's thread.
  std::function<void(const JobRecord&)> ended;
  /// Gets each event as JSON, with the name of its job.
  std::function<void(std::string_view json, std::string_view job)> told;
};

/// The code of the failure to restore a job that reads or writes elsewhere than its state says.
inline constexpr std::string_view kStateOfAnotherJob = "other-job";

/// One job from its submission, or from the server's start, until it ends or the server stops. Any thread may call it.
class JobRun final : private JobObserver {
 public:
  JobRun(const JobSurroundings& around, JobRecord record, Submission submission);
  JobRun(const JobRun&) = delete;
  JobRun& operator=(const JobRun&) = delete;
  ~JobRun() override = default;

  /// For a job that is submitted: finds its mistakes, and changes nothing.
  Status plan();
  /// Makes it durable.
  Status save();
  /// Plans it first if that has not been done.
  void start();

  /// `wanted` is Canceling or DoingSavepoint. It is durable once this returns.
  Status stop(JobState wanted);
  /// Ends the run, and not the job.
  void suspend();
  /// Gives up waiting for other systems, if it was canceled or suspended that long ago.
  void press();

  [[nodiscard]] JobRecord record() const;
  [[nodiscard]] JobDetails details() const { return watch_.details(true); }
  /// Null until it is planned, and once it has ended.
  [[nodiscard]] std::shared_ptr<JobTaps> taps() const;
  /// The warnings and notes of `plan`. Not after `start`.
  [[nodiscard]] const std::string& remarks() const { return remarks_; }
  [[nodiscard]] bool is_done() const { return is_done_; }

 private:
  using Clock = std::chrono::steady_clock;

  Status plan(bool retries);
  void run();
  void conclude(const RunResult& result);
  void measure(const Progress& progress);
  void tap(size_t stage, size_t output, const Batch& batch);
  void keep_details();
  void say(std::string_view message) { log_.say(secrets_.masked(message)); }
  void warn(const Error& warning, const Secrets& secrets);
  /// With the lock held.
  void keep();

  void begin(const Start& start, Host& host) override;
  void report(const event::Event& event) override;
  void end() override { reporter_->end(); }

  const JobSurroundings& around_;
  const Submission submission_;
  const int64_t id_;
  const JobFolder folder_;
  JobLog log_;
  LocalHost host_;
  Secrets secrets_;
  JobWatch watch_;
  std::string remarks_;
  std::unique_ptr<Job> job_;
  std::unique_ptr<JobReporter> reporter_;
  Clock::time_point begun_;

  mutable std::mutex mutex_;
  JobRecord record_;
  /// It is set before the job runs, whose threads therefore need no lock.
  std::shared_ptr<JobTaps> taps_;
  bool is_suspended_ = false;
  std::optional<Clock::time_point> patient_until_;
  std::atomic<bool> is_done_ = false;
  std::jthread thread_;
};

}  // namespace erne::server
