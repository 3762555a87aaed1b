#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "data/batch.h"
#include "data/spelling.h"

namespace erne {

inline constexpr size_t kMostRowBytes = size_t{64} << 20U;

/// The top of a file that shows how it spells numbers and dates.
inline constexpr size_t kSampleBytes = size_t{64} << 10U;

struct DecodeOptions;

/// What is wrong with some bytes, and where in them.
struct BadRow {
  size_t offset = 0;
  size_t size = 1;
  std::string message;
  std::string help;
  /// Whether the help says more than what the type holds.
  bool names_option = false;
  /// Where a secret may stand in the line without its name.
  bool hides_line = false;

  static BadRow mismatch(size_t offset, size_t size, const Field& column, const Type& type, std::string_view value,
                         const DecodeOptions& options);
  static BadRow too_long();
  /// `charset` is what the bytes were converted from, if anything.
  static BadRow not_utf8(size_t offset, std::string_view charset);

  /// For a dead letter.
  [[nodiscard]] std::string reason() const { return names_option ? message + "; " + help : message; }

  /// The error for the user. `bytes` are those that were decoded, which begin at `first_line` of `name`.
  [[nodiscard]] Error locate(std::string name, std::string_view bytes, size_t first_line) const;
};

/// Ends a row where its file has no line break.
inline constexpr std::string_view kAddedBreak = "\f\n";
/// Counts `\n`, `\r\n` and a lone `\r`, and no kAddedBreak.
size_t count_line_breaks(std::string_view bytes);

/// Where the rows of a batch lay in their bytes, as far as `care` asks.
struct RowTrace {
  struct Aside {
    size_t begin = 0;
    size_t end = 0;
    BadRow fault;
  };

  RowCare care;
  Selection starts;
  std::vector<Aside> set_aside;
};

/// Turns bytes into batches. It keeps no state, so any thread may decode any run of whole rows.
class RowDecoder {
 public:
  virtual ~RowDecoder() = default;

  /// The length of the first row with its ending, or 0 if `bytes` do not hold a whole row.
  [[nodiscard]] virtual size_t first_row(std::string_view bytes) const = 0;
  /// The length of all whole rows at the start of `bytes`.
  [[nodiscard]] virtual size_t whole_rows(std::string_view bytes) const = 0;
  /// The last row needs no ending. The buffer's padding is written to.
  [[nodiscard]] std::expected<Decoded, BadRow> decode(Buffer& bytes, RowTrace& trace) const {
    return decode_rows(bytes, trace);
  }
  [[nodiscard]] std::expected<Decoded, BadRow> decode(Buffer& bytes) const {
    RowTrace none;
    return decode_rows(bytes, none);
  }

  [[nodiscard]] size_t leading_rows(std::string_view bytes, size_t most_rows) const;

 private:
  [[nodiscard]] virtual std::expected<Decoded, BadRow> decode_rows(Buffer& bytes, RowTrace& trace) const = 0;
};
using DecoderPtr = std::shared_ptr<const RowDecoder>;

/// What follows the byte order mark, header and skipped lines of one file.
struct Body {
  size_t offset = 0;
  DecoderPtr decoder;
  /// Of the lines that were skipped unasked.
  Tally tally;
};

enum class RowSyntax : uint8_t { Text, Csv, Json };

struct DecodeOptions {
  RowSyntax syntax = RowSyntax::Json;
  TablePtr table;
  /// Empty means all. Strings that are not wanted are checked and not stored.
  std::vector<bool> wanted;
  /// Empty, for text, makes each whole line the one column.
  std::string field_delimiter;
  /// Empty means `\n`, `\r\n` or `\r`, and `\n` means the first two.
  std::string row_delimiter;
  std::optional<std::string> null_text;
  size_t skipped_lines = 0;
  bool header = false;
  bool keeps_blank_lines = false;
  /// Columns that a file may lack, since its directories hold them.
  std::vector<size_t> path_columns;
  Spelling spelling;
  /// What the bytes were converted from, if anything.
  std::string charset;

  /// What the job leaves open, so that each file may show it.
  bool guesses_delimiter = false;
  bool guesses_header = false;
  bool guesses_decimal_mark = false;
  /// Whether it may wait for kSampleBytes before the first row. What is still being written must not.
  bool reads_ahead = false;
  /// Nobody has chosen these columns, so a value that they would lose is a bad row.
  bool is_inferred = false;

  /// Of one file: its header as written, and what is to be counted for all its rows.
  std::vector<std::string> header_names;
  std::vector<std::string> remarks;
};

/// Reads the start of a file or stream. Gives nothing if that takes more than `head`, unless `head` is `complete`.
std::expected<std::optional<Body>, BadRow> find_body(const DecodeOptions& options, std::string_view head,
                                                     bool complete);

/// One value, read as a column of JSON is.
Result<Column> column_from_json(const Field& field, std::string_view json);

DecoderPtr make_json_decoder(const DecodeOptions& options);
/// `targets` gives the column for each field of a row, if it has one.
DecoderPtr make_delimited_decoder(const DecodeOptions& options, std::vector<std::optional<size_t>> targets);

}  // namespace erne
