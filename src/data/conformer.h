#pragma once

#include "data/batch.h"

namespace erne {

/// The change that keeps each column of `before` whose name is still there.
SchemaChange change_by_name(const TablePtr& before, const Table& after);

/// Gives rows the columns that a reader was planned with, while those of their table change.
class Conformer {
 public:
  /// `needed` is empty, or says for each column whether anyone reads it.
  explicit Conformer(TablePtr planned, std::vector<bool> needed = {});

  /// Fails if a needed column is gone, or has a value that its planned type cannot hold.
  Result<Batch> conform(const Batch& batch);

 private:
  void follow(const SchemaChange& change, const TablePtr& next);

  TablePtr planned_;
  std::vector<bool> needed_;
  TablePtr current_;
  /// For each planned column, its place in the current table.
  std::vector<std::optional<size_t>> places_;
};

}  // namespace erne
