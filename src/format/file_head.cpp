#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/charset.h"
#include "base/text.h"
#include "base/unicode.h"
#include "format/csv_sample.h"
#include "format/field_splitter.h"

namespace erne {
namespace {

using Targets = std::vector<std::optional<size_t>>;

std::string as_written(std::string_view name) { return std::string(name); }
std::string in_any_case(std::string_view name) { return in_case(name, LetterCase::Lower); }
/// `Order ID` is `order_id`.
std::string letters_only(std::string_view name) {
  std::string letters = replace_all(in_any_case(name), "\u00A0", "");
  std::erase_if(letters, [](char byte) { return is_space(byte) || byte == '_' || byte == '-'; });
  return letters;
}

size_t count_filled(std::span<const std::string> fields) { return fields.size() - std::ranges::count(fields, ""); }

/// Walks the first lines of a CSV or text file.
class Head {
 public:
  Head(DecodeOptions options, std::string_view bytes, size_t start, bool complete)
      : options_(std::move(options)), bytes_(bytes), position_(start), complete_(complete) {
    for (const Field& column : columns()) ++loose_names_[letters_only(column.name)];
  }

  std::expected<std::optional<Body>, BadRow> find_body() {
    if (options_.reads_ahead && !complete_ && bytes_.size() < kSampleBytes) return std::nullopt;
    ERNE_TRY(read_declared_delimiter());
    // SeaTunnel skips lines after the header, and people put titles above it. Both work.
    skip_blank_lines(options_.skipped_lines == 0);
    const bool header_first = options_.header && best_match().count > 0;
    if (!header_first) skip_lines(options_.skipped_lines);
    skip_blank_lines(true);
    if (row(options_) == 0 && !complete_) return std::nullopt;

    Targets targets;
    if (position_ < bytes_.size() && (options_.header || options_.guesses_header)) {
      ERNE_TRY(go_to_header());
      if (starved_) return std::nullopt;
    }
    if (options_.header && position_ < bytes_.size()) {
      ERNE_ASSIGN(targets, header_targets());
      position_ += row(options_);
      if (header_first) skip_lines(options_.skipped_lines);
    } else {
      ERNE_ASSIGN(targets, targets_by_position());
    }
    if (starved_) return std::nullopt;
    if (options_.reads_ahead) learn_spelling(targets);
    return Body{position_, make_delimited_decoder(options_, std::move(targets)), std::move(tally_)};
  }

 private:
  struct Match {
    size_t count = 0;
    std::string delimiter;
  };

  [[nodiscard]] std::span<const Field> columns() const { return options_.table->fields; }

  size_t row(const DecodeOptions& options) {
    const size_t size = FieldSplitter(options).first_row(bytes_.substr(position_));
    starved_ = starved_ || (size == 0 && !complete_);
    return size == 0 && complete_ ? bytes_.size() - position_ : size;
  }

  /// Skipped lines are not CSV, so a stray quote in a title does no harm.
  size_t line() { return row({.syntax = RowSyntax::Text, .row_delimiter = options_.row_delimiter}); }

  void skip_lines(size_t count) {
    for (; count > 0 && line() > 0; --count) position_ += line();
  }

  void skip_blank_lines(bool wanted) {
    while (wanted && !options_.keeps_blank_lines && line() > 0 && trim(bytes_.substr(position_, line())).empty())
      position_ += line();
  }

  [[nodiscard]] DecodeOptions with_delimiter(std::string_view delimiter) const {
    return {
        .syntax = options_.syntax, .field_delimiter = std::string(delimiter), .row_delimiter = options_.row_delimiter};
  }

  [[nodiscard]] std::vector<std::string> fields(std::string_view delimiter) const {
    std::vector<RawField> raw;
    Arena arena;
    std::vector<std::string> texts;
    if (!FieldSplitter(with_delimiter(delimiter)).split(bytes_, position_, raw, arena)) return texts;
    for (const RawField& field : raw) texts.emplace_back(trim(field.text));
    return texts;
  }

  /// The delimiter by which this line names the most columns.
  [[nodiscard]] Match best_match() const {
    Match best{0, options_.field_delimiter};
    const auto consider = [&](std::string_view delimiter) {
      if (best.count == columns().size()) return;
      auto unnamed = loose_names_;
      size_t count = 0;
      for (const std::string& name : options_.is_inferred ? column_names(fields(delimiter)) : fields(delimiter)) {
        const auto found = unnamed.find(letters_only(name));
        if (found == unnamed.end() || found->second == 0) continue;
        --found->second;
        ++count;
      }
      if (count > best.count) best = {count, std::string(delimiter)};
    };
    consider(options_.field_delimiter);
    if (options_.guesses_delimiter || best.count == 0) std::ranges::for_each(kUsualDelimiters, consider);
    return best;
  }

  /// The rest of a quoted name may yet come, and change what this line names.
  bool is_cut_short(const Match& match) {
    const auto is_open = [&](std::string_view delimiter) { return row(with_delimiter(delimiter)) == 0; };
    return is_open(options_.field_delimiter) || is_open(match.delimiter) ||
           (match.count == 0 && options_.header && std::ranges::any_of(kUsualDelimiters, is_open));
  }

  std::unexpected<BadRow> bad_line(std::string message, std::string help) {
    return std::unexpected(BadRow{position_, line(), std::move(message), std::move(help)});
  }

  std::expected<void, BadRow> use_delimiter(std::string_view found) {
    if (found == options_.field_delimiter) return {};
    if (!options_.guesses_delimiter) {
      return bad_line(fmt::format("the fields of this line are separated by {}, and not by {}", quote(found),
                                  quote(options_.field_delimiter)),
                      "set field_delimiter = " + json_string(found));
    }
    options_.field_delimiter = found;
    options_.remarks.push_back(
        fmt::format("have {} between their fields, as the top of their file shows", quote(found)));
    return {};
  }

  std::expected<void, BadRow> read_declared_delimiter() {
    const std::optional<std::string> declared =
        options_.syntax == RowSyntax::Csv ? declared_delimiter(bytes_.substr(position_)) : std::nullopt;
    if (!declared) return {};
    ERNE_TRY(use_delimiter(*declared));
    options_.guesses_delimiter = false;
    if (options_.skipped_lines == 0) skip_lines(1);
    return {};
  }

  /// Lines above the header are a title only if each has fewer values than the header. Where the job does not say that
  /// there is a header, it must name every column.
  std::expected<void, BadRow> go_to_header() {
    const size_t first = position_;
    const bool was_starved = starved_;
    const size_t all = columns().size() - options_.path_columns.size();
    const size_t lines_to_try = options_.header || options_.reads_ahead ? kMostTitleLines : 1;
    struct {
      Match match;
      size_t position = 0;
      size_t titles = 0;
    } best;
    for (size_t tried = 0, widest = 0; tried < lines_to_try && line() > 0 && best.match.count < all; ++tried) {
      const Match match = best_match();
      if (!options_.reads_ahead && is_cut_short(match)) break;
      const size_t filled = count_filled(fields(match.delimiter));
      const bool is_header = tried == 0 || (2 * match.count > std::min(all, filled) && filled > widest);
      if (is_header && match.count > best.match.count) best = {match, position_, tried};
      if (best.match.count > 0 && !options_.reads_ahead) break;
      widest = std::max(widest, count_filled(fields(options_.field_delimiter)));
      position_ += line();
      skip_blank_lines(true);
    }
    const bool could_be_data = all == 1 && columns()[0].type.kind() == Kind::String;
    const bool is_found = best.match.count > 0 && (options_.header || (best.match.count >= all && !could_be_data));
    position_ = is_found ? best.position : first;
    if (is_found || !options_.header) starved_ = was_starved;
    if (!is_found && !options_.header && best.match.count > 1)
      tally_.add("name some of the columns, and were read as data; `csv_use_header_line` says what they are");
    if (!is_found) return options_.header && !starved_ ? explain_missing_header() : std::expected<void, BadRow>();
    tally_.add("stood above the header, and were skipped", best.titles);
    if (!std::exchange(options_.header, true)) tally_.add("named the columns, and were taken for a header");
    return use_delimiter(best.match.delimiter);
  }

  std::expected<void, BadRow> explain_missing_header() {
    ERNE_TRY(check_characters());
    return bad_line("this line is no header: it names none of the columns",
                    fmt::format("the schema has {}; set `skip_header_row_number` for a title, or remove "
                                "`csv_use_header_line` to read fields by position",
                                join(field_names(columns()))));
  }

  std::expected<void, BadRow> check_characters() {
    const size_t invalid = find_invalid_utf8(bytes_.substr(position_, row(options_)));
    if (invalid == std::string_view::npos) return {};
    return std::unexpected(BadRow::not_utf8(position_ + invalid, options_.charset));
  }

  std::expected<Targets, BadRow> header_targets() {
    ERNE_TRY(check_characters());
    options_.header_names = fields(options_.field_delimiter);
    const std::vector<std::string> names =
        options_.is_inferred ? column_names(options_.header_names) : options_.header_names;
    Targets targets(names.size());
    std::vector<bool> is_placed(columns().size());
    for (const auto key_of : {as_written, in_any_case, letters_only}) {
      absl::flat_hash_map<std::string, size_t> open;
      for (size_t column = 0; column < columns().size(); ++column) {
        if (!is_placed[column]) open.try_emplace(key_of(columns()[column].name), column);
      }
      for (size_t index = 0; index < names.size(); ++index) {
        const auto found = targets[index] ? open.end() : open.find(key_of(names[index]));
        if (found == open.end()) continue;
        if (is_placed[found->second])
          return bad_line(fmt::format("the header names `{}` twice", columns()[found->second].name),
                          "rename or remove one of them");
        is_placed[found->second] = true;
        targets[index] = found->second;
      }
    }
    // Spreadsheets add empty columns at the end. A value in one of those counts as a surplus.
    while (!targets.empty() && !targets.back() && options_.header_names[targets.size() - 1].empty()) targets.pop_back();
    if (const auto unknown = std::ranges::find(targets, std::optional<size_t>());
        options_.is_inferred && unknown != targets.end()) {
      return bad_line(fmt::format("the column `{}` is in none of the files that the schema was inferred from",
                                  names[unknown - targets.begin()]),
                      "give a `schema`; `erne check` prints the inferred one");
    }
    return targets;
  }

  /// With the wrong delimiter, whole lines would land in a first column of strings and all others would be null.
  std::expected<Targets, BadRow> targets_by_position() {
    const size_t given = fields(options_.field_delimiter).size();
    constexpr size_t kRowsLookedAt = 200;
    const bool fits_later_rows =
        given < columns().size() &&
        std::ranges::contains(sample_rows(options_, bytes_.substr(position_, kSampleBytes), complete_, kRowsLookedAt),
                              columns().size(), &std::vector<std::string>::size);
    for (const std::string_view delimiter : kUsualDelimiters) {
      if (fits_later_rows || columns().size() == 1 || delimiter == options_.field_delimiter ||
          fields(delimiter).size() != columns().size())
        continue;
      if (given < columns().size()) {
        ERNE_TRY(use_delimiter(delimiter));
        break;
      }
      if (options_.guesses_delimiter && std::ranges::all_of(fields(delimiter), [](const std::string& field) {
            return !field.contains(',') || looks_like_number(field);
          })) {
        return bad_line(
            fmt::format("it is ambiguous whether {} or a comma separates the fields of this line", quote(delimiter)),
            fmt::format(R"(set field_delimiter = {} or field_delimiter = ",")", json_string(delimiter)));
      }
    }
    const bool lacks_path_columns =
        fields(options_.field_delimiter).size() + options_.path_columns.size() == columns().size();
    Targets targets;
    for (size_t column = 0; column < columns().size(); ++column) {
      if (!lacks_path_columns || !std::ranges::contains(options_.path_columns, column)) targets.emplace_back(column);
    }
    return targets;
  }

  void learn_spelling(const Targets& targets) {
    constexpr size_t kRowsLookedAt = 500;
    // Always the same bytes, so that a resumed job reads the file as before.
    const std::string_view sample = bytes_.substr(0, kSampleBytes).substr(std::min(position_, kSampleBytes));
    const bool hints_at_comma = options_.guesses_delimiter && options_.field_delimiter.starts_with(';');
    const bool may_have_commas =
        options_.guesses_decimal_mark &&
        (hints_at_comma || (options_.field_delimiter == "," ? sample.contains('"') : sample.contains(',')));
    if (!may_have_commas && std::ranges::none_of(columns(), &Type::is_temporal, &Field::type)) return;
    SpellingEvidence evidence;
    const SampleRows rows = sample_rows(options_, sample, complete_ && bytes_.size() < kSampleBytes, kRowsLookedAt);
    for (size_t index = 0; index < targets.size(); ++index) {
      const Type type = targets[index] ? columns()[*targets[index]].type : Type();
      for (const std::vector<std::string>& values : rows) {
        if (index < values.size() && type.is_number() && may_have_commas) evidence.see_number(values[index]);
        if (index < values.size() && type.is_temporal()) evidence.see_date(values[index]);
      }
      if (options_.field_delimiter.starts_with(',')) evidence.end_numbers();
    }
    Spelling& spelling = options_.spelling;
    const auto [mark, order] = std::pair(spelling.decimal_mark, spelling.order);
    evidence.settle(spelling.decimal_mark, hints_at_comma);
    evidence.settle(spelling.order);
    if (spelling.decimal_mark != mark && spelling.decimal_mark == Spelling::Mark::Comma)
      options_.remarks.emplace_back("have a decimal comma, as the top of their file shows");
    if (spelling.order != order && spelling.order != Spelling::Order::Unknown && !spelling.date && !spelling.timestamp)
      options_.remarks.push_back(fmt::format("have the {} first in dates, as the top of their file shows",
                                             spelling.order == Spelling::Order::DayFirst ? "day" : "month"));
  }

  DecodeOptions options_;
  std::string_view bytes_;
  size_t position_;
  bool complete_;
  bool starved_ = false;
  /// How many columns have each.
  absl::flat_hash_map<std::string, size_t> loose_names_;
  Tally tally_;
};

}  // namespace

std::expected<std::optional<Body>, BadRow> find_body(const DecodeOptions& options, std::string_view head,
                                                     bool complete) {
  // A whole file has been unpacked and converted by now. What keeps growing cannot be.
  if (const std::string_view charset = wide_charset_of(head); !charset.empty())
    return std::unexpected(
        BadRow{.message = fmt::format("this data is {}", charset), .help = "a log or a socket must be UTF-8"});
  if (head.starts_with("\x1F\x8B"))
    return std::unexpected(BadRow{.message = "this data is compressed with gzip", .help = "unpack it first"});
  if (!complete && kByteOrderMark.starts_with(head)) return std::nullopt;
  const size_t start = head.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  if (options.syntax == RowSyntax::Json) return Body{start, make_json_decoder(options)};
  return Head(options, head, start, complete).find_body();
}

}  // namespace erne
