#pragma once

#include "engine/local/runner.h"

namespace erne {

/// What became of every row.
std::string summarize(const Job& job, const RunResult& result, std::chrono::duration<double> elapsed);
/// A line for a job that did not finish, or else nothing.
std::string advice_on_resuming(const RunResult& result, bool has_state);

}  // namespace erne
