#pragma once

#include "api/event.h"
#include "base/file.h"
#include "config/node.h"

namespace erne::server {

using event::JobState;

/// All that it takes to plan a job again. It holds secrets.
struct Submission {
  /// Its ending tells the format.
  std::string file_name;
  std::string text;
  std::optional<std::string> name;
  /// What Erne's own client found on its machine: `-i`, the environment variables that the job names, and the files
  /// that it includes, by their paths.
  config::Variables variables;
  config::Variables environment;
  config::Variables included;
  /// The server's current one, from which relative paths count.
  std::string directory;
};

struct Amount {
  uint64_t rows = 0;
  uint64_t bytes = 0;
  /// Since the job last started.
  double rows_per_second = 0;
  double bytes_per_second = 0;

  void add(const Amount& more) {
    rows += more.rows;
    bytes += more.bytes;
    rows_per_second += more.rows_per_second;
    bytes_per_second += more.bytes_per_second;
  }
};

/// What lists of jobs show of the details of each.
struct Vitals {
  /// Empty if it was never planned.
  std::string mode;
  uint64_t rejected = 0;
  int64_t last_checkpoint = 0;
  /// Its lineage as JSON, or null.
  std::shared_ptr<const std::string> flows;

  double read_rate = 0;
  double write_rate = 0;
  double backpressure = 0;
  std::optional<int64_t> lag_rows;
  std::optional<int64_t> lag_millis;
  /// What it has failed at and tries again, or empty.
  std::string retrying;
};

/// What is known of a job, without a secret.
struct JobRecord {
  enum Measure : uint8_t { kReceived, kWritten, kCommitted };

  int64_t id = 0;
  std::string name;
  JobState state = JobState::Created;
  bool is_restored = false;
  /// Whether it has a checkpoint beyond its start, and more to do.
  bool has_progress = false;
  /// Milliseconds since 1970, or 0.
  int64_t created = 0;
  int64_t started = 0;
  int64_t ended = 0;
  std::string failure;
  /// JSON, in SeaTunnel's shapes.
  std::string env;
  std::string graph;
  /// For each Measure, by table.
  std::array<std::map<std::string, Amount>, 3> amounts;

  /// These are not stored.
  size_t queued = 0;
  uint64_t rejected = 0;
  event::CheckpointCompleted checkpoint;
  Vitals vitals;

  [[nodiscard]] Amount total(Measure measure) const;
  /// Such a job is kept until it is restored or deleted.
  [[nodiscard]] bool awaits_restore() const {
    return state == JobState::SavepointDone || (state == JobState::Failed && has_progress);
  }
};

/// The files of one job.
class JobFolder {
 public:
  JobFolder(const fs::path& jobs, int64_t id) : path_(jobs / std::to_string(id)) {}

  [[nodiscard]] fs::path state() const { return path_ / "state"; }
  [[nodiscard]] fs::path log() const { return path_ / "job.log"; }
  [[nodiscard]] fs::path details() const { return path_ / "details"; }

  /// Without a record, it holds no job.
  [[nodiscard]] bool has_record() const;
  [[nodiscard]] Status save(const JobRecord& record) const;
  [[nodiscard]] Status save(const Submission& submission) const;
  [[nodiscard]] Result<JobRecord> record() const;
  [[nodiscard]] Result<Submission> submission() const;
  [[nodiscard]] Status remove() const;

 private:
  fs::path path_;
};

/// Empty if it is gone.
std::string current_directory();

}  // namespace erne::server
