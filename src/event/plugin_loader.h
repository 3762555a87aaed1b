#pragma once

#include <filesystem>

#include "config/node.h"
#include "event/handler.h"

namespace erne::event {

struct LoadedPlugins {
  std::vector<std::unique_ptr<Handler>> handlers;
  /// One for each directory or library that could not be used. The others work all the same.
  std::vector<Error> failures;
};

/// Loads each `*.so` of the directories, by name. `settings` has an object for each plugin that wants one.
LoadedPlugins load_plugins(std::span<const std::filesystem::path> directories, const config::Node& settings);

/// The descriptors that a plugin library brings along, or nothing.
Result<std::string> applications_of(const fs::path& library);

}  // namespace erne::event
