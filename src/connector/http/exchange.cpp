#include "connector/http/exchange.h"

#include <curl/curl.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace erne::http {
namespace {

constexpr size_t kLargestReply = size_t{64} << 20U;

const RE2& url_shape() {
  static const RE2 kShape(R"((?i)(https?://)(?:([^/?#]*)@)?([^/?#@\s]+)([^?#\s]*)(?:\?([^#\s]*))?(?:#.*)?)");
  return kShape;
}

Pairs pairs_of(const std::optional<config::Node>& object, std::string_view option, const Setup& setup) {
  Pairs pairs;
  if (object && !object->is_object()) setup.fail(option, error("bad-value", "expected names and values in braces"));
  for (const config::Member& member : object.value_or(config::Node()).members) {
    const std::string& value = pairs.emplace_back(member.key, member.value.to_text()).second;
    if (!is_secret_name(member.key)) continue;
    setup.diagnostics.secrets.add(value);
    setup.diagnostics.secrets.add(value.substr(value.rfind(' ') + 1));
  }
  return pairs;
}

bool breaks_header(const std::pair<std::string, std::string>& header) {
  return header.first.empty() || header.first.find_first_of(": \r\n") != std::string::npos ||
         header.second.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos;
}

}  // namespace

Request Request::of(const ServerOptions& options, const Setup& setup) {
  Request request{options.url, pairs_of(options.headers, "headers", setup),
                  pairs_of(options.parameters, "params", setup)};
  std::string user;
  std::string query;
  if (!RE2::FullMatch(options.url, url_shape(), nullptr, &user, nullptr, nullptr, &query))
    setup.fail("url", error("bad-value", "expected a URL such as https://host/path"));
  setup.diagnostics.secrets.add(user.substr(user.find(':') + 1));
  for (const std::string_view pair : split(query, "&")) {
    if (is_secret_name(pair.substr(0, pair.find('=')))) setup.diagnostics.secrets.add(pair.substr(pair.find('=') + 1));
  }
  if (std::ranges::any_of(request.headers, breaks_header))
    setup.fail("headers", error("bad-value", "a header has a plain name, and no line break"));
  return request;
}

std::string Request::name() const {
  std::array<std::string, 3> parts;
  RE2::FullMatch(url, url_shape(), parts.data(), nullptr, &parts[1], &parts[2]);
  return join(parts, "");
}

DatasetAddress Request::dataset() const {
  const std::string whole = name();
  const size_t path = std::min(whole.find('/', whole.find("://") + 3), whole.size());
  return named_dataset(to_lower(whole.substr(0, path)), path < whole.size() ? whole.substr(path) : "/");
}

std::string form_encoded(const Pairs& pairs) {
  std::string out;
  for (const auto& [name, value] : pairs) {
    for (const std::string* text : {&name, &value}) {
      out += text == &value ? "=" : out.empty() ? "" : "&";
      for (const char byte : *text)
        out += is_word_byte(byte) || byte == '-' || byte == '.'
                   ? std::string(1, byte)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
    }
  }
  return out;
}

Exchange::Exchange(const ServerOptions& options, Host& host) : options_(options), host_(host) {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  handle_ = {kStarted == CURLE_OK ? curl_easy_init() : nullptr, curl_easy_cleanup};
  ERNE_CHECK(handle_ != nullptr);
}

Result<std::string> Exchange::send_once(const Request& request, Milliseconds& asked_pause) {
  if (std::ranges::any_of(request.headers, breaks_header))
    return error("http", "a value for a header of {} has a line break", request.name());
  CURL* curl = handle_.get();
  curl_easy_reset(curl);
  const auto set = [curl](CURLoption option, auto value) { curl_easy_setopt(curl, option, value); };
  std::vector<std::string> lines{"Expect:"};
  for (const auto& [name, value] : request.headers)
    lines.push_back(value.empty() ? name + ";" : fmt::format("{}: {}", name, value));
  if (request.body && std::ranges::none_of(request.headers, [](const auto& header) {
        return equals_ignoring_case(header.first, "content-type");
      }))
    lines.emplace_back("Content-Type: application/json");
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr, curl_slist_free_all);
  for (const std::string& line : lines) headers.reset(curl_slist_append(headers.release(), line.c_str()));
  const std::string base = request.url.substr(0, request.url.find('#'));
  const std::string url = request.parameters.empty() ? base
                                                     : fmt::format("{}{}{}", base, base.contains('?') ? '&' : '?',
                                                                   form_encoded(request.parameters));
  std::string reply;
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "erne");
  set(CURLOPT_ACCEPT_ENCODING, "");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT_MS, options_.connect_timeout.count());
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, (options_.read_timeout.count() + 999) / 1000);
  if (request.body) set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
  if (request.body) set(CURLOPT_POSTFIELDS, request.body->data());
  set(CURLOPT_WRITEDATA, &reply);
  set(
      CURLOPT_WRITEFUNCTION, +[](char* bytes, size_t /*size*/, size_t count, std::string* into) {
        return into->append(bytes, count).size() > kLargestReply ? 0 : count;
      });
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFODATA, &host_);
  set(
      CURLOPT_XFERINFOFUNCTION, +[](Host* host, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
        return host->wait(-1, 0, Milliseconds(0)) ? 0 : 1;
      });
  const CURLcode code = curl_easy_perform(curl);
  if (reply.size() > kLargestReply)
    return error("too-large", "the reply of {} is larger than 64 MiB", request.name())
        .with_help("ask for smaller pages");
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_URL_MALFORMAT)
    return error("http", "cannot use {}: {}", request.name(), curl_easy_strerror(code))
        .with_help("check `url`, and that this machine trusts the server's certificate");
  if (code != CURLE_OK)
    return error("http", "cannot reach {}: {}", request.name(), curl_easy_strerror(code))
        .with_help("check that the server is running and can be reached, and `url`")
        .retryable();
  long status = 0;  // NOLINT(google-runtime-int): the library's type
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
  if (status / 100 == 2) return reply;
  asked_pause = std::chrono::seconds(std::min<curl_off_t>(seconds, 3600));
  const bool is_refusal = status == 400 || status == 409 || status == 413 || status == 422;
  Error failure = error(is_refusal ? kRefused : "http", "{} answers with status {}{}{}", request.name(), status,
                        reply.empty() ? "" : ": ", reply.empty() ? "" : quote(replace_invalid_utf8(reply)));
  failure.transient = status == 408 || status == 429 || status >= 500;
  failure.help = failure.transient                ? "check the server, or raise `retry`"
                 : status == 401 || status == 403 ? "check the credentials in `headers`"
                 : status / 100 == 3
                     ? "put the address that it redirects to in `url`; Erne sends its headers to no other"
                     : "check `url`, and what the server expects";
  return failure;
}

Result<std::string> Exchange::send(const Request& request) {
  Milliseconds before{};
  Milliseconds pause = options_.first_pause;
  for (int64_t attempt = 1;; ++attempt) {
    Milliseconds asked{};
    Result<std::string> reply = send_once(request, asked);
    if (reply || !reply.error().transient) return reply;
    const bool is_last = attempt >= options_.attempts;
    const Milliseconds wait = std::max(asked, is_last ? Milliseconds() : std::min(pause, options_.longest_pause));
    if (!is_last)
      host_.warn(error("retrying", "{}; try {} of {} in {} ms", reply.error().message, attempt + 1, options_.attempts,
                       wait.count())
                     .with_help(reply.error().help));
    // Even the job's own next try must not come sooner than the server asks.
    for (Milliseconds left = wait; left.count() > 0 && !host_.stopping(); left -= Milliseconds(200))
      ERNE_TRY(host_.wait(-1, 0, std::min(left, Milliseconds(200))));
    if (is_last || host_.stopping()) return reply;
    pause = std::min(pause + std::exchange(before, pause), options_.longest_pause);
  }
}

}  // namespace erne::http
