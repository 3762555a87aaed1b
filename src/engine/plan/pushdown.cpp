#include "engine/plan/pushdown.h"

#include <algorithm>

namespace erne {
namespace {

Demand demand_of(const Stage& reader, size_t input) {
  if (const StatefulTransform* stateful = reader.stateful()) return stateful->demand(input);
  Demand demand{.needs_places = reader.plugin->rejects_rows};
  if (const RowTransform* transform = reader.row_transform()) {
    // A dead letter holds the whole row.
    if (!reader.dead_letters) demand.columns = transform->columns_needed(reader.demand.columns);
    demand.needs_places = demand.needs_places || reader.demand.needs_places;
    demand.is_told_time = reader.demand.event_time || reader.demand.is_told_time;
  }
  return demand;
}

}  // namespace

void push_down(Job& job) {
  std::vector<size_t> readers(job.stages.size());
  for (size_t index = job.stages.size(); index-- > 0;) {
    const Stage& reader = job.stages[index];
    for (size_t input = 0; input < reader.inputs.size(); ++input) {
      const Stage::Edge edge = reader.inputs[input];
      Stage& from = job.stages[edge.stage];
      if (edge.output > 0 || (from.source() == nullptr && from.row_transform() == nullptr)) continue;
      if (from.source() != nullptr && (from.source()->changes_schema() || from.source()->tables().size() > 1)) continue;
      Demand demand = demand_of(reader, input);
      // A limit on bytes counts all columns, whoever reads them.
      if (demand.columns.empty() || job.settings.bytes_per_second)
        demand.columns.assign(from.tables[0]->fields.size(), true);
      if (readers[edge.stage]++ == 0) {
        from.demand = std::move(demand);
        continue;
      }
      Demand& shared = from.demand;
      std::ranges::transform(shared.columns, demand.columns, demand.columns.begin(), std::logical_or());
      shared = {.columns = std::move(demand.columns),
                .event_time = demand.event_time ? demand.event_time : shared.event_time,
                .is_told_time = shared.is_told_time || demand.is_told_time,
                .needs_places = shared.needs_places || demand.needs_places};
    }
  }
}

}  // namespace erne
