#pragma once

#include "alert/model/definitions.h"
#include "alert/publish/history.h"
#include "api/plugin.h"
#include "event/handler.h"

/// The types of publishments. Each makes a handler whose messages are alerts as JSON.
namespace erne::alert {

using HandlerPtr = std::unique_ptr<event::Handler>;

/// What the server's settings give to publishments and data sources.
struct Surroundings {
  ConfinementPtr confinement;
  /// As the properties of an Email publishment.
  Json mail;
  std::string kafka_servers;
  Json kafka_properties;
};

struct ChannelSetup {
  const Publishment& publishment;
  const Surroundings& around;
  const History& history;
  /// Its block is the publishment's properties.
  const Setup& setup;
};

/// The options of every type.
struct ChannelOptions {
  std::string severities;
};

struct Channel {
  /// In Eagle, or one like it.
  std::string class_name;
  Plugin declared;
  /// It opens no connection. After a mistake, which it reports to the setup, it may give null.
  std::function<HandlerPtr(const void* options, const ChannelSetup&)> make;

  template <class Options>
  static Channel of(std::string_view class_name, Declaration<Options>& declaration,
                    HandlerPtr (*make)(const Options&, const ChannelSetup&)) {
    declaration.optional("severitys", &Options::severities,
                         "The severities that it takes, with commas between them. Without it, all.");
    return {class_name.contains('.') ? std::string(class_name)
                                     : "org.apache.eagle.alert.engine.publisher.impl." + std::string(class_name),
            declaration.done(), [make](const void* options, const ChannelSetup& given) {
              return make(*static_cast<const Options*>(options), given);
            }};
  }
};

Channel email_channel();
Channel slack_channel();
Channel webhook_channel();
Channel alertmanager_channel();
Channel kafka_channel();
Channel file_channel();

/// Eagle's `publishmentTypes`.
Json describe_channels();
/// Null after a mistake.
HandlerPtr make_handler(const Publishment& publishment, const Surroundings& around, const History& history,
                        Severity unknown, Diagnostics& diagnostics);
/// `write` gets many alerts at once.
HandlerPtr make_store_handler(std::function<Status(std::span<const std::string>)> write);

}  // namespace erne::alert
