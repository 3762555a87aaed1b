#pragma once

#include "api/plugin.h"

namespace erne {
namespace store {
class Store;
}

/// `own` is the store of the server that runs the job, if one does.
Plugin entity_sink(store::Store* own = nullptr);

}  // namespace erne
