#include "cli/demo_folder.h"

#include <fcntl.h>

#include <chrono>
#include <cstdlib>

namespace erne::cli {

Result<DemoFolder> DemoFolder::make() {
  std::error_code code;
  fs::path parent = fs::temp_directory_path(code);
  if (!code) parent = fs::canonical(parent, code);
  if (code)
    return error("io", "there is no directory for temporary files: {}", code.message()).with_help("set TMPDIR to one");
  std::string root = parent / "erne-demo-XXXXXX";
  if (::mkdtemp(root.data()) == nullptr) return system_error("create a directory in " + parent.string());
  return DemoFolder(root);
}

DemoFolder::~DemoFolder() {
  if (!root_.empty()) std::ignore = remove_tree(root_);
}

Status DemoFolder::append(std::string_view name, std::string_view text) const {
  constexpr uintmax_t kLargestLog = uintmax_t{4} << 20U;
  const fs::path path = shop() / name;
  std::error_code code;
  const uintmax_t size = fs::file_size(path, code);
  if (code) {
    ERNE_TRY(make_directories(path.parent_path()));
  } else if (size > kLargestLog) {
    ERNE_TRY(rename_durably(path, path.string() + ".1"));
  }
  ERNE_ASSIGN(File file, File::open(path, O_WRONLY | O_CREAT | O_APPEND));
  return file.write(text);
}

void DemoFolder::sweep(std::string_view name) const {
  const fs::file_time_type oldest = fs::file_time_type::clock::now() - std::chrono::minutes(30);
  std::error_code code;
  for (fs::directory_iterator entry(shop() / name, code); !code && entry != fs::directory_iterator();
       entry.increment(code)) {
    std::error_code ignored;
    if (entry->is_regular_file(ignored) && entry->last_write_time(ignored) < oldest) fs::remove(*entry, ignored);
  }
}

}  // namespace erne::cli
