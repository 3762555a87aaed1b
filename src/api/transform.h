#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/event.h"
#include "api/host.h"
#include "api/spread.h"
#include "data/batch.h"
#include "data/derivation.h"

namespace erne {

/// What a transform needs of one input. The host pushes it down to the source where no other reader needs more.
struct Demand {
  std::vector<bool> columns;
  /// The column of event time. The source then reads its splits side by side, the one furthest behind first.
  std::optional<size_t> event_time;
  /// Selects the rows that can matter. It keeps no state and runs on the decoding threads. The host may drop other
  /// rows, apart from those that move the clock or are out of order.
  std::function<Selection(const Batch&)> filter;
  std::string filter_text;
  /// Event time is in a column that a later transform gives. The host tells the source how far each split has come.
  bool is_told_time = false;
  /// Whether a later stage may find a row bad, and must say where it was read.
  bool needs_places = false;
};

/// The rows of one upstream subtask.
struct Channel {
  size_t input = 0;
  size_t splits = 1;
};

struct Origin {
  size_t channel = 0;
  size_t split = 0;

  bool operator==(const Origin& other) const = default;
};

/// What one call of an Operator gave.
struct Emitted {
  struct Part {
    size_t output = 0;
    Batch batch;
  };
  std::vector<Part> parts;
  Tally tally;
};

/// A running transform. The host calls it from one thread at a time, with the rows of each split in order.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual Status process(Origin origin, const Batch& batch, Emitted& emitted) = 0;
  /// The split has ended, so its watermark is the end of time. It is repeated after a restore.
  virtual Status end_split(Origin origin, Emitted& emitted) = 0;

  /// The split has no more rows for now. Only such a split can be idle; one that is held back or slowed down is not.
  virtual void catch_up(Origin /*origin*/) {}

  /// When to call `advance`, for work that is due by the wall clock.
  [[nodiscard]] virtual std::optional<Instant> next_deadline() const { return std::nullopt; }
  virtual Status advance(Emitted& /*emitted*/) { return {}; }
  /// False if rows of this channel would only be held until others catch up. The host then lets it wait if it can.
  [[nodiscard]] virtual bool wants(size_t /*channel*/) const { return true; }
  /// How far event time has come, if it goes by that.
  [[nodiscard]] virtual std::optional<int64_t> watermark() const { return std::nullopt; }

  [[nodiscard]] virtual std::string snapshot() const = 0;
  /// Lines for the summary of a job.
  [[nodiscard]] virtual std::vector<std::string> report() const { return {}; }
};

/// Calls `work` with each number below `count`, on any of the host's threads, and returns when all calls have.
using SideBySide = std::function<void(size_t count, const std::function<void(size_t)>& work)>;

struct OperatorContext {
  Host& host;
  std::vector<Channel> channels;
  std::optional<std::string> state;
  size_t parallelism = 1;
  /// Empty if the host has only one thread.
  SideBySide side_by_side;
  event::Listener events;
  /// With it, the batches are those that `deal` gave for this range, and the state is a SpreadState.
  std::optional<PartRange> range;
};

/// A checked transform block.
class Transform {
 public:
  virtual ~Transform() = default;

  /// One for each label of `plugin_output`, or just one without it, and then one for each option that labels an output.
  [[nodiscard]] virtual std::vector<TablePtr> outputs() const = 0;
  /// One for each output.
  [[nodiscard]] virtual std::vector<Derivation> derivations() const = 0;
  /// Lines for `erne explain`.
  [[nodiscard]] virtual std::vector<std::string> explain() const = 0;
};

class StatefulTransform : public Transform {
 public:
  [[nodiscard]] virtual Demand demand(size_t input) const = 0;
  [[nodiscard]] virtual Result<std::unique_ptr<Operator>> open(const OperatorContext& context) const = 0;

  /// Whether any of its work can be spread by key.
  [[nodiscard]] virtual bool has_keys() const = 0;
  /// What makes its results depend on earlier rows, if anything does, such as "query 2".
  [[nodiscard]] virtual std::optional<std::string> memory() const = 0;
  /// What each subtask needs of a batch. The ranges are in order, and cover all parts.
  [[nodiscard]] virtual std::vector<Batch> deal(size_t input, const Batch& batch,
                                                std::span<const PartRange> ranges) const = 0;
};

/// It takes one row at a time and keeps nothing, so any thread may give it any batch. Its inputs have the same columns,
/// and it has one output.
class RowTransform : public Transform {
 public:
  struct Changed {
    std::unique_ptr<RowTransform> transform;
    SchemaChange change;
  };

  /// The columns of the input that it reads, given those of its output that anyone does.
  [[nodiscard]] virtual std::vector<bool> columns_needed(std::vector<bool> wanted) const = 0;
  /// Nothing if the result would be too large. The host then tries fewer rows.
  [[nodiscard]] virtual std::optional<Mapped> map(const Batch& batch, Instant now) const = 0;
  /// The same transform for an input whose columns have changed, and how that changes its output.
  [[nodiscard]] virtual Result<Changed> after(const SchemaChange& change, const TablePtr& input) const = 0;
};

}  // namespace erne
