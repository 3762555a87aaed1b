#include "alert/model/template.h"

#include "base/text.h"

namespace erne::alert {
namespace {

bool is_truthy(const Json& value) {
  if (value.is_string()) return !value.get_ref<const std::string&>().empty();
  return value.is_boolean() ? value.get<bool>() : value.is_number() ? value != 0 : !value.empty();
}

Json calculate(char sign, const Json& left, const Json& right) {
  if (sign == '+' && (left.is_string() || right.is_string())) return plain_text(left) + plain_text(right);
  if (!left.is_number() || !right.is_number() || ((sign == '/' || sign == '%') && right == 0)) return nullptr;
  const auto combine = [sign](auto first, auto second, auto remainder) {
    return sign == '+'   ? first + second
           : sign == '-' ? first - second
           : sign == '*' ? first * second
           : sign == '/' ? first / second
                         : remainder(first, second);
  };
  if (left.is_number_integer() && right.is_number_integer()) {
    const __int128_t whole = combine(__int128_t{left.get<int64_t>()}, __int128_t{right.get<int64_t>()}, std::modulus());
    return whole >= INT64_MIN && whole <= INT64_MAX ? Json(static_cast<int64_t>(whole))
                                                    : Json(static_cast<double>(whole));
  }
  return combine(left.get<double>(), right.get<double>(),
                 [](double first, double second) { return std::fmod(first, second); });
}

bool compare(std::string_view sign, const Json& left, const Json& right) {
  const bool are_numbers = left.is_number() && right.is_number();
  if (sign == "==" || sign == "!=")
    return (sign == "==") ==
           (are_numbers || left.is_null() || right.is_null() ? left == right : plain_text(left) == plain_text(right));
  if (!are_numbers && !(left.is_string() && right.is_string())) return false;
  return left == right ? sign.ends_with('=') : (left < right) == sign.starts_with('<');
}

Json call_on_text(const std::string& text, std::string_view name, std::span<const Json> given) {
  const std::string first = given.empty() ? "" : plain_text(given[0]);
  if (name == "toUpperCase") return to_upper(text);
  if (name == "toLowerCase") return to_lower(text);
  if (name == "trim") return trim(text);
  if (name == "length") return count_characters(text);
  if (name == "isEmpty") return text.empty();
  if (given.empty()) return nullptr;
  if (name == "contains") return text.contains(first);
  if (name == "startsWith") return text.starts_with(first);
  if (name == "endsWith") return text.ends_with(first);
  if (name == "equalsIgnoreCase") return equals_ignoring_case(text, first);
  if (first.empty()) return nullptr;
  if (name == "split") return split(text, first);
  if (name != "replace" || given.size() < 2) return nullptr;
  const std::string with = plain_text(given[1]);
  return split(text, first).size() * with.size() <= Template::kLongestText ? Json(replace_all(text, first, with))
                                                                           : Json();
}

/// Null where Velocity would find no such method.
Json call(const Json& self, std::string_view name, std::span<const Json> given) {
  if (self.is_null()) return nullptr;
  if (name == "toString") return plain_text(self);
  if (name == "equals" && given.size() == 1) return self == given[0];
  if (self.is_string()) return call_on_text(self.get_ref<const std::string&>(), name, given);
  if (self.is_number() && (name == "intValue" || name == "longValue"))
    return self.is_number_integer() ? self : std::abs(self.get<double>()) < 9e18 ? Json(self.get<int64_t>()) : Json();
  if (!self.is_structured()) return nullptr;
  if (name == "size") return self.size();
  if (name == "isEmpty") return self.empty();
  if (name != "get" || given.empty()) return nullptr;
  if (self.is_object()) return member_of(self, plain_text(given[0]));
  return given[0].is_number_unsigned() && given[0] < self.size() ? self[given[0].get<size_t>()] : Json();
}

class Rendering {
 public:
  using Term = Template::Term;
  using Part = Template::Part;

  explicit Rendering(const Template::Variables& variables) : variables_(variables) {}

  void run(std::span<const Part> parts) {
    for (const Part& part : parts) {
      if (is_spent()) return;
      const Json value = evaluate(part.term);
      switch (part.form) {
        case Part::Form::Text: out_ += part.text; break;
        case Part::Form::Reference: out_ += value.is_null() ? part.text : plain_text(value); break;
        case Part::Form::If: run(is_truthy(value) ? part.body : part.otherwise); break;
        case Part::Form::Each: repeat(part, value); break;
        case Part::Form::Set: own_[part.text] = value;
      }
    }
  }

  std::string finish() {
    return is_spent() ? replace_invalid_utf8(out_.substr(0, Template::kLongestText)) + "..." : out_;
  }

 private:
  static constexpr size_t kMostWork = size_t{1} << 22U;
  static constexpr size_t kWorkOfValue = 64;

  [[nodiscard]] bool is_spent() const { return out_.size() > Template::kLongestText || work_ > kMostWork; }

  /// An array of arrays is turned into text, so that a loop cannot nest values without end.
  static size_t weight(Json& value) {
    size_t total = kWorkOfValue + (value.is_string() ? value.get_ref<const std::string&>().size() : 0);
    if (!value.is_structured()) return total;
    for (Json& item : value) {
      if (value.is_array() && item.is_array()) item = plain_text(item);
      total += weight(item);
    }
    return total;
  }

  void repeat(const Part& loop, const Json& items) {
    size_t count = 0;
    for (auto item = items.begin(); items.is_structured() && item != items.end() && !is_spent(); ++item) {
      work_ += kWorkOfValue;
      own_[loop.text] = *item;
      own_["velocityCount"] = ++count;
      own_["foreach"] = {{"count", count},
                         {"index", count - 1},
                         {"first", count == 1},
                         {"last", count == items.size()},
                         {"hasNext", count < items.size()}};
      run(loop.body);
    }
  }

  Json evaluate(const Term& term) {
    if (is_spent()) return nullptr;
    Json value = compute(term);
    work_ += weight(value);
    return value;
  }

  Json compute(const Term& term) {
    std::vector<Json> given;
    for (const Term& argument : term.arguments) given.push_back(evaluate(argument));
    switch (term.form) {
      case Term::Form::Literal: return term.literal;
      case Term::Form::Variable:
        return own_.contains(term.name) ? own_[term.name] : variables_(term.name).value_or(Json());
      case Term::Form::Member: return member_of(given[0], term.name);
      case Term::Form::Call: return call(given[0], term.name, std::span(given).subspan(1));
      case Term::Form::List: return given;
      case Term::Form::Operator: break;
    }
    if (term.name == "text") {
      std::string text;
      for (const Json& piece : given) text += plain_text(piece);
      return text;
    }
    if (term.name == "!") return !is_truthy(given[0]);
    if (term.name == "&&") return is_truthy(given[0]) && is_truthy(given[1]);
    if (term.name == "||") return is_truthy(given[0]) || is_truthy(given[1]);
    if (std::string_view("+-*/%").contains(term.name[0])) return calculate(term.name[0], given[0], given[1]);
    return compare(term.name, given[0], given[1]);
  }

  const Template::Variables& variables_;
  std::map<std::string, Json> own_;
  std::string out_;
  size_t work_ = 0;
};

}  // namespace

std::string Template::render(const Variables& variables) const {
  Rendering rendering(variables);
  rendering.run(parts_);
  return rendering.finish();
}

}  // namespace erne::alert
