#pragma once

#include <deque>

#include "server/jobs/job_record.h"

namespace erne::server {

/// What a job has to show beyond its record, without a secret. Nothing depends on it, so it is saved only now and then.
struct JobDetails {
  enum List : uint8_t { kRates, kCheckpoints, kFiles, kRejected, kEvents };
  static constexpr std::array<std::string_view, 5> kListNames{"rates", "checkpoints", "files", "rejected", "events"};
  static constexpr size_t kLongestList = 100;

  /// Its rates and lags are not stored.
  Vitals vitals;
  /// JSON, as is each item of a list. The oldest comes first.
  std::string steps = "[]";
  std::array<std::deque<std::string>, kListNames.size()> lists;
  /// Where planning found secrets in the job file: the start and the size of each.
  std::vector<std::pair<size_t, size_t>> secret_places;

  /// Empty ones if the folder has none that can be read.
  static JobDetails load(const JobFolder& folder);
  [[nodiscard]] Status save(const JobFolder& folder) const;
};

}  // namespace erne::server
