#include "cli/commands.h"
#include "sql/functions/function.h"

namespace erne::cli {
namespace {

/// Operators that have no one spelling go by a name.
std::string heading_of(const sql::Function& function, const sql::FunctionFamily& family) {
  if (family.are_operators || function.names == "AT TIME ZONE")
    return std::string(function.names == "MINUS SIGN" ? "-x" : function.names);
  return fmt::format("{}({})", function.names, function.parameters);
}

std::string function_as_json(const sql::Function& function, const sql::FunctionFamily& family) {
  std::vector<std::string> names;
  for (const std::string_view name : split(function.names, ", ")) names.push_back(json_string(name));
  std::vector<std::string> examples;
  for (const auto& [sql, result] : function.examples)
    examples.push_back(fmt::format(R"({{"sql":{},"result":{}}})", json_string(sql), json_string(result)));
  return fmt::format(R"({{"names":[{}],"family":{},"parameters":{},"doc":{},"examples":[{}]}})", join(names, ","),
                     json_string(family.title), json_string(function.parameters), json_string(function.doc),
                     join(examples, ","));
}

std::string function_entry(const sql::Function& function, const sql::FunctionFamily& family, Style style) {
  if (style == Style::Json) return function_as_json(function, family);
  std::vector<std::string> examples;
  for (const auto& [sql, result] : function.examples)
    examples.push_back(style == Style::Text          ? fmt::format("{} is {}", sql, result)
                       : result.starts_with("a bad") ? fmt::format("`{}` is {}", sql, result)
                                                     : fmt::format("`{}` is `{}`", sql, result));
  if (style == Style::Text)
    return fmt::format("{}\n    {}\n    {}\n", heading_of(function, family), function.doc, join(examples, "\n    "));
  const auto cell = [](std::string_view text) { return replace_all(text, "|", "\\|"); };
  return fmt::format("| `{}` | {} | {} |\n", heading_of(function, family), cell(function.doc),
                     cell(join(examples, "<br>")));
}

}  // namespace

ExitStatus describe_functions(std::span<const std::string> wanted, Style style) {
  std::vector<std::string> entries;
  std::vector<std::string> names;
  for (const sql::FunctionFamily& family : sql::function_families()) {
    if (wanted.empty() && style == Style::Markdown)
      entries.push_back(fmt::format("\n## {}\n\n| Name | Meaning | Examples |\n|---|---|---|\n", family.title));
    if (wanted.empty() && style == Style::Text)
      entries.push_back(fmt::format("{}{}\n\n", entries.empty() ? "" : "\n", family.title));
    for (const sql::Function& function : family.functions) {
      const std::vector<std::string_view> own = split(function.names, ", ");
      names.insert(names.end(), own.begin(), own.end());
      if (wanted.empty() || std::ranges::any_of(wanted, [&](const std::string& name) {
            return std::ranges::contains(own, to_upper(name));
          }))
        entries.push_back(function_entry(function, family, style));
    }
  }
  for (const std::string& name : wanted) {
    if (!std::ranges::contains(names, to_upper(name)))
      return report(
          error("unknown-function", "there is no function `{}`", name).with_help(did_you_mean(to_upper(name), names)),
          kInvalid);
  }
  return print(style == Style::Json ? fmt::format("[{}]\n", join(entries, ",")) : join(entries, ""));
}

}  // namespace erne::cli
