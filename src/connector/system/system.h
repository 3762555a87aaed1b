#pragma once

#include "api/plugin.h"

namespace erne {

Plugin system_metrics_source();

}  // namespace erne
