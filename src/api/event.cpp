#include "api/event.h"

#include <algorithm>

namespace erne::event {

Columns columns_of(const Table& table) {
  Columns columns;
  for (const Field& field : table.fields) columns.emplace_back(field.name, field.type.name());
  return columns;
}

std::vector<ColumnChange> changes_between(const Columns& before, const Columns& after,
                                          std::vector<std::optional<size_t>> former) {
  using Form = ColumnChange::Form;
  for (size_t index = former.size(); index < after.size(); ++index) {
    const auto old = std::ranges::find(before, after[index].first, &Columns::value_type::first);
    former.push_back(old != before.end() ? std::optional<size_t>(old - before.begin()) : std::nullopt);
  }
  std::vector<ColumnChange> changes;
  for (size_t index = 0; index < before.size(); ++index) {
    if (!std::ranges::contains(former, index))
      changes.push_back({Form::Drop, before[index].first, before[index].second});
  }
  std::optional<std::string> previous;
  for (size_t index = 0; index < after.size(); ++index) {
    const auto& [name, type] = after[index];
    if (const std::optional<size_t> place = former[index]; !place) {
      changes.push_back({Form::Add, name, "", type, previous});
    } else if (const auto& [old_name, old_type] = before[*place]; old_name != name || old_type != type) {
      changes.push_back({old_name != name ? Form::Rename : Form::Modify, name, old_type, type, previous, old_name});
    }
    previous = name;
  }
  return changes;
}

}  // namespace erne::event
