#pragma once

#include "alert/service/alert_service.h"
#include "base/query_string.h"

namespace erne::alert {

/// One page of the policies that the parameters choose, with the figures of each.
Result<Json> policy_summaries(const AlertService& service, QueryString& parameters);

}  // namespace erne::alert
