#pragma once

#include "event/handler.h"
#include "settings/settings.h"

namespace erne {

/// A server that lineage is sent to.
struct LineageReceiver {
  /// That of its address, for messages.
  std::string_view setting;
  /// Of its file in a state directory.
  std::string_view outbox;
  std::string job_namespace;
  std::string token;
  event::HttpTarget target;
};

/// Gravitino comes first.
std::vector<LineageReceiver> lineage_receivers(const Settings& settings);

}  // namespace erne
