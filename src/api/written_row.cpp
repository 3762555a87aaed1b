#include "api/written_row.h"

#include "api/options.h"
#include "base/text.h"

namespace erne {

Result<RowKind> read_row_kind(const config::Node& kind) {
  return read_choice({.name = "kind", .choices = {kRowKindNames.begin(), kRowKindNames.end()}}, kind)
      .transform([](size_t which) { return static_cast<RowKind>(which); });
}

Status check_written_columns(const config::Node& columns, std::span<const Field> fields) {
  for (const config::Member& member : columns.members) {
    if (find_field(fields, member.key)) continue;
    return error("unknown-column", "there is no column `{}`", member.key)
        .at(member.key_span)
        .with_help(suggest(member.key, field_names(fields)));
  }
  return {};
}

}  // namespace erne
