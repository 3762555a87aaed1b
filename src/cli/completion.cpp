#include "cli/completion.h"

#include <CLI/CLI.hpp>
#include <map>

#include "base/text.h"
#include "cli/commands.h"

namespace erne::cli {
namespace {

constexpr std::string_view kBashScript = R"sh(_erne() {
  local word
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    COMPREPLY+=("$word")
  done < <("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _erne erne
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef erne
_erne() {
  local -a found
  found=(${(f)"$("${words[1]}" __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=("${(@)found/$'\t'/:}")
  if (( ${#found} )); then _describe erne found; else _files; fi
}
if [[ ${funcstack[1]} == _erne ]]; then _erne "$@"; else compdef _erne erne; fi
)sh";

constexpr std::string_view kFishScript = R"sh(function __erne_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l found ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c erne -f -a '(__erne_complete)'
)sh";

using Candidates = std::map<std::string, std::string>;

void add_plugins(std::optional<Role> role, Candidates& all) {
  for (const Plugin& plugin : all_plugins()) {
    if (role.value_or(plugin.role) == plugin.role) all.emplace(plugin.name, plugin.summary);
  }
}

/// CLI11 shows a set of choices as `TEXT:{a,b}`.
void add_values(const CLI::Option& option, Candidates& all) {
  const std::string type = option.get_type_name();
  if (type == "SOURCE" || type == "SINK") add_plugins(type == "SINK" ? Role::Sink : Role::Source, all);
  if (type == "PLUGIN") {
    add_plugins(std::nullopt, all);
    for (const std::string_view word : kRoleNames) all.emplace(word, "");
    all.emplace("functions", "The functions of Sql");
  }
  if (const size_t open = type.find('{'); open != std::string::npos) {
    for (const std::string_view choice : split(std::string_view(type).substr(open + 1, type.find('}') - open - 1), ","))
      all.emplace(choice, "");
  }
}

}  // namespace

std::string completion_script(std::string_view shell) {
  return std::string(shell == "bash" ? kBashScript : shell == "zsh" ? kZshScript : kFishScript);
}

std::string completions(const CLI::App& app, std::span<const std::string> words) {
  const std::string typed = words.empty() ? "" : words.back();
  const CLI::App* command = &app;
  for (const std::string& word : words.first(words.size() - (words.empty() ? 0 : 1))) {
    for (const CLI::App* below : command->get_subcommands({}))
      command = !word.empty() && below->get_name() == word ? below : command;
  }
  Candidates all;
  std::vector<const CLI::Option*> options = command->get_options();
  for (const CLI::App* below : command->get_subcommands({})) {
    // A group of options is a command without a name.
    if (below->get_name().empty()) std::ranges::copy(below->get_options(), std::back_inserter(options));
    if (!below->get_name().empty()) all.emplace(below->get_name(), below->get_description());
  }
  const std::string before = words.size() > 1 ? words[words.size() - 2] : "";
  const auto awaiting = std::ranges::find_if(options, [&](const CLI::Option* option) {
    return before.starts_with('-') && option->check_name(before) && option->get_expected_min() > 0;
  });
  if (awaiting != options.end()) add_values(**awaiting, all = {});
  for (const CLI::Option* option : awaiting == options.end() ? options : std::span<const CLI::Option*>()) {
    if (option->get_positional()) add_values(*option, all);
    for (const std::string& name : typed.starts_with('-') ? option->get_lnames() : std::span<const std::string>())
      all.emplace("--" + name, option->get_description());
  }
  std::string lines;
  for (const auto& [word, meaning] : all) {
    if (to_lower(word).starts_with(to_lower(typed))) lines += fmt::format("{}\t{}\n", word, meaning);
  }
  return lines;
}

}  // namespace erne::cli
