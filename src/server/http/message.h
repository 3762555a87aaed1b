#pragma once

#include <map>

#include "base/query_string.h"

namespace erne::server {

struct Request {
  /// Of a multipart body.
  struct Part {
    std::string name;
    std::string file_name;
    std::string content;
  };

  std::string method;
  /// Neither is decoded.
  std::string path;
  std::string query;
  /// Their names are in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;
  std::vector<Part> parts;

  /// The router sets these: the query, and what stands for the first and the last `{name}` of the route's path.
  QueryString parameters;
  std::string argument;
  std::string last_argument;

  [[nodiscard]] std::string header(std::string_view name) const {
    const auto found = headers.find(name);
    return found != headers.end() ? found->second : "";
  }
  [[nodiscard]] const Part* part(std::string_view name) const {
    const auto found = std::ranges::find(parts, name, &Part::name);
    return found != parts.end() ? &*found : nullptr;
  }
};

inline constexpr std::string_view kJson = "application/json; charset=UTF-8";
inline constexpr std::string_view kPlainText = "text/plain; charset=UTF-8";

struct Reply {
  std::string body;
  std::string_view type = kJson;
  int status = 200;
  /// Each takes the place of a default with its name.
  std::vector<std::pair<std::string, std::string>> headers;
  /// In place of a body: it gives one piece after another, each within a second or so, and then nothing.
  std::function<std::optional<std::string>()> stream;
};

}  // namespace erne::server
