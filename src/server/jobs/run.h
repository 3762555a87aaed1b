#pragma once

#include "server/jobs/event_feed.h"
#include "server/jobs/job_details.h"
#include "server/jobs/job_taps.h"
#include "settings/settings.h"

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

/// One job from its submission, or from the server's start, until it ends or the server stops. Any thread may call it.
class Run {
 public:
  /// Of the kind that the submission is for.
  static std::unique_ptr<Run> make(const JobSurroundings& around, JobRecord record, Submission submission);
  virtual ~Run() = default;

  /// For a job that is submitted: finds its mistakes, and changes nothing.
  virtual Status plan() = 0;
  /// Makes it durable.
  virtual Status save() = 0;
  /// Plans it first if that has not been done.
  virtual void start() = 0;

  /// `wanted` is Canceling or DoingSavepoint. It is durable once this returns.
  virtual Status stop(JobState wanted) = 0;
  /// Ends the run, and not the job.
  virtual void suspend() = 0;
  /// Gives up waiting for other systems, if it was canceled or suspended that long ago.
  virtual void press() {}

  [[nodiscard]] virtual JobRecord record() const = 0;
  [[nodiscard]] virtual JobDetails details() const = 0;
  /// Null until it is planned, and once it has ended.
  [[nodiscard]] virtual std::shared_ptr<JobTaps> taps() const { return nullptr; }
  /// The warnings and notes of `plan`. Not after `start`.
  [[nodiscard]] virtual std::string remarks() const { return {}; }
  [[nodiscard]] virtual bool is_done() const = 0;
};

}  // namespace erne::server
