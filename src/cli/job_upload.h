#pragma once

#include "cli/commands.h"
#include "client/client.h"

namespace erne::cli {

/// The job file as it is, so that mistakes keep their lines, and all that it takes from this machine.
Result<ServerClient::Request> upload_of(const JobArguments& job);

}  // namespace erne::cli
