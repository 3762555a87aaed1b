#include "connector/hadoop/audit_rules.h"

#include "base/text.h"

namespace erne::hadoop {
namespace {

constexpr std::string_view kNoRule = "NA";

Result<Regex> compile_rule(std::string_view pattern) {
  // Paths are looked up without a slash at their end.
  if (pattern.size() > 1 && pattern.ends_with('/')) pattern.remove_suffix(pattern.ends_with("\\/") ? 2 : 1);
  return Regex::compile(pattern, "in").or_else([&](const Error& /*mistake*/) {
    return Regex::compile(fmt::format("\\Q{}\\E", replace_all(pattern, "\\E", R"(\E\\E\Q)")), "i");
  });
}

std::string normal_path(std::string_view path) {
  // The same files, with their encryption left as it is.
  constexpr std::string_view kRaw = "/.reserved/raw/";
  std::string normal =
      path.contains("//") || path.contains("/.") ? fs::path(path).lexically_normal().string() : std::string(path);
  if (normal.starts_with(kRaw)) normal.erase(0, kRaw.size() - 1);
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal;
}

}  // namespace

RuleBook::RuleBook(const AuditRules& rules) {
  for (const auto& [host, zone] : rules.zones) zones_.emplace(host, zone);
  for (const auto& [pattern, type] : rules.sensitivities) {
    if (Result<Regex> compiled = compile_rule(pattern)) sensitivities_.emplace_back(std::move(*compiled), type);
  }
}

std::string_view RuleBook::zone_of(std::optional<std::string_view> host) const {
  const auto found = host ? zones_.find(*host) : zones_.end();
  return found == zones_.end() ? kNoRule : found->second;
}

std::string_view RuleBook::sensitivity_of(const std::optional<std::string>& path) const {
  if (!path || sensitivities_.empty()) return kNoRule;
  const std::string normal = normal_path(*path);
  for (std::string_view part = normal;; part = part.substr(0, std::max<size_t>(part.rfind('/'), 1))) {
    for (const auto& [pattern, type] : sensitivities_) {
      if (pattern.matches(part)) return type;
    }
    if (part == "/" || !part.contains('/')) return kNoRule;
  }
}

std::shared_ptr<const RuleBook> LiveRules::at(Instant now) {
  const std::scoped_lock lock(mutex_);
  if (!own_ || now < due_) return book_;
  due_ = now + std::chrono::seconds(1);
  AuditRules rules = own_();
  if (rules.zones == last_.zones && rules.sensitivities == last_.sensitivities) return book_;
  last_ = rules;
  std::ranges::copy(fixed_.zones, std::back_inserter(rules.zones));
  std::ranges::copy(fixed_.sensitivities, std::back_inserter(rules.sensitivities));
  return book_ = std::make_shared<const RuleBook>(rules);
}

}  // namespace erne::hadoop
