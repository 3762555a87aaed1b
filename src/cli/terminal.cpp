#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "base/text.h"
#include "cli/commands.h"

namespace erne::cli {
namespace {

void write_error_output(std::string_view text) { std::ignore = write_all(STDERR_FILENO, text, "standard error"); }

}  // namespace

ExitStatus print(std::string_view text) {
  const Status written = write_all(STDOUT_FILENO, text, "standard output");
  return written ? kDone : report(written.error(), kFailed);
}

ExitStatus report(const Error& failure, ExitStatus status) {
  write_error_output(render(failure));
  return status;
}

Terminal::Terminal()
    : interactive_(::isatty(STDERR_FILENO) != 0), data_is_shown_(interactive_ && ::isatty(STDOUT_FILENO) != 0) {}

Status Terminal::print(std::string_view data) {
  if (data.empty()) return {};
  // A pipe that is full must not hold up messages.
  const std::scoped_lock lock(data_is_shown_ ? mutex_ : data_mutex_);
  if (data_is_shown_) erase_progress();
  Status written = write_all(STDOUT_FILENO, data, "standard output");
  if (!written) written.error().transient = false;
  return written;
}

void Terminal::say(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  erase_progress();
  write_error_output(secrets.masked(message));
}

void Terminal::erase_progress() {
  if (std::exchange(has_progress_, false)) write_error_output("\r\x1B[K");
}

void Terminal::show(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (!mark_ || progress.rows_read < mark_->second) mark_ = {now, progress.rows_read};
  const double seconds = std::chrono::duration<double>(now - mark_->first).count();
  if (seconds >= (rate_ ? 1.0 : 0.1)) {
    rate_ = static_cast<double>(progress.rows_read - mark_->second) / seconds;
    mark_ = {now, progress.rows_read};
  }
  std::string line =
      fmt::format("{} read, {} written, {} rows/s", counted(progress.rows_read, "row"),
                  with_commas(progress.rows_written), with_commas(static_cast<uint64_t>(rate_.value_or(0))));
  if (progress.share && progress.share->total > 0) {
    line += fmt::format(", {}% done", static_cast<int>(100 * static_cast<double>(progress.share->done) /
                                                       static_cast<double>(progress.share->total)));
  }
  if (winsize size{}; ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    line.resize(std::min<size_t>(line.size(), size.ws_col - 1));
  write_error_output("\r" + line + "\x1B[K");
  has_progress_ = true;
}

}  // namespace erne::cli
