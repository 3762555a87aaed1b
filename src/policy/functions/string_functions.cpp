#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "config/load.h"
#include "policy/functions/function.h"

namespace erne::policy {
namespace {

using expr::Frame;

std::string lower(Value value) { return in_case(value.text(), LetterCase::Lower); }

/// The offset after `count` characters, or nothing if there are fewer.
std::optional<size_t> skip_characters(std::string_view text, int64_t count) {
  size_t offset = 0;
  for (; count > 0 && offset < text.size(); --count)
    offset += std::max<size_t>(utf8_character_size(text.substr(offset)), 1);
  return count == 0 ? std::optional(offset) : std::nullopt;
}

Value substring(std::string_view text, int64_t begin, std::optional<int64_t> length) {
  const std::optional<size_t> start = skip_characters(text, begin);
  if (!start) return {};
  const std::optional<size_t> size = length ? skip_characters(text.substr(*start), *length) : text.size();
  return size ? Value::of_text(text.substr(*start, *size)) : Value();
}

Value reverse(Values values, const Frame& frame) {
  std::string out;
  const std::string_view text = values[0].text();
  for (size_t start = text.size(), end = start; start-- > 0;) {
    if (start == 0 || !is_utf8_continuation(text[start])) out += text.substr(start, std::exchange(end, start) - start);
  }
  return kept_text(out, frame);
}

Result<Function::Body> concat(Arguments arguments) {
  std::vector<Type> types;
  for (const expr::Expr& argument : arguments) types.push_back(argument->type);
  return Function::Body{Kind::String, [types](Values values, const Frame& frame) {
                          std::string out;
                          for (size_t index = 0; index < values.size(); ++index) {
                            if (!values[index].is_null()) out += to_text(types[index], values[index], *frame.arena);
                            if (out.size() > kMostGrownText) return Value();
                          }
                          return kept_text(out, frame);
                        }};
}

/// Text that is no JSON list counts as an empty one, as in Eagle.
std::vector<std::string> json_list(Value text) {
  std::vector<std::string> items;
  const std::optional<config::Node> list =
      text.is_null() ? std::nullopt
                     : config::parse_embedded(config::Node::string(std::string(text.text())), config::Dialect::Json);
  for (const config::Node& item : list ? list->items : std::span<const config::Node>()) items.push_back(item.to_text());
  return items;
}

Value subtract(Values values, const Frame& frame) {
  absl::flat_hash_map<std::string, int> removed;
  for (const std::string& item : json_list(values[1])) ++removed[item];
  std::vector<std::string> left = json_list(values[0]);
  std::erase_if(left, [&](const std::string& item) { return removed[item]-- > 0; });
  return kept_text(join(left, "\n"), frame);
}

Function text_test(std::string name, bool (*test)(Value, Value)) {
  return strict(std::move(name), "string, string", Kind::Boolean,
                [test](Values values, const Frame& /*frame*/) { return Value::of_bool(test(values[0], values[1])); });
}

Function of_any_text(std::string name, Kind kind, Value (*compute)(Value)) {
  return {std::move(name), "string", [=](Arguments /*one*/) {
            return Function::Body{kind, [=](Values values, const Frame& /*frame*/) { return compute(values[0]); }};
          }};
}

}  // namespace

std::vector<Function> string_functions() {
  return {
      {"str:concat", "any...", concat},
      text_test("str:contains", [](Value text, Value part) { return text.text().contains(part.text()); }),
      text_test("str:containsIgnoreCase", [](Value text, Value part) { return lower(text).contains(lower(part)); }),
      text_test("str:equalsIgnoreCase", [](Value left, Value right) { return lower(left) == lower(right); }),
      strict("str:strcmp", "string, string", Kind::Int,
             [](Values values, const Frame& /*frame*/) {
               const auto [left, right] = std::ranges::mismatch(values[0].text(), values[1].text());
               if (left == values[0].text().end() || right == values[1].text().end())
                 return Value::of_integer(std::ssize(values[0].text()) - std::ssize(values[1].text()));
               return Value::of_integer(static_cast<uint8_t>(*left) - static_cast<uint8_t>(*right));
             }),
      strict("str:length", "string", Kind::Int,
             [](Values values, const Frame& /*frame*/) {
               return Value::of_integer(static_cast<int64_t>(count_characters(values[0].text())));
             }),
      strict("str:lower", "string", Kind::String,
             [](Values values, const Frame& frame) { return kept_text(lower(values[0]), frame); }),
      strict("str:upper", "string", Kind::String,
             [](Values values, const Frame& frame) {
               return kept_text(in_case(values[0].text(), LetterCase::Upper), frame);
             }),
      strict("str:trim", "string", Kind::String,
             [](Values values, const Frame& /*frame*/) { return Value::of_text(trim(values[0].text())); }),
      strict("str:reverse", "string", Kind::String, reverse),
      strict("str:charAt", "string, int", Kind::String,
             [](Values values, const Frame& /*frame*/) { return substring(values[0].text(), values[1].integer(), 1); }),
      strict("str:substr", "string, int[, int]", Kind::String,
             [](Values values, const Frame& /*frame*/) {
               return substring(values[0].text(), values[1].integer(),
                                values.size() > 2 ? std::optional(values[2].integer()) : std::nullopt);
             }),
      of_any_text("str:empty", Kind::Boolean, [](Value text) { return Value::of_bool(!text.borrows()); }),
      of_any_text("str:listSize", Kind::Int, [](Value text) { return Value::of_integer(std::ssize(json_list(text))); }),
      strict("str:subtract", "string, string", Kind::String, subtract),
  };
}

}  // namespace erne::policy
