#include <re2/re2.h>

#include "alert/model/alert.h"
#include "alert/publish/channels.h"
#include "base/text.h"

namespace erne::alert {
namespace {

struct WebOptions : ChannelOptions {
  std::string url;
  std::string token;
  std::optional<config::Node> headers;
  std::string authority_file;
};

/// Turns an alert into the bodies of requests.
using Wording = std::function<std::vector<Json>(const Json& alert)>;

class WebHandler final : public event::Handler {
 public:
  WebHandler(HandlerPtr http, Wording wording) : http_(std::move(http)), wording_(std::move(wording)) {}
  [[nodiscard]] std::string name() const override { return http_->name(); }
  bool interrupt() override { return http_->interrupt(); }
  [[nodiscard]] Milliseconds wanted_pause() const override { return http_->wanted_pause(); }

  /// A second try leaves out the requests that the first got through.
  Status deliver(std::span<const std::string> messages) override {
    if (!wording_) return http_->deliver(messages);
    if (messages[0] != current_) settled_.clear();
    current_ = messages[0];
    const std::vector<Json> bodies = wording_(Json::parse(current_));
    settled_.resize(bodies.size());
    Status outcome;
    for (size_t index = 0; index < bodies.size(); ++index) {
      const std::string body = event::to_text(bodies[index]);
      const Status sent = settled_[index] ? Status() : http_->deliver({&body, 1});
      settled_[index] = sent.has_value();
      if (!sent && (outcome || sent.error().transient)) outcome = sent;
    }
    return outcome;
  }

 private:
  HandlerPtr http_;
  Wording wording_;
  std::string current_;
  std::vector<bool> settled_;
};

HandlerPtr make_web(const WebOptions& options, const Setup& setup, Wording wording,
                    decltype(event::HttpTarget::judge) judge = {}) {
  event::HttpTarget target{.url = options.url, .authority_file = options.authority_file, .judge = std::move(judge)};
  if (!options.authority_file.empty() && !setup.admits("caFile", options.authority_file)) return nullptr;
  if (options.headers && !options.headers->is_object())
    setup.fail("headers", error("bad-value", "`headers` must be an object"));
  for (const config::Member& header : options.headers.value_or(config::Node()).members)
    target.headers.emplace_back(header.key, header.value.to_text());
  if (!options.token.empty()) target.headers.emplace_back("Authorization", "Bearer " + options.token);
  if (target.judge) target.headers.emplace_back("Content-Type", "application/json; charset=utf-8");
  Result<HandlerPtr> http = event::make_http_handler(std::move(target));
  return setup.diagnostics.accept(http) ? std::make_unique<WebHandler>(std::move(*http), std::move(wording)) : nullptr;
}

template <class Options>
Declaration<Options>& declare_access(Declaration<Options>& declaration) {
  return declaration.optional("token", &Options::token, "A bearer token.")
      .optional("headers", &Options::headers, "An object with more headers.")
      .optional("caFile", &Options::authority_file, "A PEM file with the certificate to trust there.");
}

struct SlackOptions : WebOptions {
  std::string channels;
  std::string api = "https://slack.com/api";
};

/// So that no event can mention a channel, or hide a link.
std::string slack_text(std::string_view text) {
  constexpr size_t kLongest = 3000;
  return replace_all(
      replace_all(replace_all(replace_invalid_utf8(text.substr(0, kLongest)), "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

Json slack_message(const Json& alert) {
  const Json& data = alert["alertData"];
  const std::string column = to_upper(text_of(data, "severity"));
  const std::string severity = std::ranges::contains(kSeverities, column) ? column : text_of(alert, "severity");
  const bool has_subject = alert["alertSubject"] != alert["policyId"] || !member_of(data, "message").is_string();
  const std::string title =
      slack_text(severity + " " + (has_subject ? text_of(alert, "alertSubject") : text_of(data, "message")));
  const Json attachment{{"color", severity == "CRITICAL" || severity == "FATAL" ? "danger"
                                  : severity == "WARNING"                       ? "warning"
                                                                                : "#439FE0"},
                        {"fallback", title},
                        {"text", slack_text(text_of(alert, "alertBody"))},
                        {"footer", slack_text(fmt::format("{} at {}, {}", text_of(alert, "policyId"),
                                                          text_of(alert, "siteId"), text_of(alert, "alertId")))},
                        {"ts", alert["alertTimestamp"].get<int64_t>() / 1000}};
  return {{"text", title}, {"mrkdwn", false}, {"unfurl_links", false}, {"attachments", Json::array({attachment})}};
}

Status judge_slack(std::string_view reply) {
  const Json answer = read_json(reply).value_or(Json());
  if (member_of(answer, "ok") == true) return {};
  const std::string reason =
      RE2::FullMatch(text_of(answer, "error"), R"(\w{1,60})") ? text_of(answer, "error") : "no reason";
  Error failure = error("slack", "Slack refuses it with {}", reason)
                      .with_help("check `token` and `channels`, and invite the app there");
  // These are about the one message, or the one channel, which must not hold up the others.
  failure.transient =
      !RE2::FullMatch(reason, "msg_too_long|no_text|invalid_attachments|channel_not_found|not_in_channel|is_archived");
  return failure;
}

HandlerPtr make_slack(const SlackOptions& given, const ChannelSetup& channel) {
  if (!given.url.empty()) {
    for (const char* name : {"channels", "apiUrl"})
      channel.setup.note_unused(name, "an incoming webhook has its own channel");
    return make_web(given, channel.setup, [](const Json& alert) { return std::vector<Json>(1, slack_message(alert)); });
  }
  if (given.token.empty() || trim(given.channels).empty())
    channel.setup.fail(
        "token", error("missing-option", "Slack needs `token` and `channels`, or the `url` of an incoming webhook"));
  SlackOptions options = given;
  options.url = options.api.substr(0, options.api.find_last_not_of('/') + 1) + "/chat.postMessage";
  return make_web(
      options, channel.setup,
      [channels = given.channels](const Json& alert) {
        std::vector<Json> messages;
        for (const std::string_view name : split(channels, ",")) {
          if (!trim(name).empty()) messages.emplace_back(slack_message(alert))["channel"] = trim(name);
        }
        return messages;
      },
      judge_slack);
}

struct AlertmanagerOptions : WebOptions {
  std::string duration;
};

std::string rfc3339(int64_t milliseconds) {
  return fmt::format("{}.{:03}Z", replace_all(clock_text(milliseconds), " ", "T"), milliseconds % 1000);
}

/// Labels are what Alertmanager tells alerts apart by, so they are the columns that de-duplication goes by.
Json alertmanager_alert(const Json& alert, const Publishment& rule, std::optional<int64_t> duration) {
  const int64_t time = alert["alertTimestamp"];
  Json labels{
      {"alertname", alert["policyId"]}, {"severity", to_lower(text_of(alert, "severity"))}, {"site", alert["siteId"]}};
  Json annotations{
      {"summary", alert["alertSubject"]}, {"description", alert["alertBody"]}, {"alert_id", alert["alertId"]}};
  if (!text_of(alert, "category").empty()) labels["category"] = alert["category"];
  for (const auto& [column, value] : alert["alertData"].items()) {
    std::string name = column.empty() || is_digit(column[0]) ? "_" + column : column;
    std::ranges::replace_if(name, std::not_fn(is_word_byte), '_');
    const bool is_key = rule.key_columns.empty() ? value.is_string() && column != "docId"
                                                 : std::ranges::contains(rule.key_columns, column);
    Json& holder = is_key && column != rule.state_column ? labels : annotations;
    if (holder.contains(name) && holder[name] != value) name.insert(0, "event_");
    if (!plain_text(value).empty()) holder[name] = plain_text(value);
  }
  Json posted{{"labels", std::move(labels)}, {"annotations", std::move(annotations)}, {"startsAt", rfc3339(time)}};
  if (!rule.closing_state.empty() &&
      to_lower(trim(text_of(alert["alertData"], rule.state_column))) == rule.closing_state)
    duration = 0;
  if (duration) posted["endsAt"] = rfc3339(time + *duration);
  return posted;
}

HandlerPtr make_alertmanager(const AlertmanagerOptions& given, const ChannelSetup& channel) {
  constexpr std::string_view kRoute = "/api/v2/alerts";
  AlertmanagerOptions options = given;
  options.url.erase(options.url.find_last_not_of('/') + 1);
  if (!options.url.ends_with(kRoute)) options.url += kRoute;
  const std::optional<int64_t> duration = parse_period(options.duration);
  if (!options.duration.empty() && !duration)
    channel.setup.fail("duration", error("bad-value", "`duration` must be a period such as PT1H"));
  return make_web(options, channel.setup, [rule = channel.publishment, duration](const Json& alert) {
    return std::vector<Json>(1, Json::array({alertmanager_alert(alert, rule, duration)}));
  });
}

}  // namespace

Channel webhook_channel() {
  Declaration<WebOptions> declaration(Role::Settings, "Webhook", "Posts each alert as a JSON object.");
  declare_access(declaration.required("url", &WebOptions::url, "Where to."));
  return Channel::of<WebOptions>(
      "AlertWebhookPublisher", declaration,
      [](const WebOptions& options, const ChannelSetup& channel) { return make_web(options, channel.setup, {}); });
}

Channel slack_channel() {
  Declaration<SlackOptions> declaration(Role::Settings, "Slack",
                                        "Posts a message to Slack, as an app or through an incoming webhook.");
  declaration.optional("token", &SlackOptions::token, "The app's bot token.")
      .optional("channels", &SlackOptions::channels, "Channels, with commas between them.")
      .optional("url", &SlackOptions::url, "An incoming webhook, in place of those two.")
      .optional("apiUrl", &SlackOptions::api, "Where Slack's Web API is.")
      .ignored("urltemplate", "Eagle does not use it either");
  return Channel::of("AlertSlackPublisher", declaration, make_slack);
}

Channel alertmanager_channel() {
  Declaration<AlertmanagerOptions> declaration(Role::Settings, "Alertmanager",
                                               "Posts each alert to Prometheus Alertmanager.");
  declaration.required("url", &AlertmanagerOptions::url, "Such as `http://localhost:9093`.")
      .optional("duration", &AlertmanagerOptions::duration,
                "How long it fires there, such as PT1H. Without it, for Alertmanager's `resolve_timeout`.");
  return Channel::of("AlertmanagerPublisher", declare_access(declaration), make_alertmanager);
}

}  // namespace erne::alert
