#include "base/text.h"
#include "connector/file/file_contents.h"
#include "connector/file/file_cursor.h"
#include "format/row_stream.h"

namespace erne::file {
namespace {

constexpr size_t kUnpackedChunkBytes = size_t{256} << 10U;

/// Reads a file from its start, part by part. To resume, it reads again and drops what it gave before.
class PartsCursor : public Cursor {
 public:
  PartsCursor(const CursorSetup& setup, Position position)
      : host_(setup.host), contents_(setup.plan, setup.file), position_(position), to_skip_(position.offset) {}

  Result<std::optional<Fetch>> next(size_t most_rows) final {
    while (true) {
      if (!part_) {
        ERNE_ASSIGN(part_, contents_.next());
        if (!part_) break;
        has_ended_ = false;
        begin(*part_);
      }
      ERNE_ASSIGN(std::optional<Fetch> fetch, next_in_part(most_rows));
      if (fetch) return fetch;
      part_.reset();
    }
    if (const std::optional<Error> warning = contents_.warning()) host_.warn(*warning);
    return std::nullopt;
  }

  [[nodiscard]] Position position() const final { return position_; }
  [[nodiscard]] uint64_t bytes_done() const final { return contents_.bytes_read(); }

 protected:
  virtual void begin(const Contents::Part& part) = 0;
  virtual Result<std::optional<Fetch>> next_in_part(size_t most_rows) = 0;

  [[nodiscard]] bool has_ended() const { return has_ended_; }
  Status fill(Buffer& bytes, size_t size) {
    while (part_ && !has_ended_ && bytes.size() < size) {
      ERNE_ASSIGN(const bool goes_on, part_->bytes(bytes));
      has_ended_ = !goes_on;
    }
    return {};
  }

  /// In the units of the position.
  [[nodiscard]] uint64_t to_skip() const { return to_skip_; }
  /// Counts units that have been taken, and returns whether they are new.
  bool pass(uint64_t units) {
    const bool are_new = to_skip_ == 0;
    are_new ? position_.offset += units : to_skip_ -= units;
    return are_new;
  }

 private:
  Host& host_;
  Contents contents_;
  std::optional<Contents::Part> part_;
  bool has_ended_ = false;
  Position position_;
  uint64_t to_skip_;
};

/// Its position counts the bytes of rows.
class UnpackedRowCursor final : public PartsCursor {
 public:
  UnpackedRowCursor(const CursorSetup& setup, Position position, DecodeOptions options)
      : PartsCursor(setup, position), options_(std::move(options)), care_(setup.care), rows_(options_, "") {}

 private:
  void begin(const Contents::Part& part) override {
    options_.charset = part.charset;
    rows_ = RowStream(options_, part.name, care_);
  }

  Result<std::optional<Fetch>> next_in_part(size_t most_rows) override {
    // Each cut copies the rest, so few rows are cut from few bytes.
    for (size_t size = most_rows < kUnpackedChunkBytes ? 1 : kUnpackedChunkBytes;;) {
      ERNE_TRY(fill(rows_.input(), size));
      ERNE_ASSIGN(std::optional<RawRows> rows,
                  to_skip() > 0 ? rows_.cut(SIZE_MAX, has_ended(), to_skip()) : rows_.cut(most_rows, has_ended()));
      if (rows && pass(rows->bytes.size())) return Fetch{std::move(*rows)};
      if (!rows && has_ended()) return std::nullopt;
      size = std::max(kUnpackedChunkBytes, std::min(2 * rows_.input().size(), kMostRowBytes + 1));
    }
  }

  DecodeOptions options_;
  RowCare care_;
  RowStream rows_;
};

/// Its position counts rows.
class BinaryCursor final : public PartsCursor {
 public:
  BinaryCursor(const CursorSetup& setup, Position position)
      : PartsCursor(setup, position), plan_(setup.plan), name_(setup.file->name()) {}

 private:
  static constexpr size_t kLargestWholeFile = size_t{1} << 30U;

  void begin(const Contents::Part& part) override {
    const size_t root = name_.size() > plan_.store->root().size()
                            ? name_.find_first_not_of('/', plan_.store->root().size())
                            : name_.rfind('/') + 1;
    path_ = part.member.empty() ? replace_invalid_utf8(name_.substr(root)) : part.member;
    for (const std::string_view suffix : {".gz", ".zst"}) {
      if (part.member.empty() && plan_.compression != Packing::None && path_.ends_with(suffix))
        path_.resize(path_.size() - suffix.size());
    }
    index_ = 0;
  }

  Result<std::optional<Fetch>> next_in_part(size_t most_rows) override {
    const size_t chunk = plan_.binary_chunk_bytes.value_or(kLargestWholeFile + 1);
    std::vector<ColumnBuilder> columns = builders_for(plan_.decoding.table->fields);
    while (index_ >= 0 && columns[0].size() == 0) {
      ERNE_TRY(fill(held_, std::max(chunk, kUnpackedChunkBytes)));
      if (!plan_.binary_chunk_bytes && held_.size() > kLargestWholeFile)
        return error("too-large", "{} is larger than the 1 GiB that one row may hold", path_)
            .with_help("remove `binary_complete_file_mode`");
      std::string_view rest = held_.view();
      while (index_ >= 0 && (rest.size() >= chunk || has_ended()) && columns[0].size() < most_rows) {
        // An empty row with the index -1 ends each file.
        if (rest.empty() && index_ > 0) index_ = -1;
        if (pass(1)) {
          columns[0].append_text(rest.substr(0, chunk));
          columns[1].append_text(path_);
          columns[2].append_fixed(index_);
        }
        rest.remove_prefix(std::min(chunk, rest.size()));
        if (index_ >= 0) ++index_;
      }
      held_ = Buffer(rest);
    }
    if (columns[0].size() == 0) return std::nullopt;
    Batch batch = finish_batch(plan_.decoding.table, columns);
    batch.places = places_by([name = name_](size_t /*row*/) { return name; });
    return Fetch{[batch = std::move(batch)] mutable -> Result<Decoded> { return Decoded{std::move(batch)}; }};
  }

  const ReadPlan& plan_;
  std::string name_;
  std::string path_;
  int64_t index_ = 0;
  Buffer held_;
};

}  // namespace

Result<std::unique_ptr<Cursor>> open_unpacking_cursor(const CursorSetup& setup, const DecodeOptions& options) {
  ERNE_ASSIGN(const Position position, sealed_position(setup));
  if (setup.plan.format == Format::Binary) return std::make_unique<BinaryCursor>(setup, position);
  return std::make_unique<UnpackedRowCursor>(setup, position, options);
}

}  // namespace erne::file
