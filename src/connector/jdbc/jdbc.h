#pragma once

#include "api/plugin.h"

namespace erne {

Plugin jdbc_source();
Plugin jdbc_sink();

}  // namespace erne
