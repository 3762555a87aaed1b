#include "foreign/sql_script.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace erne::foreign {
namespace {

struct Token {
  enum class Form : uint8_t { Word, Text, Other };

  Form form = Form::Other;
  Span span;

  [[nodiscard]] std::string unquoted() const { return replace_all(span.text().substr(1, span.size - 2), "''", "'"); }
};

/// The end of what a quote opens. Within, it is doubled.
std::optional<size_t> end_of_quoted(std::string_view text, size_t start) {
  for (size_t end = text.find(text[start], start + 1); end != std::string_view::npos;
       end = text.find(text[start], end + 2)) {
    if (end + 1 == text.size() || text[end + 1] != text[start]) return end + 1;
  }
  return std::nullopt;
}

/// Comments are left out. Hints look like them, and stay in a statement's text all the same.
Result<std::vector<Token>> tokens_of(const SourcePtr& file) {
  const std::string_view text = file->text;
  std::vector<Token> tokens;
  bool is_in_hint = false;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    const std::string_view rest = text.substr(start);
    const auto never_closed = [&](std::string_view what) {
      return error("syntax", "this {} is never closed", what).at({file, start, 1});
    };
    end = start + 1;
    if (rest.starts_with("--") || rest.starts_with("//")) {
      end = std::min(text.find_first_of("\r\n", start), text.size());
    } else if (rest.starts_with(is_in_hint ? "*/" : "/*+")) {
      is_in_hint = !is_in_hint;
      end = start + 2;
      tokens.push_back({Token::Form::Other, {file, start, 2}});
    } else if (rest.starts_with("/*")) {
      if (!rest.substr(2).contains("*/")) return never_closed("comment");
      end = text.find("*/", start + 2) + 2;
    } else if (rest[0] == '\'' || rest[0] == '`' || rest[0] == '"') {
      const std::optional<size_t> closed = end_of_quoted(text, start);
      if (!closed) return never_closed("quote");
      end = *closed;
      tokens.push_back({rest[0] == '\'' ? Token::Form::Text : Token::Form::Other, {file, start, end - start}});
    } else if (!is_space(rest[0])) {
      while (is_word_byte(rest[0]) && end < text.size() && is_word_byte(text[end])) ++end;
      tokens.push_back({is_word_byte(rest[0]) ? Token::Form::Word : Token::Form::Other, {file, start, end - start}});
    }
  }
  return tokens;
}

/// Takes those words off the front, if they are there.
bool take_words(std::span<const Token>& tokens, std::initializer_list<std::string_view> words) {
  const auto is_word = [](const Token& token, std::string_view word) {
    return equals_ignoring_case(token.span.text(), word);
  };
  if (tokens.size() < words.size() || !std::ranges::equal(tokens.first(words.size()), words, is_word)) return false;
  tokens = tokens.subspan(words.size());
  return true;
}

void find_secrets(std::span<const Token> tokens, SqlScript& script) {
  for (size_t index = 0; index + 2 < tokens.size(); ++index) {
    const auto& [name, sign, value] = std::tie(tokens[index], tokens[index + 1], tokens[index + 2]);
    if (name.form != Token::Form::Text || sign.span.text() != "=" || value.form != Token::Form::Text) continue;
    if (!is_secret_name(name.unquoted()) && mask_secrets(value.unquoted()) == value.unquoted()) continue;
    script.secrets.add(value.unquoted());
    script.secrets.add(value.span.text().substr(1, value.span.size - 2));
    script.secret_places.emplace_back(value.span.offset + 1, value.span.size - 2);
  }
}

/// Both `'name' = 'value'` and, as older scripts have it, `name=value`.
Status set_property(std::span<const Token> tokens, const Span& place, SqlScript& script) {
  if (tokens.size() == 3 && tokens[0].form == Token::Form::Text && tokens[1].span.text() == "=" &&
      tokens[2].form == Token::Form::Text) {
    script.properties[tokens[0].unquoted()] = tokens[2].unquoted();
    return {};
  }
  std::string name;
  std::string value;
  if (tokens.empty() || !RE2::FullMatch(tokens[0].span.through(tokens.back().span).text(),
                                        R"(([\w.$-]+)\s*=\s*'?([^\s']+)'?)", &name, &value))
    return error("syntax", "expected SET 'name' = 'value'").at({place.source, place.offset, 1});
  if (is_secret_name(name)) script.secrets.add(value);
  script.properties[name] = value;
  return {};
}

bool changes_what_lasts(std::span<const Token> tokens) {
  if (take_words(tokens, {"DROP", "TEMPORARY"})) return false;
  return std::ranges::any_of(std::array{"DROP", "ALTER", "TRUNCATE", "CALL", "DELETE", "UPDATE"},
                             [&](std::string_view word) { return take_words(tokens, {word}); });
}

Status add_statement(std::span<const Token> tokens, bool& has_insert, SqlScript& script) {
  // All inserts of a script are one job, so the brackets of a statement set say nothing more.
  if (!take_words(tokens, {"EXECUTE", "STATEMENT", "SET", "BEGIN"}) &&
      !take_words(tokens, {"BEGIN", "STATEMENT", "SET"}) && tokens.size() == 1)
    take_words(tokens, {"END"});
  if (std::span<const Token> rest = tokens; take_words(rest, {"EXECUTE", "INSERT"})) tokens = tokens.subspan(1);
  if (tokens.empty()) return {};
  const Span span = tokens[0].span.through(tokens.back().span);
  if (take_words(tokens, {"SET"})) return set_property(tokens, span, script);
  if (take_words(tokens, {"RESET"})) {
    if (tokens.empty()) {
      script.properties.clear();
    } else {
      script.properties.erase(tokens[0].form == Token::Form::Text
                                  ? tokens[0].unquoted()
                                  : std::string(tokens[0].span.through(tokens.back().span).text()));
    }
    return {};
  }
  if (has_insert && changes_what_lasts(tokens))
    return error("unsupported",
                 "this {} would run before the INSERT above it, since all INSERTs start last, as one job",
                 tokens[0].span.text())
        .at(tokens[0].span)
        .with_help("move it above the first INSERT, or into a script that is submitted afterwards");
  has_insert = has_insert || take_words(tokens, {"INSERT"});
  script.statements.push_back({std::string(span.text()), span});
  return {};
}

}  // namespace

Result<SqlScript> SqlScript::parse(const SourcePtr& file) {
  if (const size_t null = file->text.find('\0'); null != std::string::npos)
    return error("syntax", "{} has a null byte, at byte {}", file->name, null + 1).with_help("save it as UTF-8");
  SqlScript script;
  const auto read = [&]() -> Status {
    ERNE_ASSIGN(const std::vector<Token> tokens, tokens_of(file));
    find_secrets(tokens, script);
    bool has_insert = false;
    for (std::span<const Token> rest = tokens; !rest.empty();) {
      const size_t length =
          std::ranges::find(rest, ";", [](const Token& token) { return token.span.text(); }) - rest.begin();
      ERNE_TRY(add_statement(rest.first(length), has_insert, script));
      rest = rest.subspan(std::min(length + 1, rest.size()));
    }
    return {};
  };
  // A line is never quoted, since after a stray quote nothing tells which part of it is a password.
  if (const Status done = read(); !done)
    return error(done.error().code, "{}: {}", place_text(done.error().span), done.error().message)
        .with_help(done.error().help);
  if (script.statements.empty())
    return error("missing-section", "{} has no statement", file->name).with_help("a job needs an INSERT");
  return script;
}

}  // namespace erne::foreign
