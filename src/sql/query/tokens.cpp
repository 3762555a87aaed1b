#include "sql/query/tokens.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"

namespace erne::sql {
namespace {

using Form = Token::Form;

bool is_curly_quote(std::string_view text) {
  return std::ranges::any_of(std::array{"‘", "’", "“", "”"}, [&](const char* sign) { return text.starts_with(sign); });
}

size_t space_size(std::string_view text) {
  if (text.starts_with("--")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*") && text.find("*/", 2) != std::string_view::npos) return text.find("*/", 2) + 2;
  return text.starts_with("\u00A0") ? 2 : is_space(text[0]) ? 1 : 0;
}

size_t number_size(std::string_view text) {
  const auto after_digits = [&](size_t at) { return std::min(text.find_first_not_of("0123456789", at), text.size()); };
  size_t end = after_digits(0);
  if (text.substr(end).starts_with('.')) end = after_digits(end + 1);
  if (text.substr(0, end) == ".") return 0;
  if (end == 0 || end + 1 >= text.size() || (text[end] | 0x20) != 'e') return end;
  const size_t exponent = end + (text[end + 1] == '+' || text[end + 1] == '-' ? 2 : 1);
  return after_digits(exponent) > exponent ? after_digits(exponent) : end;
}

size_t word_size(std::string_view text) {
  size_t end = 0;
  while (end < text.size() && !is_curly_quote(text.substr(end)) && !text.substr(end).starts_with("\u00A0") &&
         (is_word_byte(text[end]) || text[end] == '$' || (text[end] & 0x80) != 0))
    ++end;
  return end;
}

/// Its extent counts from the start of `text`.
Result<Token> first_token(std::string_view text) {
  const char first = text[0];
  if (first == '\'' || first == '"' || first == '`') {
    size_t end = text.find(first, 1);
    while (end != std::string_view::npos && text.substr(end + 1).starts_with(first)) end = text.find(first, end + 2);
    if (end == std::string_view::npos) return error("syntax", "this quote is never closed");
    return Token{first == '\'' ? Form::Text : Form::QuotedName,
                 replace_all(text.substr(1, end - 1), std::string(2, first), {&first, 1}),
                 {0, end + 1}};
  }
  const auto token = [&](Form form, size_t size) { return Token{form, std::string(text.substr(0, size)), {0, size}}; };
  if (number_size(text) > 0 && number_size(text) >= word_size(text)) return token(Form::Number, number_size(text));
  if (word_size(text) > 0) return token(Form::Word, word_size(text));
  for (const std::string_view sign : {"<=", ">=", "<>", "!=", "||", "=="}) {
    if (text.starts_with(sign)) return token(Form::Sign, 2);
  }
  if (std::string_view("+-*/%=<>(),.;").contains(first)) return token(Form::Sign, 1);
  return error("syntax", "{} has no meaning here", quote(first_character(text)))
      .with_help(is_curly_quote(text) ? "write straight quotes: 'text'" : "put a name with such a sign in backticks");
}

}  // namespace

bool Token::is(std::string_view spelling) const {
  return (form == Form::Word || form == Form::Sign) && equals_ignoring_case(text, spelling);
}

bool Token::is_reserved() const {
  static const std::vector<std::string_view> kReserved = split(
      "AND AS BETWEEN CASE DISTINCT ELSE FALSE FROM HAVING IN IS JOIN LATERAL LIKE NOT NULL OR SELECT THEN TRUE "
      "UNION WHEN WHERE",
      " ");
  return std::ranges::any_of(kReserved, [&](std::string_view word) { return is(word); });
}

Result<std::vector<Token>> tokenize(const config::Node& query) {
  constexpr size_t kLongestQuery = size_t{1} << 20U;
  const std::string_view text = query.text;
  if (text.size() > kLongestQuery)
    return error("too-large", "a query has at most {} MiB", kLongestQuery >> 20U).at(query.span);
  // Its literals become strings, which every function takes to be UTF-8.
  if (const size_t bad = find_invalid_utf8(text); bad != std::string_view::npos)
    return error("encoding", "this byte is not UTF-8").at(span_of(query, {bad, bad + 1}));
  std::vector<Token> tokens;
  for (size_t at = 0; at < text.size();) {
    if (const size_t space = space_size(text.substr(at)); space > 0) {
      at += space;
      continue;
    }
    Result<Token> token = text.substr(at).starts_with("/*") ? error("syntax", "this comment is never closed")
                                                            : first_token(text.substr(at));
    if (!token) return std::move(token.error()).at(span_of(query, {at, at + 1}));
    token->extent = {at, at + token->extent.end};
    at = token->extent.end;
    tokens.push_back(std::move(*token));
  }
  tokens.push_back({.extent = {text.size(), text.size()}});
  return tokens;
}

std::string spell(std::span<const Token> tokens, std::string_view query) {
  std::string out;
  for (size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    const Token& before = tokens[std::max<size_t>(index, 1) - 1];
    const bool after_sign =
        (before.is("-") || before.is("+")) &&
        (index == 1 || (index > 1 && ((tokens[index - 2].form == Form::Sign && !tokens[index - 2].is(")")) ||
                                      tokens[index - 2].is_reserved())));
    const bool is_close = index == 0 || after_sign || before.is("(") || before.is(".") || token.is(")") ||
                          token.is(",") || token.is(".") || (token.is("(") && before.is_name());
    const std::string_view written = query.substr(token.extent.begin, token.extent.end - token.extent.begin);
    const bool is_keyword = (token.is_reserved() || token.is("END")) && !token.is("true") && !token.is("false");
    out.append(is_close ? "" : " ").append(is_keyword ? to_upper(written) : std::string(written));
  }
  return out;
}

}  // namespace erne::sql
