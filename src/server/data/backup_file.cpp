#include "server/data/backup_file.h"

#include <fcntl.h>
#include <zstd.h>

#include "base/buffer.h"

namespace erne::server {
namespace {

constexpr std::string_view kBackupMark = "ERNEBACK";
constexpr uint64_t kBackupVersion = 1;
constexpr size_t kUsualPiece = size_t{4} << 20U;
constexpr size_t kLargestPiece = size_t{64} << 20U;

/// Nothing if the file ends first.
Result<std::optional<std::string>> read_exactly(const File& file, uint64_t& offset, size_t size) {
  std::string bytes(size, '\0');
  ERNE_ASSIGN(const size_t got, file.read_at(offset, bytes));
  offset += got;
  return got == size ? std::optional(std::move(bytes)) : std::nullopt;
}

/// Nothing if it is damaged.
Result<std::optional<std::string>> read_piece(const File& file, uint64_t& offset) {
  ERNE_ASSIGN(const std::optional<std::string> head, read_exactly(file, offset, sizeof(uint32_t)));
  if (!head || load_unaligned<uint32_t>(head->data()) > kLargestPiece) return std::nullopt;
  ERNE_ASSIGN(const std::optional<std::string> frame,
              read_exactly(file, offset, load_unaligned<uint32_t>(head->data())));
  const uint64_t size = frame ? ZSTD_getFrameContentSize(frame->data(), frame->size()) : UINT64_MAX;
  if (size > kLargestPiece) return std::nullopt;
  std::string piece(size, '\0');
  return ZSTD_decompress(piece.data(), size, frame->data(), frame->size()) == size ? std::optional(std::move(piece))
                                                                                   : std::nullopt;
}

}  // namespace

BackupWriter::BackupWriter(File file) : file_(std::move(file)) { piece_.count(kBackupVersion); }

Status BackupWriter::add(const BackupRecord& record) {
  piece_.count(std::to_underlying(record.kind)).text(record.name).text(record.content);
  ++records_;
  waiting_ += record.name.size() + record.content.size() + 3;
  return waiting_ >= kUsualPiece ? flush() : Status();
}

Status BackupWriter::flush() {
  if (!std::exchange(has_begun_, true)) ERNE_TRY(file_.write(kBackupMark));
  const std::string piece = piece_.take();
  waiting_ = 0;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(piece.size()), '\0');
  const size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), piece.data(), piece.size());
  if (ZSTD_isError(size) != 0) return error("internal", "cannot compress: {}", ZSTD_getErrorName(size));
  const auto head = std::bit_cast<std::array<char, sizeof(uint32_t)>>(static_cast<uint32_t>(size));
  ERNE_TRY(file_.write({head.data(), head.size()}));
  return file_.write_behind({frame.data(), size});
}

Status BackupWriter::finish() {
  piece_.count(std::to_underlying(BackupRecord::Kind::End)).text("").text(std::to_string(records_));
  ERNE_TRY(flush());
  return file_.sync();
}

Status read_backup(const fs::path& path, const std::function<Status(const BackupRecord&)>& take) {
  ERNE_ASSIGN(const File file, File::open(path, O_RDONLY));
  uint64_t offset = 0;
  ERNE_ASSIGN(const std::optional<std::string> mark, read_exactly(file, offset, kBackupMark.size()));
  if (mark != kBackupMark) return error("bad-value", "{} is not a file that `erne backup` wrote", path.string());
  uint64_t records = 0;
  for (bool is_first = true;; is_first = false) {
    ERNE_ASSIGN(const std::optional<std::string> piece, read_piece(file, offset));
    if (!piece) break;
    Deserializer in(*piece);
    if (is_first) ERNE_TRY(in.expect_version(kBackupVersion, "the backup"));
    for (; !in.rest().empty(); ++records) {
      const BackupRecord record{static_cast<BackupRecord::Kind>(in.count()), in.text(), in.text()};
      if (record.kind == BackupRecord::Kind::End && record.content == std::to_string(records)) return {};
      if (record.kind < BackupRecord::Kind::End) ERNE_TRY(take(record));
    }
  }
  return error("damaged-state", "{} is damaged or cut short", path.string()).with_help("use another backup");
}

}  // namespace erne::server
