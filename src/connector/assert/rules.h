#pragma once

#include <functional>

#include "api/plugin.h"

namespace erne::assertion {

/// What the values of one column must be like.
struct FieldRule {
  size_t column = 0;
  /// Completes "it must ...".
  std::string demand;
  Span span;
  std::function<bool(Value value)> holds;
};

/// These report mistakes to the setup. The table is that of its first input.
std::vector<FieldRule> read_field_rules(std::span<const config::Node> rules, const Setup& setup);
/// A table that breaks the rule is a mistake too.
void check_catalog_rule(const config::Node& rule, const Setup& setup);

/// As Java prints it, and what is nested as JSON.
std::string text_of(const Type& type, Value value);

}  // namespace erne::assertion
