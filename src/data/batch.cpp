#include "data/batch.h"

#include <algorithm>

#include "base/text.h"

namespace erne {

std::string_view Table::database() const {
  return std::string_view(path).substr(0, path.contains('.') ? path.find('.') : 0);
}

std::string_view Table::schema() const {
  const std::vector<std::string_view> parts = split(path, ".");
  return parts.size() > 2 ? parts[1] : "";
}

std::string_view Table::name() const { return std::string_view(path).substr(path.rfind('.') + 1); }

Places picked_places(const Places& places, Selection rows) {
  if (!places) return nullptr;
  return places_by([places, rows = std::move(rows)](size_t row) { return (*places)(rows[row]); });
}

void keep_first_of_each_row(std::vector<RowFault>& faults) {
  std::ranges::stable_sort(faults, {}, &RowFault::row);
  faults.erase(std::ranges::unique(faults, {}, &RowFault::row).begin(), faults.end());
}

Batch without_faults(const Batch& batch, std::span<const RowFault> faults) {
  Selection bad(faults.size());
  std::ranges::transform(faults, bad.begin(), &RowFault::row);
  return batch.take(without(all_rows(batch.rows), bad));
}

Batch Batch::take(Rows selected) const {
  Batch taken{.table = table, .rows = selected.size()};
  taken.columns.reserve(columns.size());
  for (const Column& column : columns) taken.columns.push_back(column.take(selected));
  if (!kinds.empty()) taken.kinds = picked<RowKind>(kinds, selected);
  if (!event_times.empty()) taken.event_times = picked<int64_t>(event_times, selected);
  if (places) taken.places = picked_places(places, {selected.begin(), selected.end()});
  return taken;
}

size_t Batch::bytes() const {
  size_t total = 0;
  for (const Column& column : columns) total += column.bytes();
  return total;
}

std::string pack_rows(const Batch& batch) {
  Serializer out;
  out.count(batch.rows);
  for (const Column& column : batch.columns) {
    for (size_t row = 0; row < batch.rows; ++row) {
      out.count(column.is_null(row) ? 0 : 1);
      if (!column.is_null(row)) pack(column, row, out);
    }
  }
  return out.take();
}

Result<Batch> unpack_rows(const TablePtr& table, std::string_view bytes) {
  Deserializer in(bytes);
  const size_t rows = in.length();
  std::vector<ColumnBuilder> columns = builders_for(table->fields);
  for (ColumnBuilder& column : columns) {
    for (size_t row = 0; row < rows; ++row) in.count() == 0 ? column.append_null() : column.append_packed(in);
  }
  ERNE_TRY(in.finish("saved rows"));
  return finish_batch(table, columns);
}

Batch finish_batch(TablePtr table, std::span<ColumnBuilder> builders) {
  Batch batch{.table = std::move(table), .rows = builders.empty() ? 0 : builders[0].size()};
  for (ColumnBuilder& builder : builders) {
    ERNE_CHECK(builder.size() == batch.rows);
    batch.columns.push_back(builder.finish());
  }
  return batch;
}

}  // namespace erne
