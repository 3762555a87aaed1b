#include "alert/service/policy_summaries.h"

#include <ranges>

#include "alert/service/inquiries.h"
#include "base/text.h"

namespace erne::alert {
namespace {

struct RankedPolicy {
  const std::string* name = nullptr;
  const Document* document = nullptr;
  uint64_t rank = 0;
  bool is_enabled = false;
  bool is_troubled = false;
};

/// Its place among the choices. Without one, the first.
Result<size_t> take_choice(QueryString& parameters, std::string_view name, const std::vector<std::string>& choices) {
  const std::string given = parameters.take(name).value_or("");
  const auto found = given.empty() ? choices.begin() : std::ranges::find(choices, given);
  if (found != choices.end()) return found - choices.begin();
  return error("bad-value", "`{}` cannot be {}", name, quote(given)).with_help(suggest(given, choices));
}

/// JSON is made only for one page, and the streams stand still only for a few policies at a time.
std::vector<RankedPolicy> rank_policies(const AlertService& service, const Catalog& catalog, size_t order) {
  constexpr size_t kMostAtOnce = 256;
  std::vector<RankedPolicy> all;
  for (const auto& [name, document] : catalog.all(Section::Policy)) {
    const RulePtr rule = document->rule();
    all.push_back({&name, document.get(), 0,
                   rule ? rule->definition.is_enabled : text_of(document->json, "policyStatus") != "DISABLED",
                   !document->failure.empty()});
  }
  for (const auto some : all | std::views::chunk(kMostAtOnce)) {
    service.ledger().look([&](const Machine& machine) {
      for (RankedPolicy& policy : some) {
        const std::optional<PolicyCounts> live = machine.policies().counts(*policy.name);
        if (!live) continue;
        policy.is_troubled = !live->warning.empty();
        policy.rank = std::array<uint64_t, 5>{0, static_cast<uint64_t>(std::max<int64_t>(live->last_alert, 0)),
                                              live->alerts, live->events, live->state_bytes}[order];
      }
    });
  }
  return all;
}

bool mentions(const RankedPolicy& policy, const std::string& text) {
  const auto has_it = [&](const Json& value) { return to_lower(plain_text(value)).contains(text); };
  const Json& json = policy.document->json;
  return to_lower(*policy.name).contains(text) || has_it(member_of(json, "description")) ||
         std::ranges::any_of(member_of(json, "inputStreams"), has_it);
}

Json summary_of(const RankedPolicy& policy, const Json& status) {
  const Json& json = policy.document->json;
  const RulePtr rule = policy.document->rule();
  const std::string written = text_of(member_of(json, "alertDefinition"), "severity");
  const Json& inputs = member_of(json, "inputStreams");
  Json summary{{"name", *policy.name},
               {"description", text_of(json, "description")},
               {"siteId", rule ? rule->definition.site : text_of(json, "siteId")},
               {"severity", rule              ? rule->definition.severity
                            : written.empty() ? PolicyDefinition().severity
                                              : std::string_view(written)},
               {"enabled", policy.is_enabled},
               {"inputStreams", inputs.is_array() ? inputs : Json::array()}};
  summary.update(status);
  return summary;
}

}  // namespace

Result<Json> policy_summaries(const AlertService& service, QueryString& parameters) {
  const std::string text = to_lower(parameters.take("text").value_or(""));
  const std::string site = parameters.take("siteId").value_or("");
  ERNE_ASSIGN(const size_t status, take_choice(parameters, "status", {"all", "enabled", "disabled", "troubled"}));
  ERNE_ASSIGN(const size_t order,
              take_choice(parameters, "sort", {"name", "lastAlertTime", "alerts", "events", "stateBytes"}));
  ERNE_ASSIGN(const int64_t page, parameters.take_number("page", 1, 1, INT32_MAX));
  ERNE_ASSIGN(const int64_t rows, parameters.take_number("rows", 50, 1, 1000));
  const Catalog catalog = service.catalog();
  std::vector<RankedPolicy> all = rank_policies(service, catalog, order);
  const Json counts{{"all", all.size()},
                    {"enabled", std::ranges::count_if(all, &RankedPolicy::is_enabled)},
                    {"troubled", std::ranges::count_if(all, &RankedPolicy::is_troubled)}};
  std::erase_if(all, [&](const RankedPolicy& policy) {
    return !std::array{true, policy.is_enabled, !policy.is_enabled, policy.is_troubled}[status] ||
           (!site.empty() && text_of(policy.document->json, "siteId") != site) ||
           (!text.empty() && !mentions(policy, text));
  });
  std::ranges::stable_sort(all, std::greater(), &RankedPolicy::rank);
  const auto shown = std::span(all) | std::views::drop((page - 1) * rows) | std::views::take(rows);
  std::vector<std::string> names;
  for (const RankedPolicy& policy : shown) names.push_back(*policy.name);
  const Json figures = status_of(service, Section::Policy, names);
  Json data = Json::array();
  for (const RankedPolicy& policy : shown) {
    // It may have been deleted meanwhile.
    if (const Json& own = member_of(figures, *policy.name); own.is_object()) data.push_back(summary_of(policy, own));
  }
  return Json{{"time", wall_milliseconds()}, {"total", all.size()}, {"counts", counts}, {"data", std::move(data)}};
}

}  // namespace erne::alert
