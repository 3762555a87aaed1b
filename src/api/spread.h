#pragma once

#include <string>
#include <vector>

#include "base/error.h"

/// For a host that spreads one operator over several machines.
namespace erne {

/// The keys are cut into `of` parts, however many subtasks there are, and each subtask has a range of those.
struct PartRange {
  size_t first = 0;
  size_t end = 1;
  size_t of = 1;

  /// As Flink deals out its key groups.
  static PartRange of_subtask(size_t subtask, size_t subtasks, size_t parts) {
    const auto first_of = [&](size_t index) { return (index * parts + subtasks - 1) / subtasks; };
    return {first_of(subtask), first_of(subtask + 1), parts};
  }
  [[nodiscard]] size_t size() const { return end > first ? end - first : 0; }
  [[nodiscard]] bool has(size_t part) const { return part >= first && part < end; }
  [[nodiscard]] PartRange within(const PartRange& other) const {
    return {std::max(first, other.first), std::min(end, other.end), of};
  }
};

/// What such a subtask saves, and is restored from.
struct SpreadState {
  /// It saves one of these, and gets back those of all subtasks.
  std::vector<std::string> shared;
  /// For each part of its range. One that is new is empty.
  std::vector<std::string> parts;

  [[nodiscard]] std::string encode() const;
  static Result<SpreadState> decode(std::string_view bytes);
};

}  // namespace erne
