#pragma once

#include "engine/local/state_directory.h"
#include "engine/plan/job.h"

/// What `--state` holds for a job on Flink. Flink writes the checkpoints below it, so all machines must see it.
namespace erne::cluster {

/// No engine can go on from the state of another.
Status check_engine_of_state(const fs::path& directory, Engine engine);

/// The number of a savepoint that this machine can read.
std::optional<uint64_t> savepoint_number(const fs::path& savepoint);

class FlinkState {
 public:
  /// The last submission.
  struct Record {
    uint64_t job_id = 0;
    std::string flink_job_id;
    std::string address;
  };

  explicit FlinkState(const fs::path& state_directory) : path_(state_directory / "flink") {}

  [[nodiscard]] Result<std::optional<Record>> read() const;
  [[nodiscard]] Status write(const Record& record) const;
  /// The last checkpoint that completed, or 0. Flink removes a run's checkpoints when it ends well, so these tell that
  /// from a job that never began.
  [[nodiscard]] Result<uint64_t> reached() const;
  [[nodiscard]] bool has_finished() const { return has("finished"); }
  /// Earlier checkpoints and savepoints are then behind what was committed.
  [[nodiscard]] Status mark_reached(uint64_t checkpoint) const;
  [[nodiscard]] Status mark_finished() const;

  [[nodiscard]] fs::path record() const { return path_ / "job"; }
  [[nodiscard]] fs::path checkpoints() const { return path_ / "checkpoints"; }
  /// Also removes what earlier runs have left beside it.
  [[nodiscard]] Result<std::optional<fs::path>> latest_checkpoint() const;

 private:
  [[nodiscard]] bool has(std::string_view mark) const;

  fs::path path_;
};

}  // namespace erne::cluster
