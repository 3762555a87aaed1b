#pragma once

#include "database/core/connection.h"

namespace erne::jdbc {

/// One table or query.
struct Reading {
  db::NativeTable native;
  TablePtr table;
  /// What follows FROM.
  std::string from;
  /// The condition of each reader, which may be empty. Readers past these have no part.
  std::vector<std::string> shares;
  /// A column of unique integers. Rows are read in its order, so that a job can go on after the last.
  std::optional<size_t> key;
};

Result<std::unique_ptr<Reader>> open_table_reader(const db::Address& address, std::span<const Reading> readings,
                                                  const ReaderContext& context);

}  // namespace erne::jdbc
