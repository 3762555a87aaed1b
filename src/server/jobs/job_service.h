#pragma once

#include <set>

#include "server/jobs/job_run.h"

namespace erne::server {

struct JobOrder {
  std::optional<int64_t> id;
  /// Whether it goes on from the state of the job with that id. Without a text, it has that job's.
  bool restores = false;
  Submission submission;
};

struct AcceptedJob {
  int64_t id = 0;
  std::string name;
  /// Warnings and notes, as `erne check` prints them.
  std::string remarks;
};

/// The jobs of a server, and their history. Any thread may call it.
class JobService {
 public:
  explicit JobService(JobSurroundings around) : around_(std::move(around)) {}

  /// Reads the history, and starts again the jobs that had not ended.
  Status resume();
  /// All of them, or none if one has a mistake.
  Result<std::vector<AcceptedJob>> submit(std::vector<JobOrder> orders);
  /// One that has ended stays as it is.
  Status stop(int64_t id, bool with_savepoint);
  /// Of one that has ended: its record, its log and its state.
  Status remove(int64_t id);

  [[nodiscard]] std::optional<JobRecord> find(int64_t id) const;
  [[nodiscard]] Result<std::pair<JobRecord, JobDetails>> details(int64_t id) const;
  /// Of one that runs.
  [[nodiscard]] Result<std::shared_ptr<JobTaps>> taps(int64_t id) const;
  /// Those that `is_wanted` has the state of, with the latest first.
  [[nodiscard]] std::vector<JobRecord> list(const std::function<bool(JobState)>& is_wanted) const;
  [[nodiscard]] std::map<JobState, size_t> counts() const;
  [[nodiscard]] const JobSurroundings& surroundings() const { return around_; }
  [[nodiscard]] JobFolder folder(int64_t id) const { return {around_.jobs, id}; }

  /// About once a second: takes in the runs that are done, presses those that do not stop, and expires history.
  void tend();
  /// Ends each run at a last checkpoint, and takes no more jobs.
  void suspend();
  [[nodiscard]] bool is_idle() const;

 private:
  /// These two with the lock held.
  Status load(int64_t id);
  void collect();
  Result<int64_t> reserve(const JobOrder& order);
  Result<std::vector<std::unique_ptr<Run>>> prepare(std::vector<JobOrder> orders, std::vector<int64_t>& ids);

  JobSurroundings around_;
  mutable std::mutex mutex_;
  /// A run takes the place of the record with its id until it is done.
  std::map<int64_t, std::unique_ptr<Run>> runs_;
  std::map<int64_t, JobRecord> records_;
  /// Of jobs that are being planned.
  std::set<int64_t> reserved_;
  int64_t last_id_ = 0;
  bool is_suspended_ = false;
};

}  // namespace erne::server
