#include <algorithm>

#include "base/text.h"
#include "data/nested.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "database/postgres/session.h"

/// Rows out of and into PostgreSQL by COPY.
namespace erne::db {
namespace {

class CopyCursor final : public Cursor {
 public:
  CopyCursor(PostgresSession& session, const NativeTable& table)
      : session_(session), readers_(readers_for(table, session.address())) {}

  Result<bool> next(Row& row, Tally& tally) override {
    char* bytes = nullptr;
    const int size = PQgetCopyData(session_.raw(), &bytes, 0);
    line_.reset(bytes);
    if (size < 0) return session_.finish(1).transform([](const PostgresSession::Reply&) { return false; });
    size_ = size - 1;
    arena_.reset();
    row.values.resize(readers_.size());
    std::string_view rest(bytes, size_);
    const bool has_escapes = rest.contains('\\');
    for (size_t column = 0; column < readers_.size(); ++column) {
      const std::string_view cell = rest.substr(0, rest.find('\t'));
      rest.remove_prefix(std::min(cell.size() + 1, rest.size()));
      row.values[column] =
          cell == "\\N" ? Value() : readers_[column].read(has_escapes ? unescaped(cell) : cell, row, arena_, tally);
    }
    return true;
  }

  [[nodiscard]] size_t size() const override { return size_; }
  [[nodiscard]] uint64_t hash() const override { return stable_hash({line_.get(), size_}); }

 private:
  std::string_view unescaped(std::string_view cell) {
    constexpr std::string_view kLetters = "btnvfr";
    if (!cell.contains('\\')) return cell;
    char* const start = arena_.allocate<char>(cell.size());
    char* out = start;
    for (size_t at = 0; at < cell.size(); ++at) {
      const bool is_escape = cell[at] == '\\' && at + 1 < cell.size();
      at += is_escape ? 1 : 0;
      *out++ = is_escape && kLetters.contains(cell[at]) ? static_cast<char>('\b' + kLetters.find(cell[at])) : cell[at];
    }
    return {start, out};
  }

  PostgresSession& session_;
  std::vector<CellReader> readers_;
  std::unique_ptr<char, decltype(&PQfreemem)> line_{nullptr, PQfreemem};
  size_t size_ = 0;
  Arena arena_;
};

template <class T>
void put(Buffer& out, T value) {
  out.push(std::byteswap(value));
}

template <class T>
void put_cell(Buffer& out, T value) {
  put<int32_t>(out, sizeof value);
  put(out, value);
}

/// In digits of base 10,000, with the place of the first.
void put_numeric(Buffer& out, Int128 units, int scale) {
  constexpr int kBase = 10'000;
  std::array<int16_t, 12> digits{};
  size_t count = 0;
  Int128 rest = units < 0 ? -units : units;
  if (const Int128 part = power_of_ten(scale % 4); part > 1) {
    digits[count++] = static_cast<int16_t>(rest % part * (kBase / part));
    rest /= part;
  }
  for (; rest > INT64_MAX; rest /= kBase) digits[count++] = static_cast<int16_t>(rest % kBase);
  for (auto small = static_cast<int64_t>(rest); small > 0; small /= kBase)
    digits[count++] = static_cast<int16_t>(small % kBase);
  put(out, static_cast<int32_t>(8 + 2 * count));
  for (const int64_t part : {static_cast<int64_t>(count), static_cast<int64_t>(count) - (scale + 3) / 4 - 1,
                             int64_t{units < 0 ? 0x4000 : 0}, int64_t{scale}})
    put(out, static_cast<int16_t>(part));
  while (count > 0) put(out, digits[--count]);
}

/// Whether the target's binary form is the value's own. The server reads all else from text.
bool goes_as_binary(const Type& type, const NativeColumn& target, const Address& address) {
  const std::string name = TypeText(target.type).name;
  if (type.kind() == Kind::String)
    return !target.type.ends_with("]") && (name == "text" || name.starts_with("character") || name == "json");
  if (type.is_nested() || name == "money" || name == "oid" || name == "time with time zone") return false;
  const Type wanted = type_of(target, address);
  return type.kind() == Kind::Decimal ? wanted.kind() == Kind::Decimal : type == wanted;
}

void put_binary(Buffer& out, const Column& column, size_t row) {
  // Times count from 2000-01-01.
  constexpr int32_t kFirstDay = 10'957;
  switch (column.type.kind()) {
    case Kind::Boolean: put_cell<int8_t>(out, column.boolean(row) ? 1 : 0); break;
    case Kind::SmallInt: put_cell(out, column.at<int16_t>(row)); break;
    case Kind::Int:
    case Kind::Float: put_cell(out, column.at<int32_t>(row)); break;
    case Kind::Date: put_cell(out, column.at<int32_t>(row) - kFirstDay); break;
    case Kind::Timestamp:
    case Kind::TimestampTz: put_cell(out, column.at<int64_t>(row) - kFirstDay * (kNanosecondsPerDay / 1000)); break;
    case Kind::Decimal: put_numeric(out, column.at<Int128>(row), column.type.scale()); break;
    case Kind::String:
    case Kind::Bytes:
      put(out, static_cast<int32_t>(column.text(row).size()));
      out.append(column.text(row));
      break;
    default: put_cell(out, column.at<int64_t>(row));
  }
}

void put_binary_row(Buffer& out, const Batch& batch, uint32_t row) {
  put(out, static_cast<int16_t>(batch.columns.size()));
  for (const Column& column : batch.columns) column.is_null(row) ? put<int32_t>(out, -1) : put_binary(out, column, row);
}

void put_text_row(Buffer& out, const Batch& batch, uint32_t row) {
  Arena arena;
  std::string text;
  for (const Column& column : batch.columns) {
    text.clear();
    if (column.is_null(row)) out.append("\\N");
    if (!column.is_null(row)) append_cell(text, column.type, value_at(column, row, arena), Dialect::Postgres);
    for (const char byte : text) {
      if (byte == '\\' || byte == '\t' || byte == '\n' || byte == '\r') out.push('\\');
      out.push(byte == '\t' ? 't' : byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte);
    }
    out.push(&column == &batch.columns.back() ? '\n' : '\t');
  }
}

}  // namespace

Result<std::unique_ptr<Cursor>> PostgresSession::select(const NativeTable& table, const std::string& rest) {
  std::vector<std::string> names;
  for (const NativeColumn& column : table.columns) names.push_back(column.name);
  ERNE_TRY(run(fmt::format("COPY (SELECT {} {}\n) TO STDOUT", quoted(names), rest)));
  return std::make_unique<CopyCursor>(*this, table);
}

Status PostgresSession::load(const NativeTable& target, std::span<const std::string> names, const Batch& batch) {
  // The server works on one piece while the next is made.
  constexpr size_t kPieceBytes = size_t{32} << 10U;
  bool is_binary = true;
  for (size_t column = 0; column < names.size(); ++column)
    is_binary = is_binary && goes_as_binary(batch.columns[column].type,
                                            target.columns[target.find(names[column]).value_or(0)], address());
  ERNE_TRY(
      run(fmt::format("COPY {} ({}) FROM STDIN{}", quoted(target.name), quoted(names), is_binary ? " BINARY" : "")));
  Buffer bytes(is_binary ? std::string_view("PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0", 19) : "");
  for (uint32_t row = 0; row < batch.rows; ++row) {
    is_binary ? put_binary_row(bytes, batch, row) : put_text_row(bytes, batch, row);
    if (bytes.size() < kPieceBytes && row + 1 < batch.rows) continue;
    if (PQputCopyData(raw(), bytes.data(), static_cast<int>(bytes.size())) != 1) return failure(nullptr);
    bytes.truncate(0);
  }
  ERNE_TRY(finish(PQputCopyEnd(raw(), nullptr)));
  return {};
}

}  // namespace erne::db
