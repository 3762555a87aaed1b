#include "alert/publish/history.h"

#include "base/text.h"

namespace erne::alert {
namespace {

using store::FieldType;

/// `tags` are sorted by name. Each is cut, so that a key always has room.
Result<store::Mutation> entity_of(const store::EntityType& type, const Json& alert,
                                  const std::map<std::string_view, std::string>& tags,
                                  std::initializer_list<std::string> texts) {
  constexpr size_t kLongestTag = 200;
  std::vector<std::string> cut;
  cut.reserve(tags.size());
  std::vector<std::pair<std::string_view, std::string_view>> named;
  for (const auto& [name, value] : tags)
    named.emplace_back(name, cut.emplace_back(replace_invalid_utf8(value.substr(0, kLongestTag))));
  store::Mutation row{.kind = store::Mutation::Kind::Replace};
  ERNE_ASSIGN(row.key, store::make_key(type, type.prefix, alert.value("alertTimestamp", int64_t{0}), named));
  for (const auto& [field, text] : std::views::zip(type.fields, texts))
    store::append_field(row.fields, field.type, text.empty() ? Value() : Value::of_text(store::escaped(text)));
  if (row.fields.size() > store::kLongestFields) return error("too-large", "the alert takes more than 16 MiB");
  return row;
}

std::map<std::string_view, std::string> tags_of(const Json& alert, std::initializer_list<std::string_view> names) {
  std::map<std::string_view, std::string> tags;
  for (const std::string_view name : names) tags[name] = text_of(alert, name);
  return tags;
}

Result<store::Mutation> alert_entity(const store::EntityType& type, const Json& alert, const std::string& text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  auto tags = tags_of(alert, {"policyId", "severity", "siteId"});
  // Entities of one millisecond are listed by their keys, and the id with its digits reversed puts the latest first.
  for (char& digit : tags["order"] = text_of(alert, "alertId")) {
    if (kDigits.contains(digit)) digit = kDigits[kDigits.size() - 1 - kDigits.find(digit)];
  }
  return entity_of(type, alert, tags, {text_of(alert, "alertSubject"), text, text_of(alert, "alertId")});
}

Result<store::Mutation> eagle_entity(const store::EntityType& type, const Json& alert, const std::string& /*text*/) {
  auto tags = tags_of(alert, {"alertId", "category", "policyId", "severity", "siteId"});
  tags["host"] = text_of(member_of(alert, "alertData"), "host");
  return entity_of(type, alert, tags,
                   {text_of(alert, "appIds"), text_of(alert, "policyValue"), text_of(alert, "alertData"),
                    text_of(alert, "alertSubject"), text_of(alert, "alertBody")});
}

Result<store::Mutation> delivery_entity(const store::EntityType& type, const Json& alert, std::string_view publishment,
                                        const std::string& outcome) {
  return entity_of(type, alert, {{"alertId", text_of(alert, "alertId")}, {"publishment", std::string(publishment)}},
                   {outcome});
}

Status write_alerts(store::Store& store, const store::EntityType& type, std::span<const std::string> alerts,
                    decltype(alert_entity) make) {
  std::vector<store::Mutation> rows;
  for (const std::string& text : alerts) {
    ERNE_ASSIGN(rows.emplace_back(), make(type, Json::parse(text), text));
  }
  Status written = store.write(type, rows);
  if (!written && written.error().code == "storage") written.error().transient = true;
  return written;
}

}  // namespace

Result<History> History::open(store::Store& store) {
  History history;
  history.store_ = &store;
  ERNE_ASSIGN(
      history.alerts_,
      store.declare(
          {.service = "ErneAlert",
           .table = "erne",
           .prefix = "alert",
           .tags = {{"order", "policyId", "severity", "siteId"}},
           .fields = {{"subject", FieldType::String}, {"alert", FieldType::Json}, {"alertId", FieldType::String}},
           .indexes = {{"by_id", {"alertId"}}}}));
  ERNE_ASSIGN(history.deliveries_, store.declare({.service = "ErneDelivery",
                                                  .table = "erne",
                                                  .prefix = "delivery",
                                                  .tags = {{"alertId", "publishment"}},
                                                  .fields = {{"outcome", FieldType::Json}}}));
  return history;
}

Status History::keep(std::span<const std::string> alerts) const {
  return write_alerts(*store_, *alerts_, alerts, alert_entity);
}

Status History::keep_as_eagle(std::span<const std::string> alerts) const {
  using enum FieldType;
  ERNE_ASSIGN(const store::TypePtr type,
              store_
                  ->declare({.service = "AlertService",
                             .table = "alert",
                             .prefix = "alert",
                             .tags = {{"alertId", "category", "host", "policyId", "severity", "siteId"}},
                             .fields = {{"appIds", Json},
                                        {"policyValue", String},
                                        {"alertData", Json},
                                        {"alertSubject", String},
                                        {"alertBody", String}}})
                  .transform_error([](Error cause) { return std::move(cause).retryable(); }));
  ERNE_TRY(write_alerts(*store_, *type, alerts, eagle_entity));
  return sync().transform_error([](Error cause) { return std::move(cause).retryable(); });
}

Status History::note_delivery(const Json& alert, std::string_view publishment, int64_t time,
                              std::string_view failure) const {
  Json outcome{{"status", failure.empty() ? "delivered" : "refused"}, {"time", time}};
  if (!failure.empty()) outcome["error"] = failure;
  ERNE_ASSIGN(const store::Mutation row, delivery_entity(*deliveries_, alert, publishment, event::to_text(outcome)));
  return store_->write(*deliveries_, {&row, 1});
}

Result<Json> History::delivery(const Json& alert, std::string_view publishment) const {
  ERNE_ASSIGN(const store::Mutation wanted, delivery_entity(*deliveries_, alert, publishment, ""));
  ERNE_ASSIGN(const std::vector<store::StoredRow> rows, store_->get(*deliveries_, {&wanted.key, 1}));
  if (rows.empty()) return Json();
  return read_json(store::unescaped(store::Row(*deliveries_, rows[0].key, rows[0].fields).field(0).text()));
}

Result<std::vector<Json>> History::find(const Search& search) const {
  constexpr size_t kLargestReply = size_t{128} << 20U;
  store::Scan scan{alerts_, store::escaped(alerts_->prefix), search.start, search.end};
  for (const auto& [name, values] : search.tags) {
    ERNE_ASSIGN(const store::Attribute tag, alerts_->attribute(name));
    ERNE_ASSIGN(scan.filter.parts.emplace_back(), store::Filter::among(tag, values));
  }
  std::optional<std::string> after;
  if (search.after) {
    ERNE_ASSIGN(const std::vector<Json> last, find({{{"alertId", {*search.after}}}}));
    if (last.empty()) return error("not-found", "there is no alert {}", quote(*search.after));
    ERNE_ASSIGN(const store::Mutation row, alert_entity(*alerts_, last[0], ""));
    after = row.key;
  }
  std::vector<Json> found;
  size_t bytes = 0;
  store::Deadline deadline = store_->deadline();
  ERNE_TRY(store_->list(scan, after, search.size, deadline, [&](const store::Row& row) {
    // Anyone may write entities of this type.
    const Json alert =
        row.field(1).is_null() ? Json() : read_json(store::unescaped(row.field(1).text())).value_or(Json());
    if (member_of(alert, "alertTimestamp").is_number_integer()) found.push_back(alert);
    return found.size() < search.size && (bytes += row.fields().size()) < kLargestReply;
  }));
  if (bytes >= kLargestReply)
    return error("too-large", "those alerts take more than 128 MiB").with_help("ask for fewer with `size`");
  return found;
}

}  // namespace erne::alert
