#pragma once

#include "database/core/change_log.h"

namespace erne::db {

/// Reads the binlog as a replica does.
Result<std::unique_ptr<ChangeLog>> open_binlog(const Address& address, uint32_t server_id, const LogPosition& from,
                                               std::span<const NativeTable> tables);

}  // namespace erne::db
