#pragma once

#include "engine/local/attempt.h"

namespace erne {

struct RunResult {
  enum class End : uint8_t { Finished, FinishedBefore, Stopped, Failed };
  struct Account {
    /// Up to the last checkpoint, since the job began.
    Counts committed;
    std::vector<std::string> notes;
  };

  End end = End::Failed;
  std::optional<Error> failure;
  /// One for each stage, or none if the job's state could not be read.
  std::vector<Account> stages;
  uint64_t checkpoint = 0;
  std::optional<uint64_t> resumed_from;
  /// By earlier runs.
  uint64_t rows_read_before = 0;
  /// Only its flows are set.
  Progress progress;
};

/// For a Tally: what becomes of the rows that a stage moved after the last checkpoint, unless it can go back.
std::optional<std::string_view> fate_after_failure(const Stage& stage);

/// Says how the job differs from the one that the checkpoint is of, if it cannot go on from there.
Status check_fit(const Job& job, const Checkpoint& stored);

/// Runs a job in this process: resumes it from `state_directory` if there is one, and retries what may pass.
RunResult run_job(const Job& job, const std::optional<fs::path>& state_directory, LocalHost& host,
                  const std::function<void(const Progress&)>& show = {});

}  // namespace erne
