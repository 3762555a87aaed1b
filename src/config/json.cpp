#include "config/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "config/syntax.h"

namespace erne::config {
namespace {

class JsonReader final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit JsonReader(size_t most_values) : most_values_(most_values) {}

  Result<Node> read(std::string_view text) {
    open_.push_back({.form = Node::Form::List});
    if (!nlohmann::json::sax_parse(text, this)) return std::move(failure_);
    return std::move(open_[0].items[0]);
  }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add({Node::Form::Bool, value ? "true" : "false"}); }
  bool number_integer(number_integer_t value) override { return add({Node::Form::Number, std::to_string(value)}); }
  bool number_unsigned(number_unsigned_t value) override { return add({Node::Form::Number, std::to_string(value)}); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return add({Node::Form::Number, text}); }
  bool string(string_t& value) override { return add(Node::string(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Node::Form::Object); }
  bool start_array(size_t /*size*/) override { return open(Node::Form::List); }
  bool key(string_t& name) override {
    open_.back().members.push_back({name});
    return true;
  }
  bool end_object() override {
    std::vector<std::string_view> names;
    for (const Member& member : open_.back().members) names.push_back(member.key);
    std::ranges::sort(names);
    const auto twice = std::ranges::adjacent_find(names);
    return twice == names.end() ? end_array() : fail(error("syntax", "an object has {} twice", quote(*twice)));
  }
  bool end_array() override {
    Node closed = std::move(open_.back());
    open_.pop_back();
    return add(std::move(closed));
  }
  /// The library's own message quotes the text, which may hold a secret.
  bool parse_error(size_t position, const std::string& /*token*/, const nlohmann::detail::exception& /*why*/) override {
    return fail(error("syntax", "this is not JSON in UTF-8: it goes wrong at byte {}", position));
  }

 private:
  bool fail(Error reason) {
    failure_ = std::move(reason);
    return false;
  }

  bool open(Node::Form form) {
    open_.push_back({.form = form});
    return open_.size() <= kMostNesting + 1 ||
           fail(error("too-deep", "the JSON is nested more than {} deep", kMostNesting));
  }

  bool add(Node value) {
    Node& parent = open_.back();
    (parent.is_list() ? parent.items.emplace_back() : parent.members.back().value) = std::move(value);
    return ++values_ <= most_values_ ||
           fail(error("too-large", "the JSON has more than {} values", with_commas(most_values_))
                    .with_help("send it in parts"));
  }

  size_t most_values_;
  std::vector<Node> open_;
  size_t values_ = 0;
  Error failure_;
};

}  // namespace

Result<Node> parse_json(std::string_view text, size_t most_values) {
  // The library would take it for the end.
  if (text.contains('\0')) return error("syntax", "this is not JSON in UTF-8: byte {} is zero", text.find('\0') + 1);
  return JsonReader(most_values).read(text);
}

}  // namespace erne::config
