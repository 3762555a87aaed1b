#pragma once

#include <mutex>

#include "base/file.h"

namespace erne::server {

/// What `erne run` would print. At 16 MiB the file gets `.1` behind its name, and a new one begins. Any thread may call
/// it.
class JobLog {
 public:
  static constexpr size_t kLargest = size_t{16} << 20U;

  explicit JobLog(fs::path path) : path_(std::move(path)) {}

  Status write(std::string_view text);
  /// With the time before it. A log that cannot be written stops no job.
  void say(std::string_view message);

 private:
  fs::path path_;
  std::mutex mutex_;
  std::optional<File> file_;
  uint64_t size_ = 0;
};

}  // namespace erne::server
