#pragma once

#include "server/http/router.h"

namespace erne::server {

struct ListenerOptions {
  std::string address;
  /// 0 takes any. The others are tried if it is taken.
  int port = 0;
  int other_ports = 0;
  /// PEM files, or neither.
  std::string certificate;
  std::string key;
  size_t largest_body = 0;
};

/// Speaks HTTP, with a thread for each connection.
class Listener {
 public:
  /// Connections wait from now on, and are served after `start`.
  static Result<std::unique_ptr<Listener>> open(const ListenerOptions& options, const Router& router);
  /// Finishes the requests that it has begun.
  virtual ~Listener() = default;

  virtual void start() = 0;
  [[nodiscard]] virtual int port() const = 0;
};

}  // namespace erne::server
