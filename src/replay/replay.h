#pragma once

#include <filesystem>
#include <functional>

#include "api/plugin.h"
#include "api/test_report.h"
#include "policy/runtime/runtime.h"

/// Ways to run a policy outside a job.
namespace erne::replay {

/// Sends lines of `{"stream", "timestamp", "data"}`. `drain` is called whenever the input may keep the caller waiting.
Status replay_events(const std::filesystem::path& file, const policy::Plan& plan, policy::Runtime& runtime,
                     const std::function<Status()>& drain);

/// Plain files of rows, each as one stream of a policy.
class History {
 public:
  struct Request {
    /// A stream's name, and a file or directory.
    std::vector<std::pair<std::string, std::filesystem::path>> files;
    std::string time_column;
    Milliseconds most_disorder{0};
  };

  /// CSV and JSON take their columns from the policy's `define stream`.
  static std::optional<History> open(const Request& request, const SourcePtr& policy, const Plugin& file_source,
                                     Host& host, Diagnostics& diagnostics);

  [[nodiscard]] std::vector<policy::GivenStream> streams() const;
  /// Sends all rows in the order of time. Returns the rows that it had to leave out.
  Result<Tally> replay(const policy::Plan& plan, policy::Runtime& runtime, const std::function<Status()>& drain);

 private:
  struct Input {
    std::string name;
    std::unique_ptr<Source> source;
    std::unique_ptr<Reader> reader;
    size_t time_column = 0;
  };

  std::vector<Input> inputs_;
  Milliseconds most_disorder_{0};
};

/// How often each query fired, and when.
class FiringSummary {
 public:
  explicit FiringSummary(const policy::Plan& plan) : plan_(plan), times_(plan.queries.size()) {}

  void add(const policy::Output& output) { times_[output.query].push_back(output.timestamp); }
  [[nodiscard]] std::string as_text() const;
  [[nodiscard]] std::string as_json() const;

 private:
  const policy::Plan& plan_;
  std::vector<std::vector<int64_t>> times_;
};

/// Runs the tests of a file that names a policy. Mistakes in either go to `diagnostics`.
TestReport run_policy_tests(const config::Node& file, const std::filesystem::path& path, Diagnostics& diagnostics);

}  // namespace erne::replay
