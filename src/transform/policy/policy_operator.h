#pragma once

#include "api/transform.h"
#include "policy/plan/spreading.h"

namespace erne {

/// A policy, and how it is joined to the job around it.
struct WiredPolicy {
  struct Inlet {
    TablePtr table;
    size_t stream = 0;
    std::optional<size_t> time_column;
    /// Those of the units that read it, among the spreading's, and whether a unit without a key does.
    std::vector<size_t> keys;
    bool has_keyless_reader = false;
  };
  struct Outlet {
    TablePtr table;
    size_t stream = 0;
    /// Those that always hold the policy's clock.
    std::vector<size_t> clock_columns;
  };

  policy::Plan plan;
  policy::Spreading spreading;
  std::vector<Inlet> inlets;
  std::vector<Outlet> outlets;
  /// If so, it comes after the outlets.
  bool has_late_output = false;
  /// If so, it is the last column of each outlet.
  bool has_causes = false;
  size_t state_cap = 0;
  Milliseconds most_disorder{0};
  std::optional<Milliseconds> most_future;
  std::optional<Milliseconds> idle_timeout;

  /// The rows that some query can use: inserts and after-images that meet the guard.
  [[nodiscard]] Selection screen(size_t input, const Batch& batch) const;
  [[nodiscard]] std::vector<uint64_t> hash_key(size_t input, size_t key, const Batch& batch, Rows rows) const;
};

inline bool is_retraction(RowKind kind) { return kind == RowKind::UpdateBefore || kind == RowKind::Delete; }

Result<std::unique_ptr<Operator>> open_policy(const WiredPolicy& policy, const OperatorContext& context);

}  // namespace erne
