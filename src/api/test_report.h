#pragma once

#include <filesystem>
#include <string>

#include "base/error.h"

namespace erne {

/// Of a user's file of tests.
struct TestReport {
  size_t passed = 0;
  size_t failed = 0;
  std::string text;

  /// A test passes if nothing is `wrong`. One without a name goes by its place in the file.
  void add(const std::filesystem::path& file, const std::string& name, size_t index, std::string_view wrong) {
    text += fmt::format("{} {}: {}\n{}", wrong.empty() ? "ok  " : "FAIL", file.string(),
                        name.empty() ? fmt::format("test {}", index + 1) : name, wrong);
    ++(wrong.empty() ? passed : failed);
  }
};

}  // namespace erne
