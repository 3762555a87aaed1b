#pragma once

#include "database/core/catalog.h"

namespace erne::db {

/// One row on its way from a database into a batch.
struct Row {
  std::vector<Value> values;
  /// Why it is bad, and then its cells as text.
  std::optional<Error> fault;
  std::string raw;
};

/// Reads the text that a server gives for one column. Queries and change logs both use it, so they agree.
class CellReader {
 public:
  CellReader(const NativeColumn& column, const Address& address);

  [[nodiscard]] const Type& type() const { return type_; }
  /// A value that the type cannot hold is null, and a fault of the row. It may borrow from `text`.
  Value read(std::string_view text, Row& row, Arena& arena, Tally& tally) const;

 private:
  enum class Quirk : uint8_t { None, Bit, Money, TimeWithZone };

  [[nodiscard]] std::optional<Value> scalar(const Type& type, std::string_view text, Arena& arena) const;
  [[nodiscard]] std::optional<Value> array(std::string_view text, Arena& arena) const;

  std::string name_;
  Type type_;
  Dialect dialect_;
  Quirk quirk_ = Quirk::None;
};
std::vector<CellReader> readers_for(const NativeTable& table, const Address& address);

/// Appends the text that a server reads as this value, which is not null. Bytes for MySQL stay as they are.
void append_cell(std::string& out, const Type& type, Value value, Dialect dialect);

/// Collects the rows of one table.
class RowGatherer {
 public:
  RowGatherer(TablePtr table, size_t output, RowCare care)
      : table_(std::move(table)), output_(output), care_(care), columns_(builders_for(table_->fields)) {}

  /// Fails for a bad row, unless those are set aside.
  Status add(Row& row, RowKind kind = RowKind::Insert, int64_t time = 0);
  [[nodiscard]] bool is_empty() const { return kinds_.empty() && rejected_.empty(); }
  Decoded finish();

 private:
  TablePtr table_;
  size_t output_;
  RowCare care_;
  std::vector<ColumnBuilder> columns_;
  std::vector<RowKind> kinds_;
  std::vector<int64_t> times_;
  std::vector<Rejected> rejected_;
};

}  // namespace erne::db
