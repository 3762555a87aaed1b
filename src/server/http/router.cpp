#include "server/http/router.h"

#include <algorithm>

#include "base/text.h"

namespace erne::server {
namespace {

int status_of(const Error& cause) {
  constexpr auto kStatuses = std::to_array<std::pair<std::string_view, int>>({{"unauthorized", 401},
                                                                              {"denied", 403},
                                                                              {"not-found", 404},
                                                                              {"wrong-method", 405},
                                                                              {"conflict", 409},
                                                                              {"large-body", 413},
                                                                              {"long-url", 414},
                                                                              {"busy", 429},
                                                                              {"storage", 500},
                                                                              {"io", 500},
                                                                              {"internal", 500}});
  const auto* known = std::ranges::find(kStatuses, cause.code, [](const auto& entry) { return entry.first; });
  return cause.transient ? 503 : known != kStatuses.end() ? known->second : 400;
}

/// What stands for each `{name}`.
std::optional<std::vector<std::string_view>> match(std::string_view pattern, std::string_view path) {
  std::vector<std::string_view> arguments;
  for (size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
    if (!path.starts_with(pattern.substr(0, open))) return std::nullopt;
    path.remove_prefix(open);
    if (arguments.emplace_back(path.substr(0, path.find('/'))).empty()) return std::nullopt;
    path.remove_prefix(arguments.back().size());
    pattern.remove_prefix(pattern.find('}') + 1);
  }
  return pattern == path ? std::optional(std::move(arguments)) : std::nullopt;
}

}  // namespace

Result<const Route*> Router::find(Request& request) const {
  ERNE_TRY(gate_.check_origin(request));
  std::string_view path =
      request.path.starts_with(context_path_) ? std::string_view(request.path).substr(context_path_.size()) : "";
  if (request.path == context_path_) path = "/";
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const auto first = std::ranges::min_element(routes_, {}, [&](const Route& route) {
    return match(route.path, path).transform(std::ranges::size).value_or(SIZE_MAX);
  });
  const std::optional<std::vector<std::string_view>> arguments = match(first->path, path);
  std::vector<std::string> methods;
  for (const Route& route : std::ranges::subrange(first, routes_.end())) {
    if (!arguments || route.path != first->path) continue;
    methods.emplace_back(route.method);
    if (route.method != (request.method == "HEAD" ? "GET" : request.method)) continue;
    ERNE_TRY(gate_.check_access(request, route.access));
    request.argument = arguments->empty() ? "" : url_decoded(arguments->front());
    request.last_argument = arguments->empty() ? "" : url_decoded(arguments->back());
    return &route;
  }
  ERNE_TRY(gate_.check_access(request, Access::Read));
  if (!methods.empty())
    return error("wrong-method", "{} takes {}, and not {}", first->path, join(methods), request.method);
  return error("not-found", "there is no route {}", quote(request.path))
      .with_help(context_path_ + "/openapi.json lists them");
}

Reply Router::answer(const Route& route, Request& request) const {
  const auto handled = [&]() -> Result<Reply> {
    ERNE_ASSIGN(request.parameters, QueryString::parse(request.query));
    // Scripts in browsers add it to get past caches.
    request.parameters.take_all("_");
    QueryString others = request.parameters;
    for (const Route::Parameter& parameter : route.parameters) {
      if (parameter.repeats) others.take_all(parameter.name);
      others.take(parameter.name);
    }
    if (!route.reads_query) ERNE_TRY(others.finish());
    return route.handle(request);
  };
  try {
    Result<Reply> reply = handled();
    return reply ? std::move(*reply) : failure(request, reply.error());
  } catch (const std::exception& cause) {
    return failure(request, error("internal", "the server failed: {}", cause.what()));
  }
}

Reply Router::failure(const Request& request, const Error& cause) const {
  const std::string& path = request.path;
  const std::string message =
      json_string(replace_invalid_utf8(secrets_.masked(cause.message + (cause.help.empty() ? "" : "; " + cause.help))));
  Reply reply{.status = status_of(cause)};
  if (path.starts_with(context_path_ + "/rest/metadata/")) {
    reply.body = fmt::format(R"({{"code":{},"message":{}}})", reply.status, message);
  } else if (path.starts_with(context_path_ + "/rest/")) {
    reply.body = fmt::format(
        R"({{"success":false,"message":{0},"exception":{0},"code":"{1}"{2}}})", message, cause.code,
        cause.span.source ? fmt::format(R"(,"offset":{},"length":{})", cause.span.offset, cause.span.size) : "");
  } else {
    reply.body = fmt::format(R"({{"status":"fail","message":{}}})", message);
  }
  // On a challenge of the first kind, a browser shows a dialog of its own, which a script does not want.
  if (reply.status == 401)
    reply.headers.emplace_back("WWW-Authenticate", !request.headers.contains("x-requested-with")
                                                       ? R"(Basic realm="erne", charset="UTF-8")"
                                                       : R"(Bearer realm="erne")");
  return reply;
}

}  // namespace erne::server
