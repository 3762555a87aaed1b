#include <absl/container/flat_hash_set.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include <array>

#include "data/arrow_bridge.h"
#include "data/nested.h"
#include "format/file_encoder.h"

namespace erne {
namespace {

/// Gathers the library's small writes, and keeps the first failure as it was, since Arrow's own status loses its kind.
class SinkStream final : public arrow::io::OutputStream {
 public:
  explicit SinkStream(ByteSink sink) : sink_(std::move(sink)) {}

  arrow::Status Write(const void* data, int64_t size) override {
    constexpr size_t kWriteBytes = size_t{1} << 20U;
    pending_.append(static_cast<const char*>(data), size);
    position_ += size;
    return pending_.size() >= kWriteBytes && !drain() ? arrow::Status::IOError("write failed") : arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override {
    closed_ = true;
    return arrow::Status::OK();
  }
  [[nodiscard]] bool closed() const override { return closed_; }

  Status drain() {
    if (status_ && !pending_.empty()) status_ = sink_(std::exchange(pending_, {}));
    return status_;
  }
  /// The library ends the file when its writer is destroyed. An unfinished file must get no more bytes.
  void abandon() { status_ = error("io", "the file was abandoned"); }
  [[nodiscard]] Status outcome(const arrow::Status& status) const {
    return status.ok() || !status_ ? status_ : arrow_error("write Parquet", status);
  }

 private:
  ByteSink sink_;
  std::string pending_;
  int64_t position_ = 0;
  bool closed_ = false;
  Status status_;
};

/// Whether so few values repeat that a dictionary would outgrow its page, and the library would give it up only after
/// the work of making it. Of n values drawn from d, about n * n / 2d are repeats.
bool is_too_diverse(std::span<const Batch> sample, size_t column) {
  constexpr size_t kFewestValues = 2000;
  constexpr size_t kMostValues = 16'384;
  constexpr size_t kDictionaryBytes = size_t{1} << 20U;
  absl::flat_hash_set<size_t> seen;
  size_t count = 0;
  size_t bytes = 0;
  Arena arena;
  for (const Batch& batch : sample) {
    const Column& values = batch.columns[column];
    for (uint32_t row = 0; row < batch.rows && count < kMostValues && !values.type.is_nested(); ++row) {
      if (values.is_null(row)) continue;
      const Value value = value_at(values, row, arena);
      seen.insert(value.borrows() ? absl::HashOf(value.text()) : absl::HashOf(value.integer()));
      bytes += values.bytes(row, row + 1);
      ++count;
    }
  }
  return count >= kFewestValues && bytes * count > 2 * (count - seen.size()) * kDictionaryBytes;
}

class ParquetEncoder final : public FileEncoder {
 public:
  ParquetEncoder(std::span<const Field> fields, Codec codec, bool int96_timestamps, ByteSink sink)
      : schema_(to_arrow(fields)),
        codec_(codec),
        int96_timestamps_(int96_timestamps),
        stream_(std::make_shared<SinkStream>(std::move(sink))) {}
  ~ParquetEncoder() override { stream_->abandon(); }

  Status write(const Batch& batch, Tally& /*tally*/) override {
    if (group_bytes_ >= kRowGroupBytes) ERNE_TRY(flush());
    group_bytes_ += batch.bytes();
    if (writer_) return encode(batch);
    sample_.push_back({.rows = batch.rows, .columns = batch.columns});
    sample_rows_ += batch.rows;
    return sample_rows_ >= kSampleRows || sample_.size() >= kSampleBatches ? open() : Status();
  }

  [[nodiscard]] size_t buffered_bytes() const override { return group_bytes_; }

  Status flush() override {
    ERNE_TRY(open());
    if (std::exchange(group_bytes_, 0) > 0) ERNE_TRY(stream_->outcome(writer_->NewBufferedRowGroup()));
    return stream_->drain();
  }

  Status finish() override {
    ERNE_TRY(open());
    ERNE_TRY(stream_->outcome(writer_->Close()));
    return stream_->drain();
  }

 private:
  /// Of values before encoding.
  static constexpr size_t kRowGroupBytes = size_t{32} << 20U;
  static constexpr int64_t kValuesPerStep = 8192;
  static constexpr size_t kSampleRows = 8192;
  static constexpr size_t kSampleBatches = 32;

  /// The first rows decide how each column is encoded.
  Status open() {
    if (writer_) return {};
    // LZ4 here is the format's LZ4_RAW.
    constexpr std::array kCodecs{arrow::Compression::UNCOMPRESSED, arrow::Compression::SNAPPY,
                                 arrow::Compression::GZIP,         arrow::Compression::ZSTD,
                                 arrow::Compression::LZ4,          arrow::Compression::BROTLI};
    parquet::WriterProperties::Builder file_properties;
    file_properties.compression(kCodecs.at(static_cast<size_t>(codec_)))
        ->write_batch_size(kValuesPerStep)
        ->memory_pool(arrow::system_memory_pool());
    for (int column = 0; column < schema_->num_fields(); ++column) {
      if (is_too_diverse(sample_, column)) file_properties.disable_dictionary(schema_->field(column)->name());
    }
    parquet::ArrowWriterProperties::Builder arrow_properties;
    if (int96_timestamps_) arrow_properties.enable_deprecated_int96_timestamps();
    auto writer = parquet::arrow::FileWriter::Open(*schema_, arrow::system_memory_pool(), stream_,
                                                   file_properties.build(), arrow_properties.build());
    ERNE_TRY(stream_->outcome(writer.status()));
    writer_ = std::move(*writer);
    for (const Batch& batch : std::exchange(sample_, {})) ERNE_TRY(encode(batch));
    return {};
  }

  Status encode(const Batch& batch) {
    arrow::ArrayVector arrays;
    for (const Column& column : batch.columns) arrays.push_back(to_arrow(column));
    return stream_->outcome(writer_->WriteRecordBatch(
        *arrow::RecordBatch::Make(schema_, static_cast<int64_t>(batch.rows), std::move(arrays))));
  }

  std::shared_ptr<arrow::Schema> schema_;
  Codec codec_;
  bool int96_timestamps_;
  std::shared_ptr<SinkStream> stream_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::vector<Batch> sample_;
  size_t sample_rows_ = 0;
  size_t group_bytes_ = 0;
};

}  // namespace

Result<std::unique_ptr<FileEncoder>> make_parquet_encoder(std::span<const Field> fields, Codec codec,
                                                          bool int96_timestamps, ByteSink sink) {
  return std::make_unique<ParquetEncoder>(fields, codec, int96_timestamps, std::move(sink));
}

}  // namespace erne
