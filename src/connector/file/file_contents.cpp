#include "connector/file/file_contents.h"

#include "base/text.h"

namespace erne::file {
namespace {

constexpr size_t kTellingBytes = 4096;

bool is_compressed(Packing packing) { return packing == Packing::Gzip || packing == Packing::Zstd; }

Error unreadable(const std::string& name, Packing packing, std::string_view head) {
  if (name.ends_with(".xlsx") || head.starts_with("\xD0\xCF\x11\xE0") ||
      (packing == Packing::Zip && head.contains("[Content_Types].xml")))
    return error("unsupported", "{} is an Excel workbook, which is not supported", name).with_help("save it as CSV");
  if (head.starts_with("PAR1"))
    return error("bad-file", "{} is Parquet", name).with_help("set file_format_type = parquet");
  if (packing == Packing::Other)
    return error("unsupported", "{} is compressed with {}, which is not supported", name,
                 head.starts_with("\x89LZO") ? "LZO" : "another codec than gzip or zstd")
        .with_help("unpack it first");
  const std::string_view kind = packing == Packing::Zip ? "zip" : "tar";
  return error("bad-file", "{} is a {} archive", name, kind)
      .with_help(fmt::format("set archive_compress_codec = {}; an archive inside another is not read", kind));
}

/// A byte order mark counts for more than the option.
std::string charset_of(std::string_view head, const std::string& option) {
  if (head.starts_with(kByteOrderMark)) return {};
  return wide_charset_of(head).empty() ? option : std::string(wide_charset_of(head));
}

}  // namespace

Result<bool> Contents::are_plain(const ReadPlan& plan, const ByteSource& file) {
  if (plan.format == Format::Binary || plan.packing != Packing::None || plan.compression != Packing::None ||
      !plan.charset.empty())
    return false;
  if (plan.watching && plan.watching->follows) return true;
  std::string head(kTellingBytes, '\0');
  ERNE_ASSIGN(const size_t size, file.read_at(0, head));
  head.resize(size);
  return packing_of(head) == Packing::None && wide_charset_of(head).empty() &&
         (plan.format != Format::Json || !needs_reflow(head));
}

Result<std::optional<Contents::Part>> Contents::next() {
  if (!std::exchange(has_begun_, true)) return open();
  return archive_ ? next_member() : std::nullopt;
}

Result<std::optional<Contents::Part>> Contents::open() {
  if (plan_.packing == Packing::Zip) {
    ERNE_ASSIGN(archive_, Archive::open_zip(file_, expansion_));
    return next_member();
  }
  ByteStream bytes = stream_of(file_, expansion_);
  ERNE_ASSIGN(const std::string head, peek(bytes, kTellingBytes));
  const Packing found = packing_of(head);
  if (plan_.compression != Packing::None && found != plan_.compression) {
    return error("bad-file", "{} is not compressed with {}", file_->name(),
                 plan_.compression == Packing::Gzip ? "gzip" : "zstd")
        .with_help("without the option, gzip and zstd are known by their first bytes");
  }
  const bool copies_bytes =
      plan_.format == Format::Binary && plan_.compression == Packing::None && plan_.packing == Packing::None;
  if (is_compressed(found) && !copies_bytes) bytes = decompressed(std::move(bytes), found, expansion_);
  if (plan_.packing == Packing::None) return readable({file_->name(), "", std::move(bytes)});
  ERNE_ASSIGN(archive_, Archive::open_tar(std::move(bytes), expansion_));
  return next_member();
}

Result<std::optional<Contents::Part>> Contents::next_member() {
  while (true) {
    ERNE_ASSIGN(std::optional<Archive::Member> member, archive_->next());
    if (!member) return std::nullopt;
    const std::string& name = member->name;
    // As in a directory, and macOS adds such a twin to each file.
    if (storage::is_hidden(name.substr(name.rfind('/') + 1))) continue;
    if (member->bytes && to_lower(name).ends_with(suffix_of(plan_.format)))
      return readable({fmt::format("{}!{}", file_->name(), name), name, std::move(*member->bytes)});
    if (left_out_++ == 0) first_left_out_ = name;
  }
}

Result<Contents::Part> Contents::readable(Part part) {
  if (plan_.format == Format::Binary) return part;
  ERNE_ASSIGN(std::string head, peek(part.bytes, kTellingBytes));
  if (const Packing packing = packing_of(head); packing != Packing::None && !is_compressed(packing))
    return unreadable(part.name, packing, head);
  part.charset = charset_of(head, plan_.charset);
  if (!part.charset.empty()) {
    ERNE_ASSIGN(Transcoder transcoder, Transcoder::from(part.charset));
    const std::string name = to_upper(part.charset);
    part.bytes = as_utf8(std::move(part.bytes), std::move(transcoder),
                         name.starts_with("UTF-16")   ? 2
                         : name.starts_with("UTF-32") ? 4
                                                      : 1);
    ERNE_ASSIGN(head, peek(part.bytes, kTellingBytes));
  }
  if (plan_.format == Format::Json && needs_reflow(head)) part.bytes = reflowed(std::move(part.bytes), part.name);
  return part;
}

std::optional<Error> Contents::warning() const {
  if (left_out_ == 0) return std::nullopt;
  return error("members-left-out", "{} of {} will not be read; the first is {}", counted(left_out_, "member"),
               file_->name(), quote(first_left_out_))
      .with_help(plan_.format == Format::Binary
                     ? "links are left out"
                     : fmt::format("only files whose name ends with {} are", suffix_of(plan_.format)));
}

}  // namespace erne::file
