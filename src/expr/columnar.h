#pragma once

#include <absl/container/flat_hash_map.h>

#include "data/column.h"
#include "expr/kernel.h"

namespace erne::expr {

/// Computes expressions that read one slot, whose values are `columns`, a column at a time.
class Evaluator {
 public:
  explicit Evaluator(std::span<const Column> columns, int64_t now = 0) : columns_(columns), now_(now) {}

  /// Those of `rows` for which a condition holds. Each part of an `and` or an `or` sees only the rows that are still
  /// undecided.
  Selection select(const Node& condition, Selection rows);
  /// With a value for each of `rows`.
  Column compute(const Node& value, Rows rows);

  /// The first fault of each row that has one, in their order. Results are void for those rows.
  std::vector<RowFault> take_faults();
  /// If so, all results are void.
  [[nodiscard]] bool is_too_large() const { return work_.too_large; }

 private:
  Operand values(const Node& node, Rows rows);
  Operand repeated_values(const Node& node, Rows rows);
  Operand fresh_values(const Node& node, Rows rows);
  void fill(const Node& node, Rows rows, std::span<Value> out);
  void fill_chosen(const Node& node, Rows rows, std::span<Value> out);
  void fill_sharing(const Node& node, Rows rows, std::span<Value> out);
  void fill_applied(const Node& node, Rows rows, std::span<Value> out);
  /// Of an input, or of a field that lies in one and can be read without the rest.
  [[nodiscard]] const Column* stored_column(const Node& node) const;

  std::span<const Column> columns_;
  int64_t now_;
  Arena arena_;
  /// The calls of `values` under way, whose results are still needed.
  size_t depth_ = 0;
  Work work_;
  std::vector<RowFault> faults_;
  /// By row.
  absl::flat_hash_map<const Node*, const Value*> shared_;
  struct Known {
    Selection rows;
    const Value* values = nullptr;
  };
  /// By the number of their repetition.
  absl::flat_hash_map<uint32_t, Known> known_;
  Arena known_arena_;
};

inline Selection select_rows(const Node& condition, std::span<const Column> columns, Selection rows) {
  ERNE_CHECK(condition.pure);
  return Evaluator(columns).select(condition, std::move(rows));
}

}  // namespace erne::expr
