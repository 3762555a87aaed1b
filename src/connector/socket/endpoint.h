#pragma once

#include <string>

#include "api/plugin.h"
#include "base/file.h"
#include "base/text.h"

namespace erne {

/// A TCP server.
struct Endpoint {
  std::string host;
  int64_t port = 0;

  [[nodiscard]] std::string name() const { return fmt::format("{}:{}", host, port); }
  [[nodiscard]] DatasetAddress address() const {
    return named_dataset("socket://" + to_lower(host.contains(':') ? fmt::format("[{}]:{}", host, port) : name()), "/");
  }
  /// Tries each address of the host. The socket does not block, and has keep-alive and no-delay.
  [[nodiscard]] Result<Descriptor> connect(Host& runtime) const;
  /// "cannot <action> host:port: <reason>", from `errno`, as an error that may be retried.
  [[nodiscard]] Error failure(std::string_view action) const;
};

template <class Options>
Declaration<Options> declare_endpoint(Role role, std::string_view summary) {
  Declaration<Options> declaration(role, "Socket", summary);
  declaration
      .required(
          "host", [](Options& options) -> auto& { return options.endpoint.host; }, "The server's name or address.")
      .required(
          "port", [](Options& options) -> auto& { return options.endpoint.port; }, "The server's port.")
      .between(1, UINT16_MAX);
  return declaration;
}

}  // namespace erne
