#include "storage/local_staging.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/crash_point.h"
#include "base/random.h"
#include "base/serial.h"

namespace erne::storage {
namespace {

struct LocalTicket {
  static constexpr uint64_t kVersion = 1;

  /// Below the root.
  std::string staged;
  FileName name;
  uint64_t size = 0;
  uint64_t inode = 0;

  [[nodiscard]] Ticket encode() const {
    Serializer out;
    out.count(kVersion).text(staged).text(name.directory).text(name.stem).count(name.part ? *name.part + 1 : 0);
    return out.text(name.suffix).count(name.is_unique ? 1 : 0).count(size).count(inode).take();
  }

  static Result<LocalTicket> decode(std::string_view bytes) {
    constexpr std::string_view kName = "a staged file's record";
    Deserializer in(bytes);
    ERNE_TRY(in.expect_version(kVersion, kName));
    LocalTicket ticket{std::string(in.text()), {std::string(in.text()), std::string(in.text())}};
    if (const uint64_t part = in.count(); part > 0) ticket.name.part = part - 1;
    ticket.name.suffix = in.text();
    ticket.name.is_unique = in.count() != 0;
    ticket.size = in.count();
    ticket.inode = in.count();
    ERNE_TRY(in.finish(kName));
    return ticket;
  }
};

/// Nothing if there is no such name.
Result<std::optional<struct stat>> facts_of(const fs::path& path) {
  struct stat facts{};
  if (::lstat(path.c_str(), &facts) == 0) return facts;
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  return system_error("look at " + path.string());
}

fs::path staging_directory(std::string_view owner) { return fs::path(kStagingName) / owner; }

Status make_staging_directory(const fs::path& path) {
  // Another job that ends removes the parent if it is empty, perhaps just after it was made here.
  return make_directories(path).or_else([&](const Error&) { return make_directories(path); });
}

/// A directory that is there may have been made by a run that ended before it had flushed the parent.
void note_directories(const fs::path& root, fs::path below, std::set<fs::path>& directories) {
  while (directories.insert(root / below).second && !below.empty()) below = below.parent_path();
}

Status sync_directories(const std::set<fs::path>& directories) {
  for (const fs::path& directory : directories) ERNE_TRY(sync_directory(directory));
  return {};
}

class LocalStager final : public Stager {
 public:
  LocalStager(fs::path root, const StagerSetup& setup, ConfinementPtr confinement)
      : root_(std::move(root)),
        confinement_(std::move(confinement)),
        directory_(staging_directory(setup.owner.name)),
        spare_descriptors_(std::max<size_t>(kDescriptorsOfAllWriters / setup.writers, 1)) {}

  Result<std::unique_ptr<StagedFile>> begin(FileName name) override {
    // Rows choose directories, and those may be links.
    ERNE_TRY(admit(confinement_, root_ / name.path()));
    if (!std::exchange(has_new_files_, true)) ERNE_TRY(make_staging_directory(root_ / directory_));
    LocalTicket ticket{directory_ / fmt::format(".{:016x}.inprogress", random_bits()), std::move(name)};
    ERNE_TRY(File::open(root_ / ticket.staged, O_WRONLY | O_CREAT | O_EXCL));
    return std::make_unique<Staged>(*this, std::move(ticket));
  }

  Result<std::unique_ptr<StagedFile>> resume(std::string_view bytes) override {
    ERNE_ASSIGN(LocalTicket ticket, LocalTicket::decode(bytes));
    const fs::path path = root_ / ticket.staged;
    ERNE_ASSIGN(const std::optional<struct stat> facts, facts_of(path));
    if (!facts || std::cmp_less(facts->st_size, ticket.size)) return lost_file((root_ / ticket.name.path()).native());
    if (::truncate(path.c_str(), static_cast<off_t>(ticket.size)) != 0)
      return system_error("cut back " + path.string());
    return std::make_unique<Staged>(*this, std::move(ticket));
  }

  Status sync() override {
    if (!std::exchange(has_new_files_, false)) return {};
    if (std::exchange(has_synced_parents_, true)) return sync_directory(root_ / directory_);
    std::set<fs::path> directories;
    note_directories(root_, directory_, directories);
    return sync_directories(directories);
  }

 private:
  static constexpr size_t kDescriptorsOfAllWriters = 64;

  /// A failure to write back is reported only to a descriptor that is open, so none is closed before an fsync.
  class Staged final : public StagedFile {
   public:
    Staged(LocalStager& owner, LocalTicket ticket) : owner_(owner), ticket_(std::move(ticket)) {}
    Staged(const Staged&) = delete;
    Staged& operator=(const Staged&) = delete;
    ~Staged() override { std::erase(owner_.holders_, this); }

    Status append(std::string_view bytes) override {
      ERNE_ASSIGN(File * file, descriptor());
      ticket_.size += bytes.size();
      dirty_ = true;
      return file->write_behind(bytes);
    }
    Result<Ticket> persist() override {
      ERNE_TRY(close());
      return ticket_.encode();
    }
    Result<Ticket> finish() override { return persist(); }

   private:
    Result<File*> descriptor() {
      if (file_) return &*file_;
      if (owner_.holders_.size() >= owner_.spare_descriptors_) ERNE_TRY(owner_.holders_.front()->close());
      ERNE_ASSIGN(File opened, File::open(owner_.root_ / ticket_.staged, O_WRONLY | O_APPEND));
      owner_.holders_.push_back(this);
      return &file_.emplace(std::move(opened));
    }

    Status close() {
      if (!dirty_) return {};
      ERNE_ASSIGN(File * file, descriptor());
      ERNE_TRY(file->sync());
      struct stat facts{};
      if (::fstat(file->descriptor(), &facts) != 0) return system_error("look at " + file->path().string());
      if (std::cmp_not_equal(facts.st_size, ticket_.size) || facts.st_nlink == 0) {
        return error("file-changed", "another process has changed or removed {}", file->path().string())
            .with_help("run a job only once at a time, and leave its staging directory alone");
      }
      ticket_.inode = facts.st_ino;
      dirty_ = false;
      file_.reset();
      std::erase(owner_.holders_, this);
      return {};
    }

    LocalStager& owner_;
    LocalTicket ticket_;
    std::optional<File> file_;
    bool dirty_ = true;
  };

  fs::path root_;
  ConfinementPtr confinement_;
  fs::path directory_;
  size_t spare_descriptors_;
  /// Those that have a descriptor, oldest first.
  std::vector<Staged*> holders_;
  bool has_new_files_ = false;
  bool has_synced_parents_ = false;
};

/// Where an earlier go at the commit put the file.
Result<std::optional<std::string>> find_committed(const fs::path& root, const LocalTicket& ticket, bool is_staged) {
  const auto is_it = [&](const std::optional<struct stat>& facts, bool by_inode) {
    return facts && std::cmp_equal(facts->st_size, ticket.size) && (!by_inode || facts->st_ino == ticket.inode);
  };
  ERNE_ASSIGN(const std::optional<struct stat> first, facts_of(root / ticket.name.path()));
  if (is_it(first, true) || (!is_staged && ticket.name.is_unique && is_it(first, false))) return ticket.name.path();
  std::error_code code;
  for (fs::directory_iterator entry(root / ticket.name.directory, code);
       !ticket.name.is_unique && !code && entry != fs::directory_iterator(); entry.increment(code)) {
    const fs::path name = entry->path().filename();
    if (name.native().starts_with(ticket.name.stem) && is_it(facts_of(entry->path()).value_or(std::nullopt), true))
      return fs::path(ticket.name.directory) / name;
  }
  return !is_staged && is_it(first, false) ? std::optional(ticket.name.path()) : std::nullopt;
}

Result<std::string> commit_local_file(const fs::path& root, const LocalTicket& ticket) {
  ERNE_ASSIGN(const std::optional<struct stat> staged, facts_of(root / ticket.staged));
  // A power cut, or a file system that renames by linking, can leave a file with both names.
  if (!staged || staged->st_nlink > 1) {
    ERNE_ASSIGN(const std::optional<std::string> found, find_committed(root, ticket, staged.has_value()));
    if (found) return remove_tree(root / ticket.staged).transform([&] { return *found; });
  }
  if (!staged || std::cmp_not_equal(staged->st_size, ticket.size))
    return lost_file((root / ticket.name.path()).native());
  ERNE_TRY(make_directories(root / ticket.name.directory));
  for (uint64_t skipped = 0;;) {
    ERNE_ASSIGN(const bool renamed, rename_without_replacing(root / ticket.staged, root / ticket.name.path(skipped)));
    if (renamed) return ticket.name.path(skipped);
    if (ticket.name.is_unique) return superseded((root / ticket.name.path()).native());
    ERNE_ASSIGN(skipped, skip_taken_parts(skipped + 1, [&](uint64_t parts) {
                  return facts_of(root / ticket.name.path(parts)).transform([](const auto& facts) {
                    return facts.has_value();
                  });
                }));
  }
}

}  // namespace

std::unique_ptr<Stager> make_local_stager(const fs::path& root, const StagerSetup& setup, ConfinementPtr confinement) {
  return std::make_unique<LocalStager>(root, setup, std::move(confinement));
}

Result<std::vector<std::string>> commit_local_files(const fs::path& root, std::span<const Ticket> tickets) {
  std::vector<std::string> paths;
  std::set<fs::path> directories;
  for (const Ticket& bytes : tickets) {
    ERNE_ASSIGN(const LocalTicket ticket, LocalTicket::decode(bytes));
    ERNE_ASSIGN(paths.emplace_back(), commit_local_file(root, ticket));
    note_directories(root, ticket.name.directory, directories);
    crash_point("file-committed");
  }
  ERNE_TRY(sync_directories(directories));
  return paths;
}

Result<fs::path> staged_path(const fs::path& root, std::string_view ticket) {
  return LocalTicket::decode(ticket).transform([&](const LocalTicket& decoded) { return root / decoded.staged; });
}

Status put_local_file(const fs::path& root, std::string_view owner, const fs::path& target, std::string_view content) {
  const fs::path staged = root / staging_directory(owner) / fmt::format(".{:016x}.inprogress", random_bits());
  ERNE_TRY(make_staging_directory(staged.parent_path()));
  ERNE_ASSIGN(File file, File::open(staged, O_WRONLY | O_CREAT | O_EXCL));
  ERNE_TRY(file.write(content));
  ERNE_TRY(file.sync());
  ERNE_TRY(make_directories(root / target.parent_path()));
  ERNE_ASSIGN(const bool renamed, rename_without_replacing(staged, root / target));
  if (!renamed) {
    ERNE_TRY(remove_tree(staged));
    if (!content.empty() && read_file(root / target, content.size()) != content)
      return superseded((root / target).native());
  }
  std::set<fs::path> directories;
  note_directories(root, target.parent_path(), directories);
  return sync_directories(directories);
}

Status discard_local_files(const fs::path& root, std::string_view owner, std::span<const Ticket> kept) {
  const fs::path directory = root / staging_directory(owner);
  std::error_code code;
  if (kept.empty()) {
    ERNE_TRY(remove_tree(directory));
    // This fails, as it should, while another sink or job has files there.
    fs::remove(root / kStagingName, code);
    return {};
  }
  std::set<fs::path> names;
  for (const Ticket& bytes : kept) {
    ERNE_ASSIGN(const LocalTicket ticket, LocalTicket::decode(bytes));
    names.insert(fs::path(ticket.staged).filename());
  }
  for (fs::directory_iterator entry(directory, code); !code && entry != fs::directory_iterator();
       entry.increment(code)) {
    if (!names.contains(entry->path().filename())) ERNE_TRY(remove_tree(entry->path()));
  }
  return code && code != std::errc::no_such_file_or_directory ? file_error("list", directory, code) : Status();
}

}  // namespace erne::storage
