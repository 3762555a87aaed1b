#include <archive.h>
#include <archive_entry.h>

#include <clocale>

#include "base/text.h"
#include "format/byte_stream.h"

namespace erne {
namespace {

/// libarchive gives names in the thread's character set, and none at all where that lacks a character.
class Utf8Names {
 public:
  Utf8Names() : before_(::uselocale(utf8())) {}
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;
  ~Utf8Names() { ::uselocale(before_); }

 private:
  static locale_t utf8() {
    static const locale_t kLocale = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return kLocale;
  }

  locale_t before_;
};

class OpenArchive final : public Archive {
 public:
  explicit OpenArchive(Expansion& expansion) : expansion_(expansion) {}

  /// A zip file lists its members at its end, so it must be able to seek.
  Status open(ByteStream stream, ByteSourcePtr seekable) {
    stream_ = std::move(stream);
    file_ = std::move(seekable);
    file_ ? archive_read_support_format_zip_seekable(reader_.get()) : archive_read_support_format_tar(reader_.get());
    archive_read_set_callback_data(reader_.get(), this);
    archive_read_set_read_callback(reader_.get(), [](archive* /*reader*/, void* self, const void** bytes) {
      return static_cast<OpenArchive*>(self)->supply(*bytes);
    });
    if (file_) {
      archive_read_set_seek_callback(reader_.get(), [](archive* /*reader*/, void* self, la_int64_t offset, int whence) {
        return static_cast<OpenArchive*>(self)->seek(offset, whence);
      });
    }
    return archive_read_open1(reader_.get()) == ARCHIVE_OK ? Status() : failure();
  }

  Result<std::optional<Member>> next() override {
    const Utf8Names names;
    archive_entry* entry = nullptr;
    do {
      const int outcome = archive_read_next_header(reader_.get(), &entry);
      if (outcome == ARCHIVE_EOF) return finish().transform([] { return std::optional<Member>(); });
      if (outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN) return failure();
    } while (archive_entry_filetype(entry) == AE_IFDIR);
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr) return failure();
    Member member{replace_invalid_utf8(name)};
    if (archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr)
      member.bytes = [this](Buffer& into) { return read_member(into); };
    return member;
  }

 private:
  Result<bool> read_member(Buffer& into) {
    constexpr size_t kMostBytes = size_t{128} << 10U;
    const la_ssize_t got = archive_read_data(reader_.get(), into.room(kMostBytes), kMostBytes);
    if (got < 0) return failure();
    into.advance(got);
    return expansion_.add(got).transform([got] { return got > 0; });
  }

  /// The checksum of a compressed tar file follows its last member.
  Status finish() {
    for (const void* unused = nullptr; !file_ && supply(unused) > 0;) held_.truncate(0);
    return cause_ ? failure() : Status();
  }

  la_ssize_t supply(const void*& bytes) {
    held_.truncate(0);
    Result<bool> goes_on = true;
    while (held_.empty() && goes_on.value_or(false)) goes_on = stream_(held_);
    if (!goes_on) cause_ = std::move(goes_on.error());
    bytes = held_.data();
    return cause_ ? ARCHIVE_FATAL : std::ssize(held_.view());
  }

  la_int64_t seek(la_int64_t offset, int whence) {
    const auto size = static_cast<la_int64_t>(file_->size());
    const la_int64_t from = whence == SEEK_SET   ? 0
                            : whence == SEEK_END ? size
                                                 : static_cast<la_int64_t>(expansion_.bytes_read);
    if (offset < -from || offset > size - from) return ARCHIVE_FATAL;
    expansion_.bytes_read = from + offset;
    return from + offset;
  }

  [[nodiscard]] Error failure() const {
    const char* reason = archive_error_string(reader_.get());
    return cause_.value_or(
        error("bad-file", "cannot unpack {}: {}", expansion_.name(), reason != nullptr ? trim(reason) : "it is damaged")
            .with_help("check that it was copied whole, and check `archive_compress_codec`"));
  }

  Expansion& expansion_;
  ByteStream stream_;
  ByteSourcePtr file_;
  Buffer held_;
  std::optional<Error> cause_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
};

}  // namespace

Result<std::unique_ptr<Archive>> Archive::open_zip(ByteSourcePtr file, Expansion& expansion) {
  auto zip = std::make_unique<OpenArchive>(expansion);
  expansion.bytes_read = 0;
  ByteStream stream = stream_of(file, expansion);
  ERNE_TRY(zip->open(std::move(stream), std::move(file)));
  return zip;
}

Result<std::unique_ptr<Archive>> Archive::open_tar(ByteStream stream, Expansion& expansion) {
  auto tar = std::make_unique<OpenArchive>(expansion);
  ERNE_TRY(tar->open(std::move(stream), nullptr));
  return tar;
}

}  // namespace erne
