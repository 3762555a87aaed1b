#include "alert/model/json.h"

#include "base/text.h"
#include "config/json.h"
#include "data/number_text.h"

namespace erne::alert {

Result<Json> read_json(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return config::parse_json(text).transform([](const config::Node& node) { return json_of(node); });
}

Json json_of(const config::Node& node) { return Json::parse(replace_invalid_utf8(node.to_json()), nullptr, false); }

config::Node node_of(const Json& json) { return config::parse_json(event::to_text(json)).value_or(config::Node()); }

std::string plain_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_number_float()) return value.is_null() ? "" : event::to_text(value);
  std::string text;
  append_double(text, value.get<double>());
  return text;
}

const Json& member_of(const Json& object, std::string_view name) {
  static const Json kNull;
  const auto found = object.find(name);
  return found != object.end() ? *found : kNull;
}

}  // namespace erne::alert
