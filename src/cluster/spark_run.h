#pragma once

#include "cluster/pack.h"

namespace erne::cluster {

/// Replaces this process with `spark-submit`, whose driver then does what `erne run` does locally. So it returns only
/// if that cannot be started.
Error run_on_spark(const Site& site, const std::optional<std::string>& master);

}  // namespace erne::cluster
