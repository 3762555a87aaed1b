#pragma once

#include "api/plugin.h"

namespace erne {

Plugin sequence_source();

}  // namespace erne
