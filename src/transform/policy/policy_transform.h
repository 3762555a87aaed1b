#pragma once

#include "api/plugin.h"
#include "policy/plan/plan.h"

namespace erne {

Plugin policy_transform();

/// Compiles a policy that is a string in another file, and reports its mistakes at their places there.
std::optional<policy::Plan> compile_embedded(const config::Node& text, const policy::CompileOptions& options,
                                             Diagnostics& diagnostics);

}  // namespace erne
