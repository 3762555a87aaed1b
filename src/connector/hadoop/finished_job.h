#pragma once

#include "connector/hadoop/daemon.h"

namespace erne::hadoop {

inline constexpr std::string_view kJobsPath = "/ws/v1/history/mapreduce/jobs";

std::vector<Field> job_fields();
std::vector<Field> attempt_fields();

/// One job of the history server's list, and the rows that it gives.
class FinishedJob {
 public:
  FinishedJob(Json listed, std::string_view site, Daemon& server);

  /// Without them, its row has only what the list says.
  Status fetch_details();
  /// Comes after `fetch_details`. It takes a request for each task, unless no attempt is wanted.
  Status fetch_attempts(bool only_failed);

  void add_job(polling::Round& round) const;
  void add_attempts(polling::Round& round) const;

 private:
  [[nodiscard]] std::optional<std::string_view> setting(std::string_view name) const;
  [[nodiscard]] std::optional<std::string_view> type() const;
  [[nodiscard]] std::optional<std::string_view> definition() const;
  /// Reads and writes of file systems, from the counters' member `share`.
  [[nodiscard]] std::optional<double> operations(std::string_view share) const;

  Json listed_;
  std::string_view site_;
  Daemon& server_;
  std::string path_;
  Json details_;
  Json counters_;
  Json settings_;
  /// Each with its task.
  std::vector<std::pair<Json, Json>> attempts_;
};

}  // namespace erne::hadoop
