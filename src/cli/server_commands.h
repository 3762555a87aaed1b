#pragma once

#include "cli/commands.h"
#include "client/client.h"

/// The commands that run a server, or talk to one.
namespace erne::cli {

/// Each wins over its setting.
struct ServeArguments {
  std::optional<std::string> bind;
  std::optional<int> port;
  std::optional<std::string> data;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
  /// Beside those of the settings.
  std::vector<std::string> application_folders;
  bool is_demo = false;
};
/// Of `around` they use the settings, the variables and the plugins.
ExitStatus serve_command(const ServeArguments& arguments, const JobArguments& around);
ExitStatus backup_command(const std::string& file, const ServeArguments& arguments, const JobArguments& around,
                          ServerAddress server);
ExitStatus restore_command(const std::string& file, const ServeArguments& arguments, const JobArguments& around);

struct SubmitArguments {
  bool returns_at_once = false;
  bool cancels_on_signal = true;
  std::optional<int64_t> id;
  std::optional<int64_t> restored;
};
ExitStatus submit_command(const ServerAddress& server, const JobArguments& job, const SubmitArguments& arguments);
ExitStatus stop_command(const ServerAddress& server, std::span<const int64_t> ids, bool with_savepoint);
ExitStatus jobs_command(const ServerAddress& server, Style style);
/// As JSON: all that is known of it, or one member of that.
ExitStatus job_command(const ServerAddress& server, int64_t id, std::string_view member = "");
ExitStatus running_metrics_command(const ServerAddress& server);

struct QueryArguments {
  std::string query;
  /// By their names in a URL.
  std::map<std::string, std::string> parameters;
  std::string format = "table";
  bool is_tree = false;
  bool drops_absent = false;
  bool reads_all_pages = false;
  bool escapes_formulas = true;
};
ExitStatus query_command(const ServerAddress& server, const QueryArguments& arguments);

/// A failure of the server, or a mistake in what it was asked.
ExitStatus report_reply(const Error& failure);

}  // namespace erne::cli
