#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/tally.h"
#include "data/column.h"
#include "data/column_builder.h"

namespace erne {

struct Constraint {
  std::string name;
  /// Such as `UNIQUE_KEY`.
  std::string type;
  std::vector<std::string> columns;
  /// `ASC` or `DESC`, for each column.
  std::vector<std::string> orders;

  bool operator==(const Constraint& other) const = default;
};

/// What rows belong to: a name and columns.
struct Table {
  /// `table`, `database.table`, `database.schema.table` or, without a database, `.schema.table`.
  std::string path;
  std::vector<Field> fields;
  std::vector<std::string> primary_key;
  std::string primary_key_name;
  std::vector<Constraint> constraints;
  /// The plugin that it was read by.
  std::string catalog;
  /// Whether its batches have `event_times`.
  bool has_event_times = false;

  /// Parts of the path. The first two may be empty.
  [[nodiscard]] std::string_view database() const;
  [[nodiscard]] std::string_view schema() const;
  [[nodiscard]] std::string_view name() const;
  /// The path without a part that is empty.
  [[nodiscard]] std::string full_name() const { return path.substr(path.starts_with('.') ? 1 : 0); }
};
using TablePtr = std::shared_ptr<const Table>;

enum class RowKind : uint8_t { Insert, UpdateBefore, UpdateAfter, Delete };
inline constexpr std::array<std::string_view, 4> kRowKindNames{"INSERT", "UPDATE_BEFORE", "UPDATE_AFTER", "DELETE"};

inline constexpr std::array<std::string_view, 4> kShortRowKindNames{"+I", "-U", "+U", "-D"};

/// Comes with the first batch of a table whose columns have changed. That batch may have no rows, and all rows before
/// it are committed. A job that resumes may also start with other columns than it was planned with, and that is no
/// change.
struct SchemaChange {
  /// For each column, its position before. A new column has none.
  std::vector<std::optional<size_t>> former_columns;
  TablePtr before;
};

/// Says where a row of a batch was read, such as `in/a.csv:17`. It may be slow. Any thread may call it.
using Places = std::shared_ptr<const std::function<std::string(size_t row)>>;
template <class Find>
Places places_by(Find find) {
  return std::make_shared<Places::element_type>(std::move(find));
}
/// For some of those rows.
Places picked_places(const Places& places, Selection rows);

/// Each time that the clock of a batch's maker has shown since its last batch. No later row has an earlier time in
/// any of `columns`, so these are watermarks, and whoever goes by such a column can keep the very same clock.
struct Watermarks {
  /// Rows of one time that were left out when a batch was dealt among the subtasks of an operator.
  struct Gap {
    int64_t time = 0;
    /// The row of the batch that came next.
    uint32_t before = 0;
    /// Those that went to no subtask, and that this one counts if they are late.
    uint16_t rows = 0;
  };

  std::vector<size_t> columns;
  std::vector<int64_t> times;
  std::vector<Gap> gaps;
};

/// Rows of one table, by column. The unit in which everything moves.
struct Batch {
  TablePtr table;
  size_t rows = 0;
  std::vector<Column> columns;
  /// One per row, or empty if all are inserts.
  std::vector<RowKind> kinds;
  std::shared_ptr<const Watermarks> watermarks;
  std::shared_ptr<const SchemaChange> change;
  /// May be null.
  Places places;
  /// When its source system recorded each row, in milliseconds. Mostly empty.
  std::vector<int64_t> event_times;

  [[nodiscard]] RowKind kind(size_t row) const { return kinds.empty() ? RowKind::Insert : kinds[row]; }
  [[nodiscard]] Batch take(Rows selected) const;
  /// The size of the values, as rate limits count it.
  [[nodiscard]] size_t bytes() const;
};

/// Why a row of a batch is bad.
struct RowFault {
  uint32_t row = 0;
  Error reason;
};
/// Also puts them in the order of their rows.
void keep_first_of_each_row(std::vector<RowFault>& faults);

/// The faults are in that order.
Batch without_faults(const Batch& batch, std::span<const RowFault> faults);

/// A bad row that was set aside.
struct Rejected {
  /// As it was read, or as JSON.
  std::string raw;
  std::string position;
  std::string reason;
  RowKind kind = RowKind::Insert;
};

/// What a decoder is to do beyond decoding.
struct RowCare {
  /// Whether a bad row is rejected, and does not fail the batch.
  bool sets_aside = false;
  bool keeps_places = false;
};

/// For a bad row that stops a job which could have gone on.
inline Error with_advice_to_set_aside(Error reason) {
  reason.help += reason.help.empty() ? "" : "\n";
  reason.help += "to keep such rows aside and go on, give this block a `dead_letter_output`";
  return reason;
}

/// What a decoder gives.
struct Decoded {
  Batch batch;
  Tally tally;
  std::vector<Rejected> rejected;
  /// Of a source with several tables: which one this is, and the rows of others that were read with it.
  size_t output = 0;
  std::vector<Decoded> others;
};

/// What a transform without state makes of a batch.
struct Mapped {
  Batch batch;
  /// For each of its rows, the row that it was made from.
  Selection origins;
  /// The rows that gave none, apart from the bad ones.
  size_t filtered = 0;
  std::vector<RowFault> faults;
};

/// The values of all rows as plain data, and back.
std::string pack_rows(const Batch& batch);
Result<Batch> unpack_rows(const TablePtr& table, std::string_view bytes);

/// Finishes builders that all hold the same number of rows.
Batch finish_batch(TablePtr table, std::span<ColumnBuilder> builders);

}  // namespace erne
