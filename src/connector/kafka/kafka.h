#pragma once

#include "api/plugin.h"

namespace erne {

Plugin kafka_source();
Plugin kafka_sink();

}  // namespace erne
