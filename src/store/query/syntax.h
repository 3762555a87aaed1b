#pragma once

#include "store/query/plan.h"

namespace erne::store {

/// Reads the pieces that both grammars have. Its errors point into the text.
class Syntax {
 public:
  explicit Syntax(std::string_view text)
      : source_(std::make_shared<SourceText>("query", std::string(text))), text_(source_->text) {}

  /// Names are looked up in it.
  void use(TypePtr type) { type_ = std::move(type); }

  /// All of these skip blanks first. A word may be in any letter case.
  bool take(std::string_view sign);
  bool take_word(std::string_view word);
  [[nodiscard]] bool is_at(std::string_view sign);
  Status expect(std::string_view sign);
  Status expect_end();
  /// Empty if there is none.
  std::string_view name();
  std::optional<std::string> number();
  /// A number as it is written, or the content of a string.
  Result<std::string> literal();
  std::optional<Comparison> comparison();
  /// After its `@`.
  Result<Attribute> column();
  /// Takes `EXP{`, if that comes next.
  bool opens_formula();
  /// After that, up to and with the closing brace.
  Result<Formula> formula();
  Result<Function> function();
  Result<Having> having(Grouping& grouping);

  /// Each call of `nest` that succeeds needs one of `unnest`.
  Status nest();
  void unnest() { --depth_; }
  /// Counts one more condition or step of a formula.
  Status grow();

  [[nodiscard]] size_t position();
  [[nodiscard]] std::string_view text_since(size_t start) const { return trim_end(text_.substr(start, at_ - start)); }
  [[nodiscard]] Span span_since(size_t start) const { return {source_, start, text_since(start).size()}; }
  [[nodiscard]] Error expected(std::string_view what);

 private:
  static std::string_view trim_end(std::string_view text);
  Result<Formula> chain(bool of_products);
  Result<Formula> factor();
  Result<Formula> primary();
  Result<Formula> numeric_column();
  Result<Having> having_chain(Grouping& grouping, bool needs_all);
  Result<Having> having_atom(Grouping& grouping);

  SourcePtr source_;
  std::string_view text_;
  TypePtr type_;
  size_t at_ = 0;
  size_t depth_ = 0;
  size_t steps_ = 0;
};

/// Fails for one that has no text to be grouped under.
Status check_groupable(const Attribute& column);
Result<Formula> formula_of(const Attribute& column);

}  // namespace erne::store
