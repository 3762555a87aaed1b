#pragma once

#include "api/plugin.h"
#include "client/client.h"

namespace erne {

/// For a sink that writes to `erne serve`.
struct RemoteServer {
  std::optional<std::string> url;
  std::string token;
  std::string authority_file;

  [[nodiscard]] ServerAddress address() const {
    return {url.value_or(std::string(kUsualServer)), token, authority_file};
  }

  /// False after a mistake. `is_own` is whether rows go to the server that runs the job.
  [[nodiscard]] bool check(const Setup& setup, bool is_own) const {
    setup.diagnostics.secrets.add(token);
    for (const char* name : {"token", "ca_file"}) {
      if (is_own) setup.note_unused(name, "without `url`, rows go to the server that runs the job");
    }
    return authority_file.empty() || setup.admits("ca_file", authority_file);
  }
};

/// For options that have a member `server`.
template <class Options>
Declaration<Options>& declare_remote_server(Declaration<Options>& declaration) {
  const auto own = [](auto member) { return [member](Options& all) -> auto& { return all.server.*member; }; };
  return declaration
      .optional("url", own(&RemoteServer::url),
                "Another server than the one that runs the job. For `erne run`, it is `http://127.0.0.1:8080` unless "
                "it is given.")
      .optional("token", own(&RemoteServer::token), "That server's token.")
      .optional("ca_file", own(&RemoteServer::authority_file), "A PEM file with the certificate to trust there.");
}

}  // namespace erne
