#pragma once

#include "cli/server_commands.h"

namespace CLI {
class App;
}

namespace erne::cli {

/// `erne apply`, `alerts`, `apps` and `sites`.
class AlertCommandLine {
 public:
  /// `add_address` gives a command the flags that name a server.
  void add_commands(CLI::App& app, const std::function<void(CLI::App&)>& add_address);
  /// Nothing if what was parsed is none of these.
  [[nodiscard]] std::optional<ExitStatus> run(const ServerAddress& server) const;

 private:
  [[nodiscard]] Result<std::string> apply(ServerClient& client) const;
  [[nodiscard]] Result<std::string> alerts(ServerClient& client) const;
  [[nodiscard]] Result<std::string> apps(ServerClient& client) const;
  [[nodiscard]] Result<std::string> sites(ServerClient& client) const;

  std::map<std::string, const CLI::App*> commands_;
  std::string action_ = "list";
  std::string subject_;
  std::string site_;
  std::vector<std::string> variables_;
  std::map<std::string, std::string> filters_;
  bool is_dry_ = false;
  bool keeps_others_ = false;
  bool starts_ = false;
  bool json_ = false;
};

}  // namespace erne::cli
