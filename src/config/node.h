#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace erne::config {

struct Member;

/// A value of a job file, with the place where it was written.
struct Node {
  enum class Form : uint8_t { Null, Bool, Number, String, List, Object };

  Form form = Form::Null;
  /// A string's content. Numbers and booleans keep their spelling, so no digit is lost before their type is known.
  std::string text;
  std::vector<Node> items;
  /// In the order written.
  std::vector<Member> members;
  Span span;

  static Node string(std::string content, Span place = {});

  [[nodiscard]] bool is_null() const { return form == Form::Null; }
  [[nodiscard]] bool is_list() const { return form == Form::List; }
  [[nodiscard]] bool is_object() const { return form == Form::Object; }

  [[nodiscard]] const Member* member(std::string_view key) const;
  /// The value under `key`, or nullptr if it is absent or null.
  [[nodiscard]] const Node* find(std::string_view key) const;

  [[nodiscard]] std::string to_json() const;
  /// A scalar's text, or the JSON of a list or an object.
  [[nodiscard]] std::string to_text() const;
  /// The place of byte `offset` of a string's content, as near as escapes and substitution allow.
  [[nodiscard]] Span span_within(size_t offset, size_t size) const;
};

struct Member {
  std::string key;
  Span key_span;
  Node value;
};

/// Empty if there is none.
inline std::string text_in(const Node& object, std::string_view key) {
  return object.find(key) != nullptr ? object.find(key)->to_text() : "";
}
inline std::span<const Node> items_in(const Node& object, std::string_view key) {
  return object.find(key) != nullptr ? object.find(key)->items : std::span<const Node>();
}

using Variables = std::map<std::string, std::string, std::less<>>;

}  // namespace erne::config
