#include "expr/program.h"

#include <algorithm>

#include "expr/analysis.h"
#include "expr/columnar.h"

namespace erne::expr {
namespace {

constexpr uint32_t kRowFactSlot = 1;

bool is_copy(const Expr& value) { return value->op == Op::Input && value->slot != kRowFactSlot; }

std::vector<Expr> inputs_of(const Expr& value) {
  std::vector<Expr> inputs;
  if (value) collect_inputs(value, inputs);
  return inputs;
}

bool reads_row_facts(const Node& node) {
  return (node.op == Op::Input && node.slot == kRowFactSlot) ||
         std::ranges::any_of(node.arguments, [](const Expr& argument) { return reads_row_facts(*argument); });
}

void trace(const Expr& value, Influence influence, const Derivation& before, Derivation::Origins& into) {
  if (is_copy(value)) Derivation::pass_on(before.columns[value->index], influence, into);
  for (size_t index = 0; index < value->arguments.size(); ++index) {
    const bool decides = value->op == Op::Choose && index % 2 == 0 && index + 1 < value->arguments.size();
    const Influence own = decides ? Influence::Conditional : Influence::Transformation;
    trace(value->arguments[index], is_direct(influence) ? own : influence, before, into);
  }
}

/// Takes a batch through the steps, and remembers which row of the input each of its rows came from.
class Run {
 public:
  Run(const Batch& batch, int64_t now) : now_(now) {
    mapped_.batch = {
        .rows = batch.rows, .columns = batch.columns, .kinds = batch.kinds, .event_times = batch.event_times};
    mapped_.origins = all_rows(batch.rows);
  }

  /// `wanted` are the outputs that anyone reads. Only those are repeated for each element.
  bool take(const Step& step, const std::vector<bool>& wanted) {
    if (!project(step)) return false;
    for (size_t column = 0; step.explosion && column < wanted.size(); ++column) {
      if (!wanted[column]) mapped_.batch.columns[column] = Column::absent(mapped_.batch.rows);
    }
    return !step.explosion || explode(*step.explosion);
  }

  Mapped finish(size_t rows_given) {
    keep_first_of_each_row(mapped_.faults);
    if (!mapped_.faults.empty()) {
      // A row that was exploded is bad as a whole.
      Selection good;
      for (uint32_t row = 0; row < mapped_.batch.rows; ++row) {
        if (!std::ranges::binary_search(mapped_.faults, mapped_.origins[row], {}, &RowFault::row)) good.push_back(row);
      }
      keep(good);
    }
    size_t survivors = 0;
    for (size_t row = 0; row < mapped_.origins.size(); ++row)
      survivors += row == 0 || mapped_.origins[row] != mapped_.origins[row - 1] ? 1 : 0;
    mapped_.filtered = rows_given - survivors - mapped_.faults.size();
    return std::move(mapped_);
  }

 private:
  void keep(Rows rows) {
    mapped_.batch = mapped_.batch.take(rows);
    mapped_.origins = picked<uint32_t>(mapped_.origins, rows);
  }

  [[nodiscard]] Column row_kinds() const {
    ColumnBuilder names(Kind::String);
    for (size_t row = 0; row < mapped_.batch.rows; ++row)
      names.append_text(kShortRowKindNames[static_cast<size_t>(mapped_.batch.kind(row))]);
    return names.finish();
  }

  bool project(const Step& step) {
    Batch& batch = mapped_.batch;
    if ((step.condition && reads_row_facts(*step.condition)) ||
        std::ranges::any_of(step.outputs, [](const Step::Output& output) { return reads_row_facts(*output.value); })) {
      batch.columns.push_back(row_kinds());
      ColumnBuilder times(Kind::BigInt);
      for (size_t row = 0; row < batch.rows; ++row)
        times.append(batch.event_times.empty() ? Value() : Value::of_integer(batch.event_times[row]));
      batch.columns.push_back(times.finish());
    }
    Evaluator evaluator(batch.columns, now_);
    Selection rows = all_rows(batch.rows);
    if (step.condition) rows = evaluator.select(*step.condition, std::move(rows));
    Batch made{.rows = rows.size()};
    size_t bytes = 0;
    for (const Step::Output& output : step.outputs) {
      const Column& column = made.columns.emplace_back(evaluator.compute(*output.value, rows));
      bytes += is_copy(output.value) ? 0 : column.bytes();
      if (evaluator.is_too_large() || bytes > kMostBatchBytes) return false;
    }
    for (RowFault& fault : evaluator.take_faults())
      mapped_.faults.push_back({mapped_.origins[fault.row], std::move(fault.reason)});
    if (!batch.kinds.empty()) made.kinds = picked<RowKind>(batch.kinds, rows);
    if (!batch.event_times.empty()) made.event_times = picked<int64_t>(batch.event_times, rows);
    if (made.rows < batch.rows) mapped_.origins = picked<uint32_t>(mapped_.origins, rows);
    batch = std::move(made);
    return true;
  }

  bool explode(const Step::Explosion& explosion) {
    constexpr size_t kLeastRowBytes = 16;
    Batch& batch = mapped_.batch;
    const Column arrays = std::exchange(batch.columns[explosion.output], Column::absent(batch.rows));
    Selection rows;
    ColumnBuilder elements(arrays.children[0].type);
    size_t bytes = 0;
    for (uint32_t row = 0; row < batch.rows; ++row) {
      Selection items = arrays.is_null(row)
                            ? Selection()
                            : row_range(arrays.offsets[row], arrays.offsets[row + 1] - arrays.offsets[row]);
      if (!explosion.is_outer) std::erase_if(items, [&](uint32_t item) { return arrays.children[0].is_null(item); });
      size_t row_bytes = kLeastRowBytes;
      for (const Column& column : batch.columns) row_bytes += column.bytes(row, row + 1);
      if ((bytes += row_bytes * items.size()) > kMostBatchBytes) return false;
      elements.append_rows(arrays.children[0], items);
      if (items.empty() && explosion.is_outer) elements.append_null();
      rows.resize(elements.size(), row);
    }
    keep(rows);
    batch.columns[explosion.output] = elements.finish();
    return true;
  }

  int64_t now_;
  Mapped mapped_;
};

}  // namespace

Step Step::copying(std::span<const Field> fields) {
  Step step;
  for (uint32_t column = 0; column < fields.size(); ++column)
    step.outputs.push_back({fields[column], input(0, column, fields[column])});
  return step;
}

size_t Step::set(std::string name, Expr value) {
  const size_t position =
      std::ranges::find_if(outputs, [&](const Output& output) { return output.field.name == name; }) - outputs.begin();
  outputs.resize(std::max(outputs.size(), position + 1));
  outputs[position] = {{std::move(name), value->type}, std::move(value)};
  return position;
}

std::vector<Field> Step::fields() const {
  std::vector<Field> all;
  std::ranges::transform(outputs, std::back_inserter(all), &Output::field);
  if (explosion) all[explosion->output].type = outputs[explosion->output].field.type.fields()[0].type;
  return all;
}

Expr event_time_input(std::span<const Field> fields) {
  return input(kRowFactSlot, static_cast<uint32_t>(fields.size() + 1), {"event time", Kind::BigInt});
}

Expr row_kind_input(std::span<const Field> fields) {
  return input(kRowFactSlot, static_cast<uint32_t>(fields.size()), {"row kind", Kind::String});
}

std::vector<std::optional<size_t>> Program::copies() const {
  const Selection all = all_rows(input->fields.size());
  std::vector<std::optional<size_t>> sources(all.begin(), all.end());
  for (const Step& step : steps) {
    std::vector<std::optional<size_t>> next;
    next.reserve(step.outputs.size());
    for (const Step::Output& output : step.outputs)
      next.push_back(is_copy(output.value) ? sources[output.value->index] : std::nullopt);
    if (step.explosion) next[step.explosion->output].reset();
    sources = std::move(next);
  }
  return sources;
}

Table Program::output() const {
  Table table = *input;
  table.path = path.value_or(table.path);
  if (steps.empty()) return table;
  table.fields = steps.back().fields();
  const std::vector<std::optional<size_t>> sources = copies();
  const auto follow = [&](std::string& name) {
    const std::optional<size_t> former = find_field(input->fields, name);
    const auto copy = former ? std::ranges::find(sources, former) : sources.end();
    // A column that is changed in place keeps its part in a key.
    if (copy == sources.end()) return find_field(table.fields, name).has_value();
    if (const std::optional<size_t> same = find_field(table.fields, name); !same || sources[*same] != former)
      name = table.fields[copy - sources.begin()].name;
    return true;
  };
  if (!std::ranges::all_of(table.primary_key, follow)) table.primary_key.clear();
  std::erase_if(table.constraints, [&](erne::Constraint& key) { return !std::ranges::all_of(key.columns, follow); });
  return table;
}

Derivation Program::derivation() const {
  Derivation whole = Derivation::copy_of(0, input->fields.size());
  for (const Step& step : steps) {
    Derivation next{.inputs = whole.inputs, .rows = whole.rows};
    if (step.condition) trace(step.condition, Influence::Filter, whole, next.rows);
    for (const Step::Output& output : step.outputs) {
      const bool is_exploded = step.explosion && step.explosion->output == next.columns.size();
      trace(output.value, is_exploded ? Influence::Transformation : Influence::Identity, whole,
            next.columns.emplace_back());
    }
    whole = std::move(next);
  }
  return whole;
}

std::vector<std::vector<bool>> Program::needs(std::vector<bool> wanted) const {
  std::vector<std::vector<bool>> all(steps.size() + 1);
  all.back() = std::move(wanted);
  for (size_t index = steps.size(); index-- > 0;) {
    const Step& step = steps[index];
    if (step.explosion) all[index + 1][step.explosion->output] = true;
    all[index].resize(index == 0 ? input->fields.size() : steps[index - 1].outputs.size());
    const auto need = [&](const Expr& value) {
      for (const Expr& read : inputs_of(value)) {
        if (is_copy(read)) all[index][read->index] = true;
      }
    };
    need(step.condition);
    for (size_t output = 0; output < step.outputs.size(); ++output) {
      if (all[index + 1][output] || !is_copy(step.outputs[output].value)) need(step.outputs[output].value);
    }
  }
  return all;
}

std::optional<Mapped> Program::run(const Batch& batch, int64_t now) const {
  Run run(batch, now);
  const bool explodes = std::ranges::any_of(steps, [](const Step& step) { return step.explosion.has_value(); });
  const auto wanted = explodes ? needs(std::vector(steps.back().outputs.size(), true))
                               : std::vector<std::vector<bool>>(steps.size() + 1);
  for (size_t index = 0; index < steps.size(); ++index) {
    if (!run.take(steps[index], wanted[index + 1])) return std::nullopt;
  }
  Mapped mapped = run.finish(batch.rows);
  if (clears_kinds) mapped.batch.kinds.clear();
  return mapped;
}

}  // namespace erne::expr
