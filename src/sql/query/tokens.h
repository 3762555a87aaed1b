#pragma once

#include <span>

#include "sql/query/syntax.h"

namespace erne::sql {

struct Token {
  enum class Form : uint8_t { Word, QuotedName, Number, Text, Sign, End };

  Form form = Form::End;
  /// Without quotes.
  std::string text;
  Extent extent;

  /// Whether it is this sign, or this word in any letter case.
  [[nodiscard]] bool is(std::string_view spelling) const;
  /// Whether it is a word that only backticks make a name.
  [[nodiscard]] bool is_reserved() const;
  [[nodiscard]] bool is_name() const { return form == Form::QuotedName || (form == Form::Word && !is_reserved()); }
};

/// The last is an End.
Result<std::vector<Token>> tokenize(const config::Node& query);
/// With the usual spaces, and keywords in capitals. That is how an item without a name gets one.
std::string spell(std::span<const Token> tokens, std::string_view query);

}  // namespace erne::sql
