#include "alert/service/inquiries.h"

#include "alert/live/backtest.h"
#include "alert/model/masking.h"
#include "base/random.h"
#include "base/text.h"

namespace erne::alert {
namespace {

Json time_or_null(int64_t time) { return time > 0 ? Json(time) : Json(); }
Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json policy_status(const Machine& machine, const std::string& name, const Document& policy) {
  const std::optional<PolicyCounts> live = machine.policies().counts(name);
  const PolicyCounts counts = live.value_or(PolicyCounts());
  const Machine::Withheld withheld = machine.withheld(Section::Policy, name);
  return {{"running", live.has_value()},
          {"events", counts.events},
          {"alerts", counts.alerts},
          {"lastAlertTime", time_or_null(counts.last_alert)},
          {"duplicates", withheld.duplicates},
          {"silenced", withheld.silenced},
          {"stateBytes", counts.state_bytes},
          {"dropped", counts.dropped.counts()},
          {"warning", text_or_null(live ? counts.warning : policy.failure)}};
}

Json source_status(const AlertService& service, const std::string& name) {
  const std::optional<TopicFeed::Standing> found = service.feed(name);
  const TopicFeed::Standing feed = found.value_or(TopicFeed::Standing{.failure = "no stream names it"});
  return {{"used", found.has_value()},
          {"reading", feed.failure.empty()},
          {"messages", feed.messages},
          {"rejected", feed.rejected},
          {"unrouted", feed.unrouted},
          {"lag", feed.lag},
          {"lastRejection", text_or_null(feed.last_rejection)},
          {"lastError", text_or_null(feed.failure)}};
}

Result<Json> delivery_of(const AlertService& service, const Json& alert, const std::string& publishment,
                         const Json& fate) {
  if (fate != "queued") return Json{{"status", fate}};
  // In this order, one that is delivered meanwhile is not taken for lost.
  const std::optional<Queue::Status> queue = service.publishers().status(publishment);
  ERNE_ASSIGN(Json noted, service.publishers().history().delivery(alert, publishment));
  if (!noted.is_null()) return noted;
  if (!queue || queue->standing.waiting == 0) return Json{{"status", "unknown"}};
  return queue->is_failing ? Json{{"status", "retrying"}, {"error", queue->last_failure}} : Json{{"status", "queued"}};
}

Result<std::vector<EventBlock>> uploaded_events(const Catalog& catalog, const Rule& rule, const config::Node& events) {
  std::vector<std::pair<std::string, const config::Node*>> lists;
  for (const config::Member& member : events.members) lists.emplace_back(member.key, &member.value);
  if (events.is_list() && rule.inputs.size() == 1) lists.emplace_back(rule.inputs[0].stream->id, &events);
  if (lists.empty())
    return error("bad-value",
                 "`events` is an array for a policy with one input, or an object with an array for each stream");
  std::vector<EventBlock> blocks;
  for (const auto& [id, list] : lists) {
    const auto stream = catalog.stream(id);
    if (!stream) return catalog.missing(Section::Stream, id);
    EventReader reader(*stream, catalog.source(stream->source).get(), EventReader::From::Client);
    ERNE_TRY(reader.add_all(*list));
    blocks.push_back(reader.take());
  }
  return blocks;
}

}  // namespace

Json queue_status(const Queue::Status& queue, Machine::Withheld withheld) {
  return {{"failing", queue.is_failing},
          {"waiting", queue.standing.waiting},
          {"delivered", queue.delivered},
          {"refused", queue.refused},
          {"dropped", queue.standing.dropped},
          {"duplicates", withheld.duplicates},
          {"silenced", withheld.silenced},
          {"lastDeliveryTime", time_or_null(queue.last_delivery)},
          {"lastError", text_or_null(queue.last_failure)}};
}

Json status_of(const AlertService& service, Section section, std::span<const std::string> ids) {
  // The streams stand still meanwhile.
  constexpr size_t kMostAtOnce = 256;
  std::vector<std::pair<std::string, Json>> all;
  for (const auto some : ids | std::views::chunk(kMostAtOnce)) {
    if (section == Section::Source) {
      for (const std::string& id : some) all.emplace_back(id, source_status(service, id));
      continue;
    }
    service.ledger().look([&](const Machine& machine) {
      for (const std::string& id : some) {
        const DocumentPtr document = machine.catalog().find(section, id);
        if (!document) continue;
        const PolicySet::StreamCounts stream = machine.policies().stream_counts(id);
        all.emplace_back(id, section == Section::Policy ? policy_status(machine, id, *document)
                             : section == Section::Publishment
                                 ? queue_status(service.publishers().status(id).value(), machine.withheld(section, id))
                                 : Json{{"events", stream.events},
                                        {"policies", stream.policies},
                                        {"latestEventTime", time_or_null(stream.clock.latest)}});
      }
    });
  }
  Json object = Json::object();
  // Looking each name up first would take the square of their number.
  for (auto& [id, figures] : all) object.get_ref<Json::object_t&>().emplace_back(std::move(id), std::move(figures));
  return object;
}

Result<std::vector<Json>> find_alerts(const AlertService& service, const History::Search& search) {
  service.publishers().await_history();
  ERNE_ASSIGN(std::vector<Json> alerts, service.publishers().history().find(search));
  for (Json& alert : alerts) {
    if (!member_of(alert, "deliveries").is_object()) alert["deliveries"] = Json::object();
    for (const auto& [publishment, fate] : alert["deliveries"].items()) {
      ERNE_ASSIGN(fate, delivery_of(service, alert, publishment, fate));
    }
  }
  return alerts;
}

Result<RulePtr> compile_draft(const Catalog& catalog, Json policy, Json& normal, Diagnostics& diagnostics) {
  if (policy.is_object() && text_of(policy, "name").empty()) policy["name"] = "draft";
  Members in(policy, "the policy", Severity::Warning, diagnostics);
  PolicyDefinition definition = read_policy(in);
  normal = in.finish();
  RulePtr rule = diagnostics.errors() == 0 ? compile_rule(std::move(definition), catalog, diagnostics) : nullptr;
  return verdict(diagnostics).transform([&](const std::string& /*remarks*/) { return rule; });
}

Result<Json> backtest(const AlertService& service, const config::Node& request) {
  Diagnostics diagnostics;
  Json outline = request.is_object() ? Json::object() : Json();
  for (const config::Member& member : request.members)
    outline[member.key] = member.key == "events" ? Json() : json_of(member.value);
  Members in(outline, "the backtest", Severity::Error, diagnostics);
  const int64_t now = wall_milliseconds();
  const int64_t start = in.number("startTime", 0, 0, INT64_MAX);
  const int64_t end = in.number("endTime", now + 1, 0, INT64_MAX / 2);
  const Catalog catalog = service.catalog();
  Json policy = in.any("policy");
  if (policy.is_string()) {
    ERNE_ASSIGN(const DocumentPtr stored, catalog.require(Section::Policy, plain_text(policy)));
    policy = stored->json;
  }
  const config::Node* events = request.find("events");
  if (events != nullptr && in.has("startTime"))
    in.fail("startTime", error("bad-value", "is for stored events, and these are uploaded"));
  in.finish();
  Json normal;
  ERNE_ASSIGN(const RulePtr rule, compile_draft(catalog, std::move(policy), normal, diagnostics));
  Backtest run(rule, service.settings().state_cap.bytes);
  if (events != nullptr) {
    ERNE_ASSIGN(const std::vector<EventBlock> blocks, uploaded_events(catalog, *rule, *events));
    ERNE_TRY(run.upload(blocks, now));
    return run.finish(in.has("endTime") ? end : run.now());
  }
  const Journal& journal = service.ledger().journal();
  if (start > 0) {
    // A time of which nothing is kept is no silence.
    ERNE_ASSIGN(const std::optional<int64_t> first, journal.kept_from(start));
    if (first && *first < end) ERNE_TRY(run.advance(std::min(*first, now)));
  }
  ERNE_TRY(journal.read_since(start, [&](const Record& record) -> Status {
    if (record.time < start || record.time >= end) return {};
    for (const EventBlock& block : record.events) ERNE_TRY(run.replay(block, record.time));
    return {};
  }));
  return run.finish(std::min(end, now));
}

Result<std::string> send_test(const AlertService& service, Json publishment) {
  const DocumentPtr stored = service.catalog().find(Section::Publishment, text_of(publishment, "name"));
  ERNE_TRY(unmask(Section::Publishment, publishment, stored ? stored->json : Json()));
  Diagnostics diagnostics;
  Members in(publishment, "the publishment", Severity::Note, diagnostics);
  const Publishment definition = read_publishment(in);
  const HandlerPtr handler =
      diagnostics.errors() == 0 ? service.publishers().handler_for(definition, Severity::Note, diagnostics) : nullptr;
  ERNE_TRY(verdict(diagnostics));
  const auto rule =
      std::make_shared<Rule>(PolicyDefinition{.name = "test", .site = "default", .severity = "OK", .category = "TEST"});
  rule->outputs.push_back({"test"});
  const int64_t now = wall_milliseconds();
  std::string id = random_uuid();
  Json alert = make_alert({rule, 0, now, {{"publishment", definition.name}}, Json::array()}, id, now);
  alert.update(
      {{"alertSubject", "A test from Erne"}, {"alertBody", fmt::format("The publishment {} works.", definition.name)}});
  const std::string text = event::to_text(alert);
  const Status sent = handler->deliver({&text, 1});
  if (!sent)
    return error("undelivered", "cannot send it to {}: {}", handler->name(), sent.error().message)
        .with_help(sent.error().help);
  return id;
}

}  // namespace erne::alert
