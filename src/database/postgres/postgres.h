#pragma once

#include "database/core/change_log.h"

namespace erne::db {

/// With a host, a wait for the server ends when the job is abandoned.
Result<ConnectionPtr> connect_postgres(const Address& address, Host* host = nullptr);

/// With `follows_ddl` it needs an event trigger, since the log says neither which column was renamed nor when.
std::unique_ptr<Capture> postgres_capture(Address address, std::string slot, std::string publication, bool follows_ddl);

}  // namespace erne::db
