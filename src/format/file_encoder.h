#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "data/batch.h"
#include "format/row_encoder.h"

namespace erne {

/// Takes the next bytes of a file.
using ByteSink = std::function<Status(std::string_view)>;

enum class Codec : uint8_t { None, Snappy, Gzip, Zstd, Lz4, Brotli, Zlib };

/// Writes one file of any format.
class FileEncoder {
 public:
  virtual ~FileEncoder() = default;

  virtual Status write(const Batch& batch, Tally& tally) = 0;
  /// The bytes that it holds back, before compression, and a way to let go of them.
  [[nodiscard]] virtual size_t buffered_bytes() const = 0;
  virtual Status flush() = 0;
  /// Ends the file.
  virtual Status finish() = 0;
};

/// After each `flush` the file is whole, so another encoder that `continues` it may go on from there. Compressed, it is
/// a series of gzip members or zstd frames.
/// An empty `charset` is UTF-8.
Result<std::unique_ptr<FileEncoder>> make_row_file_encoder(std::shared_ptr<const RowEncoder> rows, Codec codec,
                                                           bool continues, std::string_view charset, ByteSink sink);
Result<std::unique_ptr<FileEncoder>> make_parquet_encoder(std::span<const Field> fields, Codec codec,
                                                          bool int96_timestamps, ByteSink sink);
Result<std::unique_ptr<FileEncoder>> make_orc_encoder(std::span<const Field> fields, Codec codec, ByteSink sink);

}  // namespace erne
