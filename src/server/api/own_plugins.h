#pragma once

#include "alert/service/alert_service.h"
#include "api/plugin.h"

namespace erne::server {

/// Replaces those that use a server by ones that reach this one without a connection.
void connect_plugins(std::span<Plugin> plugins, store::Store& store, alert::AlertService& alerts);

}  // namespace erne::server
