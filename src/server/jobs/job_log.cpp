#include "server/jobs/job_log.h"

#include <fcntl.h>

#include "server/jobs/job_json.h"

namespace erne::server {

Status JobLog::write(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  std::error_code code;
  if (size_ >= kLargest) {
    file_.reset();
    fs::rename(path_, path_.native() + ".1", code);
  }
  if (!file_) {
    ERNE_ASSIGN(file_, File::open(path_, O_WRONLY | O_CREAT | O_APPEND));
    size_ = fs::file_size(path_, code);
  }
  size_ += text.size();
  return file_->write(text);
}

void JobLog::say(std::string_view message) {
  if (!message.empty())
    std::ignore =
        write(fmt::format("{} {}{}", local_time(wall_milliseconds()), message, message.ends_with('\n') ? "" : "\n"));
}

}  // namespace erne::server
