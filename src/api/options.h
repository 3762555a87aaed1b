#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.h"
#include "config/node.h"

namespace erne {

/// One option, as declared. Parsing, checking, suggestions and `erne describe` all come from this.
struct Option {
  enum class Use : uint8_t {
    Optional,
    Required,
    /// SeaTunnel has it, and leaving it out changes no result. It is accepted with a note.
    Ignored,
    /// SeaTunnel has it, and Erne cannot honour it, unless its value is one of `choices`.
    Refused,
  };

  std::string name;
  Use use = Use::Optional;
  /// What it does, or why it is ignored or refused.
  std::string doc;
  std::string type;
  std::string default_text;
  std::vector<std::string> former_names;
  std::vector<std::string> choices;
  /// Choices that SeaTunnel has and Erne lacks.
  std::vector<std::string> refused_choices;
  std::optional<std::pair<int64_t, int64_t>> range;
  /// The `${names}` that the plugin itself fills in, as regular expressions.
  std::string placeholders;
  /// Its value labels one more output, after those of `plugin_output`.
  bool labels_output = false;
  /// Stores a value in the plugin's struct of options.
  std::function<void(void* options, const Option& self, const config::Node& value, Diagnostics& diagnostics)> bind;
};

/// Finds `a.b` as one key, or else as `b` inside `a`.
const config::Member* find_option(const config::Node& block, std::string_view name);

struct Binding {
  /// The plugin's name, for messages.
  std::string_view owner;
  /// Options that the caller reads itself.
  std::span<const std::string> other_names;
  Severity unknown_option = Severity::Warning;
  /// Whether the block is an object inside an option.
  bool is_inner = false;
};

/// Checks `block` against `declared` and fills `options`. Returns whether they are all usable.
bool bind_options(std::span<const Option> declared, const config::Node& block, const Binding& binding, void* options,
                  Diagnostics& diagnostics);

/// How an option of type T is named, read and shown. Values are coerced as SeaTunnel coerces them.
template <class T>
struct OptionType;

template <>
struct OptionType<std::string> {
  static std::string name() { return "string"; }
  static std::string show(const std::string& value);
  static Result<std::string> read(const config::Node& node) { return node.to_text(); }
};

template <>
struct OptionType<bool> {
  static std::string name() { return "boolean"; }
  static std::string show(bool value) { return value ? "true" : "false"; }
  static Result<bool> read(const config::Node& node);
};

template <>
struct OptionType<int64_t> {
  static std::string name() { return "integer"; }
  static std::string show(int64_t value) { return std::to_string(value); }
  static Result<int64_t> read(const config::Node& node);
};

template <>
struct OptionType<double> {
  static std::string name() { return "number"; }
  static std::string show(double value) { return fmt::format("{}", value); }
  static Result<double> read(const config::Node& node);
};

/// Milliseconds, or a number and a unit such as `5s` or `2 min`.
template <>
struct OptionType<std::chrono::milliseconds> {
  static std::string name() { return "duration"; }
  static std::string show(std::chrono::milliseconds value) { return std::to_string(value.count()); }
  static Result<std::chrono::milliseconds> read(const config::Node& node);
};

struct ByteCount {
  uint64_t bytes = 0;
};

/// Bytes, or a number and a unit such as `128MB`. The units count in 1024s, however they are spelled.
template <>
struct OptionType<ByteCount> {
  static std::string name() { return "size"; }
  static std::string show(ByteCount value);
  static Result<ByteCount> read(const config::Node& node);
};

/// Any value, with its place.
template <>
struct OptionType<config::Node> {
  static std::string name() { return "value"; }
  static std::string show(const config::Node& /*value*/) { return {}; }
  static Result<config::Node> read(const config::Node& node) { return node; }
};

template <class T>
struct OptionType<std::optional<T>> : OptionType<T> {
  static std::string show(const std::optional<T>& /*value*/) { return {}; }
};

/// The items of a list, of a string that holds a JSON array or items between commas, or a single value.
std::vector<config::Node> list_items(const config::Node& node);

template <class T>
struct OptionType<std::vector<T>> {
  static std::string name() { return "list of " + OptionType<T>::name(); }
  static std::string show(const std::vector<T>& /*value*/) { return {}; }
  static Result<std::vector<T>> read(const config::Node& node) {
    std::vector<T> values;
    for (const config::Node& item : list_items(node)) {
      ERNE_ASSIGN(T value, OptionType<T>::read(item));
      values.push_back(std::move(value));
    }
    return values;
  }
};

/// The position of `node` among the option's choices, in any letter case.
Result<size_t> read_choice(const Option& option, const config::Node& node);

}  // namespace erne
