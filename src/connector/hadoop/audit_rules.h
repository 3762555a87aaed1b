#pragma once

#include <map>
#include <mutex>

#include "base/regex.h"
#include "connector/hadoop/hadoop.h"

namespace erne::hadoop {

/// Rules, ready to be looked up. Of two that fit equally well, the earlier counts.
class RuleBook {
 public:
  explicit RuleBook(const AuditRules& rules);

  [[nodiscard]] std::string_view zone_of(std::optional<std::string_view> host) const;
  /// That of the rule which matches the path, or else the nearest directory above it.
  [[nodiscard]] std::string_view sensitivity_of(const std::optional<std::string>& path) const;

 private:
  std::map<std::string, std::string, std::less<>> zones_;
  std::vector<std::pair<Regex, std::string>> sensitivities_;
};

/// The rules of a server, which change, before those of a block. Any thread may use it.
class LiveRules {
 public:
  /// `own` may be empty.
  LiveRules(AuditRules fixed, std::function<AuditRules()> own)
      : fixed_(std::move(fixed)), own_(std::move(own)), book_(std::make_shared<const RuleBook>(fixed_)) {}

  std::shared_ptr<const RuleBook> at(Instant now);

 private:
  AuditRules fixed_;
  std::function<AuditRules()> own_;
  std::mutex mutex_;
  Instant due_;
  AuditRules last_;
  std::shared_ptr<const RuleBook> book_;
};

}  // namespace erne::hadoop
