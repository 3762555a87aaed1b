#pragma once

#include "api/plugin.h"

namespace erne {

/// Its block, or for the settings their file.
std::string example_of(const Plugin& plugin);
bool is_secret(const Option& option);
/// Its declaration as JSON.
config::Node description_of(const Plugin& plugin, bool with_options);

}  // namespace erne
