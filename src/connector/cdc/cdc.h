#pragma once

#include "api/plugin.h"

namespace erne {

Plugin mysql_cdc_source();
Plugin postgres_cdc_source();

}  // namespace erne
