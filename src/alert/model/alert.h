#pragma once

#include "alert/model/rule.h"

namespace erne::alert {

/// One event of a policy's output stream.
struct Firing {
  RulePtr rule;
  size_t output = 0;
  /// By the policy's clock.
  int64_t time = 0;
  Json data;
  /// Those behind it: all of a pattern's match, or else the one that set it off.
  Json events;
};

inline constexpr auto kTemplateVariables =
    std::to_array<std::string_view>({"STREAM_ID", "SITE_ID", "ALERT_ID", "CREATED_BY", "CREATED_TIMESTAMP",
                                     "CREATED_TIME", "ALERT_TIMESTAMP", "ALERT_TIME", "ALERT_SCHEMA", "ALERT_EVENT",
                                     "POLICY_ID", "POLICY_DESC", "POLICY_TYPE", "POLICY_DEFINITION", "POLICY_HANDLER"});

/// The members of its alert that a silence looks at.
Json outline_of(const Firing& firing);
/// In Eagle's stored form, with the members that docs/alerts.md adds.
Json make_alert(const Firing& firing, const std::string& id, int64_t now);
/// `yyyy-MM-dd HH:mm:ss` in UTC.
std::string clock_text(int64_t milliseconds);

}  // namespace erne::alert
