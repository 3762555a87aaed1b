#include "base/charset.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"

namespace erne {
namespace {

std::string iconv_name(std::string_view charset) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 14> kJavaNames{{{"UTF8", "UTF-8"},
                                                                                      {"UTF16", "UTF-16"},
                                                                                      {"UTF_16", "UTF-16"},
                                                                                      {"UTF_16LE", "UTF-16LE"},
                                                                                      {"UTF_16BE", "UTF-16BE"},
                                                                                      {"UTF32", "UTF-32"},
                                                                                      {"ISO8859_1", "ISO-8859-1"},
                                                                                      {"LATIN-1", "ISO-8859-1"},
                                                                                      {"WINDOWS-31J", "CP932"},
                                                                                      {"MS932", "CP932"},
                                                                                      {"MS949", "CP949"},
                                                                                      {"MS950", "CP950"},
                                                                                      {"EUC_JP", "EUC-JP"},
                                                                                      {"EUC_KR", "EUC-KR"}}};
  const std::string name = to_upper(trim(charset));
  const auto* found = std::ranges::find(kJavaNames, name, &decltype(kJavaNames)::value_type::first);
  return found != kJavaNames.end() ? std::string(found->second) : name;
}

}  // namespace

Result<Transcoder> Transcoder::from(std::string_view charset) { return open(charset, true); }
Result<Transcoder> Transcoder::to(std::string_view charset) { return open(charset, false); }

Result<Transcoder> Transcoder::open(std::string_view charset, bool to_utf8) {
  const std::string name = iconv_name(charset) + (!to_utf8 && needs_byte_order_mark(charset) ? "BE" : "");
  // To iconv, no name means the locale's, and a slash begins a request to drop or replace characters.
  const bool is_plain = !name.empty() && !name.contains('/') && name != "CHAR";
  iconv_t converter = to_utf8 ? ::iconv_open("UTF-8", name.c_str()) : ::iconv_open(name.c_str(), "UTF-8");
  if (std::bit_cast<intptr_t>(converter) != -1) {
    Transcoder transcoder(std::shared_ptr<void>(converter, [](void* open) { ::iconv_close(open); }));
    if (is_plain) return transcoder;
  }
  return error("bad-value", "there is no character set {}", quote(charset))
      .with_help("write a name such as UTF-8, UTF-16, windows-1252, ISO-8859-1, GBK or Shift_JIS");
}

bool Transcoder::convert(std::string_view& text, std::string& out) {
  int problem = E2BIG;
  while (problem == E2BIG) {
    const size_t start = out.size();
    size_t room = text.size() * 2 + 16;
    out.resize(start + room);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): iconv only reads its input
    char* input = const_cast<char*>(text.data());
    char* output = out.data() + start;
    size_t left = text.size();
    problem = ::iconv(converter_.get(), &input, &left, &output, &room) == SIZE_MAX ? errno : 0;
    out.resize(out.size() - room);
    text.remove_prefix(text.size() - left);
  }
  return problem != EILSEQ;
}

bool needs_byte_order_mark(std::string_view charset) {
  return iconv_name(charset) == "UTF-16" || iconv_name(charset) == "UTF-32";
}
bool is_utf8_name(std::string_view charset) { return iconv_name(charset) == "UTF-8"; }

std::string_view wide_charset_of(std::string_view head) {
  using std::string_view_literals::operator""sv;
  if (head.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (head.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (head.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (head.starts_with("\xFE\xFF")) return "UTF-16BE";
  constexpr size_t kPairsLookedAt = 4;
  const auto has_nulls_at = [&](size_t side) {
    for (size_t at = 0; at < 2 * kPairsLookedAt; at += 2) {
      if (head[at + side] != '\0' || (head[at + 1 - side] < ' ' && !is_space(head[at + 1 - side]))) return false;
    }
    return true;
  };
  return head.size() < 2 * kPairsLookedAt ? "" : has_nulls_at(1) ? "UTF-16LE" : has_nulls_at(0) ? "UTF-16BE" : "";
}

}  // namespace erne
