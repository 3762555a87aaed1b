#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// Characters of UTF-8 text. A byte that is not UTF-8 counts as one character, and is kept.
namespace erne {

bool is_ascii(std::string_view text);

/// Removes the first character of text that is not empty.
char32_t take_character(std::string_view& text);
/// The bytes of the first character, or none.
std::string_view first_character(std::string_view text);
void append_character(std::string& out, char32_t character);

enum class LetterCase : uint8_t { Lower, Upper };
void append_in_case(std::string& out, std::string_view text, LetterCase wanted);
std::string in_case(std::string_view text, LetterCase wanted);

/// Java counts text in UTF-16 units, so a character past U+FFFF is two.
size_t count_utf16_units(std::string_view text);
/// The bytes that the first `units` take, or all. A character is never cut in half: it goes with its first unit.
size_t utf16_offset(std::string_view text, size_t units);

}  // namespace erne
