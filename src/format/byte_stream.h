#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/buffer.h"
#include "base/byte_source.h"
#include "base/charset.h"

/// Bytes that can only be read from their start, since they are unpacked or converted on the way.
namespace erne {

/// Appends the next bytes, which may be none and are at most a few hundred KiB. Gives false once there are no more.
using ByteStream = std::move_only_function<Result<bool>(Buffer& into)>;

/// Keeps what one file unpacks to in proportion to its size.
class Expansion {
 public:
  static constexpr uint64_t kFreeBytes = uint64_t{64} << 20U;

  Expansion(const ByteSource& file, uint64_t most_times)
      : name_(file.name()), size_(file.size()), most_times_(most_times) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  Status add(size_t bytes);
  /// How far the file itself has been read.
  uint64_t bytes_read = 0;

 private:
  std::string name_;
  uint64_t size_;
  uint64_t most_times_;
  uint64_t unpacked_ = 0;
};

/// `expansion` must outlive all of these.
ByteStream stream_of(ByteSourcePtr file, Expansion& expansion);
/// The first bytes, or all if they are fewer. The stream still gives them.
Result<std::string> peek(ByteStream& stream, size_t size);

enum class Packing : uint8_t { None, Gzip, Zstd, Zip, Tar, Other };
/// By the first 512 bytes.
Packing packing_of(std::string_view head);
/// For Gzip or Zstd, in any number of members or frames. Checksums are checked.
ByteStream decompressed(ByteStream stream, Packing packing, Expansion& expansion);
/// What is no character of the set becomes the byte 0xFF, which is no UTF-8 either, and then its own number as `\x81`.
/// It then goes on after `unit_bytes`.
ByteStream as_utf8(ByteStream stream, Transcoder transcoder, size_t unit_bytes);

/// Whether JSON with this start is an array of objects, or has objects that go over several lines.
bool needs_reflow(std::string_view head);
/// Puts each of those objects on a line. Breaks inside one become `\r`, so lines keep their numbers.
ByteStream reflowed(ByteStream stream, std::string name);

/// The entries of a zip or tar file, in their order.
class Archive {
 public:
  struct Member {
    std::string name;
    /// Nothing for a link or a device. It is good until the next member.
    std::optional<ByteStream> bytes;
  };

  static Result<std::unique_ptr<Archive>> open_zip(ByteSourcePtr file, Expansion& expansion);
  static Result<std::unique_ptr<Archive>> open_tar(ByteStream stream, Expansion& expansion);
  virtual ~Archive() = default;

  /// Directories are left out.
  virtual Result<std::optional<Member>> next() = 0;
};

}  // namespace erne
