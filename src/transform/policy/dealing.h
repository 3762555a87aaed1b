#pragma once

#include "transform/policy/policy_operator.h"
#include "transform/policy/time_merger.h"

/// How the subtasks of a policy share a batch. Each gets the rows of its keys, and the times of all others in their
/// places. So all keep the clock that one operator would have, and find the same rows late.
namespace erne {

std::vector<Batch> deal_rows(const WiredPolicy& policy, size_t input, const Batch& batch,
                             std::span<const PartRange> ranges);

/// `rows` has an arrival for each row of the batch.
std::vector<Arrival> with_gaps(std::span<const Arrival> rows, std::span<const Watermarks::Gap> gaps);

/// A row may go to several subtasks, and one of them counts it if it is set aside.
Selection rows_to_answer_for(const WiredPolicy& policy, size_t input, const Batch& batch, Rows rows,
                             const PartRange& own);

}  // namespace erne
