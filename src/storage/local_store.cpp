#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "storage/local_staging.h"

namespace erne::storage {
namespace {

constexpr unsigned kWantedFacts = STATX_TYPE | STATX_SIZE | STATX_MTIME | STATX_INO | STATX_BTIME;

/// Inodes are used again at once, so the time of birth tells a new file from the old. Device numbers change at a boot.
std::string identity_of(const struct statx& facts) {
  const bool has_birth = (facts.stx_mask & STATX_BTIME) != 0;
  return fmt::format("{} {}.{}", facts.stx_ino, has_birth ? facts.stx_btime.tv_sec : 0,
                     has_birth ? facts.stx_btime.tv_nsec : 0);
}

Listed listed(const fs::path& path, const struct statx& facts) {
  return {path, facts.stx_size, facts.stx_mtime.tv_sec * 1'000'000 + facts.stx_mtime.tv_nsec / 1000,
          identity_of(facts)};
}

class LocalBytes final : public ByteSource {
 public:
  LocalBytes(std::shared_ptr<const File> file, uint64_t size) : file_(std::move(file)), size_(size) {}

  [[nodiscard]] const std::string& name() const override { return file_->path().native(); }
  [[nodiscard]] ByteSourcePtr grown() const override {
    struct stat facts{};
    return ::fstat(file_->descriptor(), &facts) == 0 ? std::make_shared<const LocalBytes>(file_, facts.st_size)
                                                     : nullptr;
  }
  [[nodiscard]] uint64_t size() const override { return size_; }
  [[nodiscard]] Result<size_t> read_at(uint64_t offset, std::span<char> into) const override {
    return file_->read_at(offset, into);
  }

 private:
  std::shared_ptr<const File> file_;
  uint64_t size_;
};

class LocalStore final : public Store {
 public:
  LocalStore(std::string root, ConfinementPtr confinement)
      : root_(std::move(root)), confinement_(std::move(confinement)) {}

  [[nodiscard]] const std::string& root() const override { return root_; }
  [[nodiscard]] std::string url() const override { return (fs::absolute(root_) / "").lexically_normal().parent_path(); }
  [[nodiscard]] bool is_remote() const override { return false; }

  /// Links are followed, and no directory is entered twice.
  [[nodiscard]] Result<std::vector<Listed>> list() const override {
    std::vector<Listed> files;
    std::set<std::tuple<uint32_t, uint32_t, uint64_t>> entered;
    for (std::vector<fs::path> pending{root_}; !pending.empty();) {
      const fs::path path = std::move(pending.back());
      pending.pop_back();
      ERNE_TRY(admit(confinement_, path));
      std::error_code code;
      struct statx facts{};
      if (::statx(AT_FDCWD, path.c_str(), 0, kWantedFacts, &facts) != 0) {
        code.assign(errno, std::generic_category());
      } else if (S_ISREG(facts.stx_mode)) {
        if (facts.stx_size > 0) files.push_back(listed(path, facts));
      } else if (!S_ISDIR(facts.stx_mode)) {
        return error("io", "{} is a pipe, socket or device, which cannot be read again after a failure", path.string())
            .with_help("save the data to a file first");
      } else if (entered.emplace(facts.stx_dev_major, facts.stx_dev_minor, facts.stx_ino).second) {
        for (fs::directory_iterator entry(path, code); !code && entry != fs::directory_iterator();
             entry.increment(code)) {
          if (!is_hidden(entry->path().filename().native())) pending.push_back(entry->path());
        }
      }
      std::error_code ignored;
      const bool has_just_gone =
          code == std::errc::no_such_file_or_directory && path != root_ && !fs::is_symlink(path, ignored);
      if (code && !has_just_gone) return file_error("read", path, code);
    }
    std::ranges::sort(files, {}, &Listed::path);
    return files;
  }

  [[nodiscard]] Result<ByteSourcePtr> open(const Listed& wanted) const override {
    ERNE_TRY(admit(confinement_, wanted.path));
    Result<File> file = File::open(wanted.path, O_RDONLY);
    if (std::error_code code; !file && !fs::exists(wanted.path, code) && !code) return nullptr;
    if (!file) return std::move(file.error());
    struct statx facts{};
    if (::statx(file->descriptor(), "", AT_EMPTY_PATH, kWantedFacts, &facts) != 0)
      return system_error("read " + wanted.path);
    if (!wanted.identity.empty() && identity_of(facts) != wanted.identity) return nullptr;
    return std::make_shared<const LocalBytes>(std::make_shared<const File>(std::move(*file)), facts.stx_size);
  }

  [[nodiscard]] Result<bool> exists() const override {
    std::error_code ignored;
    return fs::is_directory(root_, ignored);
  }
  [[nodiscard]] Status create() const override { return make_directories(root_); }
  [[nodiscard]] Status erase() const override {
    if (confinement_) ERNE_TRY(confinement_->admit_all_below(root_));
    std::error_code code;
    for (fs::directory_iterator entry(root_, code); !code && entry != fs::directory_iterator(); entry.increment(code)) {
      if (entry->path().filename() != kStagingName) ERNE_TRY(remove_tree(entry->path()));
    }
    return code ? file_error("empty", root_, code) : sync_directory(root_);
  }

  [[nodiscard]] std::unique_ptr<Stager> stager(const StagerSetup& setup) const override {
    return make_local_stager(root_, setup, confinement_);
  }
  [[nodiscard]] Result<std::vector<std::string>> commit(const Owner& /*owner*/,
                                                        std::span<const Ticket> tickets) const override {
    ERNE_ASSIGN(std::vector<std::string> paths, commit_local_files(root_, tickets));
    const fs::path absolute = url();
    for (std::string& path : paths) path = absolute / path;
    return paths;
  }
  [[nodiscard]] Result<std::string> put(const Owner& owner, std::string_view path,
                                        std::string_view content) const override {
    ERNE_TRY(admit(confinement_, fs::path(root_) / path));
    ERNE_TRY(put_local_file(root_, owner.name, path, content));
    return fs::path(url()) / path;
  }
  [[nodiscard]] Status discard(const Owner& owner, std::span<const Ticket> kept) const override {
    return discard_local_files(root_, owner.name, kept);
  }

 private:
  std::string root_;
  ConfinementPtr confinement_;
};

}  // namespace

StorePtr local_store(std::string root, ConfinementPtr confinement) {
  return std::make_shared<const LocalStore>(std::move(root), std::move(confinement));
}

std::vector<Listed> list_namesakes(const std::string& file) {
  const fs::path parent = fs::path(file).parent_path();
  const std::string name = fs::path(file).filename();
  const std::string stem = name.substr(0, name.find('.', 1));
  std::vector<Listed> files;
  std::error_code code;
  for (fs::directory_iterator entry(parent.empty() ? "." : parent, code);
       !name.empty() && !code && entry != fs::directory_iterator(); entry.increment(code)) {
    const std::string own = entry->path().filename();
    struct statx facts{};
    if (own.starts_with(stem) && ::statx(AT_FDCWD, entry->path().c_str(), 0, kWantedFacts, &facts) == 0 &&
        S_ISREG(facts.stx_mode) && facts.stx_size > 0)
      files.push_back(listed(file.substr(0, file.size() - name.size()) + own, facts));
  }
  return files;
}

}  // namespace erne::storage
