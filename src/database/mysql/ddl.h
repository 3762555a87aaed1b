#pragma once

#include "database/core/catalog.h"

namespace erne::db {

/// What a statement of the binlog does to one of some tables.
struct DdlEffect {
  size_t table = 0;
  /// Nothing if its columns stay. It has none if the table is gone.
  std::optional<NativeTable> altered;
  /// What it does to rows that gives no event.
  std::string remark;
};

/// `database` is the one in use. A change that the table has already is skipped. It fails if the statement is about one
/// of the tables, and cannot be read.
Result<std::vector<DdlEffect>> effects_of(std::string_view statement, std::string_view database,
                                          std::span<const NativeTable> tables);

}  // namespace erne::db
