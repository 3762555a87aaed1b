#include "data/conformer.h"

#include <algorithm>

#include "data/convert.h"

namespace erne {

SchemaChange change_by_name(const TablePtr& before, const Table& after) {
  SchemaChange change{.before = before};
  for (const Field& field : after.fields) change.former_columns.push_back(find_field(before->fields, field.name));
  return change;
}

Conformer::Conformer(TablePtr planned, std::vector<bool> needed)
    : planned_(std::move(planned)), needed_(std::move(needed)), current_(planned_) {
  needed_.resize(planned_->fields.size(), true);
  for (size_t column = 0; column < needed_.size(); ++column) places_.emplace_back(column);
}

void Conformer::follow(const SchemaChange& change, const TablePtr& next) {
  for (size_t column = 0; column < places_.size(); ++column) {
    const auto kept = std::ranges::find(change.former_columns, places_[column]);
    places_[column] = places_[column] && kept != change.former_columns.end()
                          ? kept - change.former_columns.begin()
                          : find_field(next->fields, planned_->fields[column].name);
  }
  current_ = next;
}

Result<Batch> Conformer::conform(const Batch& batch) {
  const TablePtr& before = batch.change ? batch.change->before : batch.table;
  if (before != current_ && before->fields != current_->fields) follow(change_by_name(current_, *before), before);
  if (batch.change) follow(*batch.change, batch.table);
  Batch conformed = batch;
  conformed.change.reset();
  if (current_ == planned_) return conformed;
  conformed.table = planned_;
  conformed.columns.assign(places_.size(), Column::absent(batch.rows));
  for (size_t column = 0; column < places_.size(); ++column) {
    const Field& field = planned_->fields[column];
    const std::optional<size_t> place = places_[column];
    if (!needed_[column]) continue;
    if (!place) return error("schema-change", "the column `{}` of {} is gone", field.name, planned_->path);
    size_t bad_row = 0;
    Result<Column> values = batch.columns[*place].type == field.type
                                ? batch.columns[*place]
                                : convert(batch.columns[*place], field.type, bad_row);
    if (!values)
      return error("schema-change", "the column `{}` of {} has another type now, and {}", field.name, planned_->path,
                   values.error().message);
    conformed.columns[column] = std::move(*values);
  }
  return conformed;
}

}  // namespace erne
