#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/confinement.h"

/// What Linux says of the whole machine. Nothing here reads the files of a process.
namespace erne::machine {

/// For each line of a file in /proc, its name and the numbers after that.
using Lines = std::map<std::string, std::vector<double>, std::less<>>;

/// The name is the word at `name_at`, less its colon.
Result<Lines> read_lines(const fs::path& path, size_t name_at = 0);
Result<std::vector<double>> read_numbers(const fs::path& path);

struct FileSystem {
  std::string mount;
  /// Bytes. Some are neither used nor available, since they are kept for root.
  double total = 0;
  double used = 0;
  double available = 0;
  double inodes = 0;
  double free_inodes = 0;
};

/// Each local one that can fill up, once. For a job that is kept to some folders, only those that hold such files.
Result<std::vector<FileSystem>> read_file_systems(const ConfinementPtr& confinement);

std::string host_name();

}  // namespace erne::machine
