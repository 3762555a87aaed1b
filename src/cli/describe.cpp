#include <algorithm>

#include "api/description.h"
#include "base/text.h"
#include "cli/commands.h"
#include "settings/settings.h"

namespace erne::cli {
namespace {

using config::Node;
using Use = Option::Use;

std::string_view role_of(const Plugin& plugin) { return kRoleNames[static_cast<size_t>(plugin.role)]; }
std::string heading(const Plugin& plugin) {
  return plugin.role >= Role::Env ? plugin.name : fmt::format("{} {}", plugin.name, role_of(plugin));
}
bool is_usable(const Option& option) { return option.use == Use::Optional || option.use == Use::Required; }

std::string values_of(const Option& option) { return option.choices.empty() ? option.type : join(option.choices); }
std::string default_of(const Option& option) { return option.use == Use::Required ? "required" : option.default_text; }

std::string doc_of(const Option& option) {
  return option.former_names.empty()
             ? option.doc
             : fmt::format("{} Its older name is `{}`.", option.doc, join(option.former_names, "`, `"));
}

/// A line for each reason for which options are ignored or refused.
std::vector<std::string> other_options(const Plugin& plugin) {
  std::map<std::pair<Use, std::string>, std::vector<std::string>> by_reason;
  for (const Option& option : plugin.options) {
    if (!is_usable(option))
      by_reason[{option.use, option.doc}].push_back(
          fmt::format("`{}`{}", option.name, option.choices.empty() ? "" : " other than " + option.choices[0]));
  }
  std::vector<std::string> lines;
  lines.reserve(by_reason.size());
  for (const auto& [reason, names] : by_reason)
    lines.push_back(fmt::format("{} {}: {}.", reason.first == Use::Ignored ? "Accepted with a note," : "Refused,",
                                join(names), reason.second));
  return lines;
}

std::string as_text(const Plugin& plugin) {
  std::string out = fmt::format("{}\n\n{}\n\n{}\n", heading(plugin), plugin.summary, example_of(plugin));
  for (const Option& option : plugin.options) {
    if (!is_usable(option)) continue;
    const std::string fallback =
        default_of(option).empty() ? "" : (option.use == Use::Required ? "; " : "; default ") + default_of(option);
    out += fmt::format("{} ({}{})\n    {}\n", option.name, values_of(option), fallback, doc_of(option));
  }
  const std::vector<std::string> others = other_options(plugin);
  return others.empty() ? out : out + "\n" + join(others, "\n") + "\n";
}

std::string as_markdown(const Plugin& plugin) {
  std::string out = fmt::format(
      "# {}\n\n{}\n\n```{}\n{}```\n\n| Option | Values | Default | Meaning |\n|---|---|---|---|\n", heading(plugin),
      plugin.summary, plugin.role == Role::Settings ? "yaml" : "hocon", example_of(plugin));
  for (const Option& option : plugin.options) {
    const std::string fallback = option.use == Use::Optional && !option.default_text.empty()
                                     ? "`" + option.default_text + "`"
                                     : default_of(option);
    if (is_usable(option))
      out += fmt::format("| `{}` | {} | {} | {} |\n", option.name, values_of(option), fallback, doc_of(option));
  }
  const std::vector<std::string> others = other_options(plugin);
  return others.empty() ? out : out + "\n- " + join(others, "\n- ") + "\n";
}

}  // namespace

ExitStatus list_command(Style style) {
  Node list{.form = Node::Form::List};
  std::string text;
  for (const Plugin& plugin : all_plugins()) {
    list.items.push_back(description_of(plugin, false));
    text += fmt::format("{:<10} {:<17} {}\n", role_of(plugin), plugin.name, plugin.summary);
  }
  return print(style == Style::Json ? list.to_json() + "\n" : text);
}

ExitStatus describe_command(std::span<const std::string> words, Style style) {
  if (!words.empty() && equals_ignoring_case(words[0], "functions")) return describe_functions(words.subspan(1), style);
  std::vector<Plugin> plugins{env_plugin(), settings_plugin()};
  std::ranges::copy(all_plugins(), std::back_inserter(plugins));
  std::vector<std::string> names;
  for (const Plugin& plugin : plugins) {
    if (!std::ranges::contains(names, plugin.name)) names.push_back(plugin.name);
  }
  for (const std::string& word : words) {
    std::erase_if(plugins, [&](const Plugin& plugin) {
      return !equals_ignoring_case(word, plugin.name) && !equals_ignoring_case(word, role_of(plugin));
    });
    if (plugins.empty())
      return report(
          error("unknown-plugin", "there is no plugin `{}`", join(words, " ")).with_help(suggest(word, names)),
          kInvalid);
  }
  Node list{.form = Node::Form::List};
  std::vector<std::string> pages;
  for (const Plugin& plugin : plugins) {
    list.items.push_back(description_of(plugin, true));
    pages.push_back(style == Style::Markdown ? as_markdown(plugin) : as_text(plugin));
  }
  return print(style == Style::Json ? list.to_json() + "\n" : join(pages, "\n"));
}

}  // namespace erne::cli
