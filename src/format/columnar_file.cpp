#include "format/columnar_file.h"

#include <algorithm>

#include "base/text.h"
#include "data/convert.h"
#include "format/row_encoder.h"

namespace erne {
namespace {

/// The libraries do not check strings, and text formats downstream rely on UTF-8.
bool holds_only_utf8(const Column& column) {
  if (column.type.kind() != Kind::String) return std::ranges::all_of(column.children, holds_only_utf8);
  return find_invalid_utf8({column.values + column.offsets[0], column.values + column.offsets[column.size]}) ==
         std::string_view::npos;
}

/// Those without a place are absent, and stay so.
Result<std::vector<Column>> as_fields(std::span<const Column> stored, std::span<const Field> fields,
                                      std::span<const std::optional<size_t>> places) {
  std::vector<Column> columns;
  for (size_t index = 0; index < stored.size(); ++index) {
    size_t unused = 0;
    Result<Column> column = !places[index] ? stored[index]
                            : !holds_only_utf8(stored[index])
                                ? Result<Column>(error("bad-row", "a string is not UTF-8"))
                                : convert(stored[index], fields[index].type, unused);
    if (!column) column.error().message = fmt::format("column `{}`: {}", fields[index].name, column.error().message);
    ERNE_ASSIGN(columns.emplace_back(), std::move(column));
  }
  return columns;
}

/// SeaTunnel writes names in lower case, so a name in another case matches if no exact one does.
std::optional<size_t> find_stored(std::span<const std::string> names, const std::string& name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, to_lower(name), to_lower);
  return found != names.end() ? std::optional<size_t>(found - names.begin()) : std::nullopt;
}

Error unsupported_column(const ColumnarFile& file, const ColumnarFile::Stored& stored) {
  return error("unsupported-type", "{}, column `{}`: {}", file.name(), stored.name, stored.type.error().message)
      .with_help("leave it out with `read_columns`");
}

}  // namespace

Result<std::vector<Field>> fields_of(const ColumnarFile& file, std::span<const std::string> only) {
  std::vector<Field> fields;
  for (const ColumnarFile::Stored& stored : file.columns()) {
    if (stored.type) {
      fields.push_back({stored.name, *stored.type});
    } else if (only.empty() || std::ranges::contains(only, stored.name)) {
      return unsupported_column(file, stored);
    }
  }
  return fields;
}

Result<ColumnarReader> ColumnarReader::open(std::unique_ptr<ColumnarFile> file, TablePtr table,
                                            const std::vector<bool>& wanted, std::span<const size_t> may_lack,
                                            uint64_t first_row) {
  const std::vector<ColumnarFile::Stored> stored = file->columns();
  std::vector<std::string> names;
  std::ranges::transform(stored, std::back_inserter(names), &ColumnarFile::Stored::name);
  ColumnarReader reader(std::move(file), std::move(table));
  std::vector<ColumnarFile::Wanted> read;
  for (size_t index = 0; index < reader.table_->fields.size(); ++index) {
    const Field& field = reader.table_->fields[index];
    const std::optional<size_t> column = find_stored(names, field.name);
    if (!column && !std::ranges::contains(may_lack, index)) {
      return error("unknown-column", "{} has no column `{}`", reader.file_->name(), field.name)
          .with_help("it has " + join(names) + "; `read_columns` picks those that all files have");
    }
    reader.places_.push_back(column && wanted[index] ? std::optional(read.size()) : std::nullopt);
    if (!column || !wanted[index]) continue;
    if (std::ranges::count(names, names[*column]) > 1)
      return error("bad-schema", "{} has two columns named `{}`", reader.file_->name(), field.name);
    if (!stored[*column].type) return unsupported_column(*reader.file_, stored[*column]);
    read.push_back({*column, field.type});
  }
  // A batch with no column at all would not know its rows.
  if (read.empty() && !stored.empty()) read.push_back({0, stored[0].type.value_or(Type())});
  ERNE_ASSIGN(reader.next_row_, reader.file_->start(read, first_row));
  while (reader.next_row_ < std::min(first_row, reader.total_rows()))
    ERNE_TRY(reader.next(first_row - reader.next_row_));
  return reader;
}

Result<Decoded> ColumnarReader::next(size_t most_rows, RowCare care) {
  Decoded decoded{{.table = table_}};
  Batch& batch = decoded.batch;
  ERNE_ASSIGN(batch.rows, file_->advance(most_rows));
  if (batch.rows == 0 && next_row_ < total_rows())
    return error("bad-row", "{} ends before its last row", file_->name());
  if (batch.rows == 0) return decoded;
  const uint64_t first = std::exchange(next_row_, next_row_ + batch.rows);
  batch.places =
      places_by([name = file_->name(), first](size_t row) { return fmt::format("{}, row {}", name, first + row + 1); });
  for (size_t index = 0; index < places_.size(); ++index) {
    Result<Column> column = places_[index] ? file_->column(*places_[index]) : Column::absent(batch.rows);
    if (!column)
      column.error().message = fmt::format("{}, at or after row {}, column `{}`: {}", file_->name(), first + 1,
                                           table_->fields[index].name, column.error().message);
    ERNE_ASSIGN(batch.columns.emplace_back(), std::move(column));
  }
  Result<std::vector<Column>> columns = as_fields(batch.columns, table_->fields, places_);
  if (!columns) {
    ERNE_ASSIGN(decoded.rejected, set_misfits_aside(batch, care));
    columns = as_fields(batch.columns, table_->fields, places_);
  }
  ERNE_ASSIGN(batch.columns, std::move(columns));
  return decoded;
}

Result<std::vector<Rejected>> ColumnarReader::set_misfits_aside(Batch& stored, RowCare care) const {
  const std::unique_ptr<RowEncoder> json = make_json_encoder(table_->fields, "");
  std::vector<Rejected> rejected;
  Selection good;
  for (uint32_t row = 0; row < stored.rows; ++row) {
    Result<std::vector<Column>> one = as_fields(stored.take({&row, 1}).columns, table_->fields, places_);
    if (one) {
      good.push_back(row);
    } else if (!care.sets_aside) {
      one.error().message = fmt::format("{}, {}", (*stored.places)(row), one.error().message);
      return std::move(one.error());
    } else {
      Tally unused;
      json->encode(stored, row, rejected.emplace_back("", (*stored.places)(row), one.error().message).raw, unused);
    }
  }
  stored = stored.take(good);
  return rejected;
}

}  // namespace erne
