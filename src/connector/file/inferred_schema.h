#pragma once

#include "connector/file/read_plan.h"

namespace erne::file {

/// The columns of CSV or JSON, from the top of the first files. It settles what the plan leaves to be guessed, and
/// tells the user all that it found.
Result<std::vector<Field>> infer_schema(ReadPlan& plan, std::span<const storage::Listed> files, const Setup& setup);

}  // namespace erne::file
