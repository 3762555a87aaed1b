#pragma once

#include "engine/local/runner.h"

namespace erne {

/// What became of every row.
std::string summarize(const Job& job, const RunResult& result, std::chrono::duration<double> elapsed);

}  // namespace erne
