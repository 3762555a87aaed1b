#include "client/client.h"

#include <curl/curl.h>

#include "base/text.h"
#include "config/json.h"

namespace erne {
namespace {

size_t gather_reply(char* bytes, size_t /*one*/, size_t size, void* reply) {
  constexpr size_t kLargestReply = size_t{1} << 30U;
  return static_cast<std::string*>(reply)->append(bytes, size).size() <= kLargestReply ? size : 0;
}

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

ServerClient::ServerClient(ServerAddress address)
    : address_(std::move(address)), handle_(curl_easy_init(), curl_easy_cleanup) {}

Result<ServerClient::Reply> ServerClient::fetch(const Request& request) {
  if (address_.token.find_first_of("\r\n") != std::string::npos)
    return error("bad-value", "the token holds a line break");
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(curl_slist_append(nullptr, "Expect:"),
                                                                      curl_slist_free_all);
  curl_slist_append(headers.get(), ("Content-Type: " + request.type).c_str());
  if (!address_.token.empty()) curl_slist_append(headers.get(), ("Authorization: Bearer " + address_.token).c_str());
  const std::string url = address_.url.substr(0, address_.url.find_last_not_of('/') + 1) + request.target;
  std::string reply;
  CURL* curl = handle_.get();
  curl_easy_reset(curl);
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl, option, value); };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 10L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, request.patience.count());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_WRITEFUNCTION, &gather_reply);
  set(CURLOPT_WRITEDATA, &reply);
  if (const std::string name = address_.name();
      name.contains("127.0.0.1") || name.contains("localhost") || name.contains("[::1]"))
    set(CURLOPT_PROXY, "");
  if (!address_.authority_file.empty()) set(CURLOPT_CAINFO, address_.authority_file.c_str());
  if (request.method == "POST" || !request.body.empty()) {
    set(CURLOPT_POSTFIELDS, request.body.data());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  }
  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    const bool distrusts = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    Error failure =
        error("server", "cannot reach {}: {}", address_.name(), curl_easy_strerror(code))
            .with_help(distrusts ? "name the certificate to trust with --ca-file, or in a sink with `ca_file`"
                                 : "check that `erne serve` runs there, and whether it speaks http or https");
    failure.transient = !distrusts && code != CURLE_URL_MALFORMAT && code != CURLE_UNSUPPORTED_PROTOCOL;
    return failure;
  }
  int64_t status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return Reply{status, std::move(reply)};
}

Result<std::string> ServerClient::send(const Request& request) {
  ERNE_ASSIGN(Reply reply, fetch(request));
  return reply.status == 200 ? Result<std::string>(std::move(reply.body)) : refusal(address_, reply.status, reply.body);
}

Result<config::Node> ServerClient::ask(const Request& request) {
  return send(request).and_then([](const std::string& reply) { return config::parse_json(reply, SIZE_MAX); });
}

}  // namespace erne
