#include "database/mysql/binlog.h"
#include "database/postgres/output_decoder.h"
#include "targets.h"

namespace erne::fuzz {
namespace {

/// Pieces that each follow their length in two bytes.
class RecordedBinlog final : public db::BinlogStream {
 public:
  explicit RecordedBinlog(std::string_view input) : in_(input) {}

  [[nodiscard]] const db::Address& address() const override { return address_; }
  [[nodiscard]] bool has_more() const override { return !in_.rest().empty(); }
  Result<std::string_view> next_packet() override {
    // A copy of its own, so that the sanitizer sees a read past its end.
    const std::string_view piece = in_.bytes(in_.big_endian(2));
    packet_ = std::vector(piece.begin(), piece.end());
    return std::string_view(packet_);
  }

 private:
  db::Address address_{.dialect = db::Dialect::MySql};
  Wire in_;
  std::vector<char> packet_;
};

class BuiltInTypes final : public db::TypeCatalog {
 public:
  Result<db::NativeColumn> column_of_type(std::string name, int64_t type, int64_t /*modifier*/) override {
    static const std::map<int64_t, std::string> kNames{{16, "boolean"},
                                                       {17, "bytea"},
                                                       {20, "bigint"},
                                                       {21, "smallint"},
                                                       {23, "integer"},
                                                       {700, "real"},
                                                       {701, "double precision"},
                                                       {790, "money"},
                                                       {1007, "integer[]"},
                                                       {1009, "text[]"},
                                                       {1082, "date"},
                                                       {1083, "time without time zone"},
                                                       {1114, "timestamp without time zone"},
                                                       {1184, "timestamp with time zone"},
                                                       {1266, "time with time zone"},
                                                       {1560, "bit(1)"},
                                                       {1700, "numeric(12,2)"}};
    return db::NativeColumn{std::move(name), kNames.contains(type) ? kNames.at(type) : "text"};
  }
  Result<std::optional<db::NativeTable>> find_table(const db::TableName& /*name*/) override { return std::nullopt; }
};

/// As the source does: a change of columns is applied, and a row goes into a batch.
void follow_event(db::LogEvent& event, db::NativeTable& table, const db::Address& address) {
  using Form = db::LogEvent::Form;
  if (event.form == Form::Alter) table = event.altered;
  if (event.form != Form::Insert && event.form != Form::Update && event.form != Form::Delete) return;
  db::RowGatherer rows(std::make_shared<const Table>(db::table_of(table, address, "")), 0, {.sets_aside = true});
  if (event.form != Form::Insert) ERNE_CHECK(rows.add(event.before).has_value());
  if (event.form != Form::Delete) ERNE_CHECK(rows.add(event.after).has_value());
  json_rows(rows.finish().batch);
}

}  // namespace

void binlog(std::string_view input) {
  db::NativeTable table{
      .name = {"shop", "", "t"}, .columns = {{.name = "id", .type = "int", .id = 1}}, .charset = "utf8mb4"};
  const auto log = db::decode_binlog(std::make_unique<RecordedBinlog>(input), {}, {&table, 1}, false);
  db::LogEvent event;
  Tally tally;
  Status status;
  while ((status = log->next(event, false, tally))) follow_event(event, table, {.dialect = db::Dialect::MySql});
  expect_clear(status.error());
}

/// The same pieces.
void pgoutput(std::string_view input) {
  db::NativeTable table{
      .name = {"shop", "public", "t"}, .columns = {{.name = "id", .type = "integer", .id = 1}}, .id = 1};
  const db::Address address;
  BuiltInTypes types;
  db::OutputDecoder decoder(address, types, false, 0, {&table, 1});
  db::LogEvent event;
  Tally tally;
  for (Wire in(input); !in.rest().empty();) {
    const std::string_view piece = in.bytes(in.big_endian(2));
    const std::vector message(piece.begin(), piece.end());
    for (int tries = 1;; ++tries) {
      event.form = db::LogEvent::Form::Silence;
      const auto sequel = decoder.take(std::string_view(message), event, false, tally);
      if (!sequel) {
        expect_clear(sequel.error());
        return;
      }
      follow_event(event, table, address);
      if (*sequel != db::OutputDecoder::Sequel::SameAgain) break;
      ERNE_CHECK(tries == 1);
    }
  }
}

}  // namespace erne::fuzz
