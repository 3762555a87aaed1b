#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/secrets.h"

namespace erne {

enum class Severity : uint8_t { Note, Warning, Error };

struct Diagnostic {
  Severity severity;
  Error detail;
};

/// Collects everything that is wrong with an input, so that one run reports it all.
class Diagnostics {
 public:
  /// Those that the input turned out to hold. Whoever prints about it masks them.
  Secrets secrets;
  /// The table that messages are about for now, if there are several.
  std::string subject;

  void add(Severity severity, Error detail);
  void fail(Error detail) { add(Severity::Error, std::move(detail)); }
  void warn(Error detail) { add(Severity::Warning, std::move(detail)); }
  void note(Error detail) { add(Severity::Note, std::move(detail)); }

  /// Records the error of `result`, if any, and returns whether it holds a value.
  template <class T>
  bool accept(const Result<T>& result) {
    if (!result) fail(result.error());
    return result.has_value();
  }

  /// It grows with each `fail`, while `all` holds one that is repeated only once.
  [[nodiscard]] size_t errors() const { return errors_; }
  [[nodiscard]] size_t distinct_errors() const {
    return std::ranges::count(all_, Severity::Error, &Diagnostic::severity);
  }
  /// Whether each error is one of the world, which may be gone later.
  [[nodiscard]] bool may_pass() const {
    return std::ranges::all_of(
        all_, [](const Diagnostic& said) { return said.severity != Severity::Error || said.detail.transient; });
  }
  [[nodiscard]] const std::vector<Diagnostic>& all() const { return all_; }
  /// All diagnostics in the order of their places.
  [[nodiscard]] std::string render() const;

 private:
  std::vector<Diagnostic> all_;
  std::set<std::tuple<const SourceText*, size_t, std::string>> said_;
  size_t errors_ = 0;
};

/// Such as `job.conf:3:14`, for a span that has a source.
std::string place_text(const Span& span);

/// The message, then the source line with a caret, then the advice. Secrets on that line are masked.
std::string render(const Error& detail, Severity severity = Severity::Error);

}  // namespace erne
