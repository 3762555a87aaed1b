#pragma once

#include <map>

#include "base/diagnostics.h"

/// Jobs that are not Erne's own, and that it only submits and tells the lineage of.
namespace erne::foreign {

using Properties = std::map<std::string, std::string>;

/// A file of Flink SQL, cut into statements as Flink's SQL client would. Flink itself reads each.
struct SqlScript {
  struct Statement {
    /// Without the semicolon. Those of a statement set stand on their own.
    std::string text;
    Span span;
  };

  std::vector<Statement> statements;
  /// What its SET and RESET statements leave in force.
  Properties properties;
  /// The values of options such as 'password', and where they are written.
  Secrets secrets;
  std::vector<std::pair<size_t, size_t>> secret_places;

  static Result<SqlScript> parse(const SourcePtr& file);
};

}  // namespace erne::foreign
