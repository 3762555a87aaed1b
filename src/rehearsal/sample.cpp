#include "rehearsal/sample.h"

#include "base/text.h"
#include "config/json.h"
#include "format/row_encoder.h"

namespace erne::rehearsal {
namespace {

Outlet whole_outlet(const Job& job, size_t stage, size_t output) {
  const Stage& own = job.stages[stage];
  return {stage, output, own.id, own.labels[output], own.tables[output]};
}

std::string valid_json_string(std::string_view text) { return json_string(replace_invalid_utf8(text)); }

}  // namespace

Outlet Outlet::of(const Job& job, size_t stage, size_t output) {
  Outlet outlet = whole_outlet(job, stage, output);
  if (output > 0) return outlet;
  const Demand& demand = job.stages[stage].demand;
  for (size_t column = 0; column < demand.columns.size(); ++column) {
    if (!demand.columns[column]) outlet.unread.push_back(outlet.table->fields[column].name);
  }
  if (demand.filter && job.stages[stage].source() != nullptr) outlet.screen = demand.filter_text;
  return outlet;
}

std::vector<Outlet> rehearsed_outlets(const Job& job) {
  std::vector<Outlet> all;
  for (size_t index = 0; index < job.stages.size(); ++index) {
    const Stage& stage = job.stages[index];
    for (size_t output = 0; output < stage.tables.size() && stage.sink() == nullptr; ++output)
      all.push_back(whole_outlet(job, index, output));
  }
  return all;
}

Sample::Sample(Outlet outlet, Secrets secrets, size_t most_rows, size_t most_bytes)
    : outlet_(std::move(outlet)), secrets_(std::move(secrets)), most_rows_(most_rows), bytes_left_(most_bytes) {
  constexpr size_t kLongestFilter = 400;
  if (!outlet_.unread.empty())
    note(fmt::format("These columns are left out, since nothing reads them: {}", join(outlet_.unread)));
  if (outlet_.screen)
    note(fmt::format("Rows are screened as they are decoded, so those that fail this may be missing: {}",
                     outlet_.screen->size() > kLongestFilter ? "the filters of all queries" : *outlet_.screen));
}

std::vector<size_t> Sample::shown_columns() const {
  std::vector<size_t> shown;
  for (size_t column = 0; column < outlet_.table->fields.size(); ++column) {
    if (!std::ranges::contains(outlet_.unread, outlet_.table->fields[column].name)) shown.push_back(column);
  }
  return shown;
}

std::string Sample::cell(const Column& column, size_t row) const {
  std::string text;
  append_json(text, column, row);
  std::string masked = secrets_.masked(text);
  // Stars in a number, or in an escape, are no JSON.
  return masked == text || config::parse_json(masked) ? masked : json_string(masked);
}

void Sample::cut(std::string_view reason) {
  is_cut_ = true;
  note(fmt::format("The sample ends early, since {}", reason));
}

void Sample::add(const Batch& batch) {
  if (is_full() || batch.rows == 0) return;
  if (rows_.empty()) outlet_.table = batch.table;
  if (batch.table->fields != outlet_.table->fields) {
    cut("the columns have changed");
    return;
  }
  const std::vector<size_t> shown = shown_columns();
  for (size_t row = 0; row < batch.rows && !is_full(); ++row) {
    std::string text = "{";
    for (const size_t index : shown) {
      const Column& column = batch.columns[index];
      if (text.size() + column.bytes(row, row + 1) > bytes_left_) {
        cut("more rows would make it too large");
        return;
      }
      text += fmt::format("{}{}:{}", text.size() > 1 ? "," : "", json_string(batch.table->fields[index].name),
                          cell(column, row));
    }
    bytes_left_ -= std::min(text.size(), bytes_left_);
    rows_.push_back(replace_invalid_utf8(text) + "}");
    kinds_.push_back(json_string(kRowKindNames[static_cast<size_t>(batch.kind(row))]));
  }
}

std::string Sample::members() const {
  std::vector<std::string> columns;
  for (const size_t index : shown_columns()) {
    const Field& field = outlet_.table->fields[index];
    columns.push_back(
        fmt::format(R"({{"name":{},"type":{}}})", valid_json_string(field.name), valid_json_string(field.type.name())));
  }
  return fmt::format(R"("block":{},"label":{},"table":{},"columns":[{}],"rows":[{}],"kinds":[{}])",
                     json_string(outlet_.block), valid_json_string(outlet_.label),
                     valid_json_string(secrets_.masked(outlet_.table->full_name())), join(columns, ","),
                     join(rows_, ","), join(kinds_, ","));
}

std::string Sample::json() const {
  std::vector<std::string> notes;
  std::ranges::transform(notes_, std::back_inserter(notes), valid_json_string);
  return fmt::format(R"({{"step":{},{},"notes":[{}]}})", outlet_.stage + 1, members(), join(notes, ","));
}

}  // namespace erne::rehearsal
