#pragma once

#include "base/confinement.h"
#include "storage/store.h"

/// Files are written under a hidden name below the store's own root, so that committing one is a rename.
namespace erne::storage {

std::unique_ptr<Stager> make_local_stager(const fs::path& root, const StagerSetup& setup,
                                          ConfinementPtr confinement = {});
/// Returns the path of each file below the root.
Result<std::vector<std::string>> commit_local_files(const fs::path& root, std::span<const Ticket> tickets);
Result<fs::path> staged_path(const fs::path& root, std::string_view ticket);
Status put_local_file(const fs::path& root, std::string_view owner, const fs::path& target, std::string_view content);
Status discard_local_files(const fs::path& root, std::string_view owner, std::span<const Ticket> kept);

}  // namespace erne::storage
