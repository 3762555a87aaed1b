#pragma once

#include "base/diagnostics.h"
#include "expr/program.h"
#include "sql/query/syntax.h"

namespace erne::sql {

/// Reports every mistake, and gives nothing if there was one. `source` is the text that the query was parsed from.
std::optional<std::vector<expr::Step>> compile(const Query& query, const config::Node& source,
                                               std::span<const Field> input, Diagnostics& diagnostics);

}  // namespace erne::sql
