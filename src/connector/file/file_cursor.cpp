#include "connector/file/file_cursor.h"

#include <algorithm>
#include <mutex>

#include "format/row_stream.h"

namespace erne::file {
namespace {

/// Small enough that a chunk and its columns stay in a core's own cache.
constexpr size_t kChunkBytes = size_t{256} << 10U;
constexpr size_t kSmallestRead = kHeadBytes;
constexpr size_t kTailBytes = 512;

Result<Buffer> read_bytes(const ByteSource& file, uint64_t offset, size_t size) {
  Buffer bytes;
  ERNE_ASSIGN(const size_t got, file.read_at(offset, {bytes.room(size), size}));
  bytes.advance(got);
  return bytes;
}

Result<std::string> bytes_before(const ByteSource& file, uint64_t end) {
  const size_t size = std::min<uint64_t>(end, kTailBytes);
  return read_bytes(file, end - size, size).transform([](const Buffer& bytes) { return std::string(bytes.view()); });
}

/// Lines are counted only when there is something to report, and from where they were counted last.
class LineCounter {
 public:
  explicit LineCounter(ByteSourcePtr file) : file_(std::move(file)) {}

  size_t line_at(uint64_t offset) {
    const std::scoped_lock lock(mutex_);
    line_ = offset >= offset_ ? line_ + breaks_between(offset_, offset) : line_ - breaks_between(offset, offset_);
    offset_ = offset;
    return line_;
  }

 private:
  [[nodiscard]] size_t breaks_between(uint64_t first, uint64_t end) const {
    size_t breaks = 0;
    bool after_return = false;
    for (uint64_t start = first; start < end; start += kChunkBytes) {
      const Result<Buffer> bytes = read_bytes(*file_, start, std::min<uint64_t>(kChunkBytes, end - start));
      if (!bytes) break;
      breaks += count_line_breaks(bytes->view()) - (after_return && bytes->view().starts_with('\n') ? 1 : 0);
      after_return = bytes->view().ends_with('\r');
    }
    return breaks;
  }

  ByteSourcePtr file_;
  std::mutex mutex_;
  uint64_t offset_ = 0;
  size_t line_ = 1;
};

class RowCursor final : public Cursor {
 public:
  explicit RowCursor(const CursorSetup& setup)
      : file_(setup.file),
        position_(setup.from),
        end_(setup.plan.watching ? file_->size() : UINT64_MAX),
        may_grow_(setup.may_grow),
        care_(setup.care),
        lines_(std::make_shared<LineCounter>(file_)) {}

  Status start(const DecodeOptions& options) {
    for (size_t size = options.reads_ahead && options.syntax != RowSyntax::Json ? kSampleBytes : kSmallestRead;;
         size *= 4) {
      ERNE_ASSIGN(const Buffer head, read(0, size));
      head_ = head.view().substr(0, kHeadBytes);
      if (position_.offset > 0 && head_hash() != position_.head) return input_changed(file_->name());
      const auto body = find_body(options, head.view(), head.size() < size && !may_grow_);
      if (!body) return body.error().locate(file_->name(), head.view(), 1);
      if (*body) {
        decoder_ = (*body)->decoder;
        if (position_.offset == 0) above_ = (*body)->tally;
        ERNE_ASSIGN(tail_, bytes_before(*file_, position_.offset));
        if (position_.offset > 0 && stable_hash(tail_) != position_.tail) return input_changed(file_->name());
        if (position_.offset < (*body)->offset)
          move_over(head.view().substr(position_.offset, (*body)->offset - position_.offset));
        return {};
      }
      if (head.size() < size) return {};
      if (size >= kMostRowBytes) return BadRow::too_long().locate(file_->name(), head.view(), 1);
    }
  }

  Result<std::optional<Fetch>> next(size_t most_rows) override {
    constexpr size_t kUsualRowBytes = 256;
    const uint64_t offset = position_.offset;
    for (size_t size = std::clamp(std::min(most_rows, kChunkBytes) * kUsualRowBytes, kSmallestRead, kChunkBytes);
         decoder_; size = std::min(size * 4, kMostRowBytes)) {
      ERNE_ASSIGN(Buffer bytes, read(offset, size));
      ERNE_ASSIGN(const std::string tail, bytes_before(*file_, offset));
      if (tail != tail_ || (bytes.size() < size && offset + bytes.size() < file_->size()))
        return input_changed(file_->name());
      const size_t rows_end = bytes.empty() ? 0 : decoder_->leading_rows(bytes.view(), most_rows);
      if (rows_end == 0 && bytes.size() == size) {
        if (size == kMostRowBytes)
          return BadRow::too_long().locate(file_->name(), bytes.view(), lines_->line_at(offset));
        continue;
      }
      if (bytes.empty() || (rows_end == 0 && may_grow_)) break;
      if (rows_end > 0) bytes.truncate(rows_end);
      move_over(bytes.view());
      return Fetch{RawRows{decoder_, std::move(bytes), file_->name(),
                           [lines = lines_, offset] { return lines->line_at(offset); }, care_,
                           std::exchange(above_, {})}};
    }
    return std::nullopt;
  }

  [[nodiscard]] Position position() const override { return position_; }
  [[nodiscard]] uint64_t bytes_done() const override { return position_.offset; }

 private:
  [[nodiscard]] Result<Buffer> read(uint64_t offset, size_t size) const {
    return read_bytes(*file_, offset, std::min<uint64_t>(size, end_ - std::min(offset, end_)));
  }
  [[nodiscard]] uint64_t head_hash() const { return stable_hash(std::string_view(head_).substr(0, position_.offset)); }

  /// The hashes are of the bytes that were read, whatever the file holds by now.
  void move_over(std::string_view bytes) {
    const bool head_grows = position_.offset < kHeadBytes;
    if (head_grows)
      head_.replace(std::min<size_t>(position_.offset, head_.size()), kHeadBytes,
                    bytes.substr(0, kHeadBytes - position_.offset));
    tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kTailBytes));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), kTailBytes));
    position_.offset += bytes.size();
    position_.tail = stable_hash(tail_);
    if (head_grows) position_.head = head_hash();
  }

  ByteSourcePtr file_;
  Position position_;
  uint64_t end_;
  bool may_grow_;
  RowCare care_;
  std::shared_ptr<LineCounter> lines_;
  Tally above_;
  std::string head_;
  std::string tail_;
  /// None while the header of a growing file is unfinished.
  DecoderPtr decoder_;
};

class ColumnarCursor final : public Cursor {
 public:
  ColumnarCursor(ColumnarReader reader, Position position, const CursorSetup& setup)
      : reader_(std::move(reader)), position_(position), size_(setup.file->size()), care_(setup.care) {}

  Result<std::optional<Fetch>> next(size_t most_rows) override {
    ERNE_ASSIGN(Decoded decoded, reader_.next(most_rows, care_));
    const size_t rows = decoded.batch.rows + decoded.rejected.size();
    if (rows == 0) return std::nullopt;
    position_.offset += rows;
    return Fetch{[decoded = std::move(decoded)] mutable -> Result<Decoded> { return std::move(decoded); }};
  }

  [[nodiscard]] Position position() const override { return position_; }
  [[nodiscard]] uint64_t bytes_done() const override {
    return static_cast<uint64_t>(static_cast<double>(size_) * static_cast<double>(position_.offset) /
                                 static_cast<double>(reader_.total_rows() + 1));
  }

 private:
  ColumnarReader reader_;
  Position position_;
  uint64_t size_;
  RowCare care_;
};

}  // namespace

Error input_changed(std::string_view path) {
  return error("input-changed", "{} has changed since the job began to read it", path)
      .with_help("put the earlier file back, or start again with an empty state directory and output");
}

Result<Position> position_at(const ByteSource& file, uint64_t offset) {
  ERNE_ASSIGN(const Buffer head, read_bytes(file, 0, std::min<uint64_t>(offset, kHeadBytes)));
  ERNE_ASSIGN(const std::string tail, bytes_before(file, offset));
  return Position{offset, stable_hash(head.view()), stable_hash(tail)};
}

Result<Position> sealed_position(const CursorSetup& setup) {
  // The end of such a file holds its metadata or its checksum, and the size tells apart files whose last bytes agree.
  const uint64_t size = setup.file->size();
  ERNE_ASSIGN(Position position, position_at(*setup.file, size));
  position = {setup.from.offset, position.head, position.tail + size, true};
  if (setup.from.offset > 0 && (position.head != setup.from.head || position.tail != setup.from.tail))
    return input_changed(setup.file->name());
  return position;
}

Result<std::unique_ptr<Cursor>> open_row_cursor(const CursorSetup& setup, const DecodeOptions& options) {
  auto cursor = std::make_unique<RowCursor>(setup);
  ERNE_TRY(cursor->start(options));
  return cursor;
}

Result<std::unique_ptr<Cursor>> open_columnar_cursor(const CursorSetup& setup, std::unique_ptr<ColumnarFile> file,
                                                     const DecodeOptions& options) {
  ERNE_ASSIGN(const Position position, sealed_position(setup));
  ERNE_ASSIGN(ColumnarReader reader, ColumnarReader::open(std::move(file), options.table, options.wanted,
                                                          options.path_columns, position.offset));
  return std::make_unique<ColumnarCursor>(std::move(reader), position, setup);
}

}  // namespace erne::file
