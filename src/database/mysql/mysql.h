#pragma once

#include "database/core/change_log.h"

namespace erne::db {

Result<ConnectionPtr> connect_mysql(const Address& address);

/// `server_id` must differ from that of every other replica.
std::unique_ptr<Capture> mysql_capture(Address address, uint32_t server_id);

}  // namespace erne::db
