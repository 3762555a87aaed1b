#include "config/node.h"

#include <algorithm>

#include "base/text.h"

namespace erne::config {
namespace {

void append_json(std::string& out, const Node& node) {
  switch (node.form) {
    case Node::Form::Null: out += "null"; break;
    case Node::Form::Bool:
    case Node::Form::Number: out += node.text; break;
    case Node::Form::String: append_json_string(out, node.text); break;
    case Node::Form::List:
      out += '[';
      for (const Node& item : node.items) {
        if (&item != node.items.data()) out += ',';
        append_json(out, item);
      }
      out += ']';
      break;
    case Node::Form::Object:
      out += '{';
      for (const Member& member : node.members) {
        if (&member != node.members.data()) out += ',';
        append_json_string(out, member.key);
        out += ':';
        append_json(out, member.value);
      }
      out += '}';
  }
}

}  // namespace

Node Node::string(std::string content, Span place) {
  return {.form = Form::String, .text = std::move(content), .span = std::move(place)};
}

const Member* Node::member(std::string_view key) const {
  const auto found = std::ranges::find(members, key, &Member::key);
  return found == members.end() ? nullptr : &*found;
}

const Node* Node::find(std::string_view key) const {
  const Member* found = member(key);
  return found == nullptr || found->value.is_null() ? nullptr : &found->value;
}

std::string Node::to_json() const {
  std::string out;
  append_json(out, *this);
  return out;
}

std::string Node::to_text() const { return is_list() || is_object() || is_null() ? to_json() : text; }

Span Node::span_within(size_t offset, size_t size) const {
  const std::string_view written = span.text();
  const size_t quotes = written.starts_with(R"(""")") ? 3 : (written.starts_with('"') ? 1 : 0);
  const bool escapes = quotes == 1;
  if (written.substr(quotes).starts_with(std::string_view(text).substr(0, offset)) && offset <= text.size() &&
      !written.substr(0, quotes + offset).ends_with('\\'))
    return {span.source, span.offset + quotes + offset, size};
  size_t position = quotes;
  std::string content;
  while (content.size() < offset && position < written.size()) {
    const size_t escape =
        escapes && written[position] == '\\' ? decode_json_escape(written.substr(position), content) : 0;
    if (escape == 0) content += written[position];
    position += std::max<size_t>(escape, 1);
  }
  if (content.size() < offset || !text.starts_with(content)) return span;
  return {span.source, span.offset + position, size};
}

}  // namespace erne::config
