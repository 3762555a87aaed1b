#include "client/client.h"

#include "base/text.h"
#include "config/json.h"

namespace erne {
namespace {

Error refusal(const ServerAddress& address, int64_t status, const std::string& body) {
  const config::Node reply = config::parse_json(body).value_or(config::Node());
  const config::Node* message = reply.find(reply.find("exception") != nullptr ? "exception" : "message");
  const bool may_pass = status == 429 || status >= 502;
  Error failure = error(
      status == 404                    ? "not-found"
      : status == 409                  ? "conflict"
      : status == 400 || status == 413 ? "refused"
                                       : "server",
      "{}",
      message != nullptr ? message->to_text() : fmt::format("{} answers with the status {}", address.name(), status));
  failure.transient = may_pass;
  if (message == nullptr) failure.help = "check that this is the address of `erne serve`, with its context path";
  if (status == 401) failure.help = "a command takes the token from ERNE_TOKEN, and a sink from `token`";
  return failure;
}

}  // namespace

std::string ServerAddress::name() const {
  const size_t host = url.contains("://") ? url.find("://") + 3 : 0;
  const size_t at = url.rfind('@');
  const std::string plain = at != std::string::npos && at >= host ? url.substr(0, host) + url.substr(at + 1) : url;
  return plain.substr(0, plain.find_last_not_of('/') + 1);
}

Result<ServerClient::Reply> ServerClient::fetch(const Request& request) {
  if (address_.token.find_first_of("\r\n") != std::string::npos)
    return error("bad-value", "the token holds a line break");
  std::vector<std::pair<std::string, std::string>> headers;
  if (request.form.empty()) headers.emplace_back("Content-Type", request.type);
  if (!address_.token.empty()) headers.emplace_back("Authorization", "Bearer " + address_.token);
  const std::string name = address_.name();
  const bool has_body = request.form.empty() && (request.method == "POST" || !request.body.empty());
  HttpReply reply = client_.send(
      {.url = address_.url.substr(0, address_.url.find_last_not_of('/') + 1) + request.target,
       .method = request.method,
       .headers = headers,
       .body = has_body ? std::optional<std::string_view>(request.body) : std::nullopt,
       .form = request.form,
       .authority_file = address_.authority_file,
       .connect_timeout = std::chrono::seconds(10),
       .longest_silence = request.patience,
       .largest_reply = size_t{1} << 30U,
       .avoids_proxy = name.contains("127.0.0.1") || name.contains("localhost") || name.contains("[::1]")});
  if (reply.failure == HttpReply::Failure::None) return Reply{reply.status, std::move(reply.body)};
  Error failure = error("server", "cannot reach {}: {}", name, reply.reason)
                      .with_help(reply.failure == HttpReply::Failure::Distrusted
                                     ? "name the certificate to trust with --ca-file, or in a sink with `ca_file`"
                                     : "check that `erne serve` runs there, and whether it speaks http or https");
  failure.transient = reply.failure == HttpReply::Failure::Unreachable;
  return failure;
}

Result<std::string> ServerClient::send(const Request& request) {
  ERNE_ASSIGN(Reply reply, fetch(request));
  return reply.status == 200 ? Result<std::string>(std::move(reply.body)) : refusal(address_, reply.status, reply.body);
}

Result<config::Node> ServerClient::ask(const Request& request) {
  return send(request).and_then([](const std::string& reply) { return config::parse_json(reply, SIZE_MAX); });
}

}  // namespace erne
