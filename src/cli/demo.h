#pragma once

#include "cli/demo_folder.h"
#include "cli/demo_shop.h"
#include "client/client.h"
#include "server/api/server.h"

namespace erne::cli {

/// Reports the settings that would bring made-up data to a real directory, store or receiver.
void check_demo_settings(const Settings& settings, bool names_data, bool has_plugins, Diagnostics& diagnostics);

/// What `erne serve --demo` adds to a server: the jobs and definitions of demo/, and the logs that those read.
class Demo {
 public:
  /// Points `setup` to a new temporary directory, which lasts as long as the result.
  static Result<std::unique_ptr<Demo>> prepare(server::ServerSetup& setup);
  Demo(DemoFolder folder, Settings::Server server);

  /// Sets all up through the API of the server at `url`.
  Status populate(const std::string& url);
  /// Writes the shop's logs up to now. To be called about once a second.
  Status advance();

 private:
  [[nodiscard]] Result<ServerClient> connect(const std::string& url) const;
  /// A file of demo/, with the directory of the shop filled in.
  [[nodiscard]] std::string text_of(std::string_view name) const;
  /// Posts a file of demo/definitions, or each item of a list there.
  Status define(ServerClient& client, std::string_view name, const std::string& route) const;
  /// All but the jobs.
  Status set_up(ServerClient& client) const;

  DemoFolder folder_;
  Settings::Server server_;
  DemoShop shop_;
  DemoShop::Second logged_until_;
  DemoShop::Second swept_at_;
};

}  // namespace erne::cli
