#include "alert/model/masking.h"
#include "api/description.h"
#include "base/text.h"
#include "config/json.h"
#include "server/api/alerting.h"
#include "server/api/routes.h"

namespace erne::server {
namespace {

using event::Json;

std::string plugins_json(std::span<const Plugin> plugins) {
  config::Node all{.form = config::Node::Form::List, .items = {description_of(env_plugin(), true)}};
  for (const Plugin& plugin : plugins) all.items.push_back(description_of(plugin, true));
  return all.to_json();
}

/// Those that a flag or the environment may set.
std::map<std::string_view, std::string> outside_settings(const Settings& settings) {
  const Settings::Server& own = settings.server;
  return {{"server.bind", own.bind},
          {"seatunnel.engine.http.port", std::to_string(own.port)},
          {"server.data", own.data},
          {"server.token", own.token},
          {"server.read_token", own.read_token},
          {"server.tls.certificate", own.certificate},
          {"server.tls.key", own.key},
          {"application.provider.dir", event::to_text(settings.alerts.application_folders)},
          {"lineage.url", settings.receiver.address},
          {"lineage.endpoint", settings.endpoint.value_or("")},
          {"lineage.token", settings.receiver.token},
          {"lineage.namespace", settings.receiver.job_namespace.value_or("")}};
}

/// As the secrets of publishments are, and with them the path of any URL that something is sent to.
std::string masked_setting(const std::string& name, const config::Node& value, const Secrets& secrets) {
  const bool names_receiver =
      name == "plugins" || name.ends_with("http.url") || name == "lineage.url" || name.ends_with(".address");
  const std::string key = name.ends_with(".headers") ? "headers" : "setting";
  Json holder;
  holder["properties"][key] =
      value.is_object() || value.is_list() ? Json::parse(value.to_json(), nullptr, false) : Json(value.text);
  holder = alert::masked(names_receiver ? alert::Section::Publishment : alert::Section::Source, std::move(holder));
  const Json& shown = holder["properties"][key];
  return secrets.masked(shown.is_string() ? shown.get<std::string>() : event::to_text(shown));
}

std::string settings_json(const Settings& settings, const Secrets& secrets) {
  const auto outside = outside_settings(settings);
  const auto usual = outside_settings(Settings());
  Json all = Json::array();
  for (const Option& option : settings_plugin().options) {
    if (option.use != Option::Use::Optional) continue;
    std::optional<config::Node> given;
    if (const config::Member* written = find_option(settings.root, option.name)) given = written->value;
    if (const auto set = outside.find(option.name);
        set != outside.end() && (given || set->second != usual.at(option.name)))
      given = config::Node::string(set->second);
    const Result<config::Node> quoted = config::parse_json(option.default_text);
    const std::string fallback = quoted ? quoted->to_text() : option.default_text;
    all.push_back({{"name", option.name},
                   {"doc", option.doc},
                   {"type", option.type},
                   {"default", fallback.empty() ? Json() : Json(fallback)},
                   {"value", !given              ? Json()
                             : is_secret(option) ? Json(alert::kMask)
                                                 : Json(masked_setting(option.name, *given, secrets))},
                   {"secret", is_secret(option)}});
  }
  const SourcePtr& file = settings.root.span.source;
  return event::to_text(
      {{"version", ERNE_VERSION}, {"file", file ? Json(file->name) : Json()}, {"settings", std::move(all)}});
}

}  // namespace

void add_declaration_routes(Router& router, const Services& services) {
  const JobSurroundings& around = services.jobs.surroundings();
  router.add({"GET",
              "/plugins",
              Access::Read,
              "The options of `env`, and of each source, transform and sink.",
              "Plugin[]",
              "",
              {},
              false,
              [&around](Request& /*request*/) { return Reply{plugins_json(around.plugins)}; }});
  router.add({"GET",
              "/settings",
              Access::Read,
              "Each setting with its value, and secrets masked.",
              "Settings",
              "",
              {},
              false,
              [&around](Request& /*request*/) { return Reply{settings_json(around.settings, around.secrets)}; }});
}

}  // namespace erne::server
