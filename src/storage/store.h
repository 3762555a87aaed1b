#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/byte_source.h"
#include "base/confinement.h"

/// Where files are kept: a directory on disk, or a prefix in S3.
namespace erne::storage {

/// Below a store's root, it holds all that is not yet complete.
inline constexpr std::string_view kStagingName = ".erne-staging";

struct Listed {
  /// It begins with the store's `root`.
  std::string path;
  uint64_t size = 0;
  /// Microseconds since 1970.
  int64_t modified = 0;
  /// It differs for another file of the same name. On disk it survives a rename.
  std::string identity;
};

/// The name that a file is to get, below the root.
struct FileName {
  std::string directory;
  std::string stem;
  /// Nothing stands for a name without a part, which gets one only if it is taken.
  std::optional<uint64_t> part;
  std::string suffix;
  /// Only this job can have this name, so if it is taken, a later run has been here. Otherwise a higher part is used.
  bool is_unique = false;

  [[nodiscard]] std::string path(uint64_t parts_skipped = 0) const;
};

/// Plain data about a staged file, enough for another process to go on with it or to commit it.
using Ticket = std::string;

/// A file that no reader sees yet.
class StagedFile {
 public:
  virtual ~StagedFile() = default;

  virtual Status append(std::string_view bytes) = 0;
  /// Memory that only `finish` frees.
  [[nodiscard]] virtual size_t held_bytes() const { return 0; }
  /// These make it durable, together with Stager::sync: the one to go on with it, the other to commit it.
  virtual Result<Ticket> persist() = 0;
  virtual Result<Ticket> finish() = 0;
};

/// Makes the staged files of one writer, and outlives them.
class Stager {
 public:
  virtual ~Stager() = default;

  virtual Result<std::unique_ptr<StagedFile>> begin(FileName name) = 0;
  /// Drops whatever was appended after the ticket was made.
  virtual Result<std::unique_ptr<StagedFile>> resume(std::string_view ticket) = 0;
  /// Once at each checkpoint, after all files.
  virtual Status sync() = 0;
};

/// One sink of one job.
struct Owner {
  std::string name;
  /// A directory on this machine that lasts as long as its checkpoints, or empty.
  std::filesystem::path scratch;
};

struct StagerSetup {
  Owner owner;
  size_t writer = 0;
  size_t writers = 1;
  /// Of the files that all writers have open.
  std::span<const Ticket> open;
};

/// Any thread may call it.
class Store {
 public:
  virtual ~Store() = default;

  /// As the user spelled it, and as an absolute path or a URL.
  [[nodiscard]] virtual const std::string& root() const = 0;
  [[nodiscard]] virtual std::string url() const = 0;
  [[nodiscard]] virtual bool is_remote() const = 0;
  /// For Source::reads and Sink::writes.
  [[nodiscard]] std::filesystem::path place() const { return is_remote() ? "/" + url() : root(); }

  /// The root if it is a file, or else all files below it, sorted by path. Left out are empty files, `_SUCCESS`, and
  /// everything below the root whose name starts with a dot.
  [[nodiscard]] virtual Result<std::vector<Listed>> list() const = 0;
  /// Gives nullptr if that very file is no longer there.
  [[nodiscard]] virtual Result<ByteSourcePtr> open(const Listed& file) const = 0;

  [[nodiscard]] virtual Result<bool> exists() const = 0;
  /// Fails if nothing could be written there.
  [[nodiscard]] virtual Status create() const = 0;
  /// Removes all but what jobs have staged.
  [[nodiscard]] virtual Status erase() const = 0;

  [[nodiscard]] virtual std::unique_ptr<Stager> stager(const StagerSetup& setup) const = 0;
  /// Makes finished files visible, durably, and returns their URLs. It never replaces a file, and may be repeated.
  [[nodiscard]] virtual Result<std::vector<std::string>> commit(const Owner& owner,
                                                                std::span<const Ticket> tickets) const = 0;
  /// Writes a small file in one step. One that is there with the same content will do. Returns its URL.
  [[nodiscard]] virtual Result<std::string> put(const Owner& owner, std::string_view path,
                                                std::string_view content) const = 0;
  /// Removes what the owner has staged, apart from `kept`.
  [[nodiscard]] virtual Status discard(const Owner& owner, std::span<const Ticket> kept) const = 0;
};
using StorePtr = std::shared_ptr<const Store>;

StorePtr local_store(std::string root, ConfinementPtr confinement);
/// The files in the same directory as `file` whose names begin as its name does, up to the first dot.
std::vector<Listed> list_namesakes(const std::string& file);

/// Whether a reader leaves out a file or directory of this name.
inline bool is_hidden(std::string_view name) { return name.starts_with('.') || name == "_SUCCESS"; }

/// The fewest parts to skip, or a few more, so that a name is not taken. It needs few looks even among millions.
template <class IsTaken>
Result<uint64_t> skip_taken_parts(uint64_t skipped, IsTaken is_taken) {
  while (true) {
    ERNE_ASSIGN(bool taken, is_taken(skipped));
    if (!taken) return skipped;
    uint64_t step = 1;
    for (; taken; step *= taken ? 2 : 1) {
      ERNE_ASSIGN(taken, is_taken(skipped + step * 2));
    }
    skipped += step;
  }
}

Error lost_file(std::string_view url);
Error superseded(std::string_view url);

}  // namespace erne::storage
