#include "alert/model/flat_events.h"

#include "base/text.h"
#include "config/json.h"

namespace erne::alert {
namespace {

class FlatScanner {
 public:
  explicit FlatScanner(std::string_view json) : rest_(json) {}

  bool run(const std::function<bool(const config::Node&)>& take_event) {
    if (!take('[')) return false;
    for (bool more = true; more; more = take(',')) {
      if (!object() || (values_ += event_.members.size() + 1) >= config::kMostJsonValues || !take_event(event_))
        return false;
    }
    if (!take(']')) return false;
    skip_spaces();
    return rest_.empty();
  }

 private:
  using Form = config::Node::Form;

  void skip_spaces() {
    while (!rest_.empty() && (rest_[0] == ' ' || rest_[0] == '\n' || rest_[0] == '\r' || rest_[0] == '\t'))
      rest_.remove_prefix(1);
  }

  bool take(char sign) {
    skip_spaces();
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_while(auto fits) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, fits));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// After its first quote.
  std::optional<std::string_view> string() {
    const std::string_view text =
        take_while([](unsigned char byte) { return byte >= ' ' && byte != '"' && byte != '\\'; });
    return rest_.starts_with('"') && take('"') ? std::optional(text) : std::nullopt;
  }

  static bool is_plain_number(std::string_view word) {
    constexpr size_t kLongest = 40;
    const std::string_view digits = word.substr(word.starts_with('-') ? 1 : 0);
    const size_t point = std::min(digits.find('.'), digits.size());
    const auto are_digits = [](std::string_view part) { return !part.empty() && std::ranges::all_of(part, is_digit); };
    return word.size() <= kLongest && word != "-0" && are_digits(digits.substr(0, point)) &&
           (digits[0] != '0' || point == 1) && (point == digits.size() || are_digits(digits.substr(point + 1)));
  }

  bool value(config::Node& node) {
    if (take('"')) {
      const std::optional<std::string_view> text = string();
      node.form = Form::String;
      node.text = text.value_or("");
      return text.has_value();
    }
    const std::string_view word =
        take_while([](char byte) { return is_word_byte(byte) || byte == '.' || byte == '-'; });
    node.form = word == "null" ? Form::Null : word == "true" || word == "false" ? Form::Bool : Form::Number;
    node.text = node.is_null() ? "" : word;
    return node.form != Form::Number || is_plain_number(word);
  }

  bool object() {
    constexpr size_t kMostMembers = 64;
    std::vector<config::Member>& members = event_.members;
    size_t count = 0;
    if (!take('{')) return false;
    for (bool more = true, is_as_before = true; more; more = take(','), ++count) {
      const std::optional<std::string_view> key = take('"') ? string() : std::nullopt;
      if (!key || !take(':') || count == kMostMembers) return false;
      if (count == members.size()) members.emplace_back();
      // The names of the event before are known to differ from one another.
      is_as_before = is_as_before && count < known_ && members[count].key == *key;
      if (!is_as_before) {
        if (std::ranges::contains(std::span(members).first(count), *key, &config::Member::key)) return false;
        members[count].key = *key;
      }
      if (!value(members[count].value)) return false;
    }
    members.resize(known_ = count);
    return take('}');
  }

  std::string_view rest_;
  config::Node event_{.form = Form::Object};
  size_t known_ = 0;
  size_t values_ = 0;
};

}  // namespace

bool for_each_flat_event(std::string_view json, const std::function<bool(const config::Node&)>& take) {
  return find_invalid_utf8(json) == std::string_view::npos && FlatScanner(json).run(take);
}

}  // namespace erne::alert
