#pragma once

#include <map>

#include "api/test_report.h"
#include "engine/local/runner.h"

/// Runs of a job that change nothing outside: its sinks are cut off, and its rows are kept to be looked at.
namespace erne::rehearsal {

struct Limits {
  /// For each output. The job is stopped once all but the dead letters have so many.
  size_t rows = SIZE_MAX;
  /// It is also stopped after this long.
  std::optional<Milliseconds> patience;
  /// After that, it waits only this long for other systems, and then fails.
  std::optional<Milliseconds> grace;
};

inline constexpr std::chrono::seconds kPreviewPatience{3};

struct Outcome {
  RunResult result;
  /// By stage and output.
  std::map<std::pair<size_t, size_t>, std::vector<Batch>> batches;
};

/// Makes a source give these rows, of its own table, and then end.
void replace_source(Stage& stage, Batch rows);
Outcome rehearse(Job job, const Limits& limits, const std::function<void(const Error&)>& warn);

/// Runs the tests of a file that names a `job`. Mistakes in either go to `diagnostics`.
TestReport run_job_tests(const config::Node& file, const fs::path& path, std::span<const Plugin> plugins,
                         Diagnostics& diagnostics);

}  // namespace erne::rehearsal
