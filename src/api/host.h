#pragma once

#include <optional>
#include <string_view>

#include "base/clock.h"
#include "base/error.h"

namespace erne {

/// All that a component may ask of whatever runs it. Components start no threads and read no clock of their own, so
/// a test can run them on a virtual clock. Every method is safe to call from any thread.
class Host {
 public:
  virtual ~Host() = default;

  /// Wall-clock time that never goes back.
  [[nodiscard]] virtual Instant now() const = 0;
  /// Whether the user has asked the job to stop.
  [[nodiscard]] virtual bool stopping() const = 0;

  /// Blocks until `descriptor` has one of poll(2)'s `events`, and returns false if `patience` runs out first. With a
  /// descriptor of -1 it only sleeps. Fails when the job is being abandoned.
  virtual Result<bool> wait(int descriptor, short events, std::optional<Milliseconds> patience) = 0;

  /// Writes data to standard output, whole.
  virtual Status print(std::string_view text) = 0;
  /// Tells the user about something that does not stop the job.
  virtual void warn(const Error& warning) = 0;
};

}  // namespace erne
