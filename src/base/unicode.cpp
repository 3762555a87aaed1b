#include "base/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "base/buffer.h"
#include "base/text.h"

namespace erne {
namespace {

size_t units_begun_by(char byte) {
  return is_utf8_continuation(byte) ? 0 : static_cast<unsigned char>(byte) >= 0xF0 ? 2 : 1;
}

}  // namespace

bool is_ascii(std::string_view text) {
  uint64_t bits = 0;
  size_t at = 0;
  for (; at + sizeof bits <= text.size(); at += sizeof bits) bits |= load_unaligned<uint64_t>(text.data() + at);
  for (; at < text.size(); ++at) bits |= static_cast<unsigned char>(text[at]);
  return (bits & 0x8080808080808080U) == 0;
}

char32_t take_character(std::string_view& text) {
  utf8proc_int32_t character = 0;
  const utf8proc_ssize_t size =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &character);
  const char32_t taken = size > 0 ? character : static_cast<unsigned char>(text[0]);
  text.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
  return taken;
}

std::string_view first_character(std::string_view text) {
  return text.substr(0, text.empty() ? 0 : std::max<size_t>(utf8_character_size(text), 1));
}

void append_character(std::string& out, char32_t character) {
  std::array<uint8_t, 4> bytes{};
  const utf8proc_ssize_t size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data());
  out.append(reinterpret_cast<const char*>(bytes.data()), size);
}

void append_in_case(std::string& out, std::string_view text, LetterCase wanted) {
  const char first = wanted == LetterCase::Upper ? 'a' : 'A';
  const auto changed = [first](char byte) {
    return static_cast<unsigned char>(byte - first) < 26 ? static_cast<char>(byte ^ 0x20) : byte;
  };
  if (is_ascii(text)) {
    constexpr uint64_t kEachByte = 0x0101010101010101U;
    size_t at = out.size();
    out += text;
    for (char* const bytes = out.data(); at + sizeof(uint64_t) <= out.size(); at += sizeof(uint64_t)) {
      // A byte's top bit comes on when it reaches the first letter, and again when it passes the last.
      auto word = load_unaligned<uint64_t>(bytes + at);
      word ^=
          (((word + kEachByte * (0x80 - first)) ^ (word + kEachByte * (0x80 - first - 26))) & kEachByte * 0x80) >> 2U;
      std::memcpy(bytes + at, &word, sizeof word);
    }
    std::ranges::transform(std::span(out).subspan(at), out.data() + at, changed);
    return;
  }
  while (!text.empty()) {
    if (utf8_character_size(text) <= 1) {
      out += changed(text[0]);
      text.remove_prefix(1);
    } else if (const auto character = static_cast<utf8proc_int32_t>(take_character(text));
               wanted == LetterCase::Lower) {
      append_character(out, utf8proc_tolower(character));
    } else if (character == U'ß') {
      out += "SS";
    } else {
      append_character(out, utf8proc_toupper(character));
    }
  }
}

std::string in_case(std::string_view text, LetterCase wanted) {
  std::string out;
  append_in_case(out, text, wanted);
  return out;
}

size_t count_utf16_units(std::string_view text) {
  if (is_ascii(text)) return text.size();
  size_t units = 0;
  for (const char byte : text) units += units_begun_by(byte);
  return units;
}

size_t utf16_offset(std::string_view text, size_t units) {
  if (is_ascii(text.substr(0, units))) return std::min(units, text.size());
  size_t offset = 0;
  for (size_t passed = 0; offset < text.size() && (passed < units || is_utf8_continuation(text[offset])); ++offset)
    passed += units_begun_by(text[offset]);
  return offset;
}

}  // namespace erne
