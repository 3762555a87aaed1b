#include "api/plugin.h"

#include <algorithm>

#include "base/text.h"

namespace erne {

Span Setup::span_of(std::string_view option) const {
  const config::Member* given = find_option(block, option);
  return given != nullptr ? given->value.span : block.span;
}

bool Setup::admits(std::string_view option, const fs::path& path) const {
  const Status verdict = admit(confinement, path);
  if (!verdict) fail(option, verdict.error());
  return verdict.has_value();
}

void Setup::note_unused(std::string_view option, std::string_view reason) const {
  if (const config::Member* given = find_option(block, option)) {
    diagnostics.note(error("ignored-option", "`{}` has no effect: {}", option, reason).at(given->key_span));
  }
}

std::vector<size_t> Setup::columns(std::string_view option, std::span<const std::string> names,
                                   std::span<const Field> fields) const {
  std::vector<size_t> positions;
  for (const std::string& name : names) {
    const std::optional<size_t> position = find_field(fields, name);
    if (!position) {
      fail(option,
           error("unknown-column", "there is no column `{}`", name).with_help(suggest(name, field_names(fields))));
    } else if (std::ranges::contains(positions, *position)) {
      fail(option, error("bad-value", "`{}` names the column `{}` twice", option, name));
    } else {
      positions.push_back(*position);
    }
  }
  return positions;
}

std::optional<size_t> Setup::time_column(const std::optional<std::string>& name, std::span<const Field> fields) const {
  const std::vector<size_t> found = name ? columns("event_time", {&*name, 1}, fields) : std::vector<size_t>();
  if (found.empty()) return std::nullopt;
  const Field& field = fields[found[0]];
  if (is_event_time(field.type)) return found[0];
  fail("event_time",
       error("type-mismatch", "the column `{}` is {}, so it cannot give event time", field.name, field.type.name())
           .with_help("make it a timestamp, or a bigint of milliseconds since 1970, as with CAST in a Sql transform"));
  return std::nullopt;
}

const Plugin* find_plugin(std::span<const Plugin> plugins, Role role, std::string_view name) {
  const auto found = std::ranges::find_if(
      plugins, [&](const Plugin& plugin) { return plugin.role == role && equals_ignoring_case(plugin.name, name); });
  return found == plugins.end() ? nullptr : &*found;
}

}  // namespace erne
