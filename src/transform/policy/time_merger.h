#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <functional>
#include <optional>

#include "api/transform.h"
#include "data/event_time.h"

namespace erne {

struct Arrival {
  /// For a watermark.
  static constexpr uint32_t kNoRow = UINT32_MAX;

  int64_t time = 0;
  uint32_t row = 0;
  /// If not, it only moves the clock.
  bool matters = true;
  /// As in Watermarks::Gap.
  uint16_t rows_left_out = 0;
};

/// Merges splits by event time, ties by split and then by position. So the order is the same however the rows are cut
/// into batches, and in whichever order the splits deliver them.
class TimeMerger {
 public:
  /// The rows are for these parts alone. Others have them from another subtask's state.
  using Deliver =
      std::function<void(size_t input, const Batch& batch, std::span<const Arrival> arrivals, const PartRange& parts)>;

  TimeMerger(std::span<const Channel> channels, int64_t most_disorder, Deliver deliver);

  /// Takes the rows of one batch, in their own order, and returns those that are late. `overtaken` also gets those of
  /// them that are late only because their split was set aside.
  std::vector<Arrival> add(Origin origin, const Batch& batch, std::vector<Arrival> arrivals,
                           Selection* overtaken = nullptr);
  /// Stops waiting for a split that has ended or is idle, until it has rows again.
  void set_aside(Origin origin);

  /// The split that all held rows wait for.
  [[nodiscard]] std::optional<Origin> slowest() const;
  /// The least among the splits that are waited for, or without any, the time of the last row.
  [[nodiscard]] int64_t watermark() const {
    return frontiers_.empty() ? delivered_ : std::max(delivered_, frontiers_.begin()->first);
  }
  /// The first counts watermarks too, and is quick.
  [[nodiscard]] size_t held() const { return held_; }
  [[nodiscard]] size_t held_rows() const;
  [[nodiscard]] int64_t latest(Origin origin) const { return splits_[index_of(origin)].latest; }

  /// `own` is the range of a subtask. One may load what several saved, and takes the rows for its own parts.
  void save(Serializer& out, std::optional<PartRange> own) const;
  /// `tables` has one for each input.
  Status load(Deserializer& in, std::span<const TablePtr> tables, bool has_origins, std::optional<PartRange> own);

 private:
  struct Split {
    Origin origin;
    size_t input = 0;
    int64_t latest = kStartOfTime;
  };
  /// The rows of a batch that are still held, in order.
  struct Run {
    Batch batch;
    std::vector<Arrival> arrivals;
    PartRange parts{0, SIZE_MAX};
    size_t next = 0;
  };
  /// A time and a split.
  using Position = std::pair<int64_t, size_t>;

  [[nodiscard]] size_t index_of(Origin origin) const { return first_split_[origin.channel] + origin.split; }
  /// No later row of the split comes before this.
  [[nodiscard]] Position frontier(size_t split) const {
    return {saturating_add(splits_[split].latest, -most_disorder_), split};
  }
  void hold(size_t split, Run run);
  void release();
  static Run load_run(Deserializer& in, const TablePtr& table);

  int64_t most_disorder_;
  Deliver deliver_;
  std::vector<size_t> first_split_;
  std::vector<Split> splits_;
  /// Of the splits that are waited for.
  absl::btree_set<Position> frontiers_;
  /// By the position of the next row, and then oldest first.
  absl::btree_map<std::pair<Position, uint64_t>, std::unique_ptr<Run>> runs_;
  uint64_t runs_made_ = 0;
  size_t held_ = 0;
  int64_t delivered_ = kStartOfTime;
};

}  // namespace erne
