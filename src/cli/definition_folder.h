#pragma once

#include "alert/model/members.h"
#include "base/file.h"

namespace erne::cli {

/// The definitions in a folder, as the one document that the server takes. docs/alerts.md has the layout.
Result<alert::Json> read_definition_folder(const fs::path& folder, const config::Variables& variables);

}  // namespace erne::cli
