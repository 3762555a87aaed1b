#include "format/field_splitter.h"

#include <algorithm>
#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/text.h"

namespace erne {
namespace {

constexpr size_t kNone = std::string_view::npos;

/// The position after the quote that closes the one at `open`.
size_t quoted_end(std::string_view bytes, size_t open) {
  size_t close = bytes.find('"', open + 1);
  while (close != kNone && close + 1 < bytes.size() && bytes[close + 1] == '"') close = bytes.find('"', close + 2);
  return close == kNone ? kNone : close + 1;
}

#ifdef __SSE2__
/// A bit for each of 16 bytes that is a line break or one of these two.
unsigned stops_in(const char* bytes, char one, char other) {
  const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  const auto is = [block](char byte) { return _mm_cmpeq_epi8(block, _mm_set1_epi8(byte)); };
  return _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(is(one), is(other)), _mm_or_si128(is('\n'), is('\r'))));
}
#endif

bool fits_nesting_separators(const Type& type, size_t level) {
  if (!type.is_nested()) return true;
  return level < kNestingSeparators &&
         std::ranges::all_of(
             type.fields(), [&](const Field& field) { return fits_nesting_separators(field.type, level + 1); });
}

}  // namespace

FieldSplitter::FieldSplitter(const DecodeOptions& options)
    : delimiter_(options.field_delimiter),
      row_delimiter_(options.row_delimiter),
      quoting_(options.syntax == RowSyntax::Csv),
      is_simple_(delimiter_.size() == 1 && row_delimiter_.empty()) {
  for (const char byte : delimiter_.substr(0, 1) + row_delimiter_.substr(0, 1) + "\r\n") {
    may_end_field_[static_cast<unsigned char>(byte)] = true;
  }
}

size_t FieldSplitter::row_ending_at(std::string_view bytes, size_t position) const {
  const std::string_view rest = bytes.substr(position);
  if (row_delimiter_ == "\n" && rest.starts_with("\r\n")) return 2;
  if (!row_delimiter_.empty()) return rest.starts_with(row_delimiter_) ? row_delimiter_.size() : 0;
  if (rest.starts_with('\r')) return rest.starts_with("\r\n") ? 2 : 1;
  return rest.starts_with('\n') ? 1 : 0;
}

bool FieldSplitter::delimiter_at(std::string_view bytes, size_t position) const {
  if (delimiter_.empty() || position == bytes.size() || bytes[position] != delimiter_[0]) return false;
  return (delimiter_.size() == 1 || bytes.substr(position).starts_with(delimiter_)) &&
         (row_delimiter_.empty() || row_ending_at(bytes, position) == 0);
}

size_t FieldSplitter::plain_end(std::string_view bytes, size_t position) const {
#ifdef __SSE2__
  for (; is_simple_ && position + sizeof(__m128i) <= bytes.size(); position += sizeof(__m128i)) {
    const unsigned found = stops_in(bytes.data() + position, delimiter_[0], delimiter_[0]);
    if (found != 0) return position + std::countr_zero(found);
  }
#endif
  for (; position < bytes.size(); ++position) {
    if (may_end_field_[static_cast<unsigned char>(bytes[position])] &&
        (delimiter_at(bytes, position) || row_ending_at(bytes, position) > 0))
      break;
  }
  return position;
}

size_t FieldSplitter::first_row(std::string_view bytes) const {
  for (size_t position = 0;; position += delimiter_.size()) {
    if (opens_quote(bytes, position)) position = quoted_end(bytes, position);
    if (position == kNone) return 0;
    position = plain_end(bytes, position);
    // A last `\r` may be the first half of its ending.
    if (position == bytes.size() || (row_delimiter_.empty() && bytes.substr(position) == "\r")) return 0;
    if (!delimiter_at(bytes, position)) return position + row_ending_at(bytes, position);
  }
}

size_t FieldSplitter::whole_rows(std::string_view bytes) const {
  // What lies between quoted fields needs no state machine.
  size_t end = 0;
  for (size_t position = 0; row_delimiter_.empty() && position != kNone;) {
    const size_t quote = quoting_ ? bytes.find('"', position) : kNone;
    const std::string_view plain = bytes.substr(position, quote - position);
    if (const void* last = ::memrchr(plain.data(), '\n', plain.size()))
      end = static_cast<const char*>(last) - bytes.data() + 1;
    if (quote == kNone || !is_simple_) break;
    position = quote == 0 || may_end_field_[static_cast<unsigned char>(bytes[quote - 1])] ? quoted_end(bytes, quote)
                                                                                          : quote + 1;
  }
  while (const size_t size = first_row(bytes.substr(end))) end += size;
  return end;
}

std::expected<size_t, BadRow> FieldSplitter::split(std::string_view bytes, size_t start, std::vector<RawField>& fields,
                                                   Arena& arena) const {
  fields.clear();
#ifdef __SSE2__
  // Fields without quotes are cut from one mask for each block.
  for (size_t block = start; is_simple_ && block + sizeof(__m128i) <= bytes.size(); block += sizeof(__m128i)) {
    for (unsigned found = stops_in(bytes.data() + block, delimiter_[0], quoting_ ? '"' : '\n'); found != 0;
         found &= found - 1) {
      const size_t end = block + std::countr_zero(found);
      if (quoting_ && bytes[end] == '"') return split_rest(bytes, start, fields, arena);
      fields.emplace_back(std::string_view(bytes.data() + start, end - start), start, end - start);
      if (bytes[end] != delimiter_[0]) return end + (bytes[end] == '\n' ? 1 : row_ending_at(bytes, end));
      start = end + 1;
    }
  }
#endif
  return split_rest(bytes, start, fields, arena);
}

std::expected<size_t, BadRow> FieldSplitter::split_rest(std::string_view bytes, size_t start,
                                                        std::vector<RawField>& fields, Arena& arena) const {
  for (;; start += delimiter_.size()) {
    const bool quoted = opens_quote(bytes, start);
    const size_t closed = quoted ? quoted_end(bytes, start) : start;
    if (closed == kNone) {
      return std::unexpected(
          BadRow{start, 1, "this quote is never closed", "close it, and write a quote inside a field as two quotes"});
    }
    const size_t end = plain_end(bytes, closed);
    std::string_view text = bytes.substr(start, end - start);
    if (quoted) {
      if (!trim(bytes.substr(closed, end - closed)).empty()) {
        return std::unexpected(BadRow{closed, 1, "text follows the quote that closed this field",
                                      "write a quote inside a field as two quotes, and check `field_delimiter`"});
      }
      text = bytes.substr(start + 1, closed - start - 2);
      if (text.contains('"')) text = arena.copy(replace_all(text, "\"\"", "\""));
    }
    fields.push_back({text, start, end - start, quoted});
    if (!delimiter_at(bytes, end)) return end + row_ending_at(bytes, end);
    start = end;
  }
}

Status check_delimited(std::span<const Field> fields, std::string_view field_delimiter) {
  if (field_delimiter.empty() || field_delimiter.find_first_of("\r\n") != kNone) {
    return error("bad-value", "`field_delimiter` cannot be empty or hold a line break");
  }
  for (const Field& field : fields) {
    if (fits_nesting_separators(field.type, 0)) continue;
    return error("unsupported", "the column `{}` is nested too deeply for text and csv", field.name)
        .with_help("use json or parquet");
  }
  return {};
}

}  // namespace erne
