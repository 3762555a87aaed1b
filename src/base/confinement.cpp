#include "base/confinement.h"

#include <algorithm>

namespace erne {
namespace {

/// With a slash at its end. It is empty if that cannot be told.
std::string real_path(const fs::path& given) {
  std::error_code code;
  fs::path real;
  // One part at a time, since a `..` behind a missing directory can lead back to a link.
  for (const fs::path& part : fs::absolute(given, code)) {
    real = (real / part).lexically_normal();
    if (std::error_code missing; !code && fs::is_symlink(real, missing)) real = fs::canonical(real, code);
  }
  return code ? "" : (real / "").native();
}

}  // namespace

bool lies_within(const fs::path& path, const fs::path& directory) {
  const std::string outer = real_path(directory);
  return !outer.empty() && real_path(path).starts_with(outer);
}

Status Confinement::admit(const fs::path& path) const {
  const std::string real = real_path(path);
  const auto holds_it = [&](const fs::path& folder) {
    const std::string outer = real_path(folder);
    return !outer.empty() && real.starts_with(outer);
  };
  if (real.empty() || (!folders.empty() && std::ranges::none_of(folders, holds_it)))
    return error("forbidden", "{} lies outside the folders that this server's jobs may use", path.string())
        .with_help("the setting `server.jobs.folders` names them");
  if (std::ranges::any_of(closed, holds_it) || (!allows_environment && real.starts_with("/proc/")))
    return error("forbidden", "{} is the server's own, and no job may use it", path.string());
  // Opening one can block for ever.
  if (std::error_code missing; fs::is_other(path, missing))
    return error("forbidden", "{} is a pipe, socket or device, which no job of a server may use", path.string())
        .with_help("save the data to a file first");
  return {};
}

Status Confinement::admit_all_below(const fs::path& directory) const {
  if (std::ranges::any_of(closed, [&](const fs::path& own) { return lies_within(own, directory); }))
    return error("forbidden", "{} holds the server's own files, and no job may empty it", directory.string());
  return admit(directory);
}

}  // namespace erne
