#pragma once

#include "config/node.h"
#include "data/batch.h"

/// A row as a job file or a test writes it: `{ kind = INSERT, fields { id = 1 } }`.
namespace erne {

Result<RowKind> read_row_kind(const config::Node& kind);
/// Refuses a member that is no column.
Status check_written_columns(const config::Node& columns, std::span<const Field> fields);

}  // namespace erne
