#include "connector/hadoop/jmx_metrics.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace erne::hadoop {
namespace {

struct Attribute {
  /// With the bean's context in place of its name, and with that name.
  std::string by_context;
  std::string by_name;
  double value = 0;
};

std::string extended(const std::string& name, std::string_view part) {
  return part.empty() ? name : fmt::format("{}.{}", name, replace_all(to_lower(part), " ", ""));
}

void collect(const Json& object, const Attribute& prefix, std::vector<Attribute>& all) {
  for (const Json& member : object.children()) {
    const std::optional<double> number = member.number();
    if (member.key().starts_with("tag.") || (!number && !member.is_object())) continue;
    Attribute own{extended(prefix.by_context, member.key()), extended(prefix.by_name, member.key()),
                  number.value_or(0)};
    number ? all.push_back(std::move(own)) : collect(member, own, all);
  }
}

/// `name` is such as `Hadoop:service=NameNode,name=FSNamesystem`.
Attribute prefix_of(std::string_view name, std::optional<std::string_view> context) {
  Attribute prefix{"hadoop", "hadoop"};
  for (const std::string_view property : split(name.substr(name.find(':') + 1), ",")) {
    const std::string_view value = property.substr(property.find('=') + 1);
    prefix.by_context = extended(prefix.by_context, property.starts_with("name=") ? context.value_or(value) : value);
    prefix.by_name = extended(prefix.by_name, value);
  }
  return prefix;
}

/// From what the NameNode gives as text.
void derive_from_text(std::string_view name, const Json& bean, JmxMetrics& metrics) {
  // In the order of HaState. A NameNode that starts or stops has none.
  constexpr std::array<std::string_view, 3> kStates{"active", "standby", "observer"};
  // FSNamesystem has the state too, but up to ten seconds late.
  if (name == "Hadoop:service=NameNode,name=NameNodeStatus") {
    if (const auto* state = std::ranges::find(kStates, bean["State"].text().value_or("")); state != kStates.end())
      metrics.values.emplace(kHaState, state - kStates.begin());
  } else if (name == "Hadoop:service=NameNode,name=FSNamesystemState" && bean["FSState"].text()) {
    metrics.values["hadoop.namenode.fsnamesystemstate.fsstate"] = bean["FSState"].text() == "safeMode" ? 1 : 0;
  } else if (name == "Hadoop:service=NameNode,name=NameNodeInfo") {
    const std::string journal(bean["JournalTransactionInfo"].text().value_or(""));
    for (const Json& member : Json::parse(journal).value_or(Json()).children()) {
      if (const std::optional<int64_t> number = member.integer())
        metrics.values.emplace(extended("hadoop.namenode.journaltransaction", member.key()), *number);
    }
  }
}

void derive_from_numbers(int64_t now, JmxMetrics& metrics) {
  const std::string prefix = extended("hadoop", metrics.component);
  const auto value = [&](std::string_view name) {
    const auto found = metrics.values.find(extended(prefix, name));
    return found == metrics.values.end() || found->second < 0 ? NAN : found->second;
  };
  const auto set = [&](std::string_view name, double number) { metrics.values[extended(prefix, name)] = number; };
  set("fsnamesystemstate.capacityusage",
      100 * value("fsnamesystemstate.capacityused") / value("fsnamesystemstate.capacitytotal"));
  set("jvm.memheapusedusage", 100 * value("jvm.memheapusedm") / value("jvm.memheapmaxm"));
  set("dfs.checkpointtimelag", static_cast<double>(now) - value("dfs.lastcheckpointtime"));
}

}  // namespace

JmxMetrics metrics_of(const Json& beans, int64_t now) {
  constexpr std::string_view kService = "Hadoop:service=";
  JmxMetrics metrics;
  std::vector<Attribute> attributes;
  for (const Json& bean : beans.list()) {
    const std::string_view name = bean["name"].text().value_or("");
    if (name.starts_with(kService) && (metrics.component.empty() || name.ends_with(",name=JvmMetrics")))
      metrics.component = to_lower(split(name.substr(kService.size()), ",")[0]);
    collect(bean, prefix_of(name, bean["tag.Context"].text()), attributes);
    derive_from_text(name, bean, metrics);
  }
  // Beans share contexts, as those of two RPC ports do. One name must not stand for two values.
  std::map<std::string_view, size_t> uses;
  for (const Attribute& attribute : attributes) ++uses[attribute.by_context];
  for (const Attribute& attribute : attributes)
    metrics.values.emplace(uses[attribute.by_context] == 1 ? attribute.by_context : attribute.by_name, attribute.value);
  derive_from_numbers(now, metrics);
  std::erase_if(metrics.values, [](const auto& metric) { return !std::isfinite(metric.second); });
  return metrics;
}

}  // namespace erne::hadoop
