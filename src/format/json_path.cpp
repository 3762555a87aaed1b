#include "format/json_path.h"

#include <re2/re2.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "data/number_text.h"

namespace erne::json {
namespace {

using Form = Document::Form;
using Found = Path::Found;
using Test = std::function<bool(const Document& document, size_t item)>;
using Operand = std::function<std::optional<Found>(const Document& document, size_t item)>;

Found found_at(const Document& document, size_t item) {
  Found found{document[item].form, std::string(document[item].text)};
  if (found.form >= Form::Array) document.append_json(found.text, item);
  return found;
}

/// The last of two equal keys counts.
std::optional<size_t> member_of(const Document& document, size_t object, std::string_view key) {
  std::optional<size_t> found;
  for (size_t child = object + 1; document[object].form == Form::Object && child < document[object].end;
       child = document[child].end) {
    if (document[child].key == key) found = child;
  }
  return found;
}

std::vector<size_t> elements_of(const Document& document, size_t item) {
  return document[item].form == Form::Array ? document.children(item) : std::vector<size_t>();
}

std::partial_ordering order_between(const std::optional<Found>& left, const std::optional<Found>& right) {
  if (!left || !right) return std::partial_ordering::unordered;
  if (left->form != Form::Number && right->form != Form::Number)
    return left->form == right->form ? left->text <=> right->text : std::partial_ordering::unordered;
  if (const auto first = parse_integer(left->text), second = parse_integer(right->text); first && second)
    return *first <=> *second;
  const auto first = parse_double(left->text);
  const auto second = parse_double(right->text);
  return first && second ? *first <=> *second : std::partial_ordering::unordered;
}

}  // namespace

class PathParser {
 public:
  explicit PathParser(std::string_view text) : rest_(text) {}

  Result<Path> whole() {
    Path path;
    if (!take("$") && !take("@") && !rest_.starts_with('[')) ERNE_TRY(named_step(path));
    ERNE_TRY(steps(path));
    if (!rest_.empty()) return expected("`.` or `[`");
    return path;
  }

 private:
  static constexpr size_t kMostDepth = 32;

  bool take(std::string_view sign) {
    const bool found = rest_.starts_with(sign);
    if (found) rest_.remove_prefix(sign.size());
    return found;
  }
  bool take_spaced(std::string_view sign) {
    rest_ = trim(rest_);
    return take(sign);
  }
  [[nodiscard]] Error expected(std::string_view what) const {
    return error("bad-value", "this is no JSON path: expected {} {}", what,
                 rest_.empty() ? "at its end" : "before " + quote(rest_))
        .with_help("write such as $.order.items[0].name");
  }

  Status steps(Path& path) {
    while (path.function_.empty() && (rest_.starts_with('.') || rest_.starts_with('['))) {
      if (!path.picked_keys_.empty()) return expected("nothing after several names");
      if (take("..")) {
        path.leads_to_several_ = path.scans_ = true;
        path.steps_.emplace_back([](const Document& document, size_t item, std::vector<size_t>& next) {
          for (size_t inner = item; inner < document[item].end; ++inner) next.push_back(inner);
        });
      }
      take(".");
      ERNE_TRY(take("[") ? bracket_step(path) : named_step(path));
    }
    return {};
  }

  static void add_member(Path& path, std::string key) {
    path.member_steps_.push_back(path.steps_.size());
    path.steps_.emplace_back([key = std::move(key)](const Document& document, size_t item, std::vector<size_t>& next) {
      if (const std::optional<size_t> found = member_of(document, item, key)) next.push_back(*found);
    });
  }

  static void add_children(Path& path, Test test) {
    path.leads_to_several_ = true;
    path.steps_.emplace_back(
        [test = std::move(test)](const Document& document, size_t item, std::vector<size_t>& next) {
          // A filter on an object tests the object itself.
          for (const size_t child :
               test&& document[item].form == Form::Object ? std::vector{item} : document.children(item)) {
            if (!test || test(document, child)) next.push_back(child);
          }
        });
  }

  Status named_step(Path& path) {
    const std::string name(rest_.substr(0, rest_.find_first_of(depth_ > 0 ? ".[( )=!<>&|" : ".[(")));
    if (name.empty()) return expected("a name");
    rest_.remove_prefix(name.size());
    if (take("()")) {
      const std::vector<std::string> known{"length", "size", "min", "max", "avg", "sum", "keys", "first", "last"};
      if (!std::ranges::contains(known, name))
        return error("bad-value", "a JSON path has no function `{}`", name).with_help(suggest(name, known));
      path.function_ = name;
    } else {
      name == "*" ? add_children(path, nullptr) : add_member(path, name);
    }
    return {};
  }

  std::optional<std::string> quoted() {
    if (!take_spaced("'") && !take("\"")) return std::nullopt;
    const char mark = *(rest_.data() - 1);
    std::string text;
    for (; !rest_.empty() && !take({&mark, 1}); rest_.remove_prefix(1)) {
      if (rest_.size() > 1) take("\\");
      text += rest_[0];
    }
    return text;
  }

  std::optional<int64_t> integer() {
    rest_ = trim(rest_);
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("-0123456789"));
    const std::optional<int64_t> number = parse_integer(digits);
    if (number) rest_.remove_prefix(digits.size());
    return number;
  }

  Status bracket_step(Path& path) {
    if (take_spaced("*")) {
      add_children(path, nullptr);
    } else if (take("?")) {
      ERNE_ASSIGN(Test test, junction("||"));
      add_children(path, std::move(test));
    } else if (std::optional<std::string> key = quoted()) {
      for (; take_spaced(","); key = quoted()) path.picked_keys_.push_back(key.value_or(""));
      path.picked_keys_.empty() ? add_member(path, key.value_or("")) : path.picked_keys_.push_back(key.value_or(""));
    } else {
      ERNE_TRY(positions_step(path));
    }
    return take_spaced("]") ? Status() : expected("`]`");
  }

  /// Negative positions count from the end.
  Status positions_step(Path& path) {
    std::vector<std::optional<int64_t>> numbers{integer()};
    const bool is_slice = take_spaced(":");
    for (bool more = is_slice || take(","); more; more = !is_slice && take_spaced(",")) numbers.push_back(integer());
    if (!is_slice && std::ranges::contains(numbers, std::optional<int64_t>()))
      return expected("a position, a name in quotes, `*` or `?`");
    path.leads_to_several_ = path.leads_to_several_ || numbers.size() > 1;
    path.steps_.emplace_back([numbers, is_slice](const Document& document, size_t item, std::vector<size_t>& next) {
      const std::vector<size_t> elements = elements_of(document, item);
      const int64_t size = std::ssize(elements);
      const auto add = [&](int64_t first, int64_t end) {
        for (int64_t index = std::max<int64_t>(first, 0); index < std::min(end, size); ++index)
          next.push_back(elements[index]);
      };
      const auto place = [&](size_t which, int64_t usual) {
        const int64_t number = std::min(numbers[which].value_or(usual), size);
        return number < 0 ? number + size : number;
      };
      if (is_slice) add(place(0, 0), place(1, size));
      for (size_t which = 0; which < numbers.size() && !is_slice; ++which) add(place(which, 0), place(which, 0) + 1);
    });
    return {};
  }

  Result<Test> junction(std::string_view sign) {
    const size_t levels = sign == "||" ? 1 : 0;
    if ((depth_ += levels) > kMostDepth) return error("too-large", "this JSON path is nested too deeply");
    std::vector<Test> parts;
    do {
      ERNE_ASSIGN(parts.emplace_back(), sign == "||" ? junction("&&") : single_test());
    } while (take_spaced(sign));
    depth_ -= levels;
    return [parts, decisive = sign == "||"](const Document& document, size_t item) {
      return std::ranges::any_of(parts, [&](const Test& part) { return part(document, item) == decisive; }) == decisive;
    };
  }

  Result<Test> single_test() {
    const bool negated = take_spaced("!");
    const bool is_group = take_spaced("(");
    ERNE_ASSIGN(const Test test, is_group ? junction("||") : relation());
    if (is_group && !take_spaced(")")) return expected("`)`");
    return negated ? std::not_fn(test) : test;
  }

  Result<Operand> operand() {
    const bool is_relative = take_spaced("@");
    if (is_relative || take("$")) {
      Path path;
      ERNE_TRY(steps(path));
      return [path, is_relative](const Document& document, size_t item) {
        const std::vector<size_t> items = path.follow(document, is_relative ? item : 0);
        return items.empty() ? std::nullopt : path.summarize(document, items[0]);
      };
    }
    Found constant{Form::String};
    if (std::optional<std::string> text = quoted()) {
      constant.text = std::move(*text);
    } else {
      constant.text = rest_.substr(0, rest_.find_first_of(" ,)]&|"));
      constant.form = constant.text == "null"                               ? Form::Null
                      : constant.text == "true" || constant.text == "false" ? Form::Boolean
                                                                            : Form::Number;
      if (constant.form == Form::Number && !parse_double(constant.text)) return expected("a value");
      rest_.remove_prefix(constant.text.size());
    }
    return [constant](const Document& /*document*/, size_t /*item*/) { return constant; };
  }

  Result<Test> pattern_test(const Operand& left) {
    const size_t end = take_spaced("/") ? rest_.find('/') : std::string_view::npos;
    if (end == std::string_view::npos) return expected("a pattern between slashes");
    const std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    const auto pattern = std::make_shared<const RE2>((take("i") ? "(?i)" : "") + text, RE2::Quiet);
    if (!pattern->ok()) return error("bad-value", "this pattern cannot be used: {}", pattern->error());
    return [left, pattern](const Document& document, size_t item) {
      const std::optional<Found> found = left(document, item);
      return found && RE2::FullMatch(found->text, *pattern);
    };
  }

  Result<Test> relation() {
    ERNE_ASSIGN(const Operand left, operand());
    if (take_spaced("=~")) return pattern_test(left);
    constexpr std::array<std::string_view, 8> kSigns{"==", "!=", "<=", ">=", "<", ">", "in", "nin"};
    const auto* found = std::ranges::find_if(kSigns, [&](std::string_view sign) { return take(sign); });
    if (found == kSigns.end())
      return [left](const Document& document, size_t item) { return left(document, item).has_value(); };
    const std::string_view sign = *found;
    const bool is_list = sign.ends_with("in");
    if (is_list && !take_spaced("[")) return expected("`[`");
    std::vector<Operand> others;
    do {
      ERNE_ASSIGN(others.emplace_back(), operand());
    } while (is_list && take_spaced(","));
    if (is_list && !take_spaced("]")) return expected("`]`");
    return [left, others, sign](const Document& document, size_t item) {
      const std::optional<Found> value = left(document, item);
      const bool holds = std::ranges::any_of(others, [&](const Operand& other) {
        const std::partial_ordering order = order_between(value, other(document, item));
        return (std::is_lt(order) && sign.starts_with('<')) || (std::is_gt(order) && sign.starts_with('>')) ||
               (std::is_eq(order) && sign.size() > 1);
      });
      return holds != (sign == "!=" || sign == "nin");
    };
  }

  std::string_view rest_;
  size_t depth_ = 0;
};

Result<Path> Path::parse(std::string_view text) { return PathParser(trim(text)).whole(); }

std::vector<size_t> Path::follow(const Document& document, size_t from) const {
  std::vector<size_t> items{from};
  std::vector<size_t> next;
  for (const Step& step : steps_) {
    for (const size_t item : items) step(document, item, next);
    // Two deep scans reach an item by many ways. Past the size of the document, each counts once.
    if (next.size() > 2 * document[0].end + 1000) {
      std::ranges::sort(next);
      next.erase(std::ranges::unique(next).begin(), next.end());
    }
    items.swap(next);
    next.clear();
  }
  return items;
}

std::optional<Found> Path::summarize(const Document& document, size_t item) const {
  if (function_.empty() && picked_keys_.empty()) return found_at(document, item);
  const std::vector<size_t> children = document.children(item);
  const bool is_object = document[item].form == Form::Object;
  std::vector<std::string> parts;
  if (function_.empty() || function_ == "keys") {
    for (const size_t child : children) {
      if (!function_.empty() || std::ranges::contains(picked_keys_, document[child].key))
        append_json_string(parts.emplace_back(), document[child].key);
      if (function_.empty() && std::ranges::contains(picked_keys_, document[child].key))
        document.append_json(parts.back() += ':', child);
    }
    if (!is_object) return std::nullopt;
    return function_.empty() ? Found{Form::Object, "{" + join(parts, ",") + "}"}
                             : Found{Form::Array, "[" + join(parts, ",") + "]"};
  }
  if (function_ == "length" || function_ == "size")
    return document[item].form < Form::Array ? Found{Form::Null} : Found{Form::Number, std::to_string(children.size())};
  if (children.empty() || is_object) return std::nullopt;
  if (function_ == "first" || function_ == "last")
    return found_at(document, function_ == "first" ? children.front() : children.back());
  std::vector<double> numbers;
  for (const size_t child : children) {
    if (document[child].form == Form::Number) numbers.push_back(parse_double(document[child].text).value_or(0));
  }
  if (numbers.empty()) return std::nullopt;
  const double sum = std::accumulate(numbers.begin(), numbers.end(), 0.0);
  Found result{Form::Number};
  append_double(result.text, function_ == "min"   ? std::ranges::min(numbers)
                             : function_ == "max" ? std::ranges::max(numbers)
                             : function_ == "avg" ? sum / static_cast<double>(numbers.size())
                                                  : sum);
  return result;
}

std::vector<std::optional<std::string>> Path::find_each(const Document& document) const {
  Path head = *this;
  while (!scans_ && !head.member_steps_.empty() && head.member_steps_.back() + 1 == head.steps_.size()) {
    head.member_steps_.pop_back();
    head.steps_.pop_back();
  }
  Path tail = *this;
  tail.steps_.erase(tail.steps_.begin(), tail.steps_.begin() + std::ssize(head.steps_));
  std::vector<std::optional<std::string>> all;
  for (const size_t item : head.follow(document, 0)) {
    const std::vector<size_t> found = tail.follow(document, item);
    const bool is_list = !leads_to_several_ && !found.empty() && document[found[0]].form == Form::Array;
    if (found.empty()) all.emplace_back();
    for (const size_t one : is_list ? document.children(found[0]) : found)
      document.append_json(all.emplace_back("").value(), one);
  }
  return all;
}

std::optional<Found> Path::find(const Document& document) const {
  const std::vector<size_t> items = follow(document, 0);
  if (!leads_to_several_) return items.empty() ? std::nullopt : summarize(document, items[0]);
  Found all{Form::Array, "["};
  for (const size_t item : items) {
    const std::optional<Found> one = summarize(document, item);
    if (!one) continue;
    if (all.text.size() > 1) all.text += ',';
    one->form == Form::String ? append_json_string(all.text, one->text)
                              : void(all.text += one->form == Form::Null ? "null" : one->text);
  }
  all.text += ']';
  return all;
}

}  // namespace erne::json
