#include "database/postgres/output_decoder.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace erne::db {
namespace {

using Form = LogEvent::Form;

/// Of 2000-01-01, from which the protocol counts.
constexpr int64_t kEpochMilliseconds = 946'684'800'000;

}  // namespace

Result<OutputDecoder::Sequel> OutputDecoder::take(std::string_view message, LogEvent& event, bool repeats,
                                                  Tally& tally) {
  Wire in(message);
  sequel_ = Sequel::Next;
  ERNE_TRY(take_message(in, event, repeats, tally));
  if (in.is_damaged()) return error("database", "{} sent a message of its log that cannot be read", address_.name());
  return sequel_;
}

void OutputDecoder::reach(uint64_t position, LogEvent& event) {
  reached_ = std::max(reached_, position);
  event.form = Form::Progress;
  event.position = {"", reached_};
}

Status OutputDecoder::take_message(Wire& in, LogEvent& event, bool repeats, Tally& tally) {
  if (in.bytes(1) == "k") {
    const uint64_t sent = in.big_endian(8);
    if (!is_in_transaction_ && sent > reached_) reach(sent, event);
    in.bytes(8);
    if (in.big_endian(1) != 0) sequel_ = Sequel::Reply;
    return {};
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

std::optional<size_t> OutputDecoder::table_with(uint64_t id) const {
  const auto found = std::ranges::find(tables_, id, &NativeTable::id);
  return found != tables_.end() ? std::optional<size_t>(found - tables_.begin()) : std::nullopt;
}

void OutputDecoder::take_relation(Wire& in) {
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

void OutputDecoder::take_truncation(Wire& in, LogEvent& event, bool repeats) const {
  std::vector<std::string> paths;
  uint64_t count = in.big_endian(4);
  for (in.bytes(1); count > 0 && !in.is_damaged(); --count) {
    if (const std::optional<size_t> table = table_with(in.big_endian(4))) paths.push_back(tables_[*table].name.path());
  }
  if (paths.empty()) return;
  event.form = repeats ? Form::Repeated : Form::Remark;
  event.remark = fmt::format("{} was truncated, which gives no deletes, so targets keep its rows", join(paths));
}

/// What the event trigger wrote.
Status OutputDecoder::take_columns(Wire& in, LogEvent& event, bool repeats) {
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
      ERNE_ASSIGN(NativeColumn column, catalog_.column_of_type(one.at("name"), one.at("type"), one.at("modifier")));
      column.id = one.at("id");
      column.nullable = one.at("nullable");
      const auto former = std::ranges::find(before, column.id, &NativeColumn::id);
      if (former == before.end() && !one.at("filling").is_null()) column.filling = one.at("filling").get<std::string>();
      if (former == before.end() && !column.filling && one.at("has_default") == true)
        event.remark = fmt::format("the server computed `{}` for the rows of {}, and its log lacks those values",
                                   column.name, event.altered.name.path());
      event.altered.columns.push_back(std::move(column));
    }
    if (said.at("computes") == true)
      event.remark = fmt::format("USING or a change of partitions may have changed rows of {}, and its log lacks that",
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
Status OutputDecoder::meet_relation(size_t table, LogEvent& event) {
  NativeTable found = tables_[table];
  found.columns.clear();
  size_t kept = 0;
  for (const Relation::Attribute& attribute : relations_[table].attributes) {
    ERNE_ASSIGN(NativeColumn column, catalog_.column_of_type(attribute.name, attribute.type, attribute.modifier));
    const std::optional<size_t> known = tables_[table].find(column.name);
    column.id = known ? tables_[table].columns[*known].id : -1;
    column.nullable = !known || tables_[table].columns[*known].nullable;
    kept += known ? 1 : 0;
    found.columns.push_back(std::move(column));
  }
  const auto shape = [](const NativeColumn& column) { return std::tie(column.name, column.type); };
  if (std::ranges::equal(found.columns, tables_[table].columns, {}, shape, shape)) {
    relations_[table].readers = readers_for(found, address_);
    return {};
  }
  // One that is gone and one that is new may be the same.
  if (follows_ddl_ && kept < found.columns.size() && kept < tables_[table].columns.size())
    return error("schema-change", "the columns of {} have changed, and the event trigger did not say how",
                 found.name.path())
        .with_help("see that the trigger erne_columns is enabled, and start again with an empty state directory");
  ERNE_ASSIGN(const std::optional<NativeTable> now, catalog_.find_table(found.name));
  for (NativeColumn& column : found.columns) {
    const std::optional<size_t> place = column.id == -1 && now ? now->find(column.name) : std::nullopt;
    if (column.id == -1)
      column.id = place ? now->columns[*place].id : -static_cast<int64_t>(stable_hash(column.name) >> 1U);
  }
  event = {.form = Form::Alter, .table = table, .time = time_, .altered = std::move(found), .is_implied = true};
  sequel_ = Sequel::SameAgain;
  return {};
}

Status OutputDecoder::take_row(char kind, Wire& in, LogEvent& event, bool repeats, Tally& tally) {
  const std::optional<size_t> table = table_with(in.big_endian(4));
  if (table && repeats) event.form = Form::Repeated;
  if (!table || repeats) return {};
  if (relations_[*table].readers.empty()) ERNE_TRY(meet_relation(*table, event));
  if (sequel_ == Sequel::SameAgain) return {};
  event.form = kind == 'I' ? Form::Insert : kind == 'U' ? Form::Update : Form::Delete;
  event.table = *table;
  event.time = time_;
  arena_.reset();
  if (kind != 'I' && in.bytes(1) != "O")
    return error("not-set-up", "a change of {} lacks the old row", tables_[*table].name.path())
        .with_help(
            "set REPLICA IDENTITY FULL on it and on each of its partitions, and start again with an empty state "
            "directory");
  if (kind != 'I') take_tuple(in, relations_[*table].readers, event.before, nullptr, tally);
  if (kind == 'D') return {};
  in.bytes(1);
  take_tuple(in, relations_[*table].readers, event.after, kind == 'U' ? &event.before : nullptr, tally);
  return {};
}

void OutputDecoder::take_tuple(Wire& in, std::span<const CellReader> readers, Row& row, const Row* old, Tally& tally) {
  row.fault.reset();
  row.raw.clear();
  row.values.resize(readers.size());
  if (in.big_endian(2) != readers.size()) in.spoil();
  for (size_t column = 0; column < readers.size() && !in.is_damaged(); ++column) {
    const std::string_view form = in.bytes(1);
    if (form == "t") {
      row.values[column] = readers[column].read(in.bytes(in.big_endian(4)), row, arena_, tally);
    } else if (form == "n") {
      row.values[column] = Value();
    } else if (form == "u" && old != nullptr) {
      // A large value that an update did not change is only in the old row.
      row.values[column] = old->values[column];
      if (old->fault && old->values[column].is_null()) std::tie(row.fault, row.raw) = std::tie(old->fault, old->raw);
    } else {
      in.spoil();
    }
  }
}

}  // namespace erne::db
