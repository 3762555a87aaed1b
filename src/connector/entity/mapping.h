#pragma once

#include "data/batch.h"
#include "store/model/row.h"

namespace erne::entity {

struct MappingOptions {
  std::string service{store::kMetricService};
  std::string time_column = "timestamp";
  /// Whether the job says so itself.
  bool names_time = false;
  std::string metric_column = "metric";
  std::optional<std::string> metric_name;
  std::optional<std::vector<std::string>> tags;
};

/// The type that has a place for each column, by the option `tags`.
Result<store::EntityType> type_for(const MappingOptions& options, const Table& table);

/// Which column goes where in an entity.
class Mapping {
 public:
  static Result<Mapping> of(const MappingOptions& options, const Table& table, store::TypePtr type);

  [[nodiscard]] const store::EntityType& type() const { return *type_; }
  /// `times` are those of the time column, if there is one.
  [[nodiscard]] std::vector<int64_t> times(const Batch& batch) const;
  Result<store::Mutation> mutation(const Batch& batch, size_t row, std::span<const int64_t> times);

 private:
  Status append_field(std::string& out, const store::Attribute& field, const Column& column, size_t row);

  store::TypePtr type_;
  std::string prefix_;
  std::optional<size_t> prefix_column_;
  std::optional<size_t> time_column_;
  /// Sorted by name.
  std::vector<std::pair<std::string, size_t>> tag_columns_;
  std::vector<std::pair<store::Attribute, std::optional<size_t>>> field_columns_;
  std::vector<std::string> texts_;
  std::vector<std::pair<std::string_view, std::string_view>> tags_;
};

}  // namespace erne::entity
