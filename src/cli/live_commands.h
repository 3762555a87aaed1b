#pragma once

#include "cli/server_commands.h"

/// The commands that look into running jobs.
namespace erne::cli {

struct TopArguments {
  std::optional<int64_t> job;
  bool once = false;
  bool json = false;
  std::optional<double> seconds;
};
ExitStatus top_command(const ServerAddress& server, const TopArguments& arguments);

struct TapArguments {
  int64_t job = 0;
  std::optional<std::string> step;
  std::optional<std::string> output;
  size_t rows = 20;
  bool follows = false;
  bool json = false;
};
ExitStatus tap_command(const ServerAddress& server, const TapArguments& arguments);

}  // namespace erne::cli
