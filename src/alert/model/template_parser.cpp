#include <set>

#include "alert/model/template.h"
#include "base/text.h"

namespace erne::alert {
namespace {

class TemplateParser {
 public:
  using Term = Template::Term;
  using Part = Template::Part;

  explicit TemplateParser(std::string_view text) : text_(text), rest_(text) {}

  Result<std::vector<Part>> all() {
    std::vector<Part> parts;
    ERNE_ASSIGN(const std::string end, block(parts));
    if (!end.empty()) return mistake(fmt::format("`#{}` has no `#if` or `#foreach` before it", end));
    return parts;
  }

  [[nodiscard]] std::vector<std::string> free_names() const {
    std::vector<std::string> names;
    std::ranges::set_difference(read_, bound_, std::back_inserter(names));
    return names;
  }

 private:
  /// It also counts each link of a chain, since those nest as deeply.
  static constexpr size_t kDeepest = 100;

  [[nodiscard]] Error mistake(std::string_view what) const {
    return error("syntax", "{}, at character {}", what,
                 count_characters(text_.substr(0, text_.size() - rest_.size())) + 1);
  }

  Status descend() {
    return ++depth_ > kDeepest ? Status(mistake(fmt::format("it nests more than {} deep", kDeepest))) : Status();
  }

  bool take(std::string_view sign) {
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  bool take_token(std::string_view sign) {
    while (!rest_.empty() && is_space(rest_[0])) rest_.remove_prefix(1);
    const bool word_goes_on = is_letter(sign[0]) && rest_.size() > sign.size() && is_word_byte(rest_[sign.size()]);
    return !word_goes_on && take(sign);
  }

  Status expect(std::string_view sign) {
    return take_token(sign) ? Status() : mistake(fmt::format("expected `{}`", sign));
  }

  static bool starts_name(std::string_view text) { return !text.empty() && (is_letter(text[0]) || text[0] == '_'); }

  std::string word() {
    std::string name(rest_.begin(), std::ranges::find_if_not(rest_, is_word_byte));
    rest_.remove_prefix(name.size());
    return name;
  }

  void skip_past(std::string_view end) {
    rest_.remove_prefix(std::min(rest_.find(end), rest_.size()));
    take(end);
  }

  /// A directive takes the end of its line with it.
  void end_line() {
    const size_t end = rest_.find_first_not_of(" \t\r");
    if (end != std::string_view::npos && rest_[end] == '\n') rest_.remove_prefix(end + 1);
  }

  [[nodiscard]] bool at_reference() const {
    std::string_view ahead = rest_;
    if (!ahead.starts_with('$')) return false;
    ahead.remove_prefix(1);
    for (const char sign : {'!', '{'}) ahead.remove_prefix(ahead.starts_with(sign) ? 1 : 0);
    return starts_name(ahead);
  }

  /// Empty if none begins here.
  std::string directive() {
    const std::string_view before = rest_;
    const bool is_braced = take("#{");
    std::string name = is_braced || take("#") ? word() : "";
    if (std::ranges::contains(std::array{"if", "elseif", "else", "end", "foreach", "set"}, name) &&
        (!is_braced || take("}")))
      return name;
    if (std::ranges::contains(std::array{"macro", "include", "parse", "evaluate", "define"}, name) && take_token("("))
      return name;
    rest_ = before;
    return "";
  }

  /// Gives the directive that ended it, if one did.
  Result<std::string> block(std::vector<Part>& parts) {
    ERNE_TRY(descend());
    while (!rest_.empty()) {
      if (take("##")) {
        skip_past("\n");
      } else if (take("#*")) {
        skip_past("*#");
      } else if (const std::string_view start = rest_; at_reference()) {
        ERNE_ASSIGN(Term term, reference());
        const std::string_view written = start.substr(0, start.size() - rest_.size());
        parts.push_back(
            {Part::Form::Reference, written.starts_with("$!") ? "" : std::string(written), std::move(term)});
      } else if (std::string name = directive(); name == "end" || name.starts_with("else")) {
        if (name != "elseif") end_line();
        --depth_;
        return name;
      } else if (!name.empty()) {
        ERNE_ASSIGN(parts.emplace_back(), name == "if" ? condition() : assignment(name));
      } else {
        if (rest_.starts_with("\\$") || rest_.starts_with("\\#")) rest_.remove_prefix(1);
        if (parts.empty() || parts.back().form != Part::Form::Text) parts.emplace_back();
        parts.back().text += rest_[0];
        rest_.remove_prefix(1);
      }
    }
    return "";
  }

  Result<Part> condition() {
    Part part{Part::Form::If};
    ERNE_TRY(descend());
    ERNE_TRY(expect("("));
    ERNE_ASSIGN(part.term, expression());
    ERNE_TRY(expect(")"));
    end_line();
    ERNE_ASSIGN(std::string end, block(part.body));
    if (end == "elseif") {
      ERNE_ASSIGN(part.otherwise.emplace_back(), condition());
      end = "end";
    } else if (end == "else") {
      ERNE_ASSIGN(end, block(part.otherwise));
    }
    if (end != "end") return mistake("an `#if` lacks its `#end`");
    --depth_;
    return part;
  }

  Result<Part> assignment(std::string_view name) {
    if (name != "set" && name != "foreach") return mistake(fmt::format("`#{}` is not supported", name));
    Part part{name == "set" ? Part::Form::Set : Part::Form::Each};
    ERNE_TRY(expect("("));
    ERNE_TRY(expect("$"));
    const bool is_braced = take("{");
    bound_.insert({part.text = word(), "foreach", "velocityCount"});
    if (is_braced) ERNE_TRY(expect("}"));
    ERNE_TRY(expect(name == "set" ? "=" : "in"));
    ERNE_ASSIGN(part.term, expression());
    ERNE_TRY(expect(")"));
    end_line();
    if (name == "set") return part;
    ERNE_ASSIGN(const std::string end, block(part.body));
    if (end != "end") return mistake("a `#foreach` lacks its `#end`");
    return part;
  }

  Status arguments(Term& term, std::string_view end) {
    if (take_token(end)) return {};
    for (bool more = true; more; more = take_token(",")) {
      ERNE_ASSIGN(term.arguments.emplace_back(), expression());
    }
    return expect(end);
  }

  static Term around(Term inner, Term::Form form, std::string name) {
    Term outer{form, std::move(name)};
    outer.arguments.push_back(std::move(inner));
    return outer;
  }

  Result<Term> reference() {
    const size_t depth = depth_;
    take("$");
    take("!");
    const bool is_braced = take("{");
    Term term{Term::Form::Variable, word()};
    read_.insert(term.name);
    while (rest_.starts_with('.') && starts_name(rest_.substr(1))) {
      ERNE_TRY(descend());
      take(".");
      term = around(std::move(term), Term::Form::Member, word());
      if (!take("(")) continue;
      term.form = Term::Form::Call;
      ERNE_TRY(arguments(term, ")"));
    }
    if (is_braced) ERNE_TRY(expect("}"));
    depth_ = depth;
    return term;
  }

  /// References count between double quotes.
  Result<Term> string(char mark) {
    Term whole{Term::Form::Operator, "text"};
    while (!take({&mark, 1})) {
      if (rest_.empty()) return mistake("a string does not end");
      if (mark == '"' && at_reference()) {
        ERNE_ASSIGN(whole.arguments.emplace_back(), reference());
        continue;
      }
      const size_t size = std::min(rest_.find_first_of("'\"$", 1), rest_.size());
      whole.arguments.push_back({.literal = rest_.substr(0, size)});
      rest_.remove_prefix(size);
    }
    return whole;
  }

  Result<Term> operand() {
    ERNE_TRY(descend());
    if (take_token("!") || take_token("not"))
      return operand().transform([](Term inner) { return around(std::move(inner), Term::Form::Operator, "!"); });
    if (at_reference()) return reference();
    if (take("'")) return string('\'');
    if (take("\"")) return string('"');
    if (take("(")) {
      ERNE_ASSIGN(Term inner, expression());
      ERNE_TRY(expect(")"));
      return inner;
    }
    if (Term list{Term::Form::List}; take("[")) return arguments(list, "]").transform([&] { return list; });
    std::string written = take("-") ? "-" : "";
    written += word();
    if (take(".")) written += "." + word();
    Json literal = Json::parse(written, nullptr, false);
    if (literal.is_discarded()) return mistake("expected a value");
    return Term{.literal = std::move(literal)};
  }

  Result<Term> expression(size_t level = 0) {
    struct Sign {
      size_t level;
      std::string_view sign;
      std::string_view word;
    };
    constexpr auto kSigns = std::to_array<Sign>({{0, "||", "or"},
                                                 {1, "&&", "and"},
                                                 {2, "==", "eq"},
                                                 {2, "!=", "ne"},
                                                 {2, "<=", "le"},
                                                 {2, ">=", "ge"},
                                                 {2, "<", "lt"},
                                                 {2, ">", "gt"},
                                                 {3, "+", "+"},
                                                 {3, "-", "-"},
                                                 {4, "*", "*"},
                                                 {4, "/", "/"},
                                                 {4, "%", "%"}});
    if (level > kSigns.back().level) return operand();
    const size_t depth = depth_;
    ERNE_ASSIGN(Term left, expression(level + 1));
    const auto takes = [&](const Sign& own) {
      return own.level == level && (take_token(own.sign) || take_token(own.word));
    };
    for (const Sign* found = nullptr; (found = std::ranges::find_if(kSigns, takes)) != kSigns.end();) {
      ERNE_TRY(descend());
      left = around(std::move(left), Term::Form::Operator, std::string(found->sign));
      ERNE_ASSIGN(left.arguments.emplace_back(), expression(level + 1));
    }
    depth_ = depth;
    return left;
  }

  std::string_view text_;
  std::string_view rest_;
  size_t depth_ = 0;
  std::set<std::string> read_;
  std::set<std::string> bound_;
};

}  // namespace

Result<Template> Template::parse(std::string_view text) {
  if (text.size() > kLongestText) return error("too-large", "it has more than {} bytes", with_commas(kLongestText));
  TemplateParser parser(text);
  Template parsed;
  ERNE_ASSIGN(parsed.parts_, parser.all());
  parsed.names_ = parser.free_names();
  return parsed;
}

}  // namespace erne::alert
