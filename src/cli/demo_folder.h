#pragma once

#include "base/file.h"

namespace erne::cli {

/// The temporary directory of `erne serve --demo`, which goes with this object and does not grow without bound.
class DemoFolder {
 public:
  static Result<DemoFolder> make();
  DemoFolder(DemoFolder&& other) noexcept : root_(std::exchange(other.root_, {})) {}
  DemoFolder& operator=(DemoFolder&&) = delete;
  DemoFolder(const DemoFolder&) = delete;
  DemoFolder& operator=(const DemoFolder&) = delete;
  ~DemoFolder();

  /// The server's data directory.
  [[nodiscard]] fs::path data() const { return root_ / "data"; }
  /// What the jobs read and write.
  [[nodiscard]] fs::path shop() const { return root_ / "shop"; }

  /// To a file below `shop`, which is rotated as a log once it is large.
  [[nodiscard]] Status append(std::string_view name, std::string_view text) const;
  /// Removes the old files of a directory below `shop`.
  void sweep(std::string_view name) const;

 private:
  explicit DemoFolder(fs::path root) : root_(std::move(root)) {}

  fs::path root_;
};

}  // namespace erne::cli
