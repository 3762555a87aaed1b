#pragma once

#include <functional>

#include "config/node.h"

namespace erne::alert {

/// Reads the usual body of events, an array of objects with plain values, without a tree and without allocating for
/// each. Each event is as config::parse_json would give it. It stops with false at anything else, right or wrong, or
/// once `take` does.
bool for_each_flat_event(std::string_view json, const std::function<bool(const config::Node&)>& take);

}  // namespace erne::alert
