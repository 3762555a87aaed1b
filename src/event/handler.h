#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "api/host.h"

namespace erne::event {

/// Takes messages somewhere. It is called on a thread of its own, and may take any time.
class Handler {
 public:
  virtual ~Handler() = default;

  /// For messages. It holds no secret.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual size_t most_at_once() const { return 1; }
  /// After a failure that may pass, it gets the same messages again. After another, it gets them in smaller parts, and
  /// a single one counts as missed.
  virtual Status deliver(std::span<const std::string> messages) = 0;
  /// Any thread may call it. Returns whether `deliver` will now fail at once.
  virtual bool interrupt() { return false; }
  /// How long the last failure asked to be left alone.
  [[nodiscard]] virtual Milliseconds wanted_pause() const { return {}; }
};

struct HttpTarget {
  std::string url;
  std::vector<std::pair<std::string, std::string>> headers;
  /// Whether a request holds an array of messages, or just one.
  bool takes_arrays = false;
  /// Certificates to trust in place of the machine's.
  std::string authority_file;
  /// For a service that tells of a failure in a reply with a status of success.
  std::function<Status(std::string_view reply)> judge;
};

/// Fails unless the URL and the headers are well formed. The message quotes neither.
Result<std::unique_ptr<Handler>> make_http_handler(HttpTarget target);
std::unique_ptr<Handler> make_log_handler();

}  // namespace erne::event
