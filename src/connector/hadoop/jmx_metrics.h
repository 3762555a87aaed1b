#pragma once

#include <map>

#include "connector/hadoop/daemon.h"

namespace erne::hadoop {

/// The values of kHaState.
enum class HaState : uint8_t { Active, Standby, Observer };
inline constexpr std::string_view kHaState = "hadoop.namenode.fsnamesystem.hastate";

struct JmxMetrics {
  /// Such as `namenode`. It is empty for a JVM that is not Hadoop's.
  std::string component;
  std::map<std::string, double, std::less<>> values;
};

/// The numbers of a daemon's beans under Eagle's names, and those that Eagle derives from them.
JmxMetrics metrics_of(const Json& beans, int64_t now);

}  // namespace erne::hadoop
