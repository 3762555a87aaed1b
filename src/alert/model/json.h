#pragma once

#include <nlohmann/json.hpp>

#include "config/node.h"
#include "event/message.h"

namespace erne::alert {

using event::Json;

/// With the limits of config::parse_json, and with or without a byte order mark.
Result<Json> read_json(std::string_view text);
Json json_of(const config::Node& node);
config::Node node_of(const Json& json);
/// A string's content, a number as Java prints it, nothing for null, and otherwise JSON.
std::string plain_text(const Json& value);
/// Null if it is absent, or if `object` is none.
const Json& member_of(const Json& object, std::string_view name);
inline std::string text_of(const Json& object, std::string_view name) { return plain_text(member_of(object, name)); }

}  // namespace erne::alert
