#pragma once

#include <map>
#include <string_view>

namespace erne {

/// The content of files that the build has put into the program, by their relative paths. See `erne_embed`.
using EmbeddedFiles = std::map<std::string_view, std::string_view>;

}  // namespace erne
