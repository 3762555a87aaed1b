#pragma once

#include "engine/local/local_host.h"

namespace erne {

/// While it lives, SIGINT or SIGTERM asks the job to stop. One more, a second or longer after the first, ends the
/// process, which is as safe as any crash. Sooner ones are echoes, as when a supervisor signals a process and its
/// group.
class StopOnSignal {
 public:
  explicit StopOnSignal(LocalHost& host);
  StopOnSignal(const StopOnSignal&) = delete;
  StopOnSignal& operator=(const StopOnSignal&) = delete;
  ~StopOnSignal();
};

}  // namespace erne
