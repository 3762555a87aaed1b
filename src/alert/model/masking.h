#pragma once

#include "alert/model/catalog.h"

/// The secrets of definitions are stored, and never given back.
namespace erne::alert {

inline constexpr std::string_view kMask = "******";

/// Secret values, all headers, and what follows the host in a URL, since a webhook's path is its key.
Json masked(Section section, Json definition);
/// Where a client sends back a masked value, the former one stays.
Status unmask(Section section, Json& definition, const Json& former);

}  // namespace erne::alert
