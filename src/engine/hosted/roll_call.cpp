#include "engine/hosted/roll_call.h"

#include <algorithm>
#include <ranges>

namespace erne::hosted {

RollCall::RollCall(const Topology& topology) : topology_(topology) {
  for (const Node& node : topology.nodes) nodes_.emplace_back(node.parallelism);
}

bool RollCall::hear(const Report& report) {
  if (report.node >= nodes_.size() || report.subtask >= nodes_[report.node].size()) return false;
  Subtask& own = nodes_[report.node][report.subtask];
  if (report.attempt < own.attempt) return false;
  own = {report.attempt, true, report.standing};
  return true;
}

void RollCall::clear() {
  for (Subtask& own : std::views::join(nodes_)) own = {own.attempt + (own.has_spoken ? 1 : 0)};
}

bool RollCall::has_all_splits(size_t Standing::* which) const {
  for (size_t node = 0; node < nodes_.size(); ++node) {
    if (topology_.nodes[node].role != Node::Role::Source) continue;
    size_t count = 0;
    size_t all = 1;
    for (const Subtask& own : nodes_[node]) {
      count += own.standing.*which;
      all = std::max(all, own.standing.all_splits);
    }
    if (count != all) return false;
  }
  return true;
}

bool RollCall::is_complete() const {
  return std::ranges::all_of(std::views::join(nodes_), &Subtask::has_spoken) && has_all_splits(&Standing::splits);
}

bool RollCall::is_exhausted() const { return has_all_splits(&Standing::ended_splits); }

bool RollCall::wants_checkpoint() const {
  return std::ranges::any_of(std::views::join(nodes_),
                             [](const Subtask& own) { return own.standing.wants_checkpoint; });
}

uint64_t RollCall::committed() const {
  uint64_t least = UINT64_MAX;
  for (size_t node = 0; node < nodes_.size(); ++node) {
    if (topology_.nodes[node].role == Node::Role::Committer)
      least = std::min(least, nodes_[node][0].standing.committed);
  }
  return least;
}

std::optional<int64_t> RollCall::time_at(size_t node) const {
  std::optional<int64_t> least;
  for (const size_t link : topology_.nodes[node].inputs) {
    for (const Subtask& own : nodes_[topology_.links[link].from]) {
      if (const auto time = own.standing.times.find(link); time != own.standing.times.end())
        least = std::min(least.value_or(kEndOfTime), time->second);
    }
  }
  return least;
}

uint64_t RollCall::rows_of(size_t node) const {
  uint64_t rows = 0;
  for (const Subtask& own : nodes_[node]) rows += own.standing.rows;
  return rows;
}

event::Gauges RollCall::gauges_of(size_t node) const {
  event::Gauges sums;
  for (const Subtask& own : nodes_[node]) {
    for (const auto& [name, value] : own.standing.gauges) sums[name] += value;
  }
  return sums;
}

}  // namespace erne::hosted
