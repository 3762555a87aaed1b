#include "base/text.h"
#include "cli/columns.h"
#include "cli/loaded_job.h"
#include "format/row_encoder.h"
#include "rehearsal/rehearsal.h"

namespace erne::cli {
namespace {

/// One output of the job.
struct Shown {
  std::string title;
  std::string id;
  std::string label;
  TablePtr table;
  std::pair<size_t, size_t> output;
};

std::string cell_text(const Column& column, size_t row) {
  constexpr size_t kWidestCell = 60;
  std::string text;
  // As JSON, null differs from "null", and no control character reaches the terminal.
  append_json(text, column, row);
  if (text.starts_with('"') && column.type.kind() != Kind::String) text = text.substr(1, text.size() - 2);
  if (text.size() <= kWidestCell) return text;
  size_t end = kWidestCell - 3;
  while (is_utf8_continuation(text[end])) --end;
  return text.substr(0, end) + "...";
}

std::string as_table(const Shown& shown, std::span<const Batch> batches) {
  const bool has_kinds = !std::ranges::all_of(batches, &std::vector<RowKind>::empty, &Batch::kinds);
  std::vector<std::vector<std::string>> lines(2, std::vector<std::string>(has_kinds ? 1 : 0));
  for (const Field& field : shown.table->fields) {
    const std::string name = json_string(field.name);
    lines[0].push_back(name.substr(1, name.size() - 2));
    lines[1].push_back(field.type.name());
  }
  for (const Batch& batch : batches) {
    for (size_t row = 0; row < batch.rows; ++row) {
      std::vector<std::string>& cells = lines.emplace_back();
      if (has_kinds) cells.emplace_back(kShortRowKindNames[static_cast<size_t>(batch.kind(row))]);
      for (const Column& column : batch.columns) cells.push_back(cell_text(column, row));
    }
  }
  const std::string out =
      fmt::format("{}{}\n{}", shown.title, shown.label.empty() ? "" : " gives " + shown.label, aligned(lines, "  "));
  return batches.empty() ? out + "  (no rows)\n" : out;
}

std::string as_json_step(const Shown& shown, std::span<const Batch> batches) {
  std::vector<std::string> columns;
  for (const Field& field : shown.table->fields)
    columns.push_back(
        fmt::format(R"({{"name":{},"type":{}}})", json_string(field.name), json_string(field.type.name())));
  std::vector<std::string> rows;
  std::vector<std::string> kinds;
  Tally unused;
  for (const Batch& batch : batches) {
    const std::unique_ptr<RowEncoder> encoder = make_json_encoder(batch.table->fields, "");
    for (size_t row = 0; row < batch.rows; ++row) {
      encoder->encode(batch, row, rows.emplace_back(), unused);
      kinds.push_back(json_string(kRowKindNames[static_cast<size_t>(batch.kind(row))]));
    }
  }
  return fmt::format(R"({{"block":{},"label":{},"table":{},"columns":[{}],"rows":[{}],"kinds":[{}]}})",
                     json_string(shown.id), json_string(shown.label), json_string(shown.table->full_name()),
                     join(columns, ","), join(rows, ","), join(kinds, ","));
}

}  // namespace

ExitStatus preview_command(const JobArguments& arguments, size_t rows, Style style) {
  constexpr std::chrono::seconds kPatience{3};
  Terminal terminal;
  const std::unique_ptr<LoadedJob> loaded = LoadedJob::load(arguments, false, terminal);
  if (!loaded) return kInvalid;
  loaded->reporter.reset();
  std::vector<Shown> all;
  for (size_t index = 0; index < loaded->job->stages.size(); ++index) {
    const Stage& stage = loaded->job->stages[index];
    for (size_t output = 0; output < stage.tables.size() && stage.sink() == nullptr; ++output)
      all.push_back({terminal.secrets.masked(stage.title()),
                     stage.id,
                     stage.labels[output],
                     stage.tables[output],
                     {index, output}});
  }
  rehearsal::Outcome outcome =
      rehearsal::rehearse(std::move(*loaded->job), {rows, kPatience},
                          [&](const Error& warning) { terminal.say(render(warning, Severity::Warning)); });
  std::vector<std::string> parts;
  parts.reserve(all.size());
  for (const Shown& shown : all)
    parts.push_back((style == Style::Json ? as_json_step : as_table)(shown, outcome.batches[shown.output]));
  const ExitStatus printed = print(style == Style::Json ? fmt::format("[{}]\n", join(parts, ",")) : join(parts, "\n"));
  for (const auto& stage : outcome.result.stages) {
    for (const auto& [fate, count] : stage.committed.tally.counts())
      terminal.say(fmt::format("Rows so far that {}: {}\n", fate, with_commas(count)));
  }
  if (outcome.result.failure) terminal.say(render(*outcome.result.failure));
  return outcome.result.failure ? kFailed : printed;
}

}  // namespace erne::cli
