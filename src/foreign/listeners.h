#pragma once

#include "foreign/sql_script.h"
#include "report/receivers.h"

/// The properties that make OpenLineage's own listeners report to a receiver.
namespace erne::foreign {

/// None unless the job has opted in. `wish` is what the job itself says.
std::vector<LineageReceiver> receivers_for(const Settings& settings, std::optional<bool> wish,
                                           Diagnostics& diagnostics);

Properties flink_listener(const LineageReceiver& receiver);
Properties spark_listener(const LineageReceiver& receiver);

}  // namespace erne::foreign
