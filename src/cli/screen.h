#pragma once

#include <termios.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/held_signals.h"

namespace erne::cli {

struct ScreenLine {
  enum Look : uint8_t { kPlain, kStrong, kFaint, kBar };

  /// Without control characters.
  std::string text;
  Look look = kPlain;
};

/// The whole terminal, for as long as it lives. What was there before then comes back.
class Screen {
 public:
  /// The lines for a terminal of so many columns.
  using Content = std::function<std::vector<ScreenLine>(size_t columns)>;

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  /// Shows as much of it as fits, for so long. Returns false if the user wants to leave.
  [[nodiscard]] bool show(const Content& content, std::chrono::milliseconds time) const;

 private:
  [[nodiscard]] bool is_left(std::chrono::milliseconds patience) const;

  HeldSignals signals_;
  /// Nothing if the input is no terminal.
  std::optional<termios> mode_before_;
};

}  // namespace erne::cli
