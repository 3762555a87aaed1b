#include "format/row_decoder.h"

#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"
#include "data/scalar_text.h"
#include "format/inference.h"

namespace erne {

BadRow BadRow::mismatch(size_t offset, size_t size, const Field& column, const Type& type, std::string_view value,
                        const DecodeOptions& options) {
  const std::string advice = options.spelling.advice(type, value);
  const std::string_view loss = options.is_inferred ? loss_in(type, value, options.spelling) : "";
  return {offset, size,
          fmt::format("column `{}`: {} is not {}{}{}", column.name,
                      is_secret_name(column.name) ? "the value" : quote(value), type.name(),
                      loss.empty() ? "" : ": it ", loss),
          !advice.empty() ? advice
          : options.is_inferred
              ? "the type was inferred from the first rows; give a `schema` with another"
              : fmt::format("expected {}; correct the value, or change the column's type", describe_values(type)),
          !advice.empty()};
}

BadRow BadRow::too_long() {
  return {.message = fmt::format("this row is longer than the limit of {} MiB", kMostRowBytes >> 20U),
          .help = "look for a quote that is never closed, and check the format and the row delimiter"};
}

BadRow BadRow::not_utf8(size_t offset, std::string_view charset) {
  return {.offset = offset,
          .message = fmt::format("this byte is not {}", charset.empty() ? "UTF-8" : charset),
          .help = R"(name the character set of a file, as in encoding = "windows-1252", or save it as UTF-8)"};
}

Error BadRow::locate(std::string name, std::string_view bytes, size_t first_line) const {
  const size_t position = std::min(offset, bytes.size());
  const size_t start = bytes.substr(0, position).find_last_of("\r\n") + 1;
  const std::string_view line = bytes.substr(start, bytes.find_first_of("\r\n", position) - start);
  auto source = std::make_shared<const SourceText>(std::move(name),
                                                   hides_line ? std::string(line.size(), '*') : std::string(line),
                                                   first_line + count_line_breaks(bytes.substr(0, start)));
  return error("bad-row", "{}", message).at({std::move(source), position - start, size}).with_help(help);
}

Result<Column> column_from_json(const Field& field, std::string_view json) {
  Buffer bytes(fmt::format("{{{}:{}}}", json_string(field.name), json));
  auto decoded = make_json_decoder({.table = std::make_shared<const Table>("", std::vector{field})})->decode(bytes);
  if (!decoded) return error("bad-value", "{}", decoded.error().message).with_help(decoded.error().help);
  return std::move(decoded->batch.columns[0]);
}

size_t count_line_breaks(std::string_view bytes) {
  size_t breaks = 0;
  for (size_t at = bytes.find('\n'); at != std::string_view::npos; at = bytes.find('\n', at + 1))
    breaks += at > 0 && bytes[at - 1] == kAddedBreak[0] ? 0 : 1;
  for (size_t at = bytes.find('\r'); at != std::string_view::npos; at = bytes.find('\r', at + 1)) {
    if (!bytes.substr(at).starts_with("\r\n")) ++breaks;
  }
  return breaks;
}

size_t RowDecoder::leading_rows(std::string_view bytes, size_t most_rows) const {
  if (most_rows >= bytes.size()) return whole_rows(bytes);
  size_t end = 0;
  for (; most_rows > 0; --most_rows) {
    const size_t size = first_row(bytes.substr(end));
    if (size == 0) break;
    end += size;
  }
  return end;
}

}  // namespace erne
