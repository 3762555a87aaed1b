#include "server/data/backup.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "config/json.h"
#include "server/data/backup_file.h"

namespace erne::server {
namespace {

using Kind = BackupRecord::Kind;

/// Nothing if it changed meanwhile.
std::optional<std::vector<fs::path>> files_below(const fs::path& directory) {
  std::vector<fs::path> files;
  std::error_code code;
  for (fs::recursive_directory_iterator entry(directory, code); !code && entry != fs::recursive_directory_iterator();
       entry.increment(code)) {
    if (std::error_code gone; !entry->is_directory(gone) && entry->path().extension() != ".tmp")
      files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return code ? std::nullopt : std::optional(files);
}

/// A running job, and the alert service, move on by renaming files. If the names were the same before and after opening
/// them, they go together.
Result<std::vector<File>> open_files_below(const fs::path& directory) {
  constexpr int kTries = 1000;
  Error failure = error("io", "the files in {} keep changing", directory.string());
  for (int tries = 0; tries < kTries; ++tries) {
    const std::optional<std::vector<fs::path>> names = files_below(directory);
    std::vector<File> files;
    if (std::error_code code; !names && !fs::exists(directory, code)) return files;
    for (const fs::path& name : names ? *names : std::span<const fs::path>()) {
      Result<File> file = File::open(name, O_RDONLY);
      if (file)
        files.push_back(std::move(*file));
      else
        failure = file.error();
    }
    if (names && files.size() == names->size() && files_below(directory) == names) return files;
  }
  return failure;
}

/// Their names count from `base`. Returns whether there were any.
Result<bool> add_files(const fs::path& directory, const fs::path& base, BackupWriter& out) {
  std::string buffer(size_t{4} << 20U, '\0');
  ERNE_ASSIGN(std::vector<File> files, open_files_below(directory));
  // Backwards, a queue of alerts comes before the log, which can then replay all that the queue lacks.
  for (File& file : files | std::views::reverse) {
    for (size_t size = buffer.size(); size == buffer.size();) {
      ERNE_ASSIGN(size, file.read(buffer));
      ERNE_TRY(out.add({Kind::File, file.path().lexically_relative(base).native(), {buffer.data(), size}}));
    }
  }
  return !files.empty();
}

Status add_jobs(const DataDirectory& data, BackupWriter& out, BackupSummary& summary) {
  std::error_code code;
  for (fs::directory_iterator job(data.jobs(), code); !code && job != fs::directory_iterator(); job.increment(code)) {
    ERNE_ASSIGN(const bool was_there, add_files(job->path(), data.jobs(), out));
    summary.jobs += was_there ? 1 : 0;
  }
  if (code) return file_error("list", data.jobs(), code);
  ERNE_TRY(add_files(data.alerts(), data.path(), out));
  return {};
}

Status add_entities(store::Store& store, BackupWriter& out, BackupSummary& summary) {
  for (const store::TypePtr& type : store.types()) {
    ERNE_TRY(out.add({Kind::Type, type->service, store.declaration_of(*type)}));
    ++summary.types;
    store::Deadline none;
    Status written;
    ERNE_TRY(store.sweep({type}, none, [&](const store::Row& row) {
      ++summary.entities;
      return (written = out.add({Kind::Row, row.key(), row.fields()})).has_value();
    }));
    ERNE_TRY(written);
  }
  return {};
}

class Restorer {
 public:
  explicit Restorer(const DataDirectory& data) : data_(data) {}

  Status take(const BackupRecord& record) {
    constexpr size_t kBytesAtOnce = size_t{2} << 20U;
    if (record.kind == Kind::File) return take_file(record);
    if (record.kind == Kind::Type || waiting_bytes_ >= kBytesAtOnce) ERNE_TRY(flush());
    if (record.kind == Kind::Type) {
      ERNE_ASSIGN(const store::EntityType declared,
                  config::parse_json(record.content).and_then(store::EntityType::from_json));
      ERNE_ASSIGN(type_, data_.store().declare(declared));
      ++summary_.types;
      return {};
    }
    if (!type_ || !store::is_key_of(*type_, record.name))
      return error("damaged-state", "the backup has a row of no type");
    rows_.push_back({std::string(record.name), std::string(record.content), store::Mutation::Kind::Replace});
    waiting_bytes_ += record.name.size() + record.content.size();
    return {};
  }

  Result<BackupSummary> finish() {
    ERNE_TRY(flush());
    ERNE_TRY(data_.store().sync());
    return summary_;
  }

 private:
  Status take_file(const BackupRecord& record) {
    const fs::path name = fs::path(record.name).lexically_normal();
    if (name.is_absolute() || !name.has_parent_path() || *name.begin() == "..")
      return error("damaged-state", "the backup has a file of no job");
    std::error_code code;
    const bool is_of_job = *name.begin() != data_.alerts().filename();
    const fs::path base = is_of_job ? data_.jobs() : data_.path();
    summary_.jobs += is_of_job && !fs::exists(base / *name.begin(), code) ? 1 : 0;
    ERNE_TRY(make_directories(base / name.parent_path()));
    fs::permissions(base / *name.begin(), fs::perms::owner_all, code);
    ERNE_ASSIGN(File file, File::open(base / name, O_WRONLY | O_CREAT | O_APPEND));
    ERNE_TRY(file.write(record.content));
    ERNE_TRY(file.sync());
    return sync_directory(file.path().parent_path());
  }

  /// Rows that have expired since the backup stay behind.
  Status flush() {
    waiting_bytes_ = 0;
    while (!rows_.empty()) {
      const int64_t horizon = type_->horizon(data_.store().parse_context().now);
      summary_.expired += std::erase_if(
          rows_, [&](const store::Mutation& row) { return store::Row(*type_, row.key, "").time() < horizon; });
      const Status written = data_.store().write(*type_, rows_);
      if (!written && written.error().code == "expired") continue;
      if (!written)
        return error(written.error().code, "cannot restore {}: {}", type_->service, written.error().message)
            .with_help("empty the directory, and the schema if it is in PostgreSQL, before another try");
      summary_.entities += std::exchange(rows_, {}).size();
    }
    return {};
  }

  const DataDirectory& data_;
  BackupSummary summary_;
  store::TypePtr type_;
  std::vector<store::Mutation> rows_;
  size_t waiting_bytes_ = 0;
};

Status check_empty(store::Store& store) {
  bool is_empty = true;
  store::Deadline none;
  for (const store::TypePtr& type : store.types())
    ERNE_TRY(store.list({type}, std::nullopt, 1, none, [&](const store::Row& /*row*/) { return is_empty = false; }));
  return is_empty ? Status()
                  : error("conflict", "the store has entities already")
                        .with_help("restore into an empty database or schema");
}

}  // namespace

Result<BackupSummary> write_backup(const DataDirectory& data, const fs::path& file) {
  const fs::path unfinished = fs::absolute(file).native() + ".tmp";
  ERNE_ASSIGN(File opened, File::open(unfinished, O_WRONLY | O_CREAT | O_TRUNC));
  ::fchmod(opened.descriptor(), S_IRUSR | S_IWUSR);
  BackupWriter out(std::move(opened));
  BackupSummary summary;
  // Jobs come first: one that is restored then writes rows again that the backup has, and leaves none out.
  const Status written = add_jobs(data, out, summary)
                             .and_then([&] { return add_entities(data.store(), out, summary); })
                             .and_then([&] { return out.finish(); })
                             .and_then([&] { return rename_durably(unfinished, fs::absolute(file)); });
  if (!written) std::ignore = remove_tree(unfinished);
  return written.transform([&] { return summary; });
}

Result<BackupSummary> restore_backup(const fs::path& file, const fs::path& directory, const StorePlan& plan) {
  std::error_code code;
  if (fs::exists(directory, code) && !fs::is_empty(directory, code))
    return error("conflict", "{} is not empty", directory.string()).with_help("restore into a new directory");
  ERNE_TRY(read_backup(file, [](const BackupRecord& /*record*/) { return Status(); }));
  ERNE_ASSIGN(const DataDirectory data, DataDirectory::open(directory, plan));
  ERNE_TRY(replace_file(DataDirectory::restore_mark(data.path()), ""));
  ERNE_TRY(check_empty(data.store()));
  Restorer restorer(data);
  ERNE_TRY(read_backup(file, std::bind_front(&Restorer::take, &restorer)));
  ERNE_ASSIGN(const BackupSummary summary, restorer.finish());
  ERNE_TRY(remove_tree(DataDirectory::restore_mark(data.path())));
  ERNE_TRY(sync_directory(data.path()));
  return summary;
}

}  // namespace erne::server
