#pragma once

#include "alert/model/definitions.h"
#include "alert/model/template.h"
#include "policy/plan/plan.h"

namespace erne::alert {

class Catalog;

/// A policy that has been checked against its streams. It never changes.
struct Rule {
  struct Input {
    std::shared_ptr<const StreamDefinition> stream;
    std::vector<Field> fields;
    /// Its place in the plan.
    size_t planned = 0;
    /// Where the plan's attributes are among the stream's columns. Empty if they are those very columns.
    std::vector<size_t> columns;
    /// What an event must meet to matter, on the plan's attributes.
    expr::Expr guard;
    PolicyDefinition::Partition::Form spreading = PolicyDefinition::Partition::Form::Shuffle;
    std::vector<size_t> key;
  };
  struct Output {
    std::string name;
    std::vector<Field> fields;
    size_t planned = 0;
  };
  struct NoData {
    int64_t period = 0;
    size_t column = 0;
    /// Without them, it expects those of the last period.
    std::optional<std::vector<std::string>> provided;
  };
  struct Absence {
    std::vector<std::pair<size_t, std::string>> expected;
    /// From midnight in UTC.
    int64_t start = 0;
    int64_t length = 0;
    /// How long it waits for an event that is on its way.
    int64_t margin = 0;
  };

  PolicyDefinition definition;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::variant<policy::Plan, NoData, Absence> logic;
  /// Of the last two: an alert's data before they fill it in.
  Json blank;
  size_t copies = 1;
  /// Set if it runs in event time.
  std::optional<PolicyDefinition::Sorting> sorting;
  std::optional<Template> subject;
  std::optional<Template> body;
  /// A policy keeps its state through an edit that leaves this as it is. It is stored.
  uint64_t signature = 0;
};

using RulePtr = std::shared_ptr<const Rule>;

/// Null after a mistake.
RulePtr compile_rule(PolicyDefinition definition, const Catalog& catalog, Diagnostics& diagnostics);
/// Eagle's `policyExecutionPlan`.
Json execution_plan(const Rule& rule);

}  // namespace erne::alert
