#pragma once

#include "database/core/address.h"
#include "store/query/backend.h"

namespace erne::store {

/// Keeps a table for each type in the schema `erne`, or in that of `currentSchema`. It fails if another server has it.
Result<std::unique_ptr<Backend>> open_postgres_backend(const db::Address& address);

}  // namespace erne::store
