#pragma once

#include <libpq-fe.h>

#include <map>
#include <memory>

#include "base/error.h"

namespace erne::db {

using PostgresHandle = std::unique_ptr<PGconn, decltype(&PQfinish)>;

/// With libpq's parameters and no others, so it suits Redshift too. A failure's message is the bare reason.
Result<PostgresHandle> log_in(const std::map<std::string, std::string>& parameters);

}  // namespace erne::db
