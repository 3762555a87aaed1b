#pragma once

#include "engine/hosted/topology.h"
#include "engine/local/task.h"

namespace erne::hosted {

/// What a writer gives its committer at each barrier.
struct Handover {
  size_t writer = 0;
  /// Its own, or until it has opened, its share of those of earlier writers.
  std::vector<std::string> states;
  std::vector<Committable> committables;
  /// It will write no more in this run.
  bool is_closed = false;
};

/// What crosses a link. A host looks only at where it goes.
struct Parcel {
  size_t link = 0;
  /// The subtask.
  size_t target = 0;
  /// Splits count across all subtasks of the node that they come from.
  size_t split = 0;
  size_t splits = 1;
  std::variant<Batch, SplitEnd, CaughtUp, Handover> content;
  /// How far event time had come in the split before. A host that sorts by it gives an operator little to hold.
  int64_t time = kStartOfTime;

  [[nodiscard]] size_t rows() const {
    const auto* batch = std::get_if<Batch>(&content);
    return batch != nullptr ? batch->rows : 0;
  }

  [[nodiscard]] Result<std::string> encode(const Topology& topology) const;
  static Result<Parcel> decode(const Topology& topology, std::string_view bytes);
};

}  // namespace erne::hosted
