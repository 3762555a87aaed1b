#pragma once

#include "cli/commands.h"
#include "cli/terminal.h"
#include "launch/loaded_job.h"

namespace erne::cli {

/// Reads the settings and the job, makes the reporter, and tells the user. Returns nullptr if there was a mistake.
std::unique_ptr<LoadedJob> load_job(const JobArguments& arguments, bool only_checking, Terminal& terminal);

/// Shows what loading has found, and returns whether the job can go on.
bool tell_diagnostics(const JobArguments& arguments, const Diagnostics& diagnostics, Terminal& terminal);

}  // namespace erne::cli
