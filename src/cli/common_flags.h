#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace erne::cli {

inline void add_surroundings(CLI::App& command, JobArguments& job) {
  command.add_option("-i,--variable", job.variables, "A value for ${name}; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--settings", job.settings, "A seatunnel.yaml, for events and lineage; or set ERNE_SETTINGS")
      ->type_name("FILE");
}

inline void add_plugins_flag(CLI::App& command, JobArguments& job) {
  command
      .add_option("--plugins", job.plugin_directories,
                  "A directory of handler plugins, beside those of ERNE_PLUGIN_PATH")
      ->type_name("DIR")
      ->allow_extra_args(false);
}

}  // namespace erne::cli
