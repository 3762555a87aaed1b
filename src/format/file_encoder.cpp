#include "format/file_encoder.h"

#include <arrow/util/compression.h>

#include "base/buffer.h"
#include "base/charset.h"
#include "base/text.h"
#include "data/arrow_bridge.h"

namespace erne {
namespace {

Result<Buffer> compress(std::string_view bytes, Codec codec) {
  constexpr int kGzipLevel = 6;
  constexpr int kZstdLevel = 3;
  const auto made = codec == Codec::Gzip ? arrow::util::Codec::Create(arrow::Compression::GZIP, kGzipLevel)
                                         : arrow::util::Codec::Create(arrow::Compression::ZSTD, kZstdLevel);
  if (!made.ok()) return arrow_error("compress", made.status());
  const auto* input = reinterpret_cast<const uint8_t*>(bytes.data());
  const int64_t room = (*made)->MaxCompressedLen(std::ssize(bytes), input);
  Buffer out;
  const auto size = (*made)->Compress(std::ssize(bytes), input, room, reinterpret_cast<uint8_t*>(out.room(room)));
  if (!size.ok()) return arrow_error("compress", size.status());
  out.advance(*size);
  return out;
}

class RowFileEncoder final : public FileEncoder {
 public:
  RowFileEncoder(std::shared_ptr<const RowEncoder> rows, Codec codec, std::optional<std::string> start,
                 std::optional<Transcoder> transcoder, ByteSink sink)
      : rows_(std::move(rows)),
        codec_(codec),
        transcoder_(std::move(transcoder)),
        sink_(std::move(sink)),
        has_bytes_(!start),
        pending_(std::move(start).value_or("")) {}

  Status write(const Batch& batch, Tally& tally) override {
    const size_t write_bytes = size_t{codec_ == Codec::None ? 256U : 1024U} << 10U;
    for (size_t row = 0; row < batch.rows; ++row) {
      rows_->encode(batch, row, pending_, tally);
      if (pending_.size() < write_bytes) continue;
      ERNE_TRY(put(pending_));
      pending_.clear();
    }
    return {};
  }

  [[nodiscard]] size_t buffered_bytes() const override { return pending_.size(); }
  Status flush() override { return pending_.empty() ? Status() : put(std::exchange(pending_, {})); }
  /// A file without any byte is no valid gzip.
  Status finish() override { return has_bytes_ ? flush() : put(pending_); }

 private:
  Status put(std::string_view bytes) {
    has_bytes_ = true;
    std::string converted;
    if (transcoder_ && (!transcoder_->convert(bytes, converted) || !bytes.empty()))
      return error("bad-value", "the file's character set lacks the first character of {}", quote(bytes));
    if (transcoder_) bytes = converted;
    if (codec_ == Codec::None) return sink_(bytes);
    ERNE_ASSIGN(const Buffer compressed, compress(bytes, codec_));
    return sink_(compressed.view());
  }

  std::shared_ptr<const RowEncoder> rows_;
  Codec codec_;
  std::optional<Transcoder> transcoder_;
  ByteSink sink_;
  bool has_bytes_;
  std::string pending_;
};

}  // namespace

Result<std::unique_ptr<FileEncoder>> make_row_file_encoder(std::shared_ptr<const RowEncoder> rows, Codec codec,
                                                           bool continues, std::string_view charset, ByteSink sink) {
  std::optional<Transcoder> transcoder;
  if (!charset.empty()) {
    ERNE_ASSIGN(transcoder, Transcoder::to(charset));
  }
  std::optional<std::string> start;
  if (!continues) start = std::string(needs_byte_order_mark(charset) ? kByteOrderMark : "") + rows->header();
  return std::make_unique<RowFileEncoder>(std::move(rows), codec, std::move(start), std::move(transcoder),
                                          std::move(sink));
}

}  // namespace erne
