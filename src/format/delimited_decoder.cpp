#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"
#include "format/field_splitter.h"
#include "format/inference.h"
#include "format/row_decoder.h"

namespace erne {
namespace {

/// The decoding of one run of rows.
class DelimitedParse {
 public:
  /// What becomes of the field at one position.
  struct Target {
    size_t field = 0;
    size_t column = 0;
    Kind kind = Kind::Null;
    /// Whether a field that is neither blank nor odd needs no more than parsing.
    bool is_plain = false;
  };
  struct Layout {
    DecodeOptions options;
    FieldSplitter splitter{options};
    std::vector<std::optional<size_t>> columns_by_field;
    std::vector<Target> stored;
    std::vector<size_t> columns_not_in_header;
  };

  DelimitedParse(const Layout& layout, std::string_view bytes)
      : layout_(layout),
        options_(layout.options),
        bytes_(bytes),
        invalid_(find_invalid_utf8(bytes)),
        columns_(builders_for(options_.table->fields)) {}

  std::expected<Decoded, BadRow> run(RowTrace& trace) {
    for (size_t start = 0, end = 0; start < bytes_.size(); start = end) {
      const size_t rows_before = rows_;
      std::expected<void, BadRow> taken = take_row(start, end);
      if (rows_ > rows_before && trace.care.keeps_places) trace.starts.push_back(static_cast<uint32_t>(start));
      if (rows_ == kSampleRows && rows_before < rows_) reserve(end);
      if (taken) [[likely]]
        continue;
      // A quote that is never closed has taken all later rows with it.
      const bool took_rest = !is_split_ && end == bytes_.size() && count_line_breaks(trim(bytes_.substr(start))) > 0;
      taken.error().hides_line = std::ranges::any_of(options_.table->fields, is_secret_name, &Field::name) ||
                                 std::ranges::any_of(options_.header_names, is_secret_name);
      if (!trace.care.sets_aside || took_rest) return std::unexpected(std::move(taken.error()));
      trace.set_aside.push_back({start, end, std::move(taken.error())});
      for (const Target& target : layout_.stored) columns_[target.column].truncate(rows_);
      if (invalid_ < end) invalid_ = end + std::min(find_invalid_utf8(bytes_.substr(end)), bytes_.size());
    }
    return finish();
  }

 private:
  static constexpr size_t kSampleRows = 16;

  void reserve(size_t bytes_so_far) {
    const size_t factor = (bytes_.size() - bytes_so_far) / bytes_so_far * 9 / 8 + 1;
    for (ColumnBuilder& column : columns_) column.reserve(column.size() * factor, column.value_bytes() * factor);
  }

  Decoded finish() {
    Decoded decoded{
        {.table = options_.table, .rows = rows_, .columns = std::vector(columns_.size(), Column::absent(rows_))},
        std::move(tally_)};
    for (const Target& target : layout_.stored) decoded.batch.columns[target.column] = columns_[target.column].finish();
    for (const size_t column : layout_.columns_not_in_header) {
      while (columns_[column].size() < rows_) columns_[column].append_null();
      decoded.batch.columns[column] = columns_[column].finish();
      if (!std::ranges::contains(options_.path_columns, column))
        decoded.tally.add(fmt::format("got null for `{}`, which the header lacks", options_.table->fields[column].name),
                          rows_);
    }
    for (const std::string& remark : options_.remarks) decoded.tally.add(remark, rows_);
    return decoded;
  }

  ERNE_ALWAYS_INLINE std::expected<void, BadRow> take_row(size_t start, size_t& end) {
    auto split = layout_.splitter.split(bytes_, start, fields_, arena_);
    is_split_ = true;
    if (!split) [[unlikely]] {
      const size_t size = layout_.splitter.first_row(bytes_.substr(start));
      // The last row may only lack its ending, or have a `\r` that could be half of one.
      is_split_ = size > 0 ||
                  layout_.splitter.first_row(fmt::format("{}\n{}", bytes_.substr(start), options_.row_delimiter)) > 0;
      end = size > 0 ? start + size : bytes_.size();
      return std::unexpected(std::move(split.error()));
    }
    end = *split;
    if (invalid_ < end) [[unlikely]]
      return std::unexpected(BadRow::not_utf8(invalid_, options_.charset));
    if (is_no_row()) return {};
    if (options_.is_inferred && has_surplus()) [[unlikely]] {
      const RawField& extra = fields_[layout_.columns_by_field.size()];
      return std::unexpected(BadRow{extra.offset, extra.size, "this row has more fields than the inferred columns",
                                    "check `field_delimiter` and `skip_header_row_number`, or give a `schema`"});
    }
    for (const Target& target : layout_.stored) {
      ColumnBuilder& column = columns_[target.column];
      if (target.field >= fields_.size()) [[unlikely]] {
        column.append_null();
      } else if (const RawField& field = fields_[target.field];
                 !append_plain(target, field, column) && !append_field(field, column)) {
        return std::unexpected(mismatch(field, options_.table->fields[target.column]));
      }
    }
    ++rows_;
    if (fields_.size() != layout_.columns_by_field.size() || (fields_.size() > 2 && fields_[1].text.starts_with(' ')))
        [[unlikely]]
      count_oddities();
    return {};
  }

  ERNE_ALWAYS_INLINE bool is_no_row() {
    const RawField& first = fields_[0];
    if (options_.keeps_blank_lines) return false;
    if (fields_.size() == 1 && !first.quoted && trim(first.text).empty()) return true;
    if (first.size == 0 && std::ranges::all_of(fields_, [](const RawField& field) { return field.size == 0; })) {
      tally_.add(options_.is_inferred ? "had only empty fields, and were skipped"
                                      : "had only empty fields, and are all null");
      return options_.is_inferred;
    }
    if (!options_.header || first.text.empty() || is_digit(first.text[0]) || !repeats_header()) return false;
    tally_.add("repeated the header, and were skipped");
    return true;
  }

  /// As in files that were joined. With one column, the row could as well be data.
  [[nodiscard]] bool repeats_header() const {
    return options_.header_names.size() > 1 &&
           std::ranges::equal(fields_, options_.header_names, [](const RawField& field, const std::string& name) {
             return equals_ignoring_case(
                 trim(field.text.substr(field.text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0)), name);
           });
  }

  void count_oddities() {
    const size_t expected = layout_.columns_by_field.size();
    const std::span<const RawField> fields = fields_;
    if (fields.size() > 2 && std::ranges::all_of(fields.subspan(1), [](const RawField& field) {
          return !field.quoted && field.text.starts_with(' ');
        }))
      tally_.add("have a space after each separator, which strings keep unless it is part of `field_delimiter`");
    if (fields.size() < expected) tally_.add("had too few fields, and got null for the rest");
    if (has_surplus()) tally_.add("had more fields than there are columns, and lost the surplus");
  }

  [[nodiscard]] bool has_surplus() const {
    const size_t expected = layout_.columns_by_field.size();
    return fields_.size() > expected && std::ranges::any_of(std::span(fields_).subspan(expected),
                                                            [](const RawField& field) { return !field.text.empty(); });
  }

  /// The usual field, without a call. False leaves it to `append_field`.
  ERNE_ALWAYS_INLINE static bool append_plain(const Target& target, const RawField& field, ColumnBuilder& column) {
    const std::string_view text = field.text;
    if (!target.is_plain || text.empty()) return false;
    if (target.kind == Kind::String) {
      if (is_space(text.front()) && is_space(text.back())) return false;
      field.quoted ? column.append_text(text) : column.append_padded_text(text);
      return true;
    }
    if (has_leading_zero(text) || text[0] == '+') return false;
    const auto append = [&](auto value) {
      if (value) column.append_fixed(*value);
      return value.has_value();
    };
    if (target.kind == Kind::Double) return text.size() <= kDigitsAlwaysKept && append(parse_double(text));
    if (column.type().is_integer() && text.size() > 4 && text[text.size() - 4] == '.') return false;
    return target.kind == Kind::BigInt ? append(parse_integer(text)) : append_parsed(column, text);
  }

  bool append_field(const RawField& field, ColumnBuilder& column) const {
    if (!is_null(field, column.type()))
      return (!options_.is_inferred || loss_in(column.type(), field.text, options_.spelling).empty()) &&
             append_value(column, field.text, 0);
    column.append_null();
    return true;
  }

  [[nodiscard]] bool is_null(const RawField& field, const Type& type) const {
    if (field.text == options_.null_text) return true;
    if (type.kind() != Kind::String) return trim(field.text).empty();
    if (field.quoted || options_.field_delimiter.empty()) return false;
    return (options_.syntax == RowSyntax::Csv ? trim(field.text) : field.text).empty();
  }

  bool append_value(ColumnBuilder& column, std::string_view text, size_t level) const {
    const Kind kind = column.type().kind();
    if (kind == Kind::Bytes) {
      column.append_text(text);
      return true;
    }
    if (!column.type().is_nested()) return options_.spelling.append(column, text);

    const char separator = nesting_separator(level);
    std::vector<std::string_view> parts = split(text, {&separator, 1});
    if (kind == Kind::Row && parts.size() > column.children().size()) return false;
    if (kind == Kind::Row) parts.resize(column.children().size());
    for (size_t index = 0; index < parts.size(); ++index) {
      ColumnBuilder& child = column.children()[kind == Kind::Row ? index : 0];
      const bool null = parts[index].empty() || parts[index] == options_.null_text;
      if (null && kind == Kind::Map) return false;
      if (null) {
        child.append_null();
      } else if (!append_value(child, parts[index], level + 1)) {
        return false;
      }
      if (kind == Kind::Map && parts[index].starts_with(nesting_separator(level + 1))) return false;
    }
    column.close_nested();
    return true;
  }

  [[nodiscard]] BadRow mismatch(const RawField& field, const Field& column) const {
    BadRow bad = BadRow::mismatch(field.offset, field.size, column, column.type, field.text, options_);
    if (std::ranges::none_of(field.text, is_digit)) bad.help += "; if this stands for null, set `null_format`";
    if (equals_ignoring_case(trim(field.text), column.name)) {
      bad.help = options_.syntax == RowSyntax::Csv && !options_.header
                     ? "this looks like a header; set `csv_use_header_line = true`"
                     : "this looks like a header; `skip_header_row_number` skips lines at the top of a file";
    }
    return bad;
  }

  const Layout& layout_;
  const DecodeOptions& options_;
  std::string_view bytes_;
  size_t invalid_;
  std::vector<ColumnBuilder> columns_;
  std::vector<RawField> fields_;
  Arena arena_;
  size_t rows_ = 0;
  /// Whether the end of the last row was found.
  bool is_split_ = true;
  Tally tally_;
};

class DelimitedDecoder final : public RowDecoder {
 public:
  DelimitedDecoder(const DecodeOptions& options, std::vector<std::optional<size_t>> targets)
      : layout_{.options = options, .columns_by_field = std::move(targets)} {
    const std::vector<Field>& fields = options.table->fields;
    std::vector<bool> is_in_file(fields.size());
    for (size_t field = 0; field < layout_.columns_by_field.size(); ++field) {
      const std::optional<size_t> column = layout_.columns_by_field[field];
      if (!column) continue;
      is_in_file[*column] = true;
      const Type& type = fields[*column].type;
      const bool is_plain = !options.null_text && !type.is_nested() && type.kind() != Kind::Bytes &&
                            options.spelling.is_plain_for(type) && !(options.is_inferred && type.is_timestamp());
      if (options.wanted.empty() || options.wanted[*column] || type.kind() != Kind::String)
        layout_.stored.push_back({field, *column, type.kind(), is_plain});
    }
    for (size_t column = 0; column < fields.size(); ++column) {
      if (!is_in_file[column]) layout_.columns_not_in_header.push_back(column);
    }
  }

  [[nodiscard]] size_t first_row(std::string_view bytes) const override { return layout_.splitter.first_row(bytes); }
  [[nodiscard]] size_t whole_rows(std::string_view bytes) const override { return layout_.splitter.whole_rows(bytes); }

 private:
  [[nodiscard]] std::expected<Decoded, BadRow> decode_rows(Buffer& bytes, RowTrace& trace) const override {
    return DelimitedParse(layout_, bytes.view()).run(trace);
  }

  DelimitedParse::Layout layout_;
};

}  // namespace

DecoderPtr make_delimited_decoder(const DecodeOptions& options, std::vector<std::optional<size_t>> targets) {
  return std::make_shared<DelimitedDecoder>(options, std::move(targets));
}

}  // namespace erne
