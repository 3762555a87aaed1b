#pragma once

#include <vector>

#include "base/file.h"

namespace erne {

/// Whether `path` is `directory` or lies below it, once links are followed.
bool lies_within(const fs::path& path, const fs::path& directory);

/// What a job may use of the machine, where someone else has submitted it.
struct Confinement {
  /// Without any, a path may lie anywhere.
  std::vector<fs::path> folders;
  /// The server's own files.
  std::vector<fs::path> closed;
  /// That is variables, and also the logins that libraries find by themselves.
  bool allows_environment = false;
  bool allows_includes = false;

  [[nodiscard]] Status admit(const fs::path& path) const;
  /// For a directory that is about to be emptied, since its links may have changed after the job was checked.
  [[nodiscard]] Status admit_all_below(const fs::path& directory) const;
};
/// In place of none, which libpq would fill in from the environment or from a file.
inline constexpr std::string_view kNoPassword = "-";

/// Null for a job that its own user runs.
using ConfinementPtr = std::shared_ptr<const Confinement>;

inline Status admit(const ConfinementPtr& confinement, const fs::path& path) {
  return confinement ? confinement->admit(path) : Status();
}
inline bool hides_environment(const ConfinementPtr& confinement) {
  return confinement && !confinement->allows_environment;
}

}  // namespace erne
