#include "format/byte_stream.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"

namespace erne {
namespace {

constexpr size_t kPieceBytes = size_t{128} << 10U;

/// Moves `input` and `output` on. Gives whether a member or frame has just ended.
using Inflate =
    std::move_only_function<std::expected<bool, std::string>(std::string_view& input, std::span<char>& output)>;

Inflate gzip_inflater() {
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  std::shared_ptr<z_stream> state(new z_stream{}, [](z_stream* ended) {
    inflateEnd(ended);
    delete ended;
  });
  ERNE_CHECK(inflateInit2(state.get(), kGzipWindow) == Z_OK);
  return [state](std::string_view& input, std::span<char>& output) -> std::expected<bool, std::string> {
    state->next_in = reinterpret_cast<const Bytef*>(input.data());
    state->avail_in = static_cast<uInt>(input.size());
    state->next_out = reinterpret_cast<Bytef*>(output.data());
    state->avail_out = static_cast<uInt>(output.size());
    const int outcome = inflate(state.get(), Z_NO_FLUSH);
    input.remove_prefix(input.size() - state->avail_in);
    output = output.last(state->avail_out);
    if (outcome == Z_STREAM_END) inflateReset(state.get());
    if (outcome == Z_OK || outcome == Z_STREAM_END || outcome == Z_BUF_ERROR) return outcome == Z_STREAM_END;
    return std::unexpected(state->msg != nullptr ? state->msg : "it is damaged");
  };
}

Inflate zstd_inflater() {
  const std::shared_ptr<ZSTD_DCtx> state(ZSTD_createDCtx(), ZSTD_freeDCtx);
  return [state](std::string_view& input, std::span<char>& output) -> std::expected<bool, std::string> {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t outcome = ZSTD_decompressStream(state.get(), &to, &from);
    input.remove_prefix(from.pos);
    output = output.subspan(to.pos);
    if (ZSTD_isError(outcome) != 0) return std::unexpected(ZSTD_getErrorName(outcome));
    return outcome == 0;
  };
}

class Decompressor {
 public:
  Decompressor(ByteStream stream, Inflate inflater, Expansion& expansion)
      : stream_(std::move(stream)), inflate_(std::move(inflater)), expansion_(expansion) {}

  Result<bool> operator()(Buffer& into) {
    // Tapes and some writers pad the end with zeros.
    if (is_between_) input_.remove_prefix(std::min(input_.find_first_not_of('\0'), input_.size()));
    if (input_.empty() && (is_between_ || !may_have_more_)) {
      held_.truncate(0);
      ERNE_ASSIGN(const bool goes_on, stream_(held_));
      input_ = held_.view();
      if (!goes_on && !is_between_) return damaged("it ends too early");
      return goes_on;
    }
    std::span<char> room(into.room(kPieceBytes), kPieceBytes);
    const auto ended = inflate_(input_, room);
    if (!ended) return damaged(ended.error());
    is_between_ = *ended;
    may_have_more_ = room.empty();
    into.advance(kPieceBytes - room.size());
    return expansion_.add(kPieceBytes - room.size()).transform([] { return true; });
  }

 private:
  [[nodiscard]] Error damaged(std::string_view reason) const {
    return error("bad-file", "cannot unpack {}: {}", expansion_.name(), reason)
        .with_help("check that it was copied whole");
  }

  ByteStream stream_;
  Inflate inflate_;
  Expansion& expansion_;
  Buffer held_;
  std::string_view input_;
  bool is_between_ = false;
  bool may_have_more_ = false;
};

}  // namespace

Status Expansion::add(size_t bytes) {
  unpacked_ += bytes;
  if (unpacked_ <= kFreeBytes + Int128{size_} * most_times_) return {};
  return error("too-large", "{} unpacks to more than the limit of {} times its size", name_, most_times_)
      .with_help("if that is as it should be, raise `max_expansion`");
}

ByteStream stream_of(ByteSourcePtr file, Expansion& expansion) {
  return [file = std::move(file), &expansion](Buffer& into) -> Result<bool> {
    const size_t wanted = std::min<uint64_t>(kPieceBytes, file->size() - expansion.bytes_read);
    if (wanted == 0) return false;
    ERNE_ASSIGN(const size_t got, file->read_at(expansion.bytes_read, {into.room(wanted), wanted}));
    if (got < wanted) return error("input-changed", "{} has been cut short while it was read", file->name());
    into.advance(got);
    expansion.bytes_read += got;
    return true;
  };
}

Result<std::string> peek(ByteStream& stream, size_t size) {
  Buffer head;
  bool goes_on = true;
  while (goes_on && head.size() < size) {
    ERNE_ASSIGN(goes_on, stream(head));
  }
  std::string start(head.view().substr(0, size));
  stream = [head = std::move(head), goes_on, rest = std::move(stream)](Buffer& into) mutable -> Result<bool> {
    if (head.empty()) return goes_on ? rest(into) : false;
    into.append(std::exchange(head, {}).view());
    return true;
  };
  return start;
}

Packing packing_of(std::string_view head) {
  using std::string_view_literals::operator""sv;
  constexpr size_t kTarMagicAt = 257;
  if (head.starts_with("\x1F\x8B")) return Packing::Gzip;
  // The second is a frame that is to be skipped, which parallel compressors put first.
  if (head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18")) return Packing::Zstd;
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6")) return Packing::Zip;
  if (head.size() > kTarMagicAt && head.substr(kTarMagicAt).starts_with("ustar") && head.contains('\0'))
    return Packing::Tar;
  const std::array others{
      "\xFD"
      "7zXZ"sv,
      "\x89LZO"sv,
      "\x04\x22\x4D\x18"sv,
      "7z\xBC\xAF"sv,
      "\xD0\xCF\x11\xE0"sv,
      "PAR1\x15"sv};
  const bool is_bzip2 = head.starts_with("BZh") && head.substr(0, 10).ends_with("1AY&SY");
  return is_bzip2 || std::ranges::any_of(others, [&](std::string_view magic) { return head.starts_with(magic); })
             ? Packing::Other
             : Packing::None;
}

ByteStream decompressed(ByteStream stream, Packing packing, Expansion& expansion) {
  return Decompressor(std::move(stream), packing == Packing::Gzip ? gzip_inflater() : zstd_inflater(), expansion);
}

ByteStream as_utf8(ByteStream stream, Transcoder transcoder, size_t unit_bytes) {
  return [stream = std::move(stream), transcoder = std::move(transcoder), unit_bytes, held = Buffer(),
          goes_on = true](Buffer& into) mutable -> Result<bool> {
    if (!goes_on) return false;
    ERNE_ASSIGN(goes_on, stream(held));
    std::string text;
    std::string_view rest = held.view();
    while (!transcoder.convert(rest, text) || (!goes_on && !rest.empty())) {
      text += '\xFF';
      for (const unsigned char byte : rest.substr(0, unit_bytes)) text += fmt::format("\\x{:02X}", byte);
      rest.remove_prefix(std::min(unit_bytes, rest.size()));
    }
    held = Buffer(rest);
    into.append(text);
    return true;
  };
}

}  // namespace erne
