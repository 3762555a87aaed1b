#include "base/text.h"
#include "cli/columns.h"
#include "cli/job_loading.h"
#include "format/row_encoder.h"
#include "rehearsal/rehearsal.h"
#include "rehearsal/sample.h"

namespace erne::cli {
namespace {

std::string cell_text(const Column& column, size_t row) {
  std::string text;
  append_json(text, column, row);
  return table_cell(text, column.type.kind() == Kind::String);
}

std::string as_table(const rehearsal::Outlet& shown, std::string_view title, std::span<const Batch> batches) {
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
      fmt::format("{}{}\n{}", title, shown.label.empty() ? "" : " gives " + shown.label, aligned(lines, "  "));
  return batches.empty() ? out + "  (no rows)\n" : out;
}

std::string as_json_step(const rehearsal::Outlet& shown, std::span<const Batch> batches) {
  rehearsal::Sample sample(shown, {});
  for (const Batch& batch : batches) sample.add(batch);
  return "{" + sample.members() + "}";
}

}  // namespace

ExitStatus preview_command(const JobArguments& arguments, size_t rows, Style style) {
  Terminal terminal;
  const std::unique_ptr<LoadedJob> loaded = load_job(arguments, false, terminal);
  if (!loaded) return kInvalid;
  loaded->reporter.reset();
  const std::vector<rehearsal::Outlet> all = rehearsal::rehearsed_outlets(*loaded->job);
  std::vector<std::string> titles;
  for (const Stage& stage : loaded->job->stages) titles.push_back(terminal.secrets.masked(stage.title()));
  rehearsal::Outcome outcome =
      rehearsal::rehearse(std::move(*loaded->job), {rows, rehearsal::kPreviewPatience},
                          [&](const Error& warning) { terminal.say(render(warning, Severity::Warning)); });
  std::vector<std::string> parts;
  parts.reserve(all.size());
  for (const rehearsal::Outlet& shown : all) {
    const std::vector<Batch>& batches = outcome.batches[{shown.stage, shown.output}];
    parts.push_back(style == Style::Json ? as_json_step(shown, batches)
                                         : as_table(shown, titles[shown.stage], batches));
  }
  const ExitStatus printed = print(style == Style::Json ? fmt::format("[{}]\n", join(parts, ",")) : join(parts, "\n"));
  for (const auto& stage : outcome.result.stages) {
    for (const auto& [fate, count] : stage.committed.tally.counts())
      terminal.say(fmt::format("Rows so far that {}: {}\n", fate, with_commas(count)));
  }
  if (outcome.result.failure) terminal.say(render(*outcome.result.failure));
  return outcome.result.failure ? kFailed : printed;
}

}  // namespace erne::cli
