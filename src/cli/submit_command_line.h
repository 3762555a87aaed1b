#pragma once

#include "cli/commands.h"

namespace erne::cli {

/// `erne submit`, for jobs that are not Erne's own.
class SubmitCommandLine {
 public:
  void add_commands(CLI::App& app, JobArguments& job);
  /// Nothing if the command was another.
  [[nodiscard]] std::optional<ExitStatus> run(const JobArguments& job) const;

 private:
  [[nodiscard]] ExitStatus submit_flink_sql(const JobArguments& job) const;
  [[nodiscard]] ExitStatus submit_spark(const JobArguments& job) const;

  const CLI::App* flink_sql_ = nullptr;
  const CLI::App* spark_ = nullptr;
  std::optional<bool> wants_lineage_;
  std::optional<std::string> address_;
  std::string authority_file_;
};

}  // namespace erne::cli
