#include "database/mysql/binlog.h"

#include <re2/re2.h>
#include <zlib.h>

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "database/mysql/binlog_values.h"
#include "database/mysql/ddl.h"

namespace erne::db {
namespace {

enum EventType : uint8_t {
  kQuery = 2,
  kRotate = 4,
  kFormat = 15,
  kXid = 16,
  kTableMap = 19,
  kOldWrite = 23,
  kIncident = 26,
  kHeartbeat = 27,
  kWrite = 30,
  kDelete = 32,
  kXaPrepare = 38,
  kPartialUpdate = 39,
  kCompressedTransaction = 40,
  kNewHeartbeat = 41,
  kFirstCompressedOfMariaDb = 165,
  kLastCompressedOfMariaDb = 171,
};

size_t packed_count(Wire& in) {
  const uint64_t first = in.big_endian(1);
  return first < 0xFB ? first : in.little_endian(first == 0xFC ? 2 : first == 0xFD ? 3 : 8);
}

bool has_bit(std::string_view bits, size_t index) {
  return index / 8 < bits.size() && (static_cast<unsigned char>(bits[index / 8]) >> (index % 8) & 1U) != 0;
}

class Binlog final : public ChangeLog {
 public:
  Binlog(std::unique_ptr<BinlogStream> stream, LogPosition from, std::span<const NativeTable> tables,
         bool has_checksums)
      : stream_(std::move(stream)), tables_(tables), position_(std::move(from)), has_checksums_(has_checksums) {}

  Status next(LogEvent& event, bool repeats, Tally& tally) override {
    event.form = LogEvent::Form::Silence;
    for (bool is_quiet = false; event.form == LogEvent::Form::Silence && !is_quiet;) {
      if (!effects_.empty()) {
        take_effect(event, repeats);
      } else if (!rows_.rest().empty()) {
        ERNE_TRY(take_row(event, repeats, tally));
      } else if (std::exchange(has_progressed_, false)) {
        event.form = LogEvent::Form::Progress;
        event.position = position_;
      } else {
        ERNE_ASSIGN(is_quiet, read_event());
      }
    }
    return {};
  }

  [[nodiscard]] bool has_more() override {
    return !effects_.empty() || !rows_.rest().empty() || has_progressed_ || is_in_transaction_ || stream_->has_more();
  }

 private:
  struct Mapped {
    size_t table = 0;
    /// As the event had them. They are taken apart for the first row that is decoded.
    std::string types;
    std::string metadata;
    std::vector<BinlogColumn> columns;
  };

  [[nodiscard]] Error unreadable(std::string_view what, std::string_view remedy) const {
    return error("not-set-up", "after {}:{}, the binlog of {} has {}", position_.file, position_.offset,
                 stream_->address().server(), what)
        .with_help(fmt::format("{}; then start again with an empty state directory", remedy));
  }
  [[nodiscard]] Error damaged() const {
    return unreadable("an event that cannot be read", "check it with mysqlbinlog");
  }

  /// Returns whether the server had nothing to say.
  Result<bool> read_event() {
    constexpr size_t kHeadBytes = 19;
    ERNE_ASSIGN(std::string_view packet, stream_->next_packet());
    if (packet.size() <= kHeadBytes + 4 * size_t{has_checksums_})
      return error("database", "{} has ended the stream of changes", stream_->address().server())
          .with_help("check that the server is running")
          .retryable();
    packet.remove_prefix(1);
    Wire head(packet);
    const uint64_t seconds = head.little_endian(4);
    const uint64_t type = head.big_endian(1);
    head.bytes(8);
    const uint64_t end = head.little_endian(4);
    if (type == kHeartbeat || type == kNewHeartbeat) {
      // A new file starts with events that belong to no transaction.
      if (!is_in_transaction_ && offset_ > position_.offset) end_transaction();
      return true;
    }
    if (type == kFormat) has_checksums_ = packet[packet.size() - 5] == 1;
    if (has_checksums_ && type != kFormat) {
      const uint64_t stated = Wire(packet.substr(packet.size() - 4)).little_endian(4);
      packet.remove_suffix(4);
      if (stated != crc32_z(0, reinterpret_cast<const Bytef*>(packet.data()), packet.size()))
        return damaged().retryable();
    }
    time_ = static_cast<int64_t>(seconds) * 1000;
    // The header has only the low 32 bits.
    if (end != 0 && type != kFormat) offset_ += static_cast<uint32_t>(end - offset_);
    Wire in(packet.substr(kHeadBytes));
    ERNE_TRY(take(type, in));
    return in.is_damaged() ? Result<bool>(damaged()) : false;
  }

  void end_transaction() {
    is_in_transaction_ = false;
    has_progressed_ = true;
    position_.offset = offset_;
  }

  Status take(uint64_t type, Wire& in) {
    if (type == kRotate) {
      offset_ = in.little_endian(8);
      position_.file = in.rest();
      end_transaction();
    }
    if (type == kXid || type == kXaPrepare) end_transaction();
    if (type == kQuery) return take_statement(in);
    if (type == kTableMap) take_table_map(in);
    if (type == kIncident) return unreadable("a gap that the server itself reports", "see its error log");
    if (type == kCompressedTransaction || (type >= kFirstCompressedOfMariaDb && type <= kLastCompressedOfMariaDb))
      return unreadable("a compressed transaction", "turn binlog_transaction_compression off");
    const bool is_old = type >= kOldWrite && type < kIncident;
    if (!is_old && (type < kWrite || type > kDelete) && type != kPartialUpdate) return {};
    const auto mapped = mapped_.find(in.little_endian(6));
    if (mapped == mapped_.end()) return {};
    if (type == kPartialUpdate) return unreadable("a partial update of JSON", "set binlog_row_value_options = ''");
    in.bytes(2);
    if (!is_old) in.bytes(in.little_endian(2) - 2);
    const size_t count = packed_count(in);
    form_ = std::array{LogEvent::Form::Insert, LogEvent::Form::Update,
                       LogEvent::Form::Delete}[type - (is_old ? kOldWrite : kWrite)];
    for (size_t image = 0; image < (form_ == LogEvent::Form::Update ? 2U : 1U); ++image) {
      const std::string_view present = in.bytes((count + 7) / 8);
      for (size_t column = 0; column < count; ++column) {
        if (!has_bit(present, column))
          return unreadable("a row without all its columns", "set binlog_row_image = FULL");
      }
    }
    current_ = &mapped->second;
    rows_ = Wire(in.rest());
    return {};
  }

  Status take_statement(Wire& in) {
    static const RE2 kChangesRows(
        R"((?is)^\s*(?:insert|update|delete|replace)\s+(?:(?:ignore|low_priority|into|from)\s+)*(?:`?([\w$]+)`?\.)?`?([\w$]+))");
    in.bytes(8);
    const size_t database_size = in.big_endian(1);
    in.bytes(2);
    in.bytes(in.little_endian(2));
    const std::string_view database = in.bytes(database_size);
    in.bytes(1);
    const std::string_view statement = in.rest();
    if (statement == "BEGIN" || statement.starts_with("XA START")) {
      is_in_transaction_ = true;
      return {};
    }
    if (TableName changed;
        RE2::PartialMatch(statement, kChangesRows, &changed.database, &changed.name) &&
        std::ranges::contains(
            tables_, TableName{changed.database.empty() ? std::string(database) : changed.database, "", changed.name},
            &NativeTable::name))
      return unreadable("a change as a statement, and not as rows", "set binlog_format = ROW in every session");
    ERNE_ASSIGN(const std::vector<DdlEffect> effects, effects_of(statement, database, tables_));
    effects_.assign(effects.begin(), effects.end());
    if (statement.starts_with("XA ROLLBACK"))
      effects_.push_back(
          {0, std::nullopt, "a prepared XA transaction was rolled back, and any rows of it have been passed on"});
    if (!effects.empty()) mapped_.clear();
    if (!is_in_transaction_ || statement == "COMMIT" || statement == "ROLLBACK") end_transaction();
    return {};
  }

  void take_effect(LogEvent& event, bool repeats) {
    DdlEffect effect = std::move(effects_.front());
    effects_.pop_front();
    event = {.form = repeats          ? LogEvent::Form::Repeated
                     : effect.altered ? LogEvent::Form::Alter
                                      : LogEvent::Form::Remark,
             .table = effect.table,
             .time = time_,
             .altered = std::move(effect.altered).value_or(NativeTable()),
             .remark = std::move(effect.remark)};
  }

  void take_table_map(Wire& in) {
    is_in_transaction_ = true;
    const uint64_t id = in.little_endian(6);
    in.bytes(3);
    const std::string_view database = in.terminated();
    in.bytes(1);
    const std::string_view name = in.terminated();
    const auto table = std::ranges::find_if(
        tables_, [&](const NativeTable& own) { return own.name.name == name && own.name.database == database; });
    if (table == tables_.end()) {
      mapped_.erase(id);
      return;
    }
    const auto index = static_cast<size_t>(table - tables_.begin());
    const std::string_view types = in.bytes(packed_count(in));
    const std::string_view metadata = in.bytes(packed_count(in));
    const auto known = mapped_.find(id);
    if (known != mapped_.end() && known->second.table == index && known->second.types == types &&
        known->second.metadata == metadata)
      return;
    std::erase_if(mapped_, [&](const auto& entry) { return entry.second.table == index; });
    mapped_[id] = {index, std::string(types), std::string(metadata)};
  }

  Status learn_columns(Mapped& mapped) const {
    const NativeTable& table = tables_[mapped.table];
    const auto stuck = [&](std::string_view reason) {
      return error("schema-change", "after {}:{}, {} is not as it is known: {}", position_.file, position_.offset,
                   table.name.path(), reason)
          .with_help(
              "start again with an empty state directory and startup.mode = initial, which takes a new snapshot");
    };
    if (table.columns.empty()) return stuck("it has been made anew");
    if (mapped.types.size() != table.columns.size()) return stuck("it has other columns, or an index on an expression");
    Wire metadata(mapped.metadata);
    for (size_t column = 0; column < table.columns.size(); ++column) {
      Result<BinlogColumn> made =
          BinlogColumn::of(table.columns[column], mapped.types[column], metadata, stream_->address());
      if (!made) return stuck(made.error().message);
      mapped.columns.push_back(std::move(*made));
    }
    return {};
  }

  Status take_row(LogEvent& event, bool repeats, Tally& tally) {
    if (current_->columns.empty()) ERNE_TRY(learn_columns(*current_));
    event.form = repeats ? LogEvent::Form::Repeated : form_;
    event.table = current_->table;
    event.time = time_;
    arena_.reset();
    Tally counted_before;
    if (form_ != LogEvent::Form::Insert) take_image(event.before, repeats ? counted_before : tally);
    if (form_ != LogEvent::Form::Delete) take_image(event.after, repeats ? counted_before : tally);
    return rows_.is_damaged() ? damaged() : Status();
  }

  void take_image(Row& row, Tally& tally) {
    std::vector<BinlogColumn>& columns = current_->columns;
    const std::string_view nulls = rows_.bytes((columns.size() + 7) / 8);
    row.fault.reset();
    row.raw.clear();
    row.values.resize(columns.size());
    for (size_t column = 0; column < columns.size(); ++column)
      row.values[column] = has_bit(nulls, column) ? Value() : columns[column].read(rows_, row, arena_, tally);
  }

  std::unique_ptr<BinlogStream> stream_;
  std::span<const NativeTable> tables_;
  /// After the last whole transaction, and the offset after the last event.
  LogPosition position_;
  uint64_t offset_ = 0;
  bool has_checksums_;
  bool is_in_transaction_ = false;
  bool has_progressed_ = false;
  int64_t time_ = 0;
  std::map<uint64_t, Mapped> mapped_;
  /// What is left of the last event.
  std::deque<DdlEffect> effects_;
  Wire rows_{""};
  Mapped* current_ = nullptr;
  LogEvent::Form form_ = LogEvent::Form::Insert;
  Arena arena_;
};

}  // namespace

std::unique_ptr<ChangeLog> decode_binlog(std::unique_ptr<BinlogStream> stream, const LogPosition& from,
                                         std::span<const NativeTable> tables, bool has_checksums) {
  return std::make_unique<Binlog>(std::move(stream), from, tables, has_checksums);
}

}  // namespace erne::db
