#pragma once

#include "base/file.h"
#include "settings/settings.h"
#include "store/engine/store.h"

namespace erne::server {

/// The code of the failure to open one that another process has.
inline constexpr std::string_view kDataInUse = "data-in-use";

/// Where the entities are kept, from settings that have been checked.
struct StorePlan {
  std::function<Result<std::unique_ptr<store::Backend>>()> open_postgres;
  store::StoreOptions options;

  static StorePlan of(const Settings& settings, Diagnostics& diagnostics);
};

/// All that a server keeps: `format`, `jobs/`, `alerts/`, `entities/` unless they are in PostgreSQL, and `backups/`.
class DataDirectory {
 public:
  /// Makes it if need be, and locks it for as long as this lives.
  static Result<DataDirectory> open(const fs::path& path, const StorePlan& plan);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] fs::path jobs() const { return path_ / "jobs"; }
  [[nodiscard]] fs::path alerts() const { return path_ / "alerts"; }
  [[nodiscard]] fs::path backups() const { return path_ / "backups"; }
  [[nodiscard]] store::Store& store() const { return *store_; }
  [[nodiscard]] std::vector<fs::path> own_files() const;

  /// It holds the URL of the server that has the directory.
  static fs::path address_file(const fs::path& path) { return path / "address"; }
  static fs::path format_file(const fs::path& path) { return path / "format"; }
  /// While it exists, the directory does not open.
  static fs::path restore_mark(const fs::path& path) { return path / "restoring"; }

 private:
  DataDirectory(fs::path path, File lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  fs::path path_;
  File lock_;
  std::unique_ptr<store::Store> store_;
};

}  // namespace erne::server
