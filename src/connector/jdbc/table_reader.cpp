#include "connector/jdbc/table_reader.h"

#include "base/text.h"
#include "database/any/connect.h"

namespace erne::jdbc {
namespace {

constexpr uint64_t kReadingVersion = 1;
constexpr std::string_view kReadingState = "the state of a Jdbc source";

/// Reads its share of one table after another.
class TableReader final : public Reader {
 public:
  TableReader(db::ConnectionPtr connection, std::span<const Reading> readings, const ReaderContext& context)
      : connection_(std::move(connection)), readings_(readings), care_(context.care) {
    for (const Reading& reading : readings)
      shares_.emplace_back(context.index < reading.shares.size() ? reading.shares[context.index] : kNoShare);
  }

  /// Shares are kept, since the bounds of a table move.
  Status restore(std::string_view state) {
    Deserializer in(state);
    ERNE_TRY(in.expect_version(kReadingVersion, kReadingState));
    for (std::string& share : shares_) share = in.text();
    current_ = in.count();
    progress_ = {in.count(), in.count(), in.count() != 0, in.integer()};
    return in.finish(kReadingState);
  }

  Result<Poll> poll(size_t /*split*/, size_t most_rows) override {
    constexpr size_t kMostBytes = size_t{512} << 10U;
    while (current_ < readings_.size() && shares_[current_] == kNoShare) ++current_;
    if (current_ >= readings_.size()) return Exhausted{};
    const Reading& reading = readings_[current_];
    if (!cursor_) ERNE_TRY(begin(reading));
    db::RowGatherer rows(reading.table, current_, care_);
    Tally tally;
    for (size_t count = 0, bytes = 0; count < most_rows && bytes < kMostBytes; ++count) {
      ERNE_ASSIGN(const bool has_row, cursor_->next(row_, tally));
      if (!has_row) {
        cursor_.reset();
        progress_ = {};
        ++current_;
        break;
      }
      bytes += cursor_->size();
      ++progress_.rows;
      progress_.has_key = reading.key.has_value();
      if (reading.key) progress_.key = row_.values[*reading.key].integer();
      if (!reading.key) progress_.hash += cursor_->hash();
      ERNE_TRY(rows.add(row_));
    }
    Decoded decoded = rows.finish();
    decoded.tally = std::move(tally);
    return Fetch{[decoded = std::move(decoded)] mutable -> Result<Decoded> { return std::move(decoded); }};
  }

  [[nodiscard]] std::string snapshot() const override {
    Serializer out;
    out.count(kReadingVersion);
    for (const std::string& share : shares_) out.text(share);
    return out.count(current_)
        .count(progress_.rows)
        .count(progress_.hash)
        .count(progress_.has_key ? 1 : 0)
        .integer(progress_.key)
        .take();
  }

 private:
  static constexpr std::string_view kNoShare = "FALSE";

  /// Without a key it reads again what it has given, and goes on only if those are the same rows.
  Status begin(const Reading& reading) {
    std::vector<std::string> conditions;
    if (!shares_[current_].empty()) conditions.push_back(fmt::format("({})", shares_[current_]));
    const std::string key = reading.key ? connection_->quoted(reading.native.columns[*reading.key].name) : "";
    const bool seeks = reading.key && progress_.has_key;
    if (seeks) conditions.push_back(fmt::format("{} > {}", key, progress_.key));
    ERNE_ASSIGN(cursor_,
                connection_->select(reading.native,
                                    fmt::format("FROM {}{}{}{}{}", reading.from, conditions.empty() ? "" : " WHERE ",
                                                join(conditions, " AND "), reading.key ? " ORDER BY " : "", key)));
    uint64_t hash = 0;
    Tally counted_before;
    for (uint64_t row = 0; row < progress_.rows && !seeks; ++row) {
      ERNE_ASSIGN(const bool has_row, cursor_->next(row_, counted_before));
      if (!has_row) break;
      hash += cursor_->hash();
      row_ = {};
    }
    if (seeks || (hash == progress_.hash && !progress_.has_key)) return {};
    return error("input-changed", "the job had read {} of {}, and the server now gives others first",
                 counted(progress_.rows, "row"), reading.table->path)
        .with_help(
            "start again with an empty state directory; an ORDER BY in a query, or a primary key of one integer, lets "
            "a job resume");
  }

  db::ConnectionPtr connection_;
  std::span<const Reading> readings_;
  RowCare care_;
  std::vector<std::string> shares_;
  size_t current_ = 0;
  struct {
    uint64_t rows = 0;
    uint64_t hash = 0;
    bool has_key = false;
    int64_t key = 0;
  } progress_;
  std::unique_ptr<db::Cursor> cursor_;
  db::Row row_;
};

}  // namespace

Result<std::unique_ptr<Reader>> open_table_reader(const db::Address& address, std::span<const Reading> readings,
                                                  const ReaderContext& context) {
  ERNE_ASSIGN(db::ConnectionPtr connection, db::connect(address, &context.host));
  auto reader = std::make_unique<TableReader>(std::move(connection), readings, context);
  if (context.state) ERNE_TRY(reader->restore(*context.state));
  return reader;
}

}  // namespace erne::jdbc
