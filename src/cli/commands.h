#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/job_arguments.h"
#include "launch/plugins.h"

namespace erne::cli {

enum ExitStatus : uint8_t { kDone = 0, kFailed = 1, kInvalid = 2 };

ExitStatus run_command(const JobArguments& arguments);
ExitStatus check_command(const JobArguments& arguments, bool connects);
ExitStatus explain_command(const JobArguments& arguments);

enum class Style : uint8_t { Text, Json, Markdown, Mermaid };

ExitStatus preview_command(const JobArguments& arguments, size_t rows, Style style);

struct InitArguments {
  std::string file = "job.conf";
  std::string source = "FakeSource";
  std::string sink = "Console";
  std::optional<std::string> data;
};
ExitStatus init_command(const InitArguments& arguments);

/// Without either, it is that of the job.
struct LineageArguments {
  std::optional<std::string> flink_plan;
  std::optional<std::string> flink_sql;
};
ExitStatus lineage_command(const JobArguments& arguments, const LineageArguments& what, Style style);

ExitStatus list_command(Style style);
/// `words` are a name, perhaps after a role. Without any, all plugins are described.
ExitStatus describe_command(std::span<const std::string> words, Style style);

/// Those of Sql. Without names, all.
ExitStatus describe_functions(std::span<const std::string> wanted, Style style);
/// The JSON Schema of job files.
std::string job_schema();

ExitStatus state_command(const std::string& directory, Style style);

struct PolicyArguments {
  std::string policy;
  std::string events;
  /// Each is NAME=FILE.
  std::vector<std::string> streams;
  std::string time_column;
  std::string most_disorder = "0";
  bool summary = false;
  bool json = false;
  bool causes = false;
};

ExitStatus policy_run_command(const PolicyArguments& arguments);
ExitStatus test_command(std::span<const std::string> files);

/// These write data to standard output and an error to standard error.
ExitStatus print(std::string_view text);
ExitStatus report(const Error& failure, ExitStatus status);

}  // namespace erne::cli
