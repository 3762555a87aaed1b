#include "server/http/listener.h"

// NOLINTBEGIN(modernize-macro-to-enum): the library reads them
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#define CPPHTTPLIB_REQUEST_URI_MAX_LENGTH 65536
#define CPPHTTPLIB_MAX_LINE_LENGTH (4 << 20)
// NOLINTEND(modernize-macro-to-enum)
#include <httplib.h>

#include "base/text.h"

namespace erne::server {
namespace {

/// The library's own pool lets a new connection wait behind idle ones.
class ThreadForEach final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> work) override {
    constexpr size_t kMostConnections = 1024;
    const std::scoped_lock lock(mutex_);
    threads_.remove_if([](const Worker& worker) { return worker.is_done.load(); });
    if (threads_.size() >= kMostConnections) return false;
    Worker& worker = threads_.emplace_back();
    try {
      worker.thread = std::jthread([&worker, work = std::move(work)] {
        work();
        worker.is_done = true;
      });
    } catch (const std::system_error&) {
      threads_.pop_back();
      return false;
    }
    return true;
  }

  void shutdown() override {
    const std::scoped_lock lock(mutex_);
    threads_.clear();
  }

 private:
  struct Worker {
    std::atomic<bool> is_done = false;
    std::jthread thread;
  };

  std::mutex mutex_;
  std::list<Worker> threads_;
};

Request head_of(const httplib::Request& raw) {
  const size_t mark = std::min(raw.target.find('?'), raw.target.size());
  Request request{raw.method, raw.target.substr(0, mark), raw.target.substr(std::min(mark + 1, raw.target.size()))};
  for (const auto& [name, value] : raw.headers) {
    // One that is repeated then passes no check.
    const auto [header, is_new] = request.headers.emplace(to_lower(name), value);
    if (!is_new) header->second += ", " + value;
  }
  return request;
}

class HttpListener final : public Listener {
 public:
  HttpListener(std::unique_ptr<httplib::Server> http, const Router& router, size_t largest_body)
      : http_(std::move(http)), router_(router), largest_body_(largest_body) {
    http_->new_task_queue = [] { return new ThreadForEach(); };
    // Its default would let a second server share the port.
    http_->set_socket_options([](int socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    http_->set_tcp_nodelay(true)
        .set_payload_max_length(largest_body)
        .set_keep_alive_max_count(SIZE_MAX)
        .set_keep_alive_timeout(30);
    http_->set_read_timeout(10).set_write_timeout(10);
    http_->set_default_headers({{"X-Content-Type-Options", "nosniff"},
                                {"Cache-Control", "no-store"},
                                {"Cross-Origin-Resource-Policy", "same-origin"},
                                {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"}});
    http_->set_pre_routing_handler(std::bind_front(&HttpListener::take_head, this));
    const httplib::Server::HandlerWithContentReader with_body = std::bind_front(&HttpListener::take_body, this);
    http_->Post(".*", with_body).Put(".*", with_body).Delete(".*", with_body);
    http_->set_error_handler(httplib::Server::Handler(std::bind_front(&HttpListener::explain, this)));
    http_->set_post_routing_handler(
        [this](const httplib::Request& /*raw*/, httplib::Response& sent) { router_.count(sent.status); });
  }
  HttpListener(const HttpListener&) = delete;
  HttpListener& operator=(const HttpListener&) = delete;
  ~HttpListener() override { http_->stop(); }

  Status bind(const ListenerOptions& options) {
    for (port_ = options.port; port_ <= std::min(options.port + options.other_ports, UINT16_MAX); ++port_) {
      errno = EADDRNOTAVAIL;
      if (options.port == 0 ? (port_ = http_->bind_to_any_port(options.address)) > 0
                            : http_->bind_to_port(options.address, port_))
        return {};
      if (errno != EADDRINUSE || options.port == 0) break;
    }
    return system_error(fmt::format("listen on {}, port {}", options.address, options.port))
        .with_help("choose another with --bind or --port");
  }

  void start() override {
    thread_ = std::jthread([this] { http_->listen_after_bind(); });
    http_->wait_until_ready();
  }
  [[nodiscard]] int port() const override { return port_; }

 private:
  [[nodiscard]] Error too_large() const {
    return error("large-body", "a body has at most {} bytes", with_commas(largest_body_))
        .with_help("send it in parts, or raise `server.max_body`");
  }

  /// Only POST, PUT and DELETE have a body that counts.
  httplib::Server::HandlerResponse take_head(const httplib::Request& raw, httplib::Response& sent) const {
    constexpr size_t kLongestPath = 1024;
    Request request = head_of(raw);
    Result<const Route*> route = router_.find(request);
    if (route && request.path.size() > kLongestPath)
      route = error("long-url", "a path has at most {} bytes", with_commas(kLongestPath));
    if (route && raw.get_header_value_u64("Content-Length") > largest_body_) route = too_large();
    const bool has_body =
        raw.method == "POST" || raw.method == "PUT" || (route && raw.method == "DELETE" && !(*route)->takes.empty());
    if (route && has_body) return httplib::Server::HandlerResponse::Unhandled;
    send(route ? router_.answer(**route, request) : router_.failure(request, route.error()), sent);
    return httplib::Server::HandlerResponse::Handled;
  }

  void take_body(const httplib::Request& raw, httplib::Response& sent, const httplib::ContentReader& read) const {
    constexpr size_t kMostParts = 16;
    Request request = head_of(raw);
    const auto begin_part = [&](const httplib::FormData& part) {
      request.parts.push_back({part.name, part.filename});
      return request.parts.size() <= kMostParts;
    };
    const auto append = [&](const char* bytes, size_t size) {
      (request.parts.empty() ? request.body : request.parts.back().content).append(bytes, size);
      return true;
    };
    Result<const Route*> route = router_.find(request);
    if (!(raw.is_multipart_form_data() ? read(begin_part, append) : read(append)))
      route = sent.status == 413 ? too_large()
                                 : error("bad-value", "the body is cut short, compressed, or not as its headers say");
    send(route ? router_.answer(**route, request) : router_.failure(request, route.error()), sent);
  }

  /// For what the library itself refuses.
  void explain(const httplib::Request& raw, httplib::Response& sent) const {
    if (!sent.body.empty()) return;
    const Error cause =
        sent.status == 413 ? too_large()
        : sent.status == 414
            ? error("long-url", "a URL has at most {} bytes", with_commas(CPPHTTPLIB_REQUEST_URI_MAX_LENGTH))
            : error("bad-value", "the request is not well formed: {}", httplib::status_message(sent.status));
    sent.headers.erase("Content-Type");
    sent.set_content(router_.failure(head_of(raw), cause).body, std::string(kJson));
  }

  static void send(Reply reply, httplib::Response& sent) {
    sent.status = reply.status;
    for (const auto& [name, value] : reply.headers) {
      sent.headers.erase(name);
      sent.set_header(name, value);
    }
    if (!reply.stream) {
      sent.set_content(std::move(reply.body), std::string(reply.type));
      return;
    }
    sent.set_chunked_content_provider(
        std::string(reply.type), [next = std::move(reply.stream)](size_t /*offset*/, httplib::DataSink& sink) {
          const std::optional<std::string> piece = next();
          if (!piece) sink.done();
          return !piece || (sink.is_writable() && (piece->empty() || sink.write(piece->data(), piece->size())));
        });
  }

  std::unique_ptr<httplib::Server> http_;
  const Router& router_;
  size_t largest_body_;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<Listener>> Listener::open(const ListenerOptions& options, const Router& router) {
  std::unique_ptr<httplib::Server> http =
      options.certificate.empty() ? std::make_unique<httplib::Server>()
                                  : std::make_unique<httplib::SSLServer>(options.certificate.c_str(),
                                                                         options.key.c_str(), nullptr, nullptr, "-");
  if (!http->is_valid())
    return error("bad-value", "{} and {} are not a certificate and its key", options.certificate, options.key)
        .with_help("both are PEM files that the server can read, and the key has no password");
  auto listener = std::make_unique<HttpListener>(std::move(http), router, options.largest_body);
  ERNE_TRY(listener->bind(options));
  return listener;
}

}  // namespace erne::server
