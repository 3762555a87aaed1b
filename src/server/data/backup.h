#pragma once

#include "server/data/data_directory.h"

/// A backup is one file with the jobs, the alert service, the declarations and the rows of a data directory. It fits
/// either back end.
namespace erne::server {

struct BackupSummary {
  uint64_t jobs = 0;
  uint64_t types = 0;
  uint64_t entities = 0;
  /// Those that a restore left out, since their retention has passed.
  uint64_t expired = 0;
};

/// The server may be running. Each job, and each type's rows, are as they were at one moment.
Result<BackupSummary> write_backup(const DataDirectory& data, const fs::path& file);
/// Into a directory that no server has used, and a store without entities.
Result<BackupSummary> restore_backup(const fs::path& file, const fs::path& directory, const StorePlan& plan);

}  // namespace erne::server
