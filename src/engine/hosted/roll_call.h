#pragma once

#include "engine/hosted/deployment.h"
#include "engine/hosted/report.h"

namespace erne::hosted {

/// How all subtasks of one attempt stand, as of their last reports.
class RollCall {
 public:
  explicit RollCall(const Topology& topology);

  /// False if it comes from a subtask that was given up, or from none of this job.
  bool hear(const Report& report);
  void clear();

  /// Whether each subtask has spoken, and each split has its reader.
  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] bool is_exhausted() const;
  [[nodiscard]] bool wants_checkpoint() const;
  /// Up to which checkpoint every sink has committed.
  [[nodiscard]] uint64_t committed() const;
  /// The least event time on the links into a node. Nothing if no split is waited for.
  [[nodiscard]] std::optional<int64_t> time_at(size_t node) const;
  [[nodiscard]] uint64_t rows_of(size_t node) const;
  [[nodiscard]] event::Gauges gauges_of(size_t node) const;

 private:
  struct Subtask {
    uint64_t attempt = 0;
    bool has_spoken = false;
    Standing standing;
  };

  [[nodiscard]] bool has_all_splits(size_t Standing::* which) const;

  const Topology& topology_;
  std::vector<std::vector<Subtask>> nodes_;
};

}  // namespace erne::hosted
