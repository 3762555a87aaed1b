#include "connector/file/read_plan.h"

#include <algorithm>

namespace erne::file {

bool FileFilter::accepts(const storage::Store& store, const std::string& path, int64_t modified) const {
  if (pattern && !pattern->matches(path.substr(path.rfind('/') + 1)) &&
      !(pattern_root && pattern->matches(*pattern_root + path.substr(std::min(store.root().size(), path.size())))))
    return false;
  return path.ends_with(extension) && modified >= modified_from && modified < modified_before &&
         (partitions.empty() ||
          std::ranges::any_of(partitions, [&](const std::string& part) { return path.contains(part); }));
}

Result<std::vector<storage::Listed>> ReadPlan::list() const {
  ERNE_ASSIGN(std::vector<storage::Listed> files, store->list());
  ERNE_ASSIGN(const bool exists, files.empty() && store->is_remote() && !watching ? store->exists() : true);
  if (!exists)
    return error("io", "cannot read {}: there is no such object, and none below it", store->root())
        .with_help("check the path");
  std::erase_if(files, [&](const storage::Listed& file) { return !filter.accepts(*store, file.path, file.modified); });
  return files;
}

}  // namespace erne::file
