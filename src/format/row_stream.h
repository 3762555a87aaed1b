#pragma once

#include <functional>
#include <optional>
#include <string>

#include "format/row_decoder.h"

namespace erne {

/// Whole rows, ready to decode on any thread.
struct RawRows {
  DecoderPtr decoder;
  Buffer bytes;
  std::string name;
  /// The line that they begin on. It is asked only when there is something to report, so it may be slow.
  std::function<size_t()> first_line;
  RowCare care;
  /// Of the lines before them.
  Tally tally;

  /// If it keeps places, the batch takes the bytes.
  Result<Decoded> operator()();
};

/// Cuts rows from bytes that arrive in pieces and cannot be read again, such as those of a socket.
class RowStream {
 public:
  RowStream(DecodeOptions options, std::string name, RowCare care = {})
      : options_(std::move(options)), name_(std::move(name)), care_(care) {}

  /// Where the next bytes go.
  Buffer& input() { return pending_; }
  /// Gives nothing if that takes more bytes. Once the stream has `ended`, an unfinished last row counts too.
  Result<std::optional<RawRows>> cut(size_t most_rows, bool ended, size_t most_bytes = SIZE_MAX);

 private:
  Buffer take(size_t size);
  [[nodiscard]] Result<std::optional<RawRows>> starved();

  DecodeOptions options_;
  std::string name_;
  RowCare care_;
  DecoderPtr decoder_;
  Tally above_;
  Buffer pending_;
  size_t line_ = 1;
};

}  // namespace erne
