#include "database/postgres/output_log.h"

#include <poll.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "base/wire.h"
#include "database/postgres/session.h"

namespace erne::db {
namespace {

using Form = LogEvent::Form;

/// Of 2000-01-01, from which the protocol counts.
constexpr int64_t kEpochMilliseconds = 946'684'800'000;

class OutputLog final : public ChangeLog {
 public:
  OutputLog(std::unique_ptr<PostgresSession> session, bool follows_ddl, uint64_t from,
            std::span<const NativeTable> tables, Host& host)
      : session_(std::move(session)),
        follows_ddl_(follows_ddl),
        tables_(tables),
        host_(host),
        relations_(tables.size()),
        reached_(from) {}

  Status next(LogEvent& event, bool repeats, Tally& tally) override {
    for (event.form = Form::Silence; event.form == Form::Silence;) {
      if (!has_more()) ERNE_TRY(await());
      if (size_ == 0) return {};
      if (size_ < 0) return ended();
      Wire in({message_.get(), static_cast<size_t>(size_)});
      is_kept_ = false;
      ERNE_TRY(take(in, event, repeats, tally));
      if (in.is_damaged())
        return error("database", "{} sent a message of its log that cannot be read", session_->address().name());
      if (!is_kept_) size_ = 0;
    }
    return {};
  }

  [[nodiscard]] bool has_more() override {
    for (int tries = 0; size_ == 0 && tries < 2; ++tries) {
      char* bytes = nullptr;
      size_ = tries > 0 && PQconsumeInput(session_->raw()) != 1 ? -2 : PQgetCopyData(session_->raw(), &bytes, 1);
      // The last event may still borrow from the one before.
      if (size_ > 0) former_ = std::exchange(message_, Message(bytes, PQfreemem));
    }
    return size_ != 0;
  }

  Status confirm(const LogPosition& position) override {
    confirmed_ = position.offset;
    ERNE_TRY(report(false));
    if (host_.now() < next_roll_call_) return {};
    next_roll_call_ = host_.now() + std::chrono::seconds(5);
    return check_tables();
  }

 private:
  using Message = std::unique_ptr<char, decltype(&PQfreemem)>;
  struct Relation {
    struct Attribute {
      std::string name;
      int64_t type = 0;
      int64_t modifier = 0;
    };
    std::vector<Attribute> attributes;
    /// Empty until a row needs them.
    std::vector<CellReader> readers;
  };

  /// Asking for a reply makes the server say how far it has read, also where only other tables are written.
  Status await() {
    constexpr Milliseconds kPatience{100};
    if (host_.now() >= next_report_) ERNE_TRY(report(true));
    ERNE_TRY(host_.wait(PQsocket(session_->raw()), POLLIN, kPatience));
    std::ignore = has_more();
    return {};
  }

  Status report(bool wants_reply) {
    next_report_ = host_.now() + Milliseconds(200);
    Buffer status("r");
    for (const uint64_t position : {confirmed_, confirmed_, confirmed_, uint64_t{0}})
      status.push(std::byteswap(position));
    status.push<char>(wants_reply ? 1 : 0);
    if (PQputCopyData(session_->raw(), status.data(), static_cast<int>(status.size())) != 1 ||
        PQflush(session_->raw()) != 0)
      return session_->failure(nullptr);
    return {};
  }

  /// The log says nothing of a table that is dropped, nor of the one that takes its name.
  Status check_tables() {
    ERNE_TRY(open_catalog());
    std::vector<std::string> items;
    for (const NativeTable& table : tables_)
      items.push_back(
          fmt::format("({}, to_regclass({})::oid)", items.size(), catalog_->literal(catalog_->quoted(table.name))));
    ERNE_ASSIGN(const TextRows found, catalog_->query("VALUES " + join(items)));
    for (size_t table = 0; table < tables_.size(); ++table) {
      const std::string path = tables_[table].name.path();
      if (found[table][1].empty() && missed_.insert(table).second)
        host_.warn(error("unlogged-change", "{} was dropped or renamed, and targets keep its rows", path));
      if (!found[table][1].empty() && found[table][1] != std::to_string(tables_[table].id))
        return error("position-lost", "{} was made anew", path)
            .with_help("start again with an empty state directory, which takes a new snapshot");
    }
    return {};
  }

  Status open_catalog() {
    if (!catalog_) {
      ERNE_ASSIGN(catalog_, PostgresSession::open(session_->address(), &host_));
    }
    return {};
  }

  Status ended() {
    if (size_ == -1) ERNE_TRY(session_->finish(1));
    return error("database", "{} has ended the stream of changes", session_->address().name())
        .with_help("check that the server is running and can be reached")
        .retryable();
  }

  void reach(uint64_t position, LogEvent& event) {
    reached_ = std::max(reached_, position);
    event.form = Form::Progress;
    event.position = {"", reached_};
  }

  Status take(Wire& in, LogEvent& event, bool repeats, Tally& tally) {
    if (in.bytes(1) == "k") {
      const uint64_t sent = in.big_endian(8);
      if (!is_in_transaction_ && sent > reached_) reach(sent, event);
      in.bytes(8);
      // A server that shuts down waits until all that it has sent is confirmed, and asks for that without a pause.
      return in.big_endian(1) != 0 && host_.now() + Milliseconds(100) >= next_report_ ? report(false) : Status();
    }
    in.bytes(24);
    switch (const auto kind = static_cast<char>(in.big_endian(1))) {
      case 'B':
        reach(in.big_endian(8), event);
        time_ = static_cast<int64_t>(in.big_endian(8)) / 1000 + kEpochMilliseconds;
        is_in_transaction_ = true;
        return {};
      case 'C':
        in.bytes(9);
        reach(in.big_endian(8), event);
        is_in_transaction_ = false;
        return {};
      case 'R': take_relation(in); return {};
      case 'M': return take_columns(in, event, repeats);
      case 'T': take_truncation(in, event, repeats); return {};
      case 'I':
      case 'U':
      case 'D': return take_row(kind, in, event, repeats, tally);
      default: return {};
    }
  }

  [[nodiscard]] std::optional<size_t> table_with(uint64_t id) const {
    const auto found = std::ranges::find(tables_, id, &NativeTable::id);
    return found != tables_.end() ? std::optional<size_t>(found - tables_.begin()) : std::nullopt;
  }

  void take_relation(Wire& in) {
    const std::optional<size_t> table = table_with(in.big_endian(4));
    if (!table) return;
    in.terminated();
    in.terminated();
    in.bytes(1);
    relations_[*table] = {std::vector<Relation::Attribute>(in.big_endian(2))};
    for (Relation::Attribute& attribute : relations_[*table].attributes) {
      in.bytes(1);
      attribute = {std::string(in.terminated()), static_cast<int64_t>(in.big_endian(4)),
                   static_cast<int32_t>(in.big_endian(4))};
    }
  }

  void take_truncation(Wire& in, LogEvent& event, bool repeats) const {
    std::vector<std::string> paths;
    uint64_t count = in.big_endian(4);
    for (in.bytes(1); count > 0 && !in.is_damaged(); --count) {
      if (const std::optional<size_t> table = table_with(in.big_endian(4)))
        paths.push_back(tables_[*table].name.path());
    }
    if (paths.empty()) return;
    event.form = repeats ? Form::Repeated : Form::Remark;
    event.remark = fmt::format("{} was truncated, which gives no deletes, so targets keep its rows", join(paths));
  }

  Result<NativeColumn> column_for(std::string name, int64_t type, int64_t modifier) {
    ERNE_TRY(open_catalog());
    return catalog_->column_of_type(std::move(name), type, modifier);
  }

  /// What the event trigger wrote.
  Status take_columns(Wire& in, LogEvent& event, bool repeats) {
    in.bytes(9);
    if (in.terminated() != kColumnsMessage) return {};
    const nlohmann::json said = nlohmann::json::parse(in.bytes(in.big_endian(4)), nullptr, false);
    try {
      const std::optional<size_t> table = table_with(said.at("table").get<uint64_t>());
      if (!table) return {};
      event = {
          .form = repeats ? Form::Repeated : Form::Alter, .table = *table, .time = time_, .altered = tables_[*table]};
      relations_[*table].readers.clear();
      const std::vector<NativeColumn> before = std::exchange(event.altered.columns, {});
      for (const nlohmann::json& one : said.at("columns")) {
        ERNE_ASSIGN(NativeColumn column, column_for(one.at("name"), one.at("type"), one.at("modifier")));
        column.id = one.at("id");
        column.nullable = one.at("nullable");
        const auto former = std::ranges::find(before, column.id, &NativeColumn::id);
        if (former == before.end() && !one.at("filling").is_null())
          column.filling = one.at("filling").get<std::string>();
        if (former == before.end() && !column.filling && one.at("has_default") == true)
          event.remark = fmt::format("the server computed `{}` for the rows of {}, and its log lacks those values",
                                     column.name, event.altered.name.path());
        event.altered.columns.push_back(std::move(column));
      }
      if (said.at("computes") == true)
        event.remark =
            fmt::format("USING or a change of partitions may have changed rows of {}, and its log lacks that",
                        event.altered.name.path());
      event.altered.key.clear();
      event.altered.states_key = true;
      for (const int64_t id : said.at("key")) {
        const auto column = std::ranges::find(event.altered.columns, id, &NativeColumn::id);
        if (column != event.altered.columns.end()) event.altered.key.push_back(column->name);
      }
    } catch (const nlohmann::json::exception&) {
      // Anyone may write a message with this prefix.
      event.form = Form::Silence;
    }
    return {};
  }

  /// Gives an `Alter` if the columns are not the known ones. The row then comes again.
  Status meet_relation(size_t table, LogEvent& event) {
    NativeTable found = tables_[table];
    found.columns.clear();
    size_t kept = 0;
    for (const Relation::Attribute& attribute : relations_[table].attributes) {
      ERNE_ASSIGN(NativeColumn column, column_for(attribute.name, attribute.type, attribute.modifier));
      const std::optional<size_t> known = tables_[table].find(column.name);
      column.id = known ? tables_[table].columns[*known].id : -1;
      column.nullable = !known || tables_[table].columns[*known].nullable;
      kept += known ? 1 : 0;
      found.columns.push_back(std::move(column));
    }
    const auto shape = [](const NativeColumn& column) { return std::tie(column.name, column.type); };
    if (std::ranges::equal(found.columns, tables_[table].columns, {}, shape, shape)) {
      relations_[table].readers = readers_for(found, session_->address());
      return {};
    }
    // One that is gone and one that is new may be the same.
    if (follows_ddl_ && kept < found.columns.size() && kept < tables_[table].columns.size())
      return error("schema-change", "the columns of {} have changed, and the event trigger did not say how",
                   found.name.path())
          .with_help("see that the trigger erne_columns is enabled, and start again with an empty state directory");
    ERNE_ASSIGN(const std::optional<NativeTable> now, catalog_->find_table(found.name));
    for (NativeColumn& column : found.columns) {
      const std::optional<size_t> place = column.id == -1 && now ? now->find(column.name) : std::nullopt;
      if (column.id == -1)
        column.id = place ? now->columns[*place].id : -static_cast<int64_t>(stable_hash(column.name) >> 1U);
    }
    event = {.form = Form::Alter, .table = table, .time = time_, .altered = std::move(found), .is_implied = true};
    is_kept_ = true;
    return {};
  }

  Status take_row(char kind, Wire& in, LogEvent& event, bool repeats, Tally& tally) {
    const std::optional<size_t> table = table_with(in.big_endian(4));
    if (table && repeats) event.form = Form::Repeated;
    if (!table || repeats) return {};
    if (relations_[*table].readers.empty()) ERNE_TRY(meet_relation(*table, event));
    if (is_kept_) return {};
    event.form = kind == 'I' ? Form::Insert : kind == 'U' ? Form::Update : Form::Delete;
    event.table = *table;
    event.time = time_;
    arena_.reset();
    if (kind != 'I' && in.bytes(1) != "O")
      return error("not-set-up", "a change of {} lacks the old row", tables_[*table].name.path())
          .with_help(
              "set REPLICA IDENTITY FULL on it and on each of its partitions, and start again with an empty state "
              "directory");
    if (kind != 'I') take_tuple(in, relations_[*table].readers, event.before, event.before, tally);
    if (kind == 'D') return {};
    in.bytes(1);
    take_tuple(in, relations_[*table].readers, event.after, event.before, tally);
    return {};
  }

  void take_tuple(Wire& in, std::span<const CellReader> readers, Row& row, const Row& old, Tally& tally) {
    row.fault.reset();
    row.raw.clear();
    row.values.resize(readers.size());
    if (in.big_endian(2) != readers.size()) in.spoil();
    for (size_t column = 0; column < readers.size() && !in.is_damaged(); ++column) {
      const std::string_view form = in.bytes(1);
      // A large value that did not change is only in the old row.
      if (form == "u" && column >= old.values.size()) in.spoil();
      if (form == "u" && old.fault && !in.is_damaged() && old.values[column].is_null())
        std::tie(row.fault, row.raw) = std::tie(old.fault, old.raw);
      row.values[column] = form == "t" ? readers[column].read(in.bytes(in.big_endian(4)), row, arena_, tally)
                           : form == "u" && !in.is_damaged() ? old.values[column]
                                                             : Value();
    }
  }

  std::unique_ptr<PostgresSession> session_;
  std::unique_ptr<PostgresSession> catalog_;
  bool follows_ddl_;
  std::span<const NativeTable> tables_;
  Host& host_;
  std::vector<Relation> relations_;
  /// The message that is yet to be taken has a size. It is negative when the stream has ended.
  Message message_{nullptr, PQfreemem};
  Message former_{nullptr, PQfreemem};
  int size_ = 0;
  bool is_kept_ = false;
  bool is_in_transaction_ = false;
  int64_t time_ = 0;
  uint64_t reached_;
  uint64_t confirmed_ = 0;
  Instant next_report_;
  Instant next_roll_call_;
  std::set<size_t> missed_;
  Arena arena_;
};

}  // namespace

Result<std::unique_ptr<ChangeLog>> open_output_log(const SlotOptions& options, uint64_t from,
                                                   std::span<const NativeTable> tables, Host& host) {
  ERNE_ASSIGN(std::unique_ptr<PostgresSession> session, PostgresSession::open(options.address, &host, true));
  // Slow sinks hold the reader back for any time. Keepalives of TCP notice a peer that is gone.
  ERNE_TRY(session->run("SET wal_sender_timeout = 0"));
  ERNE_TRY(session->run(
      fmt::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names '{}'{})", options.slot,
                  lsn_text(from), replace_all(session->quoted(options.publication), "'", "''"),
                  options.follows_ddl ? ", messages 'true'" : "")));
  return std::make_unique<OutputLog>(std::move(session), options.follows_ddl, from, tables, host);
}

}  // namespace erne::db
