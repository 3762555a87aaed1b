#include "engine/plan/substitution.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "config/variables.h"

namespace erne {
namespace {

std::string table_fact(const Table& table, std::string_view name) {
  if (name == "primary_key") return join(table.primary_key, ",");
  if (name == "unique_key") {
    const auto first = std::ranges::find(table.constraints, "UNIQUE_KEY", &Constraint::type);
    return first != table.constraints.end() ? join(first->columns, ",") : "";
  }
  if (name == "field_names") return join(field_names(table.fields), ",");
  if (name == "table_name") return std::string(table.name());
  if (name == "database_name") return std::string(table.database());
  if (name == "schema_name") return std::string(table.schema());
  const std::string whole = table.full_name();
  return name == "schema_full_name" ? whole.substr(0, whole.contains('.') ? whole.rfind('.') : 0) : whole;
}

}  // namespace

void substitute(config::Node& block, Role role, const Plugin* plugin, const Table* table,
                const config::Variables& variables, Diagnostics& diagnostics) {
  for (config::Member& member : block.members) {
    // A list of just such a name becomes the list of columns, which a list option also reads from text with commas.
    const std::string only = member.value.items.size() == 1 ? member.value.items[0].text : "";
    if (role == Role::Sink && (only == "${primary_key}" || only == "${unique_key}" || only == "${field_names}"))
      member.value = config::Node::string(only, member.value.span);
  }
  const auto placeholders = [&](std::string_view key, std::string_view name,
                                std::optional<std::string_view> fallback) -> std::optional<std::string> {
    const std::string unchanged = fmt::format("${{{}}}", name);
    if (role == Role::Sink && config::is_table_placeholder(name)) {
      const std::string fact = table != nullptr ? table_fact(*table, name) : unchanged;
      return fact.empty() ? std::string(fallback.value_or("")) : fact;
    }
    if (plugin == nullptr) return fallback ? std::nullopt : std::optional(unchanged);
    const auto option = std::ranges::find_if(plugin->options, [&](const Option& declared) {
      return key == declared.name || key.starts_with(declared.name + ".");
    });
    const bool is_own = option != plugin->options.end() &&
                        (option->use == Option::Use::Ignored || RE2::FullMatch(name, option->placeholders));
    return is_own ? std::optional(unchanged) : std::nullopt;
  };
  config::fill_variables(block, variables, placeholders, diagnostics);
}

void unshade(config::Node& block, const JobSettings& settings, Diagnostics& diagnostics) {
  constexpr std::array<std::string_view, 6> kShaded{"password", "username",   "auth",
                                                    "token",    "access_key", "secret_key"};
  if (settings.shade != "base64") return;
  for (config::Member& member : block.members) {
    if (!std::ranges::contains(kShaded, member.key) && !std::ranges::contains(settings.shaded_options, member.key))
      continue;
    const std::optional<std::string> plain = decode_base64(member.value.text);
    if (!plain)
      diagnostics.fail(error("bad-value", "`{}` is not Base64, which `shade.identifier` says it is", member.key)
                           .at(member.value.span));
    diagnostics.secrets.add(member.value.text);
    member.value.text = plain.value_or("");
    diagnostics.secrets.add(member.value.text);
  }
}

}  // namespace erne
