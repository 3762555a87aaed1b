#include "server/api/own_plugins.h"

#include "connector/entity/entity.h"
#include "connector/hadoop/hadoop.h"
#include "server/api/alerting.h"

namespace erne::server {
namespace {

AuditRules audit_rules(const alert::AlertService& alerts, const std::string& site) {
  using alert::text_of;
  const alert::Catalog catalog = alerts.catalog();
  AuditRules rules;
  for (const auto& [host, zone] : catalog.all(alert::Section::Zone))
    rules.zones.emplace_back(host, text_of(zone->json, "security_zone"));
  for (const auto& [id, rule] : catalog.all(alert::Section::Sensitivity)) {
    if (text_of(rule->json, "site") == site)
      rules.sensitivities.emplace_back(text_of(rule->json, "filedir"), text_of(rule->json, "sensitivity_type"));
  }
  return rules;
}

}  // namespace

void connect_plugins(std::span<Plugin> plugins, store::Store& store, alert::AlertService& alerts) {
  for (const Plugin& own : {entity_sink(&store), stream_sink(stream_port(alerts)),
                            hdfs_audit_transform(std::bind_front(audit_rules, std::cref(alerts)))})
    std::ranges::replace_if(
        plugins, [&](const Plugin& plugin) { return plugin.role == own.role && plugin.name == own.name; }, own);
}

}  // namespace erne::server
