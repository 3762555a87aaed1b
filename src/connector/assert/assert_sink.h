#pragma once

#include "api/plugin.h"

namespace erne {

Plugin assert_sink();

}  // namespace erne
