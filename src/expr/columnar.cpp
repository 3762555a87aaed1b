#include "expr/columnar.h"

#include <algorithm>

#include "base/secrets.h"

namespace erne::expr {
namespace {

template <class Keep>
Selection keep_if(Selection rows, Keep keep) {
  size_t kept = 0;
  for (size_t index = 0; index < rows.size(); ++index) {
    const uint32_t row = rows[index];
    rows[kept] = row;
    kept += keep(index, row) ? 1 : 0;
  }
  rows.resize(kept);
  return rows;
}

/// Puts the values of `some` of the rows in their places.
void scatter(Operand values, Rows some, Rows rows, std::span<Value> out) {
  for (size_t index = 0, place = 0; index < some.size(); ++index) {
    while (rows[place] != some[index]) ++place;
    out[place] = values[index];
  }
}

bool reads_secret(const Node& node) {
  return ((node.op == Op::Input || node.op == Op::Member) && is_secret_name(node.name)) ||
         std::ranges::any_of(node.arguments, [](const Expr& argument) { return reads_secret(*argument); });
}

}  // namespace

Selection Evaluator::select(const Node& condition, Selection rows) {
  if (rows.empty()) return rows;
  if (condition.op == Op::And) {
    for (const Expr& part : condition.arguments) rows = select(*part, std::move(rows));
    return rows;
  }
  if (condition.op == Op::Or) {
    Selection undecided = rows;
    for (const Expr& part : condition.arguments) undecided = without(undecided, select(*part, undecided));
    return without(rows, undecided);
  }
  // The commonest test of all needs no values: most strings differ from the constant in their length.
  if (condition.op == Op::Equal && condition.arguments[0]->op == Op::Input &&
      condition.arguments[1]->constant.borrows()) {
    const Column& column = columns_[condition.arguments[0]->index];
    return keep_if(std::move(rows),
                   [&, wanted = condition.arguments[1]->constant.text()](size_t /*index*/, uint32_t row) {
                     return column.text(row) == wanted && !column.is_null(row);
                   });
  }
  const Operand results = values(condition, rows);
  rows = keep_if(std::move(rows), [&](size_t index, uint32_t /*row*/) { return results[index].is_true(); });
  if (depth_ == 0) arena_.reset();
  return rows;
}

Column Evaluator::compute(const Node& value, Rows rows) {
  if (const Column* stored = stored_column(value)) return rows.size() == stored->size ? *stored : stored->take(rows);
  const Operand results = values(value, rows);
  size_t bytes = 0;
  for (size_t index = 0; index < rows.size(); ++index)
    bytes += results[index].borrows() ? results[index].text().size() : 0;
  work_.too_large = work_.too_large || bytes > kMostBatchBytes;
  ColumnBuilder builder(value.type);
  if (!work_.too_large) {
    builder.reserve(rows.size(), value.type.is_nested() ? 0 : bytes);
    builder.append_all(results.values, results.stride, rows.size());
  }
  arena_.reset();
  return builder.finish();
}

std::vector<RowFault> Evaluator::take_faults() {
  keep_first_of_each_row(faults_);
  return std::exchange(faults_, {});
}

const Column* Evaluator::stored_column(const Node& node) const {
  if (node.op == Op::Input) return &columns_[node.index];
  const Column* row = node.op == Op::Member ? stored_column(*node.arguments[0]) : nullptr;
  return row != nullptr && row->validity == nullptr && row->type.kind() == Kind::Row ? &row->children[node.index]
                                                                                     : nullptr;
}

Operand Evaluator::values(const Node& node, Rows rows) {
  if (node.op == Op::Constant) return {&node.constant, 0};
  return node.repetition != 0 ? repeated_values(node, rows) : fresh_values(node, rows);
}

Operand Evaluator::repeated_values(const Node& node, Rows rows) {
  if (const auto found = known_.find(node.repetition);
      found != known_.end() && std::ranges::includes(found->second.rows, rows)) {
    const Known& known = found->second;
    if (known.rows.size() == rows.size()) return {known.values};
    auto* some = arena_.allocate<Value>(rows.size());
    for (size_t index = 0, place = 0; index < rows.size(); ++index) {
      while (known.rows[place] != rows[index]) ++place;
      some[index] = known.values[place];
    }
    return {some};
  }
  const Operand fresh = fresh_values(node, rows);
  auto* kept = known_arena_.allocate<Value>(rows.size());
  for (size_t index = 0; index < rows.size(); ++index) {
    if (known_arena_.used() > kMostBatchBytes) return fresh;
    kept[index] = fresh[index].borrows() ? Value::of_text(known_arena_.copy(fresh[index].text())) : fresh[index];
  }
  known_[node.repetition] = {{rows.begin(), rows.end()}, kept};
  return fresh;
}

Operand Evaluator::fresh_values(const Node& node, Rows rows) {
  const std::span<Value> out(arena_.allocate<Value>(rows.size()), rows.size());
  ++depth_;
  if (!rows.empty()) fill(node, rows, out);
  --depth_;
  return {out.data()};
}

void Evaluator::fill(const Node& node, Rows rows, std::span<Value> out) {
  if (const Column* stored = stored_column(node)) {
    stored->load(rows, out.data(), 1, arena_);
    return;
  }
  switch (node.op) {
    case Op::Present: std::ranges::fill(out, Value::of_bool(true)); break;
    case Op::And:
    case Op::Or: {
      constexpr Value kTrue = Value::of_bool(true);
      std::ranges::fill(out, Value::of_bool(false));
      scatter({&kTrue, 0}, select(node, {rows.begin(), rows.end()}), rows, out);
      break;
    }
    case Op::Choose: fill_chosen(node, rows, out); break;
    case Op::Share: fill_sharing(node, rows, out); break;
    case Op::Shared:
      std::ranges::transform(rows, out.begin(), [by_row = shared_.at(&node)](uint32_t row) { return by_row[row]; });
      break;
    default: fill_applied(node, rows, out);
  }
}

void Evaluator::fill_chosen(const Node& node, Rows rows, std::span<Value> out) {
  Selection undecided(rows.begin(), rows.end());
  for (size_t part = 0; part + 1 < node.arguments.size() && !undecided.empty(); part += 2) {
    const Selection chosen = select(*node.arguments[part], undecided);
    if (chosen.empty()) continue;
    scatter(values(*node.arguments[part + 1], chosen), chosen, rows, out);
    undecided = without(undecided, chosen);
  }
  scatter(values(*node.arguments.back(), undecided), undecided, rows, out);
}

void Evaluator::fill_sharing(const Node& node, Rows rows, std::span<Value> out) {
  const Operand shared = values(*node.arguments[0], rows);
  auto* by_row = arena_.allocate<Value>(rows.back() + size_t{1});
  for (size_t index = 0; index < rows.size(); ++index) by_row[rows[index]] = shared[index];
  shared_[node.arguments[1].get()] = by_row;
  scatter(values(*node.arguments[2], rows), rows, rows, out);
}

void Evaluator::fill_applied(const Node& node, Rows rows, std::span<Value> out) {
  std::vector<Operand> operands;
  operands.reserve(node.arguments.size());
  for (const Expr& argument : node.arguments) operands.push_back(values(*argument, rows));
  const Frame frame{.timestamp = now_, .arena = &arena_, .work = &work_};
  node.kernel ? node.kernel(operands, out, frame) : node.on_columns(node, operands, out, frame);
  const bool hides_values = !work_.faults.empty() && reads_secret(node);
  for (RowFault& fault : std::exchange(work_.faults, {})) {
    if (hides_values) fault.reason.message = fmt::format("{} failed on a value that is secret", node.name);
    faults_.push_back({rows[fault.row], std::move(fault.reason).at(node.span)});
  }
}

}  // namespace erne::expr
