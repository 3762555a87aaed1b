#pragma once

#include <chrono>
#include <functional>

#include "config/node.h"
#include "transfer/http_client.h"

namespace erne {

inline constexpr std::string_view kUsualServer = "http://127.0.0.1:8080";

struct ServerAddress {
  std::string url{kUsualServer};
  std::string token;
  /// Certificates to trust in place of the machine's.
  std::string authority_file;

  /// Without a user and a password.
  [[nodiscard]] std::string name() const;
};

/// Talks to `erne serve`, and keeps its connection.
class ServerClient {
 public:
  struct Request {
    std::string method = "GET";
    /// The path and the query.
    std::string target;
    std::string body;
    std::string type = "application/json";
    /// How long the server may be silent.
    std::chrono::seconds patience{600};
    /// In place of a body.
    std::vector<FormPart> form;
  };

  explicit ServerClient(ServerAddress address) : address_(std::move(address)) {}

  /// The body of a reply of success. Any other gives the server's message, with a code that follows the status:
  /// `not-found`, `conflict`, `refused` for another mistake of the caller, or else `server`.
  Result<std::string> send(const Request& request);
  Result<config::Node> ask(const Request& request);

  struct Reply {
    int64_t status = 0;
    std::string body;
  };
  /// Whatever the status, and so for any HTTP server.
  Result<Reply> fetch(const Request& request);

 private:
  ServerAddress address_;
  HttpClient client_;
};

}  // namespace erne
