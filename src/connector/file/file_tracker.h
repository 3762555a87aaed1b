#pragma once

#include <map>
#include <set>

#include "connector/file/file_cursor.h"

namespace erne::file {

/// A file that a watching source knows, under whatever name it has now.
struct Tracked {
  /// As last listed.
  storage::Listed file;
  Position position;
  /// All of it was read, as it was then.
  bool is_drained = false;
  /// It has moved aside for a new log, so its writer is about to let go of it.
  bool is_rotated = false;
  Instant changed;
  std::optional<Instant> missing_since;
  /// Of a log. Through it, the last lines can be read even if a rotation takes the file away.
  ByteSourcePtr held;
};

/// Tells from listings which files are new, which have grown, and which have been renamed, copied or begun again.
class FileTracker {
 public:
  FileTracker(const ReadPlan& plan, const Watching& watching, Host& host)
      : plan_(plan), watching_(watching), host_(host) {}

  /// For a new job, in place of `load`.
  Status start();
  Status scan();
  /// Gives nullptr if the file is no longer where the scan found it.
  Result<ByteSourcePtr> open(Tracked& tracked);
  /// Those that can be read and are not drained, oldest first. They are good until the next scan.
  [[nodiscard]] std::vector<Tracked*> unread();

  struct Saved {
    bool has_seen_directory = false;
    std::map<std::string, Tracked> files;
  };
  void save(Serializer& out) const;
  /// By their identities.
  static Saved read_saved(Deserializer& in, bool has_seal);
  void load(Saved saved);

 private:
  [[nodiscard]] Result<std::vector<storage::Listed>> list();
  [[nodiscard]] bool is_wanted(const storage::Listed& file) const;
  Status skip(Tracked& tracked) const;
  [[nodiscard]] Result<bool> has_begun_again(const Tracked& tracked, const storage::Listed& file) const;
  [[nodiscard]] Result<std::optional<Position>> position_in_copy(const Tracked& original,
                                                                 const storage::Listed& file) const;
  Status admit(const storage::Listed& file, const std::set<std::string>& logs, std::vector<Tracked>& replaced);
  Status look_after_missing(std::vector<Tracked>& replaced);
  void forget_missing();
  void warn_of_unread(const Tracked& tracked, std::string_view fate, bool may_have_grown) const;

  const ReadPlan& plan_;
  const Watching& watching_;
  Host& host_;
  std::map<std::string, Tracked> files_;
  size_t held_ = 0;
  bool has_seen_directory_ = false;
};

}  // namespace erne::file
