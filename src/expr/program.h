#pragma once

#include "data/batch.h"
#include "data/derivation.h"
#include "expr/expression.h"

/// What every transform that takes one row at a time is lowered to.
namespace erne::expr {

/// Makes rows from rows.
struct Step {
  struct Output {
    Field field;
    Expr value;
  };
  /// That output is an array, and becomes one row for each element.
  struct Explosion {
    size_t output = 0;
    /// Whether null elements, and arrays without any, give a row with null.
    bool is_outer = false;
  };

  Expr condition;
  std::vector<Output> outputs;
  std::optional<Explosion> explosion;

  /// Keeps each column as it is.
  static Step copying(std::span<const Field> fields);
  /// Replaces the output of that name, or else adds one. Returns its position.
  size_t set(std::string name, Expr value);
  [[nodiscard]] std::vector<Field> fields() const;
};

/// `+I`, `-U`, `+U` or `-D`, for a step whose input has these columns.
Expr row_kind_input(std::span<const Field> fields);
/// Likewise, when its source recorded the row.
Expr event_time_input(std::span<const Field> fields);

struct Program {
  TablePtr input;
  std::vector<Step> steps;
  /// Of the output, if it is another.
  std::optional<std::string> path;
  /// Whether every row leaves as an insert.
  bool clears_kinds = false;

  /// Keys are kept where all their columns are.
  [[nodiscard]] Table output() const;
  [[nodiscard]] Derivation derivation() const;
  /// For each column of the output, the column of the input that it is a mere copy of.
  [[nodiscard]] std::vector<std::optional<size_t>> copies() const;
  /// The columns of the input that it reads, given those of the output that anyone does. All that may fail is computed.
  [[nodiscard]] std::vector<bool> columns_needed(std::vector<bool> wanted) const { return needs(std::move(wanted))[0]; }
  /// The same for the input of each step, and then for the output.
  [[nodiscard]] std::vector<std::vector<bool>> needs(std::vector<bool> wanted) const;

  /// `now` is in microseconds. The batch that it gives has no table. Nothing if the result would be too large, so that
  /// the caller must try fewer rows.
  [[nodiscard]] std::optional<Mapped> run(const Batch& batch, int64_t now) const;
};

}  // namespace erne::expr
