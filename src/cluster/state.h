#pragma once

#include "engine/local/state_directory.h"
#include "engine/plan/job.h"

/// What `--state` holds for a job on Flink. Flink writes the checkpoints below it, so all machines must see it.
namespace erne::cluster {

/// No engine can go on from the state of another.
Status check_engine_of_state(const fs::path& directory, Engine engine);

class FlinkState {
 public:
  /// The last submission.
  struct Record {
    uint64_t job_id = 0;
    std::string flink_job_id;
    std::string address;
  };
  /// Flink removes checkpoints when a job ends well, so these tell that from a job that never began.
  enum class Mark : uint8_t { Started, Finished };

  explicit FlinkState(const fs::path& state_directory) : path_(state_directory / "flink") {}

  [[nodiscard]] Result<std::optional<Record>> read() const;
  [[nodiscard]] Status write(const Record& record) const;
  [[nodiscard]] bool has(Mark mark) const;
  [[nodiscard]] Status set(Mark mark) const;

  [[nodiscard]] fs::path checkpoints() const { return path_ / "checkpoints"; }
  /// Also removes what earlier runs have left beside it.
  [[nodiscard]] Result<std::optional<fs::path>> latest_checkpoint() const;

 private:
  [[nodiscard]] fs::path path_of(Mark mark) const { return path_ / (mark == Mark::Started ? "started" : "finished"); }

  fs::path path_;
};

}  // namespace erne::cluster
