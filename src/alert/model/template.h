#pragma once

#include "alert/model/members.h"

namespace erne::alert {

/// The subject or the body of an alert, in the part of Velocity that docs/alerts.md lists.
class Template {
 public:
  /// Nothing for a name that is not known, which then stays as it is written.
  using Variables = std::function<std::optional<Json>(std::string_view name)>;

  struct Term {
    enum class Form : uint8_t { Literal, Variable, Member, Call, Operator, List };
    Form form = Form::Literal;
    std::string name;
    Json literal;
    std::vector<Term> arguments;
  };
  struct Part {
    enum class Form : uint8_t { Text, Reference, If, Each, Set };
    Form form = Form::Text;
    /// Also what a reference without a value shows, and the variable of Each and Set.
    std::string text;
    Term term;
    std::vector<Part> body;
    std::vector<Part> otherwise;
  };

  static constexpr size_t kLongestText = size_t{64} << 10U;

  static Result<Template> parse(std::string_view text);
  /// It is cut at kLongestText, and ends in `...` then.
  [[nodiscard]] std::string render(const Variables& variables) const;
  /// The variables that it reads and does not set itself.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<Part> parts_;
  std::vector<std::string> names_;
};

}  // namespace erne::alert
