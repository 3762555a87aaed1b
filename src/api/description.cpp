#include "api/description.h"

#include "base/text.h"

namespace erne {
namespace {

using config::Node;

constexpr std::array<std::string_view, 4> kUseNames{"optional", "required", "ignored", "refused"};

void describe(Node& object, std::string key, Node value) {
  object.members.push_back({std::move(key), {}, std::move(value)});
}
void describe(Node& object, std::string key, std::string_view text) {
  if (!text.empty()) describe(object, std::move(key), Node::string(std::string(text)));
}
void describe(Node& object, std::string key, std::span<const std::string> texts) {
  Node list{.form = Node::Form::List};
  for (const std::string& text : texts) list.items.push_back(Node::string(text));
  if (!texts.empty()) describe(object, std::move(key), std::move(list));
}

}  // namespace

std::string example_of(const Plugin& plugin) {
  if (plugin.role == Role::Settings) return plugin.example + "\n";
  return fmt::format("{} {{\n  {}\n}}\n", plugin.name, replace_all(plugin.example, "\n", "\n  "));
}

bool is_secret(const Option& option) { return option.type == "string" && is_secret_name(option.name); }

Node description_of(const Plugin& plugin, bool with_options) {
  Node described{.form = Node::Form::Object};
  describe(described, "name", plugin.name);
  describe(described, "role", kRoleNames[static_cast<size_t>(plugin.role)]);
  describe(described, "summary", plugin.summary);
  if (!with_options) return described;
  describe(described, "example", example_of(plugin));
  Node options{.form = Node::Form::List};
  for (const Option& option : plugin.options) {
    Node& entry = options.items.emplace_back(Node::Form::Object);
    describe(entry, "name", option.name);
    describe(entry, "use", kUseNames[static_cast<size_t>(option.use)]);
    describe(entry, "type", option.type);
    describe(entry, "default", option.default_text);
    describe(entry, "choices", option.choices);
    describe(entry, "former_names", option.former_names);
    describe(entry, "doc", option.doc);
    if (is_secret(option)) describe(entry, "secret", Node{Node::Form::Bool, "true"});
  }
  describe(described, "options", std::move(options));
  return described;
}

}  // namespace erne
