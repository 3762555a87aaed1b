#include "base/unicode.h"
#include "data/nested.h"
#include "sql/functions/function.h"

namespace erne::sql {
namespace {

int64_t length_of(std::string_view text) { return static_cast<int64_t>(count_utf16_units(text)); }

/// No text is longer, and sums of such counts cannot overflow.
int64_t count_at(const Cells& cells, size_t index) {
  return std::clamp<int64_t>(cells.whole(index), INT32_MIN, INT32_MAX);
}

size_t offset_of(std::string_view text, int64_t units) { return utf16_offset(text, std::max<int64_t>(units, 0)); }
std::string_view start_of(std::string_view text, int64_t units) { return text.substr(0, offset_of(text, units)); }

Value substring(const Cells& cells) {
  const std::string_view text = cells.text(0);
  const int64_t given = count_at(cells, 1);
  const int64_t start = given < 0 ? length_of(text) + given : std::max<int64_t>(given - 1, 0);
  const size_t first = offset_of(text, start);
  const size_t end = cells.size() > 2 ? offset_of(text, start + count_at(cells, 2)) : text.size();
  return first < end ? Value::of_text(text.substr(first, end - first)) : Value();
}

Result<Expr> substring_of_any(Call& call) {
  const Expr pattern = expr::constant(Kind::String, Value::of_text("yyyy-MM-dd HH:mm:ss"));
  ERNE_ASSIGN(call.arguments[0], call.type(0).is_timestamp()
                                     ? apply_function("FORMATDATETIME", {call.arguments[0], pattern}, call.warnings)
                                     : as_text(call.arguments[0]));
  return call.strict(Kind::String, substring);
}

Value find_position(const Cells& cells, size_t text_index) {
  if (!cells.has(text_index)) return Value::of_integer(0);
  if (!cells.has(1 - text_index) || (cells.size() > 2 && !cells.has(2))) return {};
  const std::string_view text = cells.text(text_index);
  const std::string_view needle = cells.text(1 - text_index);
  const int64_t from = cells.size() > 2 ? count_at(cells, 2) : 1;
  const size_t found = from >= 0                    ? text.find(needle, offset_of(text, from - 1))
                       : length_of(text) + from < 0 ? std::string_view::npos
                                                    : text.rfind(needle, offset_of(text, length_of(text) + from));
  return Value::of_integer(found == std::string_view::npos ? 0 : length_of(text.substr(0, found)) + 1);
}

Value inserted(const Cells& cells) {
  if (!cells.has(0)) return cells[3];
  if (!cells.has(1) || !cells.has(2)) return {};
  const std::string_view text = cells.text(0);
  const int64_t start = count_at(cells, 1) - 1;
  if (!cells.has(3) || cells.text(3).empty() || start < 0 || start > length_of(text) || cells.whole(2) <= 0)
    return cells[0];
  return cells.keep(cells.scratch()
                        .append(start_of(text, start))
                        .append(cells.text(3))
                        .append(text.substr(offset_of(text, start + count_at(cells, 2)))));
}

std::string_view filler_at(const Cells& cells, size_t index) {
  return cells.has(index) && !cells.text(index).empty() ? first_character(cells.text(index)) : " ";
}

Value repeated(const Cells& cells, std::string_view before, std::string_view text, int64_t count,
               std::string_view after) {
  if (count > 0 && text.size() * count > expr::kMostValueBytes) return cells.too_long();
  std::string& out = cells.scratch().append(before);
  if (text.size() == 1) out.append(std::max<int64_t>(count, 0), text[0]);
  for (; count > 0 && text.size() > 1; --count) out += text;
  return cells.keep(out.append(after));
}

template <bool kLeft>
Value padded(const Cells& cells) {
  if (!cells.has(0) || !cells.has(1)) return {};
  const std::string_view text = cells.text(0);
  const int64_t missing = count_at(cells, 1) - length_of(text);
  if (missing <= 0) return Value::of_text(start_of(text, cells.whole(1)));
  return repeated(cells, kLeft ? "" : text, filler_at(cells, 2), missing, kLeft ? text : "");
}

Function::Bind trimming(bool left, bool right) {
  return with_nulls(Kind::String, [=](const Cells& cells) {
    if (!cells.has(0)) return Value();
    std::string_view text = cells.text(0);
    const std::string_view filler = filler_at(cells, 1);
    while (left && text.starts_with(filler[0]) && text.starts_with(filler)) text.remove_prefix(filler.size());
    while (right && text.ends_with(filler.back()) && text.ends_with(filler)) text.remove_suffix(filler.size());
    return Value::of_text(text);
  });
}

Function::Bind changing_case(LetterCase wanted) {
  return strict(Kind::String, [wanted](const Cells& cells) {
    std::string& out = cells.scratch();
    append_in_case(out, cells.text(0), wanted);
    return cells.keep(out);
  });
}

Result<Expr> concatenation(Call& call) {
  const size_t first = call.name == "CONCAT" ? 0 : 1;
  const Type texts = Type::array(Kind::String);
  std::vector<bool> is_list;
  for (Expr& argument : call.arguments) {
    is_list.push_back(first > 0 && argument->type.kind() == Kind::Array && !part_type(argument->type, 0).is_nested());
    ERNE_ASSIGN(argument, is_list.back() ? cast_to(argument, texts) : as_text(argument));
  }
  return call.with_nulls(Kind::String, [first, texts, is_list](const Cells& cells) {
    std::string& out = cells.scratch();
    const std::string_view separator = first > 0 && cells.has(0) ? cells.text(0) : "";
    bool has_begun = false;
    const auto append = [&](Value part) {
      if (part.is_null() || out.size() > expr::kMostValueBytes) return;
      if (std::exchange(has_begun, true)) out += separator;
      out += part.text();
    };
    for (size_t index = first; index < cells.size(); ++index)
      is_list[index] && cells.has(index) ? void(std::ranges::for_each(parts_of(texts, cells[index]), append))
                                         : append(cells[index]);
    return cells.keep(out);
  });
}

Value translated(const Cells& cells) {
  std::string& out = cells.scratch();
  for (std::string_view rest = cells.text(0); !rest.empty();) {
    const std::string_view character = first_character(rest);
    rest.remove_prefix(character.size());
    const size_t found = cells.text(1).find(character);
    std::string_view to = found == std::string_view::npos ? "" : cells.text(2);
    for (size_t skipped = to.empty() ? 0 : count_characters(cells.text(1).substr(0, found)); skipped > 0; --skipped)
      to.remove_prefix(first_character(to).size());
    out += to.empty() ? character : first_character(to);
  }
  return cells.keep(out);
}

Value first_unit(const Cells& cells) {
  std::string_view text = cells.text(0);
  if (text.empty()) return {};
  const char32_t character = take_character(text);
  return Value::of_integer(character > 0xFFFF ? 0xD7C0 + (character >> 10U) : character);
}

Value character_of(const Cells& cells) {
  const int64_t number = cells.whole(0);
  if (number < 0 || number > 0x10FFFF || (number >= 0xD800 && number <= 0xDFFF))
    return cells.fail(error("bad-row", "no character has the number {}", number));
  std::string& out = cells.scratch();
  append_character(out, static_cast<char32_t>(number));
  return cells.keep(out);
}

}  // namespace

Value replaced_text(const Cells& cells, std::string_view text, std::string_view from, std::string_view to) {
  size_t found = text.find(from);
  if (found == std::string_view::npos) return Value::of_text(text);
  std::string& out = cells.scratch();
  for (; found != std::string_view::npos && out.size() <= expr::kMostValueBytes; found = text.find(from)) {
    out.append(text.substr(0, found)).append(to);
    text.remove_prefix(found + from.size());
    if (!from.empty()) continue;
    if (text.empty()) break;
    out += first_character(text);
    text.remove_prefix(first_character(text).size());
  }
  return cells.keep(out.append(text));
}

std::vector<Function> text_functions() {
  return {
      {"LENGTH, CHAR_LENGTH",
       "text s",
       "A bigint. Like positions, it counts UTF-16 units, so an emoji is two.",
       {{"LENGTH('né')", "2"}, {"CHAR_LENGTH('🦅')", "2"}},
       strict(Kind::BigInt, [](const Cells& cells) { return Value::of_integer(length_of(cells.text(0))); })},
      {"OCTET_LENGTH",
       "text s",
       "Its bytes in UTF-8, as a bigint.",
       {{"OCTET_LENGTH('né')", "3"}},
       strict(Kind::BigInt, [](const Cells& cells) { return Value::of_integer(std::ssize(cells.text(0))); })},
      {"BIT_LENGTH",
       "text s",
       "Eight times that.",
       {{"BIT_LENGTH('né')", "24"}},
       strict(Kind::BigInt, [](const Cells& cells) { return Value::of_integer(8 * std::ssize(cells.text(0))); })},
      {"ASCII",
       "text s",
       "The number of its first UTF-16 unit.",
       {{"ASCII('A')", "65"}, {"ASCII('')", "null"}},
       strict(Kind::Int, first_unit)},
      {"CHAR, CHR",
       "whole number",
       "The character of that number.",
       {{"CHAR(233)", "é"}, {"CHR(-1)", "a bad row"}},
       strict(Kind::String, character_of)},
      {"CONCAT",
       "any value...",
       "Joins values as text, and skips nulls. `a || b` is the same.",
       {{"CONCAT('a', 1, NULL, true)", "a1true"}, {"'a' || NULL || 'b'", "ab"}},
       concatenation},
      {"CONCAT_WS",
       "text separator, any value...",
       "The same with a separator, also between the elements of an array.",
       {{"CONCAT_WS('-', 'a', NULL, ARRAY(1, 2))", "a-1-2"}},
       concatenation},
      {"LOWER, LCASE",
       "text s",
       "In small letters.",
       {{"LOWER('ÉRNE')", "érne"}, {"LCASE('A')", "a"}},
       changing_case(LetterCase::Lower)},
      {"UPPER, UCASE",
       "text s",
       "In capitals.",
       {{"UPPER('straße')", "STRASSE"}, {"UCASE('a')", "A"}},
       changing_case(LetterCase::Upper)},
      {"LEFT",
       "text s, whole count",
       "Its start. No function cuts a character in half.",
       {{"LEFT('erne', 2)", "er"}},
       strict(Kind::String,
              [](const Cells& cells) { return Value::of_text(start_of(cells.text(0), cells.whole(1))); })},
      {"RIGHT",
       "text s, whole count",
       "Its end.",
       {{"RIGHT('erne', 3)", "rne"}},
       strict(Kind::String,
              [](const Cells& cells) {
                const std::string_view text = cells.text(0);
                return Value::of_text(text.substr(offset_of(text, length_of(text) - count_at(cells, 1))));
              })},
      {"SUBSTRING, SUBSTR",
       "any s, whole start[, whole count]",
       "Positions count from 1, or from the end if negative. An empty result is null. A timestamp counts as yyyy-MM-dd "
       "HH:mm:ss.",
       {{"SUBSTRING('eagle', 2, 3)", "agl"},
        {"SUBSTR('eagle', -2)", "le"},
        {"SUBSTRING('eagle' FROM 9 FOR 1)", "null"},
        {"SUBSTR(TIMESTAMP '2031-05-06 07:08:00', 9)", "06 07:08:00"}},
       substring_of_any},
      {"LOCATE, POSITION",
       "text needle, text s[, whole from]",
       "Where it first is, or 0, also for a null `s`. A negative `from` searches backwards.",
       {{"LOCATE('e', 'erne', 2)", "4"}, {"POSITION('x' IN 'erne')", "0"}, {"LOCATE('r', 'error', -2)", "3"}},
       with_nulls(Kind::Int, [](const Cells& cells) { return find_position(cells, 1); })},
      {"INSTR",
       "text s, text needle[, whole from]",
       "The same, with the text first.",
       {{"INSTR('érne', 'n')", "3"}},
       with_nulls(Kind::Int, [](const Cells& cells) { return find_position(cells, 0); })},
      {"INSERT",
       "text s, whole start, whole count, text new",
       "Replaces a part. Where there is none, `s` stays.",
       {{"INSERT('eagle', 2, 3, 'rn')", "erne"}},
       with_nulls(Kind::String, inserted)},
      {"LPAD",
       "text s, whole length[, text filler]",
       "Fills it on the left, with spaces or the filler's first character, or cuts it to that length.",
       {{"LPAD('7', 3, '0')", "007"}, {"LPAD('eagle', 2)", "ea"}},
       with_nulls(Kind::String, padded<true>)},
      {"RPAD",
       "text s, whole length[, text filler]",
       "The same on the right.",
       {{"RPAD('7', 3, '*-')", "7**"}},
       with_nulls(Kind::String, padded<false>)},
      {"TRIM",
       "text s[, text filler]",
       "Removes spaces, or the filler's first character, from both ends.",
       {{"TRIM('  a ')", "a"}, {"TRIM(LEADING '0' FROM '070')", "70"}},
       trimming(true, true)},
      {"LTRIM",
       "text s[, text filler]",
       "The same at the start.",
       {{"LTRIM('**a*', '*')", "a*"}},
       trimming(true, false)},
      {"RTRIM",
       "text s[, text filler]",
       "The same at the end.",
       {{"RTRIM('**a*', '*')", "**a"}},
       trimming(false, true)},
      {"REPEAT",
       "text s, whole count",
       "So many times.",
       {{"REPEAT('ab', 2)", "abab"}, {"REPEAT('a', 99999999)", "a bad row"}},
       strict(Kind::String,
              [](const Cells& cells) { return repeated(cells, "", cells.text(0), count_at(cells, 1), ""); })},
      {"SPACE",
       "whole count",
       "So many spaces.",
       {{"'a' || SPACE(1) || 'b'", "a b"}},
       strict(Kind::String, [](const Cells& cells) { return repeated(cells, "", " ", count_at(cells, 0), ""); })},
      {"REPLACE",
       "text s, text old[, text new]",
       "Replaces each `old`, or removes it.",
       {{"REPLACE('a.b.c', '.', '/')", "a/b/c"}, {"REPLACE('1 000', ' ')", "1000"}, {"REPLACE('a', '', '-')", "a"}},
       with_nulls(Kind::String,
                  [](const Cells& cells) {
                    if (!cells.has(0) || !cells.has(1)) return Value();
                    if (cells.text(1).empty()) return cells[0];
                    return replaced_text(cells, cells.text(0), cells.text(1), cells.has(2) ? cells.text(2) : "");
                  })},
      {"TRANSLATE",
       "text s, text from, text to",
       "Replaces each character of `from` that has a counterpart in `to`.",
       {{"TRANSLATE('abc', 'abc', 'Xé')", "Xéc"}},
       strict(Kind::String, translated)},
  };
}

}  // namespace erne::sql
