#pragma once

#include "database/core/connection.h"

namespace erne::db {

Result<ConnectionPtr> connect(const Address& address, Host* host = nullptr);

/// Runs `work` on a connection while a job is planned. Returns false if that was not allowed, or has failed and is
/// reported.
bool ask_database(const Address& address, const Setup& setup, const std::function<Status(Connection&)>& work);

/// Those whose whole path a regular expression matches. It fails if there are none.
Result<std::vector<TableName>> tables_matching(Connection& connection, const std::string& pattern);

}  // namespace erne::db
