#pragma once

#include <functional>

#include "base/query_string.h"
#include "store/query/plan.h"

namespace erne::store {

struct ParseContext {
  /// Fails with kNotFound.
  std::function<Result<TypePtr>(std::string_view service)> find_type;
  int64_t now = 0;
};

/// `query=Service[filter]{outputs}` and the parameters beside it. A page of rows to delete has no usual size.
Result<Plan> parse_bracket_query(QueryString& parameters, const ParseContext& context, bool deletes = false);

/// `Service?parameters`, not yet decoded, and perhaps more of those behind `+/` or `^/`.
Result<Plan> parse_parameter_query(std::string_view target, const ParseContext& context);

/// The parameters that both have. They take what they use.
Status read_range(QueryString& parameters, int64_t now, Scan& scan);
Status read_page(QueryString& parameters, const EntityType& type, bool deletes, ListQuery& list);
Status read_series(QueryString& parameters, const Scan& scan, GroupQuery& groups);

}  // namespace erne::store
