#pragma once

#include <array>
#include <atomic>

#include "base/secrets.h"
#include "server/http/gate.h"

namespace erne::server {

/// Its one declaration gives the dispatch, the checks of access and of parameters, and its entry in the OpenAPI
/// document.
struct Route {
  struct Parameter {
    std::string_view name;
    std::string_view doc;
    bool repeats = false;
  };

  std::string_view method;
  /// A part of it may be a `{name}`. Of two that match, the one with fewer of those wins.
  std::string path;
  Access access = Access::Write;
  std::string summary;
  /// Each is the name of a schema of the document, perhaps with `[]` behind it, or a media type.
  std::string gives;
  std::string takes;
  std::vector<Parameter> parameters;
  /// Whether the handler reads the query itself, and may take more than those.
  bool reads_query = false;
  std::function<Result<Reply>(Request&)> handle;
};

/// Any thread may call it once it has its routes.
class Router {
 public:
  Router(Gate gate, std::string context_path, Secrets secrets)
      : gate_(std::move(gate)), context_path_(std::move(context_path)), secrets_(std::move(secrets)) {}

  void add(Route route) { routes_.push_back(std::move(route)); }
  [[nodiscard]] std::span<const Route> routes() const { return routes_; }
  [[nodiscard]] const Gate& gate() const { return gate_; }
  [[nodiscard]] const std::string& context_path() const { return context_path_; }

  /// From the head alone, so that the body of a request that is refused is never kept.
  [[nodiscard]] Result<const Route*> find(Request& request) const;
  [[nodiscard]] Reply answer(const Route& route, Request& request) const;
  /// In Eagle's shapes under /rest, and elsewhere in SeaTunnel's.
  [[nodiscard]] Reply failure(const Request& request, const Error& cause) const;

  void count(int status) const { ++replies_[std::clamp(status / 100, 1, 5) - 1]; }
  /// Of those whose status starts with this digit.
  [[nodiscard]] uint64_t replies(int digit) const { return replies_[digit - 1]; }

 private:
  Gate gate_;
  std::string context_path_;
  Secrets secrets_;
  std::vector<Route> routes_;
  mutable std::array<std::atomic<uint64_t>, 5> replies_{};
};

}  // namespace erne::server
