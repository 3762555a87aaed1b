#include "alert/publish/channels.h"

#include "base/text.h"

namespace erne::alert {
namespace {

class StoreHandler final : public event::Handler {
 public:
  explicit StoreHandler(std::function<Status(std::span<const std::string>)> write) : write_(std::move(write)) {}
  [[nodiscard]] std::string name() const override { return "the entity store"; }
  [[nodiscard]] size_t most_at_once() const override { return 1000; }
  Status deliver(std::span<const std::string> messages) override { return write_(messages); }

 private:
  std::function<Status(std::span<const std::string>)> write_;
};

Channel history_channel() {
  Declaration<ChannelOptions> declaration(Role::Settings, "JDBCStorage",
                                          "Adds nothing, since every alert is kept under /rest/metadata/alerts.");
  return Channel::of<ChannelOptions>(
      "AlertEagleStorePlugin", declaration, [](const ChannelOptions& /*none*/, const ChannelSetup& /*setup*/) {
        return make_store_handler([](std::span<const std::string> /*kept already*/) { return Status(); });
      });
}

Channel entity_channel() {
  Declaration<ChannelOptions> declaration(Role::Settings, "HBaseStorage",
                                          "Writes an entity of the type AlertService to the server's store.");
  return Channel::of<ChannelOptions>(
      "org.apache.eagle.alert.app.AlertEagleStorePlugin", declaration,
      [](const ChannelOptions& /*none*/, const ChannelSetup& setup) {
        return make_store_handler(std::bind_front(&History::keep_as_eagle, setup.history));
      });
}

std::span<const Channel> all_channels() {
  static const std::array kChannels{email_channel(), slack_channel(), webhook_channel(), alertmanager_channel(),
                                    kafka_channel(), file_channel(),  history_channel(), entity_channel()};
  return kChannels;
}

Result<const Channel*> find_channel(const std::string& type) {
  std::vector<std::string> names;
  for (const Channel& channel : all_channels()) {
    if (type == channel.class_name || equals_ignoring_case(type, names.emplace_back(channel.declared.name)))
      return &channel;
  }
  for (const Channel& channel : all_channels()) {
    if (simple_name(type) == simple_name(channel.class_name)) return &channel;
  }
  return error("bad-value", "its `type` cannot be {}", quote(type)).with_help(suggest(type, names));
}

}  // namespace

HandlerPtr make_store_handler(std::function<Status(std::span<const std::string>)> write) {
  return std::make_unique<StoreHandler>(std::move(write));
}

Json describe_channels() {
  Json all = Json::array();
  for (const Channel& channel : all_channels()) {
    Json fields = Json::array();
    for (const Option& option : channel.declared.options) {
      if (option.use > Option::Use::Required) continue;
      const Json usual = read_json(option.default_text).value_or(Json(option.default_text));
      fields.push_back({{"name", option.name},
                        {"value", plain_text(usual)},
                        {"description", option.doc},
                        {"required", option.use == Option::Use::Required}});
    }
    all.push_back({{"name", channel.declared.name},
                   {"type", channel.class_name},
                   {"description", channel.declared.summary},
                   {"fields", std::move(fields)}});
  }
  return all;
}

HandlerPtr make_handler(const Publishment& publishment, const Surroundings& around, const History& history,
                        Severity unknown, Diagnostics& diagnostics) {
  Diagnostics own;
  HandlerPtr handler;
  if (const Result<const Channel*> channel = find_channel(publishment.type); own.accept(channel)) {
    const Plugin& declared = (*channel)->declared;
    config::Node properties = node_of(publishment.properties);
    // A form sends the fields that were left empty too.
    std::erase_if(properties.members, [](const config::Member& member) {
      return member.value.is_null() || member.value.to_text().empty();
    });
    const std::shared_ptr<void> options = declared.default_options();
    const Setup setup{
        .block = properties, .diagnostics = own, .unknown_option = unknown, .confinement = around.confinement};
    if (bind_options(declared.options, properties, {declared.name, {}, unknown}, options.get(), own))
      handler = (*channel)->make(options.get(), {publishment, around, history, setup});
  }
  for (auto [severity, detail] : own.all()) {
    detail.message = fmt::format("the publishment {}: {}", quote(publishment.name), own.secrets.masked(detail.message));
    diagnostics.add(severity, std::move(detail));
  }
  return own.errors() == 0 ? std::move(handler) : nullptr;
}

}  // namespace erne::alert
