#include <algorithm>

#include "base/text.h"
#include "sql/query/tokens.h"

namespace erne::sql {
namespace {

constexpr size_t kMostNesting = 100;
constexpr size_t kMostHeight = 500;

class Parser {
 public:
  Parser(const config::Node& source, std::vector<Token> tokens) : source_(source), tokens_(std::move(tokens)) {}

  Result<Query> query() {
    Query query;
    ERNE_TRY(expect("SELECT"));
    do {
      ERNE_ASSIGN(query.items.emplace_back(), item());
    } while (take(","));
    ERNE_TRY(expect("FROM"));
    do {
      ERNE_ASSIGN(query.table, name("the name of a table, such as dual"));
    } while (take("."));
    for (const size_t owner : star_owners_) {
      if (!equals_ignoring_case(tokens_[owner].text, query.table))
        return error("unsupported", "only the table can stand before `.*`")
            .at(span_of(source_, tokens_[owner].extent))
            .with_help("name each field of a row, as in address.city");
    }
    while (take("LATERAL")) {
      ERNE_ASSIGN(query.views.emplace_back(), lateral_view());
    }
    if (take("WHERE")) {
      ERNE_ASSIGN(query.condition, expression());
    }
    take(";");
    if (peek().form != Token::Form::End)
      return expected(query.condition ? "the end of the query" : "LATERAL VIEW, WHERE or the end of the query");
    return query;
  }

 private:
  using Form = Term::Form;
  using Level = Result<Term> (Parser::*)();

  [[nodiscard]] const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  [[nodiscard]] size_t here() const { return peek().extent.begin; }
  [[nodiscard]] Extent since(size_t begin) const { return {begin, tokens_[next_ - 1].extent.end}; }

  bool take(std::string_view spelling) {
    const bool found = peek().is(spelling);
    next_ += found ? 1 : 0;
    return found;
  }
  /// Empty if none is next.
  std::string_view take_one(std::initializer_list<std::string_view> spellings) {
    const auto* found = std::ranges::find_if(spellings, [&](std::string_view spelling) { return take(spelling); });
    return found != spellings.end() ? *found : "";
  }
  Status expect(std::string_view spelling) {
    return take(spelling) ? Status() : expected(fmt::format("`{}`", spelling));
  }

  [[nodiscard]] Error expected(std::string_view what) const {
    const Span span = span_of(source_, peek().extent);
    for (const std::string_view word :
         {"DISTINCT", "JOIN", "UNION", "GROUP BY", "ORDER BY", "LIMIT", "HAVING", "SELECT"}) {
      if (!peek().is(word.substr(0, word.find(' ')))) continue;
      return error("unsupported", "Sql takes one row at a time, so it has no {}", word == "SELECT" ? "subquery" : word)
          .at(span)
          .with_help("chain several transforms, or use Policy for joins, groups and order");
    }
    return error("syntax", "expected {}{}", what, peek().form == Token::Form::End ? ", and the query ends" : "")
        .at(span)
        .with_help(peek().is_reserved() ? "a column that is called like a keyword needs backticks" : "");
  }

  Result<std::string> name(std::string_view what) {
    if (!peek().is_name()) return expected(what);
    return tokens_[next_++].text;
  }

  Result<Query::Item> item() {
    if (peek(1).is(".") && peek(2).is("*")) {
      star_owners_.push_back(next_);
      next_ += 2;
    }
    if (take("*")) return Query::Item();
    const size_t first = next_;
    ERNE_ASSIGN(Term value, expression());
    std::string label = value.form == Form::Column
                            ? value.path.back()
                            : spell(std::span(tokens_).subspan(first, next_ - first), source_.text);
    const bool is_named = take("AS");
    if (is_named && (peek().form == Token::Form::End || peek().form == Token::Form::Sign || peek().is("FROM")))
      return expected("a name");
    if (is_named || peek().is_name() || peek().form == Token::Form::Text) label = tokens_[next_++].text;
    return Query::Item{std::move(value), std::move(label)};
  }

  Result<Query::LateralView> lateral_view() {
    Query::LateralView view;
    ERNE_TRY(expect("VIEW"));
    view.is_outer = take("OUTER");
    ERNE_TRY(expect("EXPLODE"));
    ERNE_TRY(expect("("));
    ERNE_ASSIGN(view.array, expression());
    ERNE_TRY(expect(")"));
    // Hive names the view too.
    if (peek().is_name() && peek(1).is("AS")) ++next_;
    take("AS");
    ERNE_ASSIGN(view.name, name("a name for the elements"));
    return view;
  }

  /// It ends with the last token that was taken.
  template <class... Terms>
  Result<Term> call(std::string_view function, size_t begin, Terms... arguments) {
    std::vector<Term> all;
    (all.push_back(std::move(arguments)), ...);
    return call_with(function, begin, std::move(all));
  }

  Result<Term> call_with(std::string_view function, size_t begin, std::vector<Term> arguments) {
    Term made{Form::Call, std::string(function), std::move(arguments), since(begin)};
    for (const Term& argument : made.arguments) made.height = std::max(made.height, argument.height + 1);
    if (made.height > kMostHeight) return too_deep(kMostHeight);
    return made;
  }

  [[nodiscard]] Error too_deep(size_t limit) const {
    return error("too-large", "this expression is more than {} levels deep", limit)
        .at(span_of(source_, peek().extent))
        .with_help("compute a part of it in an earlier transform");
  }

  Result<Term> nested(Level level) {
    if (++nesting_ > kMostNesting) return too_deep(kMostNesting);
    Result<Term> inner = (this->*level)();
    --nesting_;
    return inner;
  }

  /// All operands become the arguments of one call.
  Result<Term> list_of(std::string_view sign, std::string_view function, Level operand) {
    const size_t begin = here();
    std::vector<Term> parts;
    do {
      ERNE_ASSIGN(parts.emplace_back(), (this->*operand)());
    } while (take(sign));
    return parts.size() == 1 ? std::move(parts[0]) : call_with(function, begin, std::move(parts));
  }

  Result<Term> chain_of(std::initializer_list<std::string_view> signs, Level operand) {
    const size_t begin = here();
    ERNE_ASSIGN(Term left, (this->*operand)());
    for (std::string_view sign; !(sign = take_one(signs)).empty();) {
      ERNE_ASSIGN(Term right, (this->*operand)());
      ERNE_ASSIGN(left, call(sign, begin, std::move(left), std::move(right)));
    }
    return left;
  }

  Result<Term> expression() { return nested(&Parser::disjunction); }
  Result<Term> disjunction() { return list_of("OR", "OR", &Parser::conjunction); }
  Result<Term> conjunction() { return list_of("AND", "AND", &Parser::negation); }
  Result<Term> concatenation() { return list_of("||", "CONCAT", &Parser::sum); }
  Result<Term> sum() { return chain_of({"+", "-"}, &Parser::product); }
  Result<Term> product() { return chain_of({"*", "/", "%"}, &Parser::signed_value); }

  Result<Term> negation() {
    const size_t begin = here();
    if (!take("NOT")) return predicate();
    ERNE_ASSIGN(Term inner, nested(&Parser::negation));
    return call("NOT", begin, std::move(inner));
  }

  Result<Term> predicate() {
    const size_t begin = here();
    ERNE_ASSIGN(Term left, concatenation());
    if (const std::string_view sign = take_one({"=", "==", "!=", "<>", "<", "<=", ">", ">="}); !sign.empty()) {
      ERNE_ASSIGN(Term right, concatenation());
      ERNE_ASSIGN(left, call(sign == "==" ? "=" : sign, begin, std::move(left), std::move(right)));
    }
    if (take("IS")) return test_of(std::move(left), begin);
    const bool negated = take("NOT");
    const std::string_view word = take_one({"IN", "BETWEEN", "LIKE"});
    if (word.empty()) return negated ? expected("IN, BETWEEN or LIKE") : Result<Term>(std::move(left));
    std::vector<Term> parts;
    parts.push_back(std::move(left));
    if (word == "IN") {
      ERNE_TRY(expect("("));
      ERNE_TRY(arguments_into(parts));
    } else {
      ERNE_ASSIGN(parts.emplace_back(), concatenation());
      if (word == "BETWEEN") ERNE_TRY(expect("AND"));
      if (word == "BETWEEN" || take("ESCAPE")) {
        ERNE_ASSIGN(parts.emplace_back(), concatenation());
      }
    }
    return call_with(fmt::format("{}{}", negated ? "NOT " : "", word), begin, std::move(parts));
  }

  Result<Term> test_of(Term value, size_t begin) {
    const bool negated = take("NOT");
    const std::string_view word = take_one({"NULL", "TRUE", "FALSE"});
    if (word.empty()) return expected("NULL, TRUE or FALSE");
    ERNE_ASSIGN(Term test, word == "NULL" ? call("IS NULL", begin, std::move(value))
                                          : call("=", begin, std::move(value), Term{Form::Boolean, std::string(word)}));
    return negated ? call("NOT", begin, std::move(test)) : std::move(test);
  }

  Result<Term> signed_value() {
    const size_t begin = here();
    const std::string_view sign = take_one({"-", "+"});
    if (sign == "-" && peek().form == Token::Form::Number)
      return Term{Form::Number, "-" + tokens_[next_++].text, {}, since(begin)};
    ERNE_ASSIGN(Term value, sign.empty() ? primary() : nested(&Parser::signed_value));
    if (sign == "-") return call("MINUS SIGN", begin, std::move(value));
    while (peek().is("AT") && peek(1).is("TIME") && peek(2).is("ZONE")) {
      next_ += 3;
      ERNE_ASSIGN(Term zone, primary());
      ERNE_ASSIGN(value, call("AT TIME ZONE", begin, std::move(value), std::move(zone)));
    }
    return value;
  }

  Term literal(Form form) {
    const Token& token = tokens_[next_++];
    return {form, token.text, {}, token.extent};
  }

  Result<Term> primary() {
    const size_t begin = here();
    const Token& token = peek();
    if (token.form == Token::Form::Number) return literal(Form::Number);
    if (token.form == Token::Form::Text) return literal(Form::Text);
    if (token.is("NULL")) return literal(Form::Null);
    if (token.is("TRUE") || token.is("FALSE")) return literal(Form::Boolean);
    if (take("CASE")) return case_expression(begin);
    if (take("(")) {
      ERNE_ASSIGN(Term inner, expression());
      return expect(")").transform([&] { return std::move(inner); });
    }
    if (!token.is_name()) return expected("a value");
    if (token.form == Token::Form::Word && peek(1).is("(")) return function_call();
    if (!take_one({"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP"}).empty()) return call(token.text, begin);
    if (peek(1).form == Token::Form::Text && (token.is("DATE") || token.is("TIME") || token.is("TIMESTAMP"))) {
      ERNE_ASSIGN(const Type type, type_name());
      return cast_of(literal(Form::Text), type, Form::Cast, begin);
    }
    Term column{Form::Column};
    do {
      if (peek().form != Token::Form::Word && !peek().is_name()) return expected("the name of a field");
      column.path.push_back(tokens_[next_++].text);
    } while (column.path.size() <= kMostNesting && take("."));
    column.extent = since(begin);
    return column;
  }

  /// Up to and with the closing parenthesis.
  Status arguments_into(std::vector<Term>& arguments) {
    do {
      ERNE_ASSIGN(arguments.emplace_back(), expression());
    } while (take(","));
    return take(")") ? Status() : expected("`,` or `)`");
  }

  Result<Term> function_call() {
    const size_t begin = here();
    std::string function = peek().text;
    const std::string known = to_upper(function);
    next_ += 2;
    if (known == "CAST" || known == "TRY_CAST") {
      ERNE_ASSIGN(Term value, expression());
      ERNE_TRY(expect("AS"));
      ERNE_ASSIGN(const Type type, type_name());
      ERNE_TRY(expect(")"));
      return cast_of(std::move(value), type, known == "CAST" ? Form::Cast : Form::TryCast, begin);
    }
    if (known == "COUNT") take("*");
    std::vector<Term> arguments;
    if (take(")")) return call(function, begin);
    if (known == "EXTRACT" && peek(1).is("FROM")) {
      arguments.push_back(literal(Form::Text));
      ++next_;
    }
    if (known == "TRIM" && !peek(1).is(")") && !peek(1).is(",")) {
      const std::string_view side = take_one({"LEADING", "TRAILING", "BOTH"});
      function = side == "LEADING" ? "LTRIM" : side == "TRAILING" ? "RTRIM" : function;
      if (!side.empty()) take("FROM");
    }
    // The standard has words between the arguments of some functions.
    for (bool more = true; more;) {
      ERNE_ASSIGN(arguments.emplace_back(), known == "POSITION" ? nested(&Parser::concatenation) : expression());
      if (known == "TRIM" && take("FROM")) {
        ERNE_TRY(arguments_into(arguments));
        std::ranges::reverse(arguments);
        return call_with(function, begin, std::move(arguments));
      }
      more = take(",") || (known == "POSITION" && take("IN")) ||
             (known.starts_with("SUBSTR") && (take("FROM") || take("FOR")));
    }
    if (!take(")")) return expected("`,` or `)`");
    return call_with(function, begin, std::move(arguments));
  }

  Result<Term> cast_of(Term value, const Type& type, Form form, size_t begin) {
    ERNE_ASSIGN(Term made, call("CAST", begin, std::move(value)));
    made.form = form;
    made.type = type;
    return made;
  }

  Result<Type> type_name() {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kOtherNames{{{"VARCHAR", "string"},
                                                                                        {"TEXT", "string"},
                                                                                        {"INTEGER", "int"},
                                                                                        {"BINARY", "bytes"},
                                                                                        {"VARBINARY", "bytes"},
                                                                                        {"DATETIME", "timestamp"},
                                                                                        {"REAL", "float"},
                                                                                        {"BOOL", "boolean"},
                                                                                        {"NUMERIC", "decimal"}}};
    const size_t begin = here();
    ERNE_ASSIGN(std::string spelled, name("a type"));
    for (const auto& [other, own] : kOtherNames) spelled = equals_ignoring_case(spelled, other) ? own : spelled;
    if (equals_ignoring_case(spelled, "double")) take("PRECISION");
    std::vector<std::string> numbers;
    if (take("(")) {
      do {
        if (peek().form != Token::Form::Number) return expected("a number");
        numbers.push_back(tokens_[next_++].text);
      } while (take(","));
      ERNE_TRY(expect(")"));
    }
    // The length of a VARCHAR cuts nothing.
    if (equals_ignoring_case(spelled, "string")) numbers.clear();
    if (numbers.size() == 1) numbers.emplace_back("0");
    return parse_type(numbers.empty() ? spelled : fmt::format("{}({})", spelled, join(numbers)))
        .transform_error([&](Error failure) { return std::move(failure).at(span_of(source_, since(begin))); });
  }

  Result<Term> case_expression(size_t begin) {
    std::vector<Term> parts;
    const bool has_subject = !peek().is("WHEN");
    if (has_subject) {
      ERNE_ASSIGN(parts.emplace_back(), expression());
    }
    ERNE_TRY(expect("WHEN"));
    do {
      ERNE_ASSIGN(parts.emplace_back(), expression());
      ERNE_TRY(expect("THEN"));
      ERNE_ASSIGN(parts.emplace_back(), expression());
    } while (take("WHEN"));
    ERNE_ASSIGN(parts.emplace_back(), take("ELSE") ? expression() : Term());
    ERNE_TRY(expect("END"));
    return call_with(has_subject ? "CASE X WHEN" : "CASE WHEN", begin, std::move(parts));
  }

  const config::Node& source_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  /// The tokens that stand before a `.*`.
  std::vector<size_t> star_owners_;
  size_t nesting_ = 0;
};

}  // namespace

Result<Query> parse_query(const config::Node& query) {
  ERNE_ASSIGN(std::vector<Token> tokens, tokenize(query));
  return Parser(query, std::move(tokens)).query();
}

}  // namespace erne::sql
