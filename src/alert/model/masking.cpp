#include "alert/model/masking.h"

#include <re2/re2.h>

#include "base/text.h"
#include "data/number_text.h"

namespace erne::alert {
namespace {

/// Empty if it has none.
std::string_view settings_member(Section section) {
  return section == Section::Application                                 ? "configuration"
         : section == Section::Source || section == Section::Publishment ? "properties"
                                                                         : "";
}

void mask(Json& value, std::string_view name, bool hides_paths) {
  static const RE2 kUrl(R"((?s)(\w+://)(?:[^/?#]*@)?([^/?#]*).*)");
  std::string scheme;
  std::string host;
  if (name == "headers" && value.is_object()) {
    for (Json& header : value) header = kMask;
  } else if (value.is_structured()) {
    for (const auto& [key, inner] : value.items())
      mask(inner, key == "value" ? text_of(value, "name") : key, hides_paths);
  } else if (const std::string text = plain_text(value); text.empty()) {
    return;
  } else if (is_secret_name(name) || name == "headers" || name.ends_with(".key") || name.ends_with("key.pem") ||
             (mask_secrets(text) != text && !(hides_paths && RE2::FullMatch(text, kUrl)))) {
    value = kMask;
  } else if (hides_paths && RE2::FullMatch(text, kUrl, &scheme, &host)) {
    if (text != scheme + host) value = fmt::format("{}{}/{}", scheme, host, kMask);
  }
}

Status restore(Json& value, const Json& former, const Json& shown, const std::string& name) {
  if (value.is_structured()) {
    for (const auto& [key, inner] : value.items()) {
      const auto part = [&](const Json& whole) {
        const auto index = static_cast<size_t>(parse_integer(key).value_or(-1));
        return whole.is_array() && index < whole.size() ? whole[index] : member_of(whole, key);
      };
      ERNE_TRY(restore(inner, part(former), part(shown), key));
    }
  } else if (plain_text(value).ends_with(kMask)) {
    if (value != shown)
      return error("bad-value", "`{}` is masked, and the server has no value for it", name)
          .with_help("send the secret itself");
    value = former;
  }
  return {};
}

/// Where its secrets go.
Json destination_of(const Json& settings) {
  Json all;
  for (const char* name : {"url", "apiUrl", "mailSmtpServer", "kafka_broker", "bootstrap.servers"})
    all.push_back(member_of(settings, name));
  return all;
}

}  // namespace

Json masked(Section section, Json definition) {
  if (const std::string_view member = settings_member(section); definition.contains(member))
    mask(definition[member], "", section == Section::Publishment);
  return definition;
}

Status unmask(Section section, Json& definition, const Json& former) {
  const std::string_view member = settings_member(section);
  if (member.empty() || !definition.contains(member)) return {};
  Json& settings = definition[member];
  const Json given = settings;
  Status restored = restore(settings, member_of(former, member), member_of(masked(section, former), member), "");
  if (restored && settings != given && destination_of(settings) != destination_of(member_of(former, member)))
    restored = error("bad-value", "its address has changed, and a secret is masked").with_help("send the secret again");
  if (!restored)
    restored.error().message.insert(
        0, fmt::format("the {} {}: ", facts_of(section).noun, quote(text_of(definition, facts_of(section).id_member))));
  return restored;
}

}  // namespace erne::alert
