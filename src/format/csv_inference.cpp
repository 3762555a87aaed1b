#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>
#include <map>

#include "base/secrets.h"
#include "base/text.h"
#include "format/csv_sample.h"
#include "format/inference.h"

namespace erne {
namespace {

std::string_view after_lines(std::string_view bytes, size_t count) {
  for (; count > 0; --count) {
    bytes.remove_prefix(std::min(bytes.find_first_of("\r\n"), bytes.size()));
    bytes.remove_prefix(bytes.starts_with("\r\n") ? 2 : std::min<size_t>(bytes.size(), 1));
  }
  return bytes;
}

/// The number of fields that most rows have, and how many rows that is.
std::pair<size_t, size_t> usual_width(const SampleRows& rows) {
  std::map<size_t, size_t> counts;
  for (const std::vector<std::string>& row : rows) ++counts[row.size()];
  std::pair<size_t, size_t> usual{1, 0};
  for (const auto& entry : counts) usual = entry.second >= usual.second ? std::pair<size_t, size_t>(entry) : usual;
  return usual;
}

bool stands_without_space(std::string_view bytes, char sign) {
  bool is_quoted = false;
  for (size_t at = 0; at + 1 < bytes.size(); ++at) {
    is_quoted = is_quoted != (bytes[at] == '"');
    if (!is_quoted && bytes[at] == sign && bytes[at + 1] != ' ') return true;
  }
  return false;
}

/// The one that splits the most rows alike. A comma also stands in numbers and in text, so it loses a tie.
std::string likeliest_delimiter(std::string_view bytes, bool is_whole, DecodeOptions options) {
  constexpr size_t kRowsLookedAt = 200;
  std::string best = ",";
  std::pair<size_t, size_t> best_score;
  for (const std::string_view delimiter : {",", ", ", ";", "; ", "\t", "|", "\x01"}) {
    if (delimiter.size() > 1 && stands_without_space(bytes.substr(0, kSampleBytes), delimiter[0])) continue;
    options.field_delimiter = delimiter;
    const auto [width, rows] = usual_width(sample_rows(options, bytes, is_whole, kRowsLookedAt));
    const bool wins_tie = delimiter.starts_with(best)
                              ? width >= best_score.second
                              : width >= best_score.second || (best[0] == ',' && delimiter != "|");
    if (width == 1 || rows < best_score.first || (rows == best_score.first && !wins_tie)) continue;
    best = delimiter;
    best_score = {rows, width};
  }
  return best;
}

std::vector<std::string_view> values_at(std::span<const std::vector<std::string>> rows, size_t index,
                                        const DecodeOptions& options) {
  std::vector<std::string_view> values;
  for (const std::vector<std::string>& row : rows) {
    if (index < row.size() && !row[index].empty() && row[index] != options.null_text) values.push_back(row[index]);
  }
  return values;
}

bool is_word(std::string_view value) {
  return !looks_like_number(value) && !looks_like_date(value) && infer_type({&value, 1}, {}).kind() == Kind::String;
}

/// Whether the first row has words where the rows below it have none.
bool stands_out(std::span<const std::vector<std::string>> rows, const DecodeOptions& options) {
  constexpr size_t kRowsLookedAt = 50;
  const std::span<const std::vector<std::string>> below = rows.subspan(1, std::min(rows.size() - 1, kRowsLookedAt));
  for (size_t index = 0; index < rows[0].size(); ++index) {
    const std::vector<std::string_view> values = values_at(below, index, options);
    const auto words = static_cast<size_t>(std::ranges::count_if(values, is_word));
    if (!rows[0][index].empty() && is_word(rows[0][index]) && 2 * words < values.size() &&
        !std::ranges::contains(values, rows[0][index]) &&
        std::ranges::count_if(rows[0], is_word) * 2 > std::ssize(rows[0]) - 1)
      return true;
  }
  return false;
}

bool heads(std::span<const std::vector<std::string>> rows, const DecodeOptions& options) {
  return stands_out(rows, options) || (options.skipped_lines == 0 && std::ranges::all_of(rows[0], is_word));
}

/// Where nothing but the custom of files speaks for what was decided.
std::optional<Error> doubt_about_top(const SampleRows& rows, size_t titles, const DecodeOptions& options) {
  if (stands_out(std::span(rows).subspan(titles), options) || std::ranges::none_of(rows[titles], is_word) ||
      (!options.guesses_header && titles == 0))
    return std::nullopt;
  return error("unsure-header", "the first line is taken for {}, though nothing shows that it is",
               titles > 0       ? "a title"
               : options.header ? "a header"
                                : "data")
      .with_help(
          "`csv_use_header_line`, `skip_header_row_number` and `field_delimiter` settle it, and so does a `schema`");
}

/// One file, from its header on if it has one.
SampleRows rows_of(const Sample& sample, DecodeOptions& options, bool is_first, std::vector<Error>& doubts) {
  std::string_view bytes = sample.bytes;
  bytes.remove_prefix(bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  const std::optional<std::string> declared = declared_delimiter(bytes);
  const std::string_view top = after_lines(bytes, declared ? 1 : 0);
  bytes = after_lines(bytes, std::max<size_t>(options.skipped_lines, declared ? 1 : 0));
  DecodeOptions own = options;
  if (options.guesses_delimiter)
    own.field_delimiter = declared.value_or(likeliest_delimiter(bytes, sample.is_whole, options));
  if (is_first) options.field_delimiter = own.field_delimiter;
  SampleRows rows = sample_rows(own, bytes, sample.is_whole, SIZE_MAX);
  if (options.header && options.skipped_lines > 0 && !declared) {
    // SeaTunnel skips the lines after the header. A title above it is not as wide as the rows.
    const SampleRows first = sample_rows(own, top, sample.is_whole, 1);
    if (!first.empty() && first[0].size() >= usual_width(rows).first && !std::ranges::contains(first[0], "") &&
        first[0].size() > 1) {
      rows = sample_rows(own, after_lines(top, options.skipped_lines + 1), sample.is_whole, SIZE_MAX);
      rows.insert(rows.begin(), first[0]);
    }
  }
  if (const std::string other =
          is_first && usual_width(rows).first == 1 ? likeliest_delimiter(bytes, sample.is_whole, own) : ",";
      other != "," && other != own.field_delimiter)
    doubts.push_back(error("one-column", "this file has one column, since `field_delimiter` is not in it")
                         .with_help("set field_delimiter = " + json_string(other)));
  std::erase_if(rows,
                [](const std::vector<std::string>& row) { return std::ranges::all_of(row, &std::string::empty); });
  if (rows.empty()) return rows;
  const auto filled_width = [](const std::vector<std::string>& row) {
    return static_cast<size_t>(std::ranges::find_last_if_not(row, &std::string::empty).begin() - row.begin()) + 1;
  };
  size_t width = 0;
  for (const std::vector<std::string>& row : rows) width = std::max(width, filled_width(row));
  width = std::min(width, usual_width(rows).first);
  size_t titles = 0;
  while (titles + 1 < std::min(rows.size(), kMostTitleLines) && filled_width(rows[titles]) < width &&
         (filled_width(rows[titles]) <= std::max<size_t>(1, (width + 1) / 2)))
    ++titles;
  if (!heads(std::span(rows).subspan(titles), options)) titles = 0;
  if (is_first && options.guesses_header) options.header = heads(std::span(rows).subspan(titles), options);
  if (std::optional<Error> doubt = is_first ? doubt_about_top(rows, titles, options) : std::nullopt)
    doubts.push_back(std::move(*doubt));
  if (options.header) rows.erase(rows.begin(), rows.begin() + static_cast<ptrdiff_t>(titles));
  return rows;
}

/// A column is evidence only if all its values look alike.
void show(std::span<const std::string_view> values, bool (*looks)(std::string_view),
          void (SpellingEvidence::*see)(std::string_view), SpellingEvidence& evidence) {
  if (!std::ranges::all_of(values, looks)) return;
  for (const std::string_view value : values) (evidence.*see)(value);
}

/// Why values that seem to be numbers or dates stay text, if an option would change that.
std::optional<Error> doubt_about(const std::string& name, std::vector<std::string_view> values,
                                 const Spelling& spelling) {
  const auto doubt = [&](std::string_view value, std::string advice) {
    return error("stays-text", "the column `{}` stays a string because of {}", name,
                 is_secret_name(name) ? "a value" : quote(value))
        .with_help(std::move(advice));
  };
  for (const Kind kind : {Kind::Double, Kind::Timestamp}) {
    if (!std::ranges::all_of(values, kind == Kind::Double ? looks_like_number : looks_like_date)) continue;
    for (const std::string_view value : values) {
      if (std::string advice = spelling.advice(kind, value); !advice.empty() && !spelling.plain(kind, value))
        return doubt(value, std::move(advice));
    }
  }
  for (const std::string_view word : {"NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "None", "NaN", "-"}) {
    if (std::erase(values, word) > 0 && infer_type(values, spelling).kind() != Kind::String)
      return doubt(word, "if that stands for null, set null_format = " + json_string(word));
  }
  return std::nullopt;
}

}  // namespace

Inferred infer_csv(std::span<const Sample> samples, DecodeOptions& options) {
  Inferred inferred;
  SpellingEvidence evidence;
  std::deque<SampleRows> files;
  std::vector<std::pair<std::string, std::vector<std::string_view>>> columns;
  absl::flat_hash_map<std::string, size_t> places;
  for (const Sample& sample : samples) {
    SampleRows& rows = files.emplace_back(rows_of(sample, options, columns.empty(), inferred.doubts));
    if (rows.empty() || (options.header && !columns.empty() && !heads(rows, options) && !places.contains(rows[0][0])))
      continue;
    std::vector<std::string> header =
        options.header ? rows[0]
                       : std::vector<std::string>(std::ranges::max(rows, {}, &std::vector<std::string>::size).size());
    if (options.header) std::erase(rows, header);
    while (options.header && header.back().empty() && values_at(rows, header.size() - 1, options).empty())
      header.pop_back();
    absl::flat_hash_map<std::string, size_t> added;
    size_t index = 0;
    for (const std::string& name : column_names(header)) {
      // Another file may have the name in another letter case.
      const auto known = places.contains(name) ? places.find(name) : places.find(to_lower(name));
      const size_t place = known != places.end() ? known->second : columns.size();
      if (place == columns.size()) columns.emplace_back(replace_invalid_utf8(name), std::vector<std::string_view>());
      added[name] = place;
      added.try_emplace(to_lower(name), place);
      const std::vector<std::string_view> values = values_at(rows, index++, options);
      show(values, looks_like_number, &SpellingEvidence::see_number, evidence);
      if (options.field_delimiter.starts_with(',')) evidence.end_numbers();
      std::ranges::copy(values, std::back_inserter(columns[place].second));
    }
    evidence.end_numbers();
    places.merge(added);
  }
  options.guesses_header = false;
  for (const auto& [name, values] : columns) show(values, looks_like_date, &SpellingEvidence::see_date, evidence);
  if (options.guesses_decimal_mark)
    evidence.settle(options.spelling.decimal_mark, options.field_delimiter.starts_with(';'));
  evidence.settle(options.spelling.order);
  for (const auto& [name, values] : columns) {
    inferred.fields.push_back({name, infer_type(values, options.spelling)});
    if (inferred.fields.back().type.kind() != Kind::String) continue;
    if (std::optional<Error> doubt = doubt_about(name, values, options.spelling))
      inferred.doubts.push_back(std::move(*doubt));
  }
  return inferred;
}

}  // namespace erne
