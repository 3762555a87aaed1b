#pragma once

#include <thread>

#include "engine/local/runner.h"
#include "report/job_reporter.h"
#include "server/jobs/job_log.h"
#include "server/jobs/job_watch.h"
#include "server/jobs/run.h"

namespace erne::server {

/// The code of the failure to restore a job that reads or writes elsewhere than its state says.
inline constexpr std::string_view kStateOfAnotherJob = "other-job";

/// A job of Erne's own, which runs in the server.
class JobRun final : public Run, private JobObserver {
 public:
  JobRun(const JobSurroundings& around, JobRecord record, Submission submission);
  JobRun(const JobRun&) = delete;
  JobRun& operator=(const JobRun&) = delete;
  ~JobRun() override = default;

  Status plan() override;
  Status save() override;
  void start() override;
  Status stop(JobState wanted) override;
  void suspend() override;
  void press() override;

  [[nodiscard]] JobRecord record() const override;
  [[nodiscard]] JobDetails details() const override { return watch_.details(true); }
  [[nodiscard]] std::shared_ptr<JobTaps> taps() const override;
  [[nodiscard]] std::string remarks() const override { return remarks_; }
  [[nodiscard]] bool is_done() const override { return is_done_; }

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
