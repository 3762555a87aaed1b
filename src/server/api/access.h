#pragma once

#include "server/http/listener.h"
#include "settings/settings.h"

/// Where a server listens and whom it lets in, by its settings.
namespace erne::server {

/// Reports those that are unsafe, or do not go together.
void check_server_settings(const Settings& settings, Diagnostics& diagnostics);

Gate gate_for(const Settings::Server& own);
std::string context_path_of(const Settings::Server& own);
/// One that a client on this machine can use.
std::string url_of(const Settings::Server& own, int port);

}  // namespace erne::server
