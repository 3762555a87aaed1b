#pragma once

#include <string>
#include <vector>

#include "api/sink.h"
#include "base/tally.h"

namespace erne {

struct Flow {
  uint64_t rows = 0;
  /// Of the values that were decoded.
  uint64_t bytes = 0;
};

/// What became of the rows of one stage.
struct Counts {
  /// Of a sink, those that it wrote.
  uint64_t rows_in = 0;
  /// Without its dead letters.
  uint64_t rows_out = 0;

  uint64_t filtered = 0;
  uint64_t rejected = 0;
  Tally tally;
  /// For each output of a source, and for the input of a sink. Those at the end may be missing.
  std::vector<Flow> flows;

  void add_flow(size_t index, Flow more) {
    if (index >= flows.size()) flows.resize(index + 1);
    flows[index].rows += more.rows;
    flows[index].bytes += more.bytes;
  }

  void save(Serializer& out) const;
  /// Checkpoints of version 1 have only some.
  static Counts load(Deserializer& in, bool has_all = true);

  /// Of a source.
  [[nodiscard]] uint64_t rows_read() const { return rows_out + rejected; }

  void add(const Counts& other) {
    rows_in += other.rows_in;
    rows_out += other.rows_out;
    filtered += other.filtered;
    rejected += other.rejected;
    tally.add(other.tally);
    for (size_t index = 0; index < other.flows.size(); ++index) add_flow(index, other.flows[index]);
  }
};

/// What a checkpoint holds for one reader of a source.
struct ReaderState {
  /// The reader's own snapshot.
  std::string position;
  /// The latest event time of each split.
  std::vector<int64_t> latest;

  [[nodiscard]] std::string encode() const;
  static Result<ReaderState> decode(std::string_view bytes);
};

/// For the small file that counts the runs of a job.
std::string encode_run_number(uint64_t number);
Result<uint64_t> decode_run_number(std::string_view bytes);

/// A whole job at one barrier. Checkpoint 0 is the job before its first row.
struct Checkpoint {
  struct Part {
    /// What the stage is, so that the state is never given to another.
    std::string identity;
    /// Its columns, or what its output looks like.
    std::string layout;
    /// For each reader, operator or writer.
    std::vector<std::string> states;
    std::vector<Committable> committables;
    /// Since the job began.
    Counts counts;
    /// Of a source.
    event::Columns columns;
    /// The packed rows that committing gave, if any. They come later than the rest, and are stored beside it.
    std::string notices;
  };

  uint64_t number = 0;
  uint64_t job_id = 0;
  /// All input had ended.
  bool finished = false;
  std::vector<Part> parts;

  [[nodiscard]] std::string encode() const;
  static Result<Checkpoint> decode(std::string_view bytes);
  /// Nothing if there are no notices.
  [[nodiscard]] std::optional<std::string> encode_notices() const;
  Status decode_notices(std::string_view bytes);
};

}  // namespace erne
