#include <algorithm>

#include "base/text.h"
#include "format/field_splitter.h"
#include "format/row_encoder.h"

namespace erne {
namespace {

class DelimitedEncoder final : public RowEncoder {
 public:
  DelimitedEncoder(std::span<const Field> fields, DelimitedStyle style)
      : names_(field_names(fields)), style_(std::move(style)) {
    for (const char byte : "\r\n" + style_.field_delimiter.substr(0, 1) + style_.row_ending.substr(0, 1)) {
      may_break_[static_cast<unsigned char>(byte)] = true;
    }
    may_break_['"'] = style_.quotes != QuoteMode::None;
  }

  [[nodiscard]] std::string header() const override {
    std::string out;
    if (!style_.header) return out;
    for (const std::string& name : names_) {
      if (&name != names_.data()) out += style_.field_delimiter;
      const size_t start = out.size();
      const bool is_risky = escape_formula(out += name, start);
      if (style_.quotes != QuoteMode::None && (is_risky || breaks_row(name))) enquote(out, start);
    }
    return out + style_.row_ending;
  }

  void encode(const Batch& batch, size_t row, std::string& out, Tally& tally) const override {
    const size_t row_start = out.size();
    bool ambiguous = false;
    bool is_escaped = false;
    for (size_t index = 0; index < names_.size(); ++index) {
      const Column& column = batch.columns[index];
      if (index > 0) out += style_.field_delimiter;
      if (column.is_null(row)) continue;
      const size_t start = out.size();
      append_value(out, column, row, 0, ambiguous);
      const size_t size = out.size();
      const bool is_risky = !column.type.is_number() && escape_formula(out, start);
      is_escaped = is_escaped || out.size() > size;
      const std::string_view text = std::string_view(out).substr(start);
      ambiguous = ambiguous || (text.empty() && column.type.kind() != Kind::String);
      if (style_.quotes == QuoteMode::None) {
        ambiguous = ambiguous || text.empty() || breaks_row(text);
        continue;
      }
      // Unquoted, a blank string would read back as null.
      const bool string = column.type.kind() == Kind::String;
      if (is_risky || breaks_row(text) || (string && (style_.quotes == QuoteMode::All || trim(text).empty())))
        enquote(out, start);
    }
    if (is_escaped) tally.add("had text that a spreadsheet would run, which got an apostrophe before it");
    // A blank line is no row, so a lone null has to look like an empty string.
    const bool blank = out.size() == row_start;
    if (blank && style_.quotes != QuoteMode::None) out += "\"\"";
    if (ambiguous || (blank && (style_.quotes == QuoteMode::None || batch.columns[0].type.kind() == Kind::String))) {
      tally.add(
          "have a separator or an empty value that this format will not read back the same, as json and parquet would");
    }
    out += style_.row_ending;
  }

 private:
  /// Returns whether the field needs quotes, since a spreadsheet that splits at other signs could find a formula in it.
  bool escape_formula(std::string& out, size_t start) const {
    if (!style_.escapes_formulas || start == out.size()) return false;
    const std::string_view text = std::string_view(out).substr(start);
    const std::string_view body = trim(text);
    const bool is_formula = text[0] == '\t' || text[0] == '\r' ||
                            std::ranges::any_of(std::array{"=", "+", "-", "@", "＝", "＋", "－", "＠"},
                                                [&](const char* sign) { return body.starts_with(sign); });
    const bool has_separator = text.find_first_of(",;\t") != std::string_view::npos;
    if (is_formula) out.insert(start, 1, '\'');
    return is_formula || has_separator;
  }

  [[nodiscard]] bool breaks_row(std::string_view text) const {
    if (std::ranges::none_of(text, [&](char byte) { return may_break_[static_cast<unsigned char>(byte)]; }))
      return false;
    if (style_.quotes != QuoteMode::None) return true;
    return text.contains('\n') || text.contains('\r') || text.contains(style_.row_ending) ||
           (names_.size() > 1 && text.contains(style_.field_delimiter));
  }

  static void enquote(std::string& out, size_t start) {
    const std::string escaped = replace_all(std::string_view(out).substr(start), "\"", "\"\"");
    out.resize(start);
    out.append("\"").append(escaped) += '"';
  }

  void append_value(std::string& out, const Column& column, size_t row, size_t level, bool& ambiguous) const {
    if (column.is_null(row)) return;
    if (column.type.layout() == Layout::Binary) {
      const std::string_view text = column.text(row);
      const auto separates = [&](char byte) { return byte >= nesting_separator(0) && byte < nesting_separator(level); };
      ambiguous = ambiguous || (level > 0 && (text.empty() || std::ranges::any_of(text, separates)));
      out += text;
    } else if (!column.type.is_nested()) {
      append_scalar(out, column.type, column.scalar(row), style_.times);
    } else if (column.type.kind() == Kind::Row) {
      for (const Column& child : column.children) {
        if (&child != column.children.data()) out += nesting_separator(level);
        append_value(out, child, row, level + 1, ambiguous);
      }
    } else {
      for (int32_t item = column.offsets[row]; item < column.offsets[row + 1]; ++item) {
        if (item > column.offsets[row]) out += nesting_separator(level);
        append_value(out, column.children[0], item, level + 1, ambiguous);
      }
    }
  }

  std::vector<std::string> names_;
  DelimitedStyle style_;
  std::array<bool, 256> may_break_{};
};

}  // namespace

std::unique_ptr<RowEncoder> make_delimited_encoder(std::span<const Field> fields, DelimitedStyle style) {
  return std::make_unique<DelimitedEncoder>(fields, std::move(style));
}

}  // namespace erne
