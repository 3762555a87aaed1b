#pragma once

#include <functional>

#include "alert/model/json.h"
#include "base/diagnostics.h"

namespace erne::alert {

/// All mistakes as one error, or else the warnings and notes as one text.
Result<std::string> verdict(const Diagnostics& diagnostics);
/// ISO 8601 such as `PT10M`, or as a job file has it, such as `10m`. In milliseconds.
std::optional<int64_t> parse_period(std::string_view text);

/// Reads one object of a definition, and makes its normal form, which has every member in the order of the calls.
/// Numbers and booleans may be strings, as they are in YAML and in Eagle's own forms.
class Members {
 public:
  using Reader = std::function<void(Members&)>;

  /// `path` names the object in messages.
  Members(const Json& given, std::string path, Severity unknown, Diagnostics& diagnostics);

  std::string text(std::string_view name, std::string_view fallback = "");
  std::string required(std::string_view name);
  /// Of 1 to `longest` characters, none of them a control character.
  std::string identifier(std::string_view name, size_t longest, std::string_view fallback = "");
  bool flag(std::string_view name, bool fallback);
  int64_t number(std::string_view name, int64_t fallback, int64_t least, int64_t most);
  /// In any letter case.
  size_t choice(std::string_view name, std::span<const std::string_view> choices, size_t fallback);
  std::vector<std::string> texts(std::string_view name);
  const Json& any(std::string_view name);
  /// An object with any members.
  Json map(std::string_view name);
  /// `read` is not called for one that is absent.
  void object(std::string_view name, const Reader& read);
  void objects(std::string_view name, const Reader& read);
  /// Those that a server adds to what it returns.
  void skip(std::initializer_list<std::string_view> names);

  [[nodiscard]] bool has(std::string_view name) const { return !member_of(given_, name).is_null(); }
  void set(std::string_view name, Json value) { normal_[name] = std::move(value); }
  void rename(std::string path) { path_ = std::move(path); }
  void fail(std::string_view name, Error mistake) { say(Severity::Error, name, std::move(mistake)); }
  void note(std::string_view name, Error remark) { say(Severity::Note, name, std::move(remark)); }
  /// Reports the members that nothing has asked for.
  Json finish();

 private:
  const Json& take(std::string_view name);
  void say(Severity severity, std::string_view name, Error detail);
  Json inner(const Json& given, std::string_view name, const Reader& read);

  const Json& given_;
  std::string path_;
  Severity unknown_;
  Diagnostics& diagnostics_;
  Json normal_ = Json::object();
  std::vector<std::string> asked_;
};

}  // namespace erne::alert
