#include "cli/screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/unicode.h"

namespace erne::cli {
namespace {

bool send_to_screen(std::string_view text) { return write_all(STDOUT_FILENO, text, "the terminal").has_value(); }

std::string frame_of(const Screen::Content& content) {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) size = {24, 80, 0, 0};
  std::vector<ScreenLine> lines = content(size.ws_col);
  if (lines.size() > size.ws_row)
    lines[size.ws_row - 1] = {"and " + counted(lines.size() - size.ws_row + 1, "more line"), ScreenLine::kFaint};
  lines.resize(size.ws_row);
  std::string frame;
  for (size_t row = 0; row < lines.size(); ++row) {
    auto& [text, look] = lines[row];
    if (look == ScreenLine::kBar) text.append(size.ws_col, ' ');
    // Erasing after a full line would take its last character.
    frame += fmt::format("\x1B[{}H\x1B[K\x1B[{}m{}\x1B[m", row + 1, std::array{0, 1, 2, 7}[look],
                         text.substr(0, utf16_offset(text, size.ws_col)));
  }
  return frame;
}

}  // namespace

Screen::Screen() {
  if (termios mode{}; ::tcgetattr(STDIN_FILENO, &mode) == 0) {
    mode_before_ = mode;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    // These would leave the terminal as it is now.
    mode.c_cc[VSUSP] = mode.c_cc[VQUIT] = _POSIX_VDISABLE;
    ::tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  }
  // The other screen, no cursor, and no wrapping, which wide characters would cause.
  send_to_screen("\x1B[?1049h\x1B[?25l\x1B[?7l");
}

Screen::~Screen() {
  send_to_screen("\x1B[?7h\x1B[?25h\x1B[?1049l");
  if (mode_before_) ::tcsetattr(STDIN_FILENO, TCSAFLUSH, &*mode_before_);
}

bool Screen::is_left(std::chrono::milliseconds patience) const {
  pollfd keys{mode_before_ ? STDIN_FILENO : -1, POLLIN, 0};
  char key = 0;
  if (::poll(&keys, 1, static_cast<int>(patience.count())) > 0 &&
      (::read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q'))
    return true;
  return signals_.wait({});
}

bool Screen::show(const Content& content, std::chrono::milliseconds time) const {
  constexpr std::chrono::milliseconds kBetweenKeys{50};
  std::string shown;
  for (const auto end = std::chrono::steady_clock::now() + time; std::chrono::steady_clock::now() < end;) {
    // It differs once the terminal has another size.
    if (std::string frame = frame_of(content); frame != shown) {
      if (!send_to_screen(frame)) return false;
      shown = std::move(frame);
    }
    if (is_left(kBetweenKeys)) return false;
  }
  return true;
}

}  // namespace erne::cli
