
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "event/handler.h"
#include "event/transfer.h"

namespace erne::event {
namespace {

class LogHandler final : public Handler {
 public:
  [[nodiscard]] std::string name() const override { return "the log"; }
  Status deliver(std::span<const std::string> messages) override {
    return write_all(STDERR_FILENO, fmt::format("event: {}\n", messages[0]), "standard error");
  }
};

class HttpHandler final : public Handler {
 public:
  HttpHandler(HttpTarget target, std::string name) : target_(std::move(target)), name_(std::move(name)) {
    const auto add = [&](const std::string& line) { Transfer::append(headers_, line); };
    const auto is_type = [](const auto& header) { return equals_ignoring_case(header.first, "Content-Type"); };
    if (std::ranges::none_of(target_.headers, is_type)) add("Content-Type: application/json");
    add("Expect:");
    for (const auto& [header, value] : target_.headers)
      add(value.empty() ? header + ";" : fmt::format("{}: {}", header, value));
  }

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] size_t most_at_once() const override { return target_.takes_arrays ? 1000 : 1; }
  [[nodiscard]] Milliseconds wanted_pause() const override { return wanted_pause_; }

  bool interrupt() override { return transfer_.interrupt(); }

  Status deliver(std::span<const std::string> messages) override {
    constexpr long kRequestSeconds = 10;
    CURL* curl = transfer_.handle();
    const std::string body = target_.takes_arrays ? "[" + join(messages, ",") + "]" : messages[0];
    curl_easy_setopt(curl, CURLOPT_URL, target_.url.c_str());
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "erne/" ERNE_VERSION);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    if (!target_.authority_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, target_.authority_file.c_str());
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, kRequestSeconds);

    // A reply may echo the request, with its secrets, so no message quotes it.
    std::string reply;
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply);
    curl_easy_setopt(
        curl, CURLOPT_WRITEFUNCTION, +[](char* bytes, size_t /*one*/, size_t size, void* kept) {
          constexpr size_t kMostKept = size_t{1} << 20U;
          if (auto& text = *static_cast<std::string*>(kept); text.size() < kMostKept) text.append(bytes, size);
          return size;
        });
    const CURLcode outcome = transfer_.perform();
    long status = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    wanted_pause_ = std::chrono::seconds(std::clamp<curl_off_t>(retry_after, 0, 300));
    if (status / 100 == 2) return target_.judge ? target_.judge(reply) : Status();
    if (outcome != CURLE_OK) return error("http", "{}", to_lower(curl_easy_strerror(outcome))).retryable();
    Error failure = error("http", "it answers with HTTP {}", status)
                        .with_help(status == 401 || status == 403       ? "check the token or the headers"
                                   : status == 404 || status / 100 == 3 ? "check the URL"
                                                                        : "");
    // These are about the message itself, which would hold up all others for ever.
    failure.transient = status != 400 && status != 413 && status != 422;
    return failure;
  }

 private:
  HttpTarget target_;
  std::string name_;
  Transfer::List headers_ = Transfer::new_list();
  Transfer transfer_;
  Milliseconds wanted_pause_{0};
};

}  // namespace

std::unique_ptr<Handler> make_log_handler() { return std::make_unique<LogHandler>(); }

Result<std::unique_ptr<Handler>> make_http_handler(HttpTarget target) {
  std::string scheme;
  std::string host;
  // The path of a webhook is often its secret.
  if (!RE2::FullMatch(
          target.url,
          R"((?i)(https?://)(?:[^/?#\s]*@)?((?:[\w.-]+|\[[\da-f:.]+\])(?::(?:[1-5]?\d{1,4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]))?)(?:[/?][^\x00-\x20]*)?)",
          &scheme, &host))
    return error("bad-value", "expected a URL that begins with http:// or https://");
  for (const auto& [header, value] : target.headers) {
    if (!RE2::FullMatch(header, R"([\w!#$%&'*+.^`|~-]+)") || RE2::PartialMatch(value, R"([\x00\r\n])"))
      return error("bad-value", "the header {} has a name or a value that HTTP cannot carry", quote(header));
  }
  return std::make_unique<HttpHandler>(std::move(target), scheme + host);
}

}  // namespace erne::event
