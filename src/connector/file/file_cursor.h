#pragma once

#include <memory>
#include <optional>

#include "api/source.h"
#include "connector/file/read_plan.h"

namespace erne::file {

/// How far a file has been read.
struct Position {
  /// Bytes of the file, unless it is sealed.
  uint64_t offset = 0;
  /// Hashes of the first and of the last bytes that were read, to notice that the file has become another.
  uint64_t head = 0;
  uint64_t tail = 0;
  /// The file is one that cannot grow, such as Parquet or gzip. The hashes are then of the whole file.
  bool is_sealed = false;

  bool operator==(const Position& other) const = default;

  void save(Serializer& out) const { out.count(offset).count(head).count(tail).count(is_sealed ? 1 : 0); }
  static Position load(Deserializer& in, bool has_seal) {
    return {in.count(), in.count(), in.count(), has_seal && in.flag()};
  }
};

/// Version 1 of a reader's state may or may not have `is_sealed` in its positions, and only one way reads to its end.
inline constexpr uint64_t kReaderStateVersion = 2;

/// Calls `read(in, has_seal)` for what follows the version.
template <class Read>
auto read_reader_state(std::string_view state, std::string_view what, Read read)
    -> Result<std::invoke_result_t<Read, Deserializer&, bool>> {
  Deserializer body(state);
  ERNE_ASSIGN(const uint64_t version, body.version_up_to(kReaderStateVersion, what));
  for (bool has_seal = true;; has_seal = false) {
    Deserializer in = body;
    auto saved = read(in, has_seal);
    Status whole = in.finish(what);
    if (whole) return saved;
    if (version > 1 || !has_seal) return std::move(whole.error());
  }
}

/// The bytes that a Position's `head` covers at most.
inline constexpr size_t kHeadBytes = 4096;

/// In a file of rows.
Result<Position> position_at(const ByteSource& file, uint64_t offset);

/// Reads one file from a position on. It fails with the code `input-changed` if the file is not the position's.
class Cursor {
 public:
  virtual ~Cursor() = default;

  /// Nothing at the end of the file.
  virtual Result<std::optional<Fetch>> next(size_t most_rows) = 0;
  [[nodiscard]] virtual Position position() const = 0;
  [[nodiscard]] virtual uint64_t bytes_done() const = 0;
};

struct CursorSetup {
  const ReadPlan& plan;
  /// For each column of the plan's table.
  const std::vector<bool>& wanted;
  RowCare care;
  Host& host;
  ByteSourcePtr file;
  Position from;
  /// Whether its writer may be in the middle of the last row, which is then left unread.
  bool may_grow = false;
};

/// Gives the columns of the plan's table, from the file and from its path.
Result<std::unique_ptr<Cursor>> open_cursor(const CursorSetup& setup);

/// These give the columns of `options`.
Result<std::unique_ptr<Cursor>> open_row_cursor(const CursorSetup& setup, const DecodeOptions& options);
Result<std::unique_ptr<Cursor>> open_columnar_cursor(const CursorSetup& setup, std::unique_ptr<ColumnarFile> file,
                                                     const DecodeOptions& options);

Result<std::unique_ptr<Cursor>> open_unpacking_cursor(const CursorSetup& setup, const DecodeOptions& options);

/// Where such a cursor starts in a sealed file.
Result<Position> sealed_position(const CursorSetup& setup);
Error input_changed(std::string_view path);

}  // namespace erne::file
