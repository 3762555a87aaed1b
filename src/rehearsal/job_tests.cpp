#include <algorithm>

#include "api/written_row.h"
#include "base/text.h"
#include "data/nested.h"
#include "format/row_decoder.h"
#include "format/row_encoder.h"
#include "rehearsal/rehearsal.h"

namespace erne::rehearsal {
namespace {

using config::Node;
using Output = std::pair<size_t, size_t>;

struct JobTest {
  std::string name;
  std::optional<Node> variables;
  std::optional<Node> given;
  std::optional<Node> expected;
  std::optional<std::string> failure;
  bool in_any_order = false;
};

/// A row as a test writes it: its columns, or else `{ kind, fields { ... } }`.
struct WrittenRow {
  const Node* columns = nullptr;
  std::optional<RowKind> kind;
};

Result<WrittenRow> written_row(const Node& row, std::span<const Field> fields) {
  const Node* kind = row.find("kind");
  const Node* inner = row.find("fields");
  WrittenRow written{&row};
  if (kind != nullptr && inner != nullptr && !find_field(fields, "fields")) {
    written.columns = inner;
    ERNE_ASSIGN(written.kind, read_row_kind(*kind));
  }
  if (!written.columns->is_object()) return error("bad-value", "expected a row, such as {{ id = 1 }}").at(row.span);
  ERNE_TRY(check_written_columns(*written.columns, fields));
  return written;
}

Result<Column> cell_of(const Field& field, const Node* value) {
  return column_from_json(field, value != nullptr ? value->to_json() : "null").transform_error([&](Error failure) {
    return std::move(failure).at(value != nullptr ? value->span : Span());
  });
}

Result<Batch> given_rows(const TablePtr& table, std::span<const Node> rows) {
  std::vector<ColumnBuilder> columns = builders_for(table->fields);
  std::vector<RowKind> kinds;
  for (const Node& row : rows) {
    ERNE_ASSIGN(const WrittenRow written, written_row(row, table->fields));
    for (size_t index = 0; index < columns.size(); ++index) {
      ERNE_ASSIGN(const Column cell, cell_of(table->fields[index], written.columns->find(table->fields[index].name)));
      columns[index].append_rows(cell, all_rows(1));
    }
    kinds.push_back(written.kind.value_or(RowKind::Insert));
  }
  Batch batch = finish_batch(table, columns);
  if (std::ranges::count(kinds, RowKind::Insert) < std::ssize(kinds)) batch.kinds = std::move(kinds);
  batch.places = places_by([rows](size_t row) { return place_text(rows[row].span); });
  return batch;
}

/// It says nothing of the columns that it leaves out.
Result<bool> is_as_expected(const Node& expected, const Batch& batch, uint32_t row) {
  const std::vector<Field>& fields = batch.table->fields;
  ERNE_ASSIGN(const WrittenRow written, written_row(expected, fields));
  Arena arena;
  for (const config::Member& member : written.columns->members) {
    const size_t column = find_field(fields, member.key).value_or(0);
    ERNE_ASSIGN(const Column cell, cell_of(fields[column], &member.value));
    if (value_at(cell, 0, arena) != value_at(batch.columns[column], row, arena)) return false;
  }
  return written.kind.value_or(batch.kind(row)) == batch.kind(row);
}

/// Finds a row for one expectation, and if need be moves others to rows that fit them too.
bool pair_up(size_t wanted, std::span<const std::vector<size_t>> fitting, std::span<std::optional<size_t>> owners,
             std::vector<bool>& is_tried) {
  for (const bool may_move : {false, true}) {
    for (const size_t place : fitting[wanted]) {
      const std::optional<size_t> owner = owners[place];
      if (is_tried[place] || (owner && !may_move)) continue;
      is_tried[place] = true;
      if (owner && !pair_up(*owner, fitting, owners, is_tried)) continue;
      owners[place] = wanted;
      return true;
    }
  }
  return false;
}

/// Empty if the rows are as expected.
Result<std::string> difference(std::span<const Node> expected, std::span<const Batch> batches, bool in_any_order) {
  constexpr size_t kMostLinesShown = 50;
  std::vector<std::pair<const Batch*, uint32_t>> rows;
  for (const Batch& batch : batches) {
    for (uint32_t row = 0; row < batch.rows; ++row) rows.emplace_back(&batch, row);
  }
  std::vector<std::string> lines;
  std::vector<std::vector<size_t>> fitting(expected.size());
  for (size_t index = 0; index < expected.size(); ++index) {
    for (size_t place = 0; place < rows.size(); ++place) {
      ERNE_ASSIGN(const bool fits, is_as_expected(expected[index], *rows[place].first, rows[place].second));
      if (fits) fitting[index].push_back(place);
    }
  }
  std::vector<std::optional<size_t>> owners(rows.size());
  for (size_t index = 0, from = 0; index < expected.size(); ++index) {
    std::vector<bool> is_tried(rows.size());
    const auto next = std::ranges::lower_bound(fitting[index], from);
    if (!in_any_order && next != fitting[index].end()) {
      owners[*next] = index;
      from = *next + 1;
    } else if (!in_any_order || !pair_up(index, fitting, owners, is_tried)) {
      lines.push_back("    - " + expected[index].to_json());
    }
  }
  Tally unused;
  for (size_t place = 0; place < rows.size() && lines.size() < kMostLinesShown; ++place) {
    const auto [batch, row] = rows[place];
    if (owners[place]) continue;
    lines.push_back(batch->kinds.empty()
                        ? "    + "
                        : fmt::format("    + {} ", kRowKindNames[static_cast<size_t>(batch->kind(row))]));
    make_json_encoder(batch->table->fields, "")->encode(*batch, row, lines.back(), unused);
  }
  return lines.empty() ? "" : join(lines, "\n") + "\n";
}

/// Lists of rows by label or table. A lone list has no name.
Result<std::vector<config::Member>> lists_in(const std::optional<Node>& node) {
  if (!node) return {};
  std::vector<config::Member> lists =
      node->is_object() ? node->members : std::vector<config::Member>{{"", node->span, *node}};
  for (const config::Member& list : lists) {
    if (!list.value.is_list()) return error("bad-value", "expected a list of rows").at(list.value.span);
  }
  return lists;
}

/// A label names its outputs. A table names those that `usual` has of it, and so does no name if there is just one.
Result<std::vector<Output>> outputs_named(const config::Member& list, const Job& job, std::span<const Output> usual) {
  std::vector<Output> found;
  std::set<std::string> names;
  for (size_t stage = 0; stage < job.stages.size(); ++stage) {
    const std::vector<std::string>& labels = job.stages[stage].labels;
    for (size_t output = 0; output < labels.size() && job.stages[stage].sink() == nullptr; ++output) {
      if (!labels[output].empty() && *names.insert(labels[output]).first == list.key) found.emplace_back(stage, output);
    }
  }
  if (!found.empty()) return found;
  for (const Output& output : usual) {
    if (list.key.empty() ? usual.size() == 1 : job.stages[output.first].tables[output.second]->full_name() == list.key)
      found.push_back(output);
  }
  if (!found.empty()) return found;
  return (list.key.empty() ? error("bad-value", "the job has several, so each list needs a label or a table as its key")
                           : error("unknown-label", "no output or table is called `{}`", list.key))
      .at(list.key_span)
      .with_help(suggest(list.key, std::vector(names.begin(), names.end())));
}

Status give_rows(std::span<const config::Member> lists, Job& job, const Span& test) {
  std::vector<Output> sources;
  for (size_t stage = 0; stage < job.stages.size() && job.stages[stage].source() != nullptr; ++stage)
    sources.emplace_back(stage, 0);
  std::set<size_t> given;
  for (const config::Member& list : lists) {
    ERNE_ASSIGN(const std::vector<Output> outputs, outputs_named(list, job, sources));
    if (outputs.size() > 1 || !std::ranges::contains(sources, outputs[0]) || !given.insert(outputs[0].first).second)
      return error("bad-value", "expected one table of a source, once").at(list.key_span);
    Stage& stage = job.stages[outputs[0].first];
    ERNE_ASSIGN(Batch rows, given_rows(stage.tables[0], list.value.items));
    replace_source(stage, std::move(rows));
  }
  if (job.settings.mode == JobMode::Streaming && given.size() < sources.size())
    return error("missing-option", "a STREAMING job may never end, so `given` needs rows for each source").at(test);
  return {};
}

/// Returns what is wrong, which is nothing if the test passes.
Result<std::string> run_test(const JobTest& test, const Span& span, Job job, Diagnostics& diagnostics) {
  ERNE_ASSIGN(const std::vector<config::Member> given, lists_in(test.given));
  ERNE_ASSIGN(const std::vector<config::Member> expected, lists_in(test.expected));
  if (expected.empty() && !test.failure) return error("missing-option", "a test needs `expect` or `fails`").at(span);
  ERNE_TRY(give_rows(given, job, span));
  std::vector<Output> ends;
  for (const Stage& stage : job.stages) {
    for (const Stage::Edge& edge : stage.sink() != nullptr ? stage.inputs : std::span<const Stage::Edge>()) {
      const Stage& from = job.stages[edge.stage];
      if (from.sink() == nullptr && edge.output != from.dead_letters &&
          !std::ranges::contains(ends, Output(edge.stage, edge.output)))
        ends.emplace_back(edge.stage, edge.output);
    }
  }
  std::vector<std::vector<Output>> outputs;
  for (const config::Member& list : expected) {
    ERNE_ASSIGN(outputs.emplace_back(), outputs_named(list, job, ends));
  }
  std::mutex mutex;
  Outcome outcome = rehearse(std::move(job), {}, [&](const Error& warning) {
    const std::scoped_lock lock(mutex);
    diagnostics.warn(warning);
  });
  const std::optional<Error>& failure = outcome.result.failure;
  if (failure && (!test.failure || !failure->message.contains(*test.failure)))
    return "  the job failed:\n" + render(*failure);
  std::string wrong = test.failure && !failure ? "  the job did not fail\n" : "";
  for (size_t index = 0; index < expected.size(); ++index) {
    std::vector<Batch> batches;
    for (const Output& output : outputs[index]) std::ranges::copy(outcome.batches[output], std::back_inserter(batches));
    ERNE_ASSIGN(const std::string lines, difference(expected[index].value.items, batches, test.in_any_order));
    if (!lines.empty())
      wrong += fmt::format("  {}:\n{}", expected[index].key.empty() ? "rows" : expected[index].key, lines);
  }
  return wrong;
}

}  // namespace

TestReport run_job_tests(const Node& file, const fs::path& path, std::span<const Plugin> plugins,
                         Diagnostics& diagnostics) {
  TestReport report;
  const Node& job_name = *file.find("job");
  Result<SourcePtr> job_file = read_source(path.parent_path() / job_name.to_text());
  if (!job_file) diagnostics.fail(std::move(job_file.error()).at(job_name.span));
  if (!job_file) return report;
  Declaration<JobTest> declaration(Role::Env, "a test of a job", "");
  declaration.optional("name", &JobTest::name, "")
      .optional("variables", &JobTest::variables, "")
      .optional("given", &JobTest::given, "")
      .optional("expect", &JobTest::expected, "")
      .optional("fails", &JobTest::failure, "")
      .optional("any_order", &JobTest::in_any_order, "");
  const std::vector<Node>& tests = file.find("tests")->items;
  for (const auto& [node, test] :
       declaration.read_each(tests, {.block = file, .diagnostics = diagnostics, .unknown_option = Severity::Error})) {
    JobRequest request{.file = *job_file, .only_checking = true};
    for (const config::Member& variable : test.variables.value_or(Node()).members)
      request.variables[variable.key] = variable.value.to_text();
    // Warnings about the job are for `erne check`.
    Diagnostics of_job;
    std::optional<Job> job = plan_job(request, plugins, of_job);
    for (const auto& [severity, mistake] : of_job.all()) {
      if (severity == Severity::Error) diagnostics.fail(mistake);
    }
    const Result<std::string> wrong = job ? run_test(test, node->span, std::move(*job), diagnostics) : "";
    if (!job || !diagnostics.accept(wrong)) continue;
    report.add(path, test.name, node - tests.data(), of_job.secrets.masked(*wrong));
  }
  return report;
}

}  // namespace erne::rehearsal
