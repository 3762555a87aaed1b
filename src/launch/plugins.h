#pragma once

#include "api/plugin.h"

namespace erne {

/// Every plugin that this program has.
std::span<const Plugin> all_plugins();

}  // namespace erne
