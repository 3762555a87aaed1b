#include "database/postgres/output_log.h"

#include <poll.h>

#include <set>

#include "base/text.h"
#include "database/postgres/session.h"

namespace erne::db {
namespace {

class OutputLog final : public ChangeLog, TypeCatalog {
 public:
  OutputLog(std::unique_ptr<PostgresSession> session, bool follows_ddl, uint64_t from,
            std::span<const NativeTable> tables, Host& host)
      : session_(std::move(session)),
        tables_(tables),
        host_(host),
        decoder_(session_->address(), *this, follows_ddl, from, tables) {}

  Status next(LogEvent& event, bool repeats, Tally& tally) override {
    for (event.form = LogEvent::Form::Silence; event.form == LogEvent::Form::Silence;) {
      if (!has_more()) ERNE_TRY(await());
      if (size_ == 0) return {};
      if (size_ < 0) return ended();
      ERNE_ASSIGN(const auto sequel,
                  decoder_.take({message_.get(), static_cast<size_t>(size_)}, event, repeats, tally));
      // A server that shuts down waits until all that it has sent is confirmed, and asks for that without a pause.
      if (sequel == OutputDecoder::Sequel::Reply && host_.now() + Milliseconds(100) >= next_report_)
        ERNE_TRY(report(false));
      if (sequel != OutputDecoder::Sequel::SameAgain) size_ = 0;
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

  Result<NativeColumn> column_of_type(std::string name, int64_t type, int64_t modifier) override {
    ERNE_TRY(open_catalog());
    return catalog_->column_of_type(std::move(name), type, modifier);
  }

  Result<std::optional<NativeTable>> find_table(const TableName& name) override {
    ERNE_TRY(open_catalog());
    return catalog_->find_table(name);
  }

 private:
  using Message = std::unique_ptr<char, decltype(&PQfreemem)>;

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

  std::unique_ptr<PostgresSession> session_;
  std::unique_ptr<PostgresSession> catalog_;
  std::span<const NativeTable> tables_;
  Host& host_;
  OutputDecoder decoder_;
  /// The message that is yet to be taken has a size. It is negative when the stream has ended.
  Message message_{nullptr, PQfreemem};
  Message former_{nullptr, PQfreemem};
  int size_ = 0;
  uint64_t confirmed_ = 0;
  Instant next_report_;
  Instant next_roll_call_;
  std::set<size_t> missed_;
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
