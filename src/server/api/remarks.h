#pragma once

#include <nlohmann/json.hpp>

#include "base/diagnostics.h"
#include "event/message.h"

namespace erne::server {

/// For an editor to mark in place. With a `file`, only places in that are given, moved on by `shift` bytes.
event::Json remarks_json(const Diagnostics& diagnostics, const SourcePtr& file = nullptr, size_t shift = 0);

}  // namespace erne::server
