#include "config/syntax.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/text.h"
#include "config/lexer.h"

namespace erne::config {
namespace {

using TokenKind = Token::Kind;

Syntax scalar(const Token& token) {
  Node node = Node::string(token.text, token.span);
  if (token.kind == TokenKind::Unquoted) {
    if (token.text == "null") node.form = Node::Form::Null;
    if (token.text == "true" || token.text == "false") node.form = Node::Form::Bool;
    if (is_json_number(token.text)) node.form = Node::Form::Number;
  }
  return {.form = token.kind == TokenKind::Space ? Syntax::Form::Space : Syntax::Form::Scalar, .node = std::move(node)};
}

Syntax container(Syntax::Form form, const Span& span) { return {.form = form, .node = {.span = span}}; }

class Parser {
 public:
  /// `prefix` is where an included file is put in place, and `includes` counts the files read for one document.
  Parser(const SourcePtr& source, Dialect dialect, Path prefix, size_t depth, size_t& includes,
         const Includer& includer)
      : lexer_(source),
        dialect_(dialect),
        prefix_(prefix),
        path_(std::move(prefix)),
        depth_(depth),
        includes_(includes),
        includer_(includer) {}

  Result<Syntax> document() {
    ERNE_TRY(advance());
    ERNE_TRY(skip_blank());
    const bool bare = !token_.is('{') && !token_.is('[') && !strict();
    ERNE_ASSIGN(Syntax root, bare ? object(token_.span, false) : piece());
    ERNE_TRY(skip_blank());
    if (token_.kind != TokenKind::End) return unexpected("the end of the file");
    return root;
  }

 private:
  static constexpr size_t kMostIncludes = 1000;

  [[nodiscard]] bool strict() const { return dialect_ == Dialect::Json; }

  Status advance() {
    ERNE_ASSIGN(token_, lexer_.next());
    if (token_.kind != TokenKind::Comment) return {};
    if (strict())
      return error("syntax", "JSON has no comments").at(token_.span).with_help("remove it, or name the file .conf");
    return advance();
  }

  Status skip_blank() {
    while (token_.kind == TokenKind::Space || token_.kind == TokenKind::Newline) ERNE_TRY(advance());
    return {};
  }

  [[nodiscard]] Error unexpected(std::string_view wanted) const {
    std::string found = token_.kind == TokenKind::Sign ? fmt::format("`{}`", token_.text) : "this";
    if (token_.kind == TokenKind::End) found = "the end of the file";
    if (token_.kind == TokenKind::Newline) found = "the end of the line";
    const bool needs_quotes = (token_.is(':') || token_.is('=')) && !strict();
    return error("syntax", "expected {}, and found {}", wanted, found)
        .at(token_.span)
        .with_help(needs_quotes ? "put a value that holds `:` or `=` in double quotes, and each option on its own line"
                                : "");
  }

  /// Reads entries up to `close`, or to the end of the file if that is 0. Commas or line breaks separate them.
  Status entries(const Span& opening, char close, const std::function<Status()>& entry) {
    if (++depth_ > kMostNesting)
      return error("too-deep", "values nest more than {} levels deep", kMostNesting).at(opening);
    const auto at_close = [&] { return token_.is(close) || token_.kind == TokenKind::End; };
    ERNE_TRY(skip_blank());
    while (!at_close()) {
      ERNE_TRY(entry());
      const bool new_line = token_.kind == TokenKind::Newline && !strict();
      ERNE_TRY(skip_blank());
      if (token_.is(',')) {
        ERNE_TRY(advance().and_then([&] { return skip_blank(); }));
        if (strict() && at_close()) return unexpected("a value after the comma");
      } else if (!new_line && !at_close()) {
        return unexpected(strict() ? "a comma" : "a comma or a new line");
      }
    }
    --depth_;
    if (close == 0) return {};
    if (!token_.is(close))
      return error("syntax", "this is never closed").at(opening).with_help(fmt::format("add the missing `{}`", close));
    return advance();
  }

  Result<Syntax> object(const Span& opening, bool braces) {
    Syntax result = container(Syntax::Form::Object, opening);
    std::set<std::string> keys;
    ERNE_TRY(entries(opening, braces ? '}' : 0, [&]() -> Status {
      ERNE_TRY(assignment(result));
      if (!strict() || keys.insert(result.assignments.back().key).second) return {};
      return error("syntax", "this key appears twice").at(result.assignments.back().key_span);
    }));
    return result;
  }

  Result<Syntax> list(const Span& opening) {
    Syntax result = container(Syntax::Form::List, opening);
    ERNE_TRY(entries(opening, ']',
                     [&] { return value().transform([&](Syntax item) { result.parts.push_back(std::move(item)); }); }));
    return result;
  }

  Status assignment(Syntax& into) {
    if (strict() && token_.kind != TokenKind::Quoted) return unexpected("a key in double quotes");
    if (token_.kind == TokenKind::Unquoted && token_.text == "include") return include(into);
    Span key_span = token_.span;
    ERNE_ASSIGN(const Path key, path(key_span));
    ERNE_TRY(skip_blank());
    const bool appends = token_.kind == TokenKind::PlusEquals && !strict();
    if (appends || token_.is(':') || (token_.is('=') && !strict())) {
      ERNE_TRY(advance().and_then([&] { return skip_blank(); }));
    } else if (strict() || !token_.is('{')) {
      return error("syntax", "this key has no value")
          .at(key_span)
          .with_help(strict() ? "write \"key\": value"
                              : "write key = value, and put a value that holds a comma in double quotes");
    }

    path_.insert(path_.end(), key.begin(), key.end());
    depth_ += key.size() - 1;
    ERNE_ASSIGN(Syntax assigned, value());
    depth_ -= key.size() - 1;
    if (appends) assigned = appended(std::move(assigned), key_span);
    path_.resize(path_.size() - key.size());

    for (size_t index = key.size() - 1; index > 0; --index) {
      Syntax outer = container(Syntax::Form::Object, key_span);
      outer.assignments.push_back({key[index], key_span, std::move(assigned)});
      assigned = std::move(outer);
    }
    into.assignments.push_back({key[0], key_span, std::move(assigned)});
    return {};
  }

  /// `a += b` means `a = ${?a} [b]`.
  [[nodiscard]] Syntax appended(Syntax item, const Span& span) const {
    Syntax whole = container(Syntax::Form::Concatenation, span);
    whole.parts.push_back(
        {.form = Syntax::Form::Substitution, .node = {.span = span}, .path = path_, .optional = true});
    whole.parts.push_back(container(Syntax::Form::List, span));
    whole.parts.back().parts.push_back(std::move(item));
    return whole;
  }

  /// Reads a key or the inside of a substitution, and widens `span` over it.
  Result<Path> path(Span& span) {
    Path elements(1);
    std::string spaces;
    bool started = false;
    const auto empty_element = [&] {
      return error("syntax", "this path has an empty part").at(span).with_help("put it in double quotes");
    };
    while (token_.kind == TokenKind::Quoted || token_.kind == TokenKind::Unquoted || token_.kind == TokenKind::Space) {
      if (token_.kind == TokenKind::Space) {
        if (started || elements.size() > 1) spaces = token_.text;
      } else {
        span = span.through(token_.span);
        const bool quoted = token_.kind == TokenKind::Quoted;
        const std::vector<std::string_view> pieces = quoted
                                                         ? std::vector<std::string_view>{token_.text}
                                                         : split(token_.text, dialect_ == Dialect::Hocon ? "." : "->");
        elements.back() += std::exchange(spaces, "");
        for (size_t index = 0; index < pieces.size(); ++index) {
          if (index > 0 && !std::exchange(started, false)) return empty_element();
          if (index > 0) elements.emplace_back();
          elements.back() += pieces[index];
          started = started || quoted || !pieces[index].empty();
        }
      }
      ERNE_TRY(advance());
    }
    if (!started) return elements.size() > 1 ? empty_element() : unexpected("a key");
    if (depth_ + elements.size() > kMostNesting)
      return error("too-deep", "values nest more than {} levels deep", kMostNesting).at(span);
    return elements;
  }

  Result<Syntax> value() {
    if (strict()) return piece();
    Syntax whole = container(Syntax::Form::Concatenation, token_.span);
    while (token_.kind != TokenKind::End && token_.kind != TokenKind::Newline && token_.kind != TokenKind::PlusEquals &&
           (token_.kind != TokenKind::Sign || token_.is('{') || token_.is('['))) {
      ERNE_ASSIGN(Syntax part, piece());
      whole.parts.push_back(std::move(part));
    }
    while (!whole.parts.empty() && whole.parts.back().form == Syntax::Form::Space) whole.parts.pop_back();
    if (whole.parts.empty()) return unexpected("a value");
    if (whole.parts.size() == 1) return std::move(whole.parts[0]);
    whole.node.span = whole.node.span.through(whole.parts.back().node.span);
    return whole;
  }

  Result<Syntax> piece() {
    const Token first = token_;
    const bool opens = first.is('{') || first.is('[');
    const bool json_literal = first.kind == TokenKind::Unquoted && scalar(first).node.form != Node::Form::String;
    if (strict() && !opens && !json_literal && first.kind != TokenKind::Quoted) return unexpected("a JSON value");
    ERNE_TRY(advance());
    if (opens) return first.is('{') ? object(first.span, true) : list(first.span);
    if (first.kind != TokenKind::Substitution && first.kind != TokenKind::OptionalSubstitution) return scalar(first);

    Syntax result = container(Syntax::Form::Substitution, first.span);
    result.optional = first.kind == TokenKind::OptionalSubstitution;
    ERNE_ASSIGN(result.path, path(result.node.span));
    if (!token_.is('}'))
      return unexpected("`}`").with_help(R"(a variable with a default goes in quotes: "${name:default}")");
    result.node.span = first.span.through(token_.span);
    if (!prefix_.empty()) {
      result.included_path = prefix_;
      result.included_path.insert(result.included_path.end(), result.path.begin(), result.path.end());
    }
    ERNE_TRY(advance());
    return result;
  }

  /// `include "x"`, `include file("x")`, or either inside `required(...)`.
  Status include(Syntax& into) {
    Span span = token_.span;
    std::string shape;
    std::string name;
    ERNE_TRY(advance());
    while (token_.kind == TokenKind::Quoted || token_.kind == TokenKind::Unquoted || token_.kind == TokenKind::Space) {
      if (token_.kind == TokenKind::Quoted) name = token_.text;
      if (token_.kind != TokenKind::Space) {
        shape += token_.kind == TokenKind::Quoted ? "*" : token_.text;
        span = span.through(token_.span);
      }
      ERNE_TRY(advance());
    }
    const bool required = shape.starts_with("required(") && shape.ends_with(")");
    if (required) shape = shape.substr(shape.find('(') + 1, shape.size() - shape.find('(') - 2);
    if (shape != "*" && shape != "file(*)") {
      return error("unsupported", "only files can be included").at(span).with_help(R"(write include "other.conf")");
    }
    if (++includes_ > kMostIncludes || depth_ >= kMostNesting) {
      return error("too-deep", "too many files are included")
          .at(span)
          .with_help("check whether a file includes itself");
    }
    const fs::path stem = shape == "*" ? fs::path(span.source->name).parent_path() / name : fs::path(name);
    for (const char* suffix : {"", ".conf", ".json"}) {
      const fs::path file = stem.string() + suffix;
      ERNE_ASSIGN(const SourcePtr source,
                  includer_(file).transform_error([&](Error cause) { return std::move(cause).at(span); }));
      if (!source) continue;
      ERNE_ASSIGN(Syntax included, Parser(source, dialect_, path_, depth_, includes_, includer_).document());
      if (included.form != Syntax::Form::Object)
        return error("syntax", "{} does not hold an object", file.string()).at(span);
      std::ranges::move(included.assignments, std::back_inserter(into.assignments));
      return {};
    }
    if (required) return error("missing-file", "there is no file {}", stem.string()).at(span);
    return {};
  }

  Lexer lexer_;
  Token token_;
  Dialect dialect_;
  Path prefix_;
  Path path_;
  size_t depth_;
  size_t& includes_;
  const Includer& includer_;
};

}  // namespace

Result<SourcePtr> include_from_disk(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) ? read_source(path) : nullptr;
}

Result<Syntax> parse_syntax(const SourcePtr& source, Dialect dialect, const Includer& includer) {
  size_t includes = 0;
  return Parser(source, dialect, {}, 0, includes, includer).document();
}

}  // namespace erne::config
