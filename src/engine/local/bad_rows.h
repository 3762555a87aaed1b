#pragma once

#include "engine/plan/job.h"

/// What becomes of bad rows.
namespace erne {

/// The rows of `input` that have faults, as dead letters. Fails on the first if the stage has no output for those.
Result<std::vector<Rejected>> set_aside(const Stage& stage, const Batch& input, std::span<RowFault> faults);
/// `table` is where they were meant to go.
Batch dead_letters(const Stage& stage, const Table& table, std::span<const Rejected> rejected);

}  // namespace erne
