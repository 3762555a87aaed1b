#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/diagnostics.h"
#include "config/node.h"
#include "config/syntax.h"

namespace erne::config {

/// Where an unquoted `${name}` is looked for when the file itself has no such path.
struct Surroundings {
  std::function<std::optional<std::string>(const std::string&)> environment;
  Variables variables;
  Includer includer = include_from_disk;
};

/// Parses, merges and substitutes. The result is nothing after a syntax error; a substitution that fails is reported
/// and leaves a null, so that the rest can still be checked.
std::optional<Node> load(const SourcePtr& source, Dialect dialect, const Surroundings& surroundings,
                         Diagnostics& diagnostics);

/// Parses JSON text that stands inside another value, and gives all of it that value's place.
std::optional<Node> parse_embedded(const Node& text, Dialect dialect);

}  // namespace erne::config
