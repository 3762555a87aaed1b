#pragma once

#include "api/plugin.h"

namespace erne {

Plugin http_source();
Plugin http_sink();

}  // namespace erne
