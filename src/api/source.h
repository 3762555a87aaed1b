#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "api/dataset.h"
#include "api/event.h"
#include "api/host.h"
#include "data/batch.h"

namespace erne {

/// Rows that have been read and not yet decoded. The host may run `decode` on any thread, beside later polls, and
/// delivers the results in poll order. That is how one file is decoded on all threads.
struct Fetch {
  std::move_only_function<Result<Decoded>()> decode;
};

/// Nothing in this split now. Poll again when `descriptor` is readable or at `until`; with neither, never. The splits
/// of a reader share their descriptor.
struct Wait {
  enum class Request : uint8_t {
    None,
    /// Take a checkpoint, and poll again after `confirm`.
    Checkpoint,
    /// Take a checkpoint, and go on from it with a new reader, which has more splits.
    Reopen,
  };

  int descriptor = -1;
  std::optional<Instant> until;
  /// If not, rows are on their way, so the split is not idle.
  bool is_caught_up = true;
  Request request = Request::None;
};

/// The split has no more rows.
struct Exhausted {};

using Poll = std::variant<Fetch, Wait, Exhausted>;

struct Share {
  uint64_t done = 0;
  uint64_t total = 0;
};

/// One subtask of a source. The host calls it from one thread at a time.
class Reader {
 public:
  virtual ~Reader() = default;

  /// A split is a sequence of rows with an order of its own, such as a file. Its number survives a restore.
  [[nodiscard]] virtual size_t splits() const { return 1; }
  /// Waits for no data that is yet to come. `most_rows` is at least 1.
  virtual Result<Poll> poll(size_t split, size_t most_rows) = 0;
  /// The position after all that was fetched so far.
  [[nodiscard]] virtual std::string snapshot() const = 0;
  /// All rows up to this snapshot are committed, so the system that gave them may be told.
  virtual Status confirm(std::string_view /*snapshot*/) { return {}; }
  /// Figures such as `lag`, as of the last poll.
  [[nodiscard]] virtual event::Gauges gauges() const { return {}; }
  [[nodiscard]] virtual std::optional<Share> progress() const { return std::nullopt; }
  /// Lines for the summary of a job that did not finish, given the rows that the job got from this reader.
  [[nodiscard]] virtual std::vector<std::string> report(uint64_t /*rows_given*/) const { return {}; }
};

struct ReaderContext {
  Host& host;
  size_t index = 0;
  /// For each column, whether anyone reads it. Others may be left absent, but a bad value is still a bad row.
  std::vector<bool> wanted;
  /// What this reader's `snapshot` returned at the checkpoint to resume from.
  std::optional<std::string> state;
  event::Listener events;
  RowCare care;
  /// The state is of the splits that an Enumerator dealt to this reader, so it must not look for others.
  bool is_partial = false;
};

/// Lets readers on several machines share a source. To it a split is the snapshot of a reader that has no other.
class Enumerator {
 public:
  virtual ~Enumerator() = default;

  /// Those of a new job, in their order.
  [[nodiscard]] virtual Result<std::vector<std::string>> list(Host& host) const = 0;
  /// How often to look for more, if there can be any.
  [[nodiscard]] virtual std::optional<Milliseconds> discovery_interval() const { return std::nullopt; }
  [[nodiscard]] virtual Result<std::vector<std::string>> discover(Host& /*host*/,
                                                                  std::span<const std::string> /*known*/) const {
    return {};
  }
  /// The snapshot of a reader that has these splits, and back.
  [[nodiscard]] virtual Result<std::string> unite(std::span<const std::string> splits) const = 0;
  [[nodiscard]] virtual Result<std::vector<std::string>> divide(std::string_view snapshot) const = 0;
};

/// A checked source block. Making one changes nothing, and connects only to learn the columns.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual TablePtr table() const = 0;
  /// Each is an output. The first is `table`.
  [[nodiscard]] virtual std::vector<TablePtr> tables() const { return {table()}; }
  [[nodiscard]] virtual size_t readers(size_t /*parallelism*/) const { return 1; }
  /// Without one, each reader has a single split.
  [[nodiscard]] virtual const Enumerator* enumerator() const { return nullptr; }
  /// What the positions in a checkpoint refer to. A job does not resume if this has changed.
  [[nodiscard]] virtual std::string identity() const = 0;
  [[nodiscard]] virtual std::vector<DatasetAddress> datasets() const { return {}; }
  [[nodiscard]] virtual std::vector<DatasetAddress> datasets_of(size_t /*output*/) const { return datasets(); }
  /// Whether rows are changes, which must reach a sink in their order.
  [[nodiscard]] virtual bool keeps_order() const { return false; }
  /// Whether its batches may have other columns than its tables. It then gives all columns, whoever reads them.
  [[nodiscard]] virtual bool changes_schema() const { return false; }
  /// Whether a new reader's position is saved before any row moves.
  [[nodiscard]] virtual bool fixes_start() const { return watches(); }
  /// Whether its splits take turns, since none may ever end.
  [[nodiscard]] virtual bool interleaves() const { return false; }
  /// Whether a reader can go back to a snapshot and give the same rows again.
  [[nodiscard]] virtual bool replays() const { return true; }
  /// Whether it keeps looking for more where it reads. Its event time then counts for sinks only when it has caught up,
  /// since it reads one file after another.
  [[nodiscard]] virtual bool watches() const { return false; }
  /// Whether `poll` waits for another system after all. It then gets a thread beyond the job's parallelism.
  [[nodiscard]] virtual bool blocks() const { return false; }
  /// Whether its rows depend on the machine that it runs on.
  [[nodiscard]] virtual bool reads_own_machine() const { return false; }
  /// The file or directory that it reads, which no sink of the job may erase. A URL stands as a path below `/`.
  [[nodiscard]] virtual std::optional<std::filesystem::path> reads() const { return std::nullopt; }

  /// Tries what `open` needs of another system, and changes nothing there.
  [[nodiscard]] virtual Status probe() const { return {}; }
  [[nodiscard]] virtual Result<std::unique_ptr<Reader>> open(const ReaderContext& context) const = 0;
};

}  // namespace erne
