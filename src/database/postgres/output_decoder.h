#pragma once

#include "base/wire.h"
#include "database/core/change_log.h"

namespace erne::db {

/// The prefix of the messages that the event trigger writes into the log.
inline constexpr std::string_view kColumnsMessage = "erne.columns";

/// What the log leaves to be asked of the server.
class TypeCatalog {
 public:
  virtual ~TypeCatalog() = default;

  virtual Result<NativeColumn> column_of_type(std::string name, int64_t type, int64_t modifier) = 0;
  virtual Result<std::optional<NativeTable>> find_table(const TableName& name) = 0;
};

/// Turns the messages of `pgoutput` into events.
class OutputDecoder {
 public:
  enum class Sequel : uint8_t { Next, SameAgain, Reply };

  OutputDecoder(const Address& address, TypeCatalog& catalog, bool follows_ddl, uint64_t from,
                std::span<const NativeTable> tables)
      : address_(address),
        catalog_(catalog),
        follows_ddl_(follows_ddl),
        tables_(tables),
        relations_(tables.size()),
        reached_(from) {}

  /// The event keeps its form if the message gives none. Its rows borrow from the message.
  Result<Sequel> take(std::string_view message, LogEvent& event, bool repeats, Tally& tally);

 private:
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

  void reach(uint64_t position, LogEvent& event);
  Status take_message(Wire& in, LogEvent& event, bool repeats, Tally& tally);
  [[nodiscard]] std::optional<size_t> table_with(uint64_t id) const;
  void take_relation(Wire& in);
  void take_truncation(Wire& in, LogEvent& event, bool repeats) const;
  Status take_columns(Wire& in, LogEvent& event, bool repeats);
  Status meet_relation(size_t table, LogEvent& event);
  Status take_row(char kind, Wire& in, LogEvent& event, bool repeats, Tally& tally);
  void take_tuple(Wire& in, std::span<const CellReader> readers, Row& row, const Row* old, Tally& tally);

  const Address& address_;
  TypeCatalog& catalog_;
  bool follows_ddl_;
  std::span<const NativeTable> tables_;
  std::vector<Relation> relations_;
  Sequel sequel_ = Sequel::Next;
  bool is_in_transaction_ = false;
  int64_t time_ = 0;
  uint64_t reached_;
  Arena arena_;
};

}  // namespace erne::db
