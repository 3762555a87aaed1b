#include "format/csv_sample.h"

#include <absl/container/flat_hash_map.h>

#include "base/text.h"
#include "format/field_splitter.h"

namespace erne {

SampleRows sample_rows(const DecodeOptions& options, std::string_view bytes, bool complete, size_t most_rows) {
  const FieldSplitter splitter(options);
  SampleRows rows;
  std::vector<RawField> fields;
  Arena arena;
  while (!bytes.empty() && rows.size() < most_rows) {
    const size_t size = splitter.first_row(bytes);
    if (size == 0 && !complete) break;
    const std::string_view row = bytes.substr(0, size > 0 ? size : bytes.size());
    bytes.remove_prefix(row.size());
    if (!splitter.split(row, 0, fields, arena) || (fields.size() == 1 && trim(row).empty())) continue;
    std::ranges::transform(fields, std::back_inserter(rows.emplace_back()),
                           [](const RawField& field) { return std::string(trim(field.text)); });
  }
  return rows;
}

std::optional<std::string> declared_delimiter(std::string_view line) {
  line = line.substr(0, line.find_first_of("\r\n"));
  if (line.size() > 2 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
  return line.size() == 5 && line.starts_with("sep=") && line[4] != '"' ? std::optional(std::string(line.substr(4)))
                                                                        : std::nullopt;
}

std::vector<std::string> column_names(std::vector<std::string> header) {
  absl::flat_hash_map<std::string, size_t> uses;
  for (size_t index = 0; index < header.size(); ++index) {
    const std::string written = header[index].empty() ? fmt::format("column_{}", index + 1) : header[index];
    header[index] = written;
    while (!uses.try_emplace(header[index], 1).second) header[index] = fmt::format("{}_{}", written, ++uses[written]);
  }
  return header;
}

}  // namespace erne
