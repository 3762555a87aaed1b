#pragma once

#include <functional>

#include "base/file.h"
#include "base/serial.h"

/// A backup is a mark, and then pieces: each is its size in 4 bytes and a zstd frame with a checksum. They hold the
/// version, and then records.
namespace erne::server {

struct BackupRecord {
  /// A File record adds to the file of that name. Rows belong to the type before them. The End counts all others.
  enum class Kind : uint8_t { File, Type, Row, End };

  Kind kind = Kind::End;
  std::string_view name;
  std::string_view content;
};

class BackupWriter {
 public:
  explicit BackupWriter(File file);

  Status add(const BackupRecord& record);
  Status finish();

 private:
  Status flush();

  File file_;
  Serializer piece_;
  size_t waiting_ = 0;
  uint64_t records_ = 0;
  bool has_begun_ = false;
};

/// Gives each record but the End, and fails if the file is not whole.
Status read_backup(const fs::path& path, const std::function<Status(const BackupRecord&)>& take);

}  // namespace erne::server
