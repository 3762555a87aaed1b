#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "data/scalar_text.h"
#include "format/inference.h"
#include "format/json_numbers.h"
#include "format/json_row_form.h"
#include "format/json_scanner.h"
#include "format/row_decoder.h"

namespace erne {
namespace {

using json::skip_space;

/// How to read values of one type. Objects mostly repeat their keys in the schema's order, so each field holds the
/// bytes `"name":`, and the field after the last one read is tried first, without scanning or hashing.
struct Shape {
  static constexpr size_t kNoField = SIZE_MAX;

  Shape(const Field& field, bool wanted) : kind(field.type.kind()), stored(wanted || kind != Kind::String) {
    std::string spelled;
    append_json_string(spelled, field.name);
    spelled += ':';
    key_size = spelled.size();
    long_key = spelled;
    for (size_t index = 0; index < std::min(spelled.size(), sizeof key); ++index) {
      key[index / 8] |= uint64_t{static_cast<unsigned char>(spelled[index])} << (index % 8 * 8);
      mask[index / 8] |= uint64_t{0xFF} << (index % 8 * 8);
    }
    adopt(field.type.fields(), {});
  }

  void adopt(std::span<const Field> fields, const std::vector<bool>& wanted) {
    for (size_t index = 0; index < fields.size(); ++index) {
      children.emplace_back(fields[index], wanted.empty() || wanted[index]);
      stored_children += children.back().stored ? 1 : 0;
      exact.emplace(fields[index].name, index);
      if (!caseless.emplace(to_lower(fields[index].name), index).second)
        caseless[to_lower(fields[index].name)] = kNoField;
      key_sizes |= uint64_t{1} << (fields[index].name.size() % 64);
    }
  }

  [[nodiscard]] ERNE_ALWAYS_INLINE bool key_is_at(const char* at, const char* end) const {
    const uint64_t differences =
        ((load_unaligned<uint64_t>(at) & mask[0]) ^ key[0]) | ((load_unaligned<uint64_t>(at + 8) & mask[1]) ^ key[1]);
    return differences == 0 && (key_size <= sizeof key || std::string_view(at, end).starts_with(long_key));
  }

  Kind kind;
  bool stored;
  size_t key_size = 0;
  std::array<uint64_t, 2> key{};
  std::array<uint64_t, 2> mask{};
  std::vector<Shape> children;
  size_t stored_children = 0;
  uint64_t key_sizes = 0;
  std::string long_key;
  absl::flat_hash_map<std::string, size_t> exact;
  absl::flat_hash_map<std::string, size_t> caseless;
};

/// The decoding of one run of rows.
class Parse {
 public:
  Parse(const Shape& root, const DecodeOptions& options, std::string_view bytes, RowTrace& trace)
      : root_(root),
        options_(options),
        table_(options.table),
        begin_(bytes.data()),
        end_(bytes.data() + bytes.size()),
        columns_(builders_for(table_->fields)),
        trace_(trace),
        keeps_starts_(trace.care.sets_aside || trace.care.keeps_places),
        most_real_bytes_(options.is_inferred ? kDigitsAlwaysKept : SIZE_MAX) {}

  std::expected<Decoded, BadRow> run() {
    for (const char* at = begin_; at < end_;) {
      if (rows_ >= next_try_ && (at = rows_alike(at)) >= end_) break;
      const char* const start = at;
      if (*at == '{') [[likely]] {
        at = row(at);
      } else {
        at = is_space(*at) ? at + 1 : unusual_row(at);
      }
      if (at == nullptr && !trace_.care.sets_aside) return std::unexpected(failure());
      if (at == nullptr) at = set_line_aside(start);
      if (*at == '\n') ++at;
    }
    Batch batch{.table = table_, .rows = rows_};
    for (size_t index = 0; index < columns_.size(); ++index) {
      batch.columns.push_back(root_.children[index].stored ? columns_[index].finish() : Column::absent(rows_));
    }
    Decoded decoded{std::move(batch)};
    decoded.tally.add("had no key that the schema names, and are all null", rows_without_columns_);
    return decoded;
  }

 private:
  static constexpr size_t kSampleRows = 16;

  /// With all its rows, since its text is what the dead letter holds. Returns its end.
  [[gnu::noinline]] const char* set_line_aside(const char* inside) {
    const std::string_view bytes(begin_, end_);
    const size_t first = bytes.substr(0, inside - begin_).rfind('\n') + 1;
    const size_t end = std::min(bytes.find('\n', first), bytes.size());
    while (!trace_.set_aside.empty() && trace_.set_aside.back().begin >= first) trace_.set_aside.pop_back();
    return set_aside(first, end);
  }

  const char* set_aside(size_t first, size_t end) {
    trace_.set_aside.push_back({first, end, failure()});
    while (!trace_.starts.empty() && trace_.starts.back() >= first) trace_.starts.pop_back();
    rows_ = trace_.starts.size();
    for (size_t index = 0; index < columns_.size(); ++index) {
      if (root_.children[index].stored) columns_[index].truncate(rows_);
    }
    mismatch_.reset();
    unknown_key_.reset();
    column_ = Shape::kNoField;
    return begin_ + end;
  }

  /// One that is well formed is set aside alone.
  const char* listed_row(const char* at) {
    const char* end = *at == '{' ? row(at) : scanner_.expected(at, "a JSON object");
    if (end != nullptr || !trace_.care.sets_aside) return end;
    end = json::Scanner().skip_value(at);
    return end != nullptr ? set_aside(at - begin_, end - begin_) : nullptr;
  }

  ERNE_ALWAYS_INLINE const char* row(const char* at) {
    if (keeps_starts_) trace_.starts.push_back(static_cast<uint32_t>(at - begin_));
    at = *at == '{' ? object(at, root_, columns_, rows_) : positional(at, root_, columns_, rows_);
    if (++rows_ >= kSampleRows && !has_reserved_ && at != nullptr) reserve(at);
    return at;
  }

  /// Reads the lines that have the last form, or else the form of the first.
  [[gnu::noinline]] const char* rows_alike(const char* at) {
    constexpr size_t kWorthwhileRows = 8;
    const size_t before = rows_;
    at = rows_of_form(at);
    if (rows_ == before) {
      form_ =
          json::RowForm::of(at, end_, columns_, [&](std::string_view key) { return column_of(key); }, most_real_bytes_);
      at = rows_of_form(at);
    }
    pause_ = rows_ - before >= kWorthwhileRows ? 1 : pause_ * 2;
    next_try_ = rows_ + pause_;
    return at;
  }

  const char* rows_of_form(const char* at) {
    const json::RowForm::Convert convert = [&](const char* value, size_t index) {
      const bool fits = any_value(value, root_.children[index], columns_[index]) != nullptr;
      mismatch_.reset();
      return fits;
    };
    for (bool more = form_.has_value(); more; more = !form_->has_stopped()) {
      const std::span<const char* const> starts = form_->read(at, convert);
      const size_t count = starts.size() - 1;
      for (const char* start : starts.first(keeps_starts_ ? count : 0))
        trace_.starts.push_back(static_cast<uint32_t>(start - begin_));
      rows_ += count;
      for (size_t index = 0; index < columns_.size(); ++index) {
        while (root_.children[index].stored && columns_[index].size() < rows_) columns_[index].append_null();
      }
      at = starts.back();
      if (rows_ >= kSampleRows && !has_reserved_ && at < end_) reserve(at);
    }
    return at;
  }

  [[nodiscard]] std::optional<size_t> column_of(std::string_view key) const {
    if (const auto exact = root_.exact.find(key); exact != root_.exact.end())
      return root_.children[exact->second].stored ? exact->second : json::RowForm::kNoColumn;
    if (options_.is_inferred || root_.caseless.contains(to_lower(key))) return std::nullopt;
    return json::RowForm::kNoColumn;
  }

  void reserve(const char* at) {
    has_reserved_ = true;
    const size_t factor = (end_ - at) / (at - begin_) * 9 / 8 + 1;
    for (ColumnBuilder& column : columns_) column.reserve(column.size() * factor, column.value_bytes() * factor);
  }

  /// An array of rows, a row as an array, or the byte order mark of a file that was appended to another.
  [[gnu::noinline]] const char* unusual_row(const char* at) {
    if (std::string_view(at, end_).starts_with(kByteOrderMark)) return at + kByteOrderMark.size();
    if (*at != '[') return scanner_.expected(at, "a JSON object");
    const char first = *skip_space(at + 1);
    if (first != '{' && first != ']') return row(at);
    return items(at, ']', [&](const char* item) { return listed_row(item); });
  }

  ERNE_ALWAYS_INLINE const char* object(const char* at, const Shape& shape, std::span<ColumnBuilder> columns,
                                        size_t row) {
    const Shape* fields = shape.children.data();
    size_t filled = 0;
    size_t next = 0;
    at = skip_space(at + 1);
    for (bool more = *at != '}'; more;) {
      size_t index = next;
      if (index < columns.size() && fields[index].key_is_at(at, end_)) [[likely]] {
        at = skip_space(at + fields[index].key_size);
      } else if ((at = unexpected_key(at, shape, columns, row, index)) == nullptr) {
        return nullptr;
      }
      if (index == Shape::kNoField) [[unlikely]] {
        at = scanner_.skip_value(at);
      } else {
        if (columns[index].size() > row) [[unlikely]] {
          columns[index].truncate(row);  // The last of repeated keys wins.
        } else if (fields[index].stored) {
          ++filled;
        }
        at = value(at, fields[index], columns[index]);
        if (at == nullptr) column_ = index;
        next = index + 1;
      }
      if (at == nullptr) return nullptr;
      at = skip_space(at);
      more = *at == ',';
      if (!more && *at != '}') return scanner_.expected(at, "`,` or `}`");
      if (more) at = skip_space(at + 1);
    }
    if (filled != shape.stored_children) fill_missing(shape, columns, row);
    if (next == 0 && &shape == &root_) [[unlikely]]
      ++rows_without_columns_;
    return at + 1;
  }

  /// A key in another letter case counts only where the row has no value yet.
  [[gnu::noinline]] const char* unexpected_key(const char* at, const Shape& shape, std::span<ColumnBuilder> columns,
                                               size_t row, size_t& index) {
    std::string_view name;
    const char* const key = at;
    at = scanner_.key(at, name);
    index = Shape::kNoField;
    if (at == nullptr || (((shape.key_sizes >> (name.size() % 64)) & 1U) == 0 && !options_.is_inferred)) return at;
    if (const auto exact = shape.exact.find(name); exact != shape.exact.end()) {
      index = exact->second;
    } else if (const auto loose = shape.caseless.find(to_lower(name)); loose != shape.caseless.end()) {
      if (loose->second != Shape::kNoField && columns[loose->second].size() <= row) index = loose->second;
    }
    if (index != Shape::kNoField || !options_.is_inferred || *at == 'n') return at;
    unknown_key_ =
        BadRow{static_cast<size_t>(key - begin_), name.size() + 2,
               fmt::format("the key {} is in none of the rows that the schema was inferred from", quote(name)),
               "give a `schema`; `erne check` prints the inferred one"};
    return nullptr;
  }

  [[gnu::noinline]] static void fill_missing(const Shape& shape, std::span<ColumnBuilder> columns, size_t row) {
    for (size_t index = 0; index < columns.size(); ++index) {
      if (shape.children[index].stored && columns[index].size() == row) columns[index].append_null();
    }
  }

  ERNE_ALWAYS_INLINE const char* value(const char* at, const Shape& shape, ColumnBuilder& column) {
    if (shape.kind == Kind::String && *at == '"') {
      const char* end = json::find_special(at + 1);
      if (*end == '"') [[likely]] {
        if (shape.stored) column.append_padded_text({at + 1, end});
        return end + 1;
      }
    } else if (shape.kind == Kind::Double) {
      double number = 0;
      if (const char* end = json::real(at, end_, most_real_bytes_, number)) [[likely]] {
        column.append_fixed(number);
        return end;
      }
    } else if (int64_t number = 0; shape.kind == Kind::BigInt || shape.kind == Kind::Int) {
      const char* end = json::plain_integer(at, number);
      if (end != nullptr && shape.kind == Kind::BigInt) {
        column.append_fixed(number);
        return end;
      }
      if (end != nullptr && std::in_range<int32_t>(number)) {
        column.append_fixed(static_cast<int32_t>(number));
        return end;
      }
    }
    return any_value(at, shape, column);
  }

  [[gnu::noinline]] const char* any_value(const char* at, const Shape& shape, ColumnBuilder& column) {
    const bool container = *at == '{' || *at == '[';
    const bool fits = shape.kind == Kind::Row || shape.kind == (*at == '{' ? Kind::Map : Kind::Array);
    if (container && fits) return nested(at, shape, column);

    std::string_view text;
    const char* end = nullptr;
    if (*at == '"') {
      end = scanner_.string(at, text);
    } else {
      compact_.clear();
      end = scanner_.skip_value(at, &compact_);
      text = compact_;
    }
    if (end == nullptr || !shape.stored) return end;
    if (*at == 'n') {
      column.append_null();
      return end;
    }
    if (options_.is_inferred && !loss_in(column.type(), text, *at == '"' ? options_.spelling : Spelling()).empty())
      return mismatch(at, end, column.type(), text);
    // A bare number has a point, whatever the strings of the file have.
    const bool is_bare = *at != '"' && (column.type().is_number() || options_.spelling.is_plain_for(column.type()));
    return (is_bare ? append_parsed(column, text) : options_.spelling.append(column, text))
               ? end
               : mismatch(at, end, column.type(), text);
  }

  const char* nested(const char* at, const Shape& shape, ColumnBuilder& column) {
    if (shape.kind == Kind::Row) {
      at = *at == '{' ? object(at, shape, column.children(), column.size())
                      : positional(at, shape, column.children(), column.size());
    } else if (shape.kind == Kind::Array) {
      at = items(at, ']', [&](const char* item) { return any_value(item, shape.children[0], column.children()[0]); });
    } else {
      at = items(at, '}', [&](const char* item) { return map_entry(item, shape.children[0], column.children()[0]); });
    }
    column.close_nested();
    return at;
  }

  const char* map_entry(const char* at, const Shape& shape, ColumnBuilder& entries) {
    std::string_view key;
    const char* end = scanner_.key(at, key);
    if (end == nullptr) return nullptr;
    if (!append_parsed(entries.children()[0], key)) return mismatch(at, end, entries.children()[0].type(), key);
    entries.close_nested();
    return any_value(end, shape.children[1], entries.children()[1]);
  }

  const char* positional(const char* at, const Shape& shape, std::span<ColumnBuilder> columns, size_t row) {
    size_t index = 0;
    at = items(at, ']', [&](const char* item) {
      if (index == columns.size())
        return scanner_.expected(item, fmt::format("no more than {}", counted(index, "value")));
      item = any_value(item, shape.children[index], columns[index]);
      if (item == nullptr) column_ = index;
      ++index;
      return item;
    });
    if (at != nullptr) fill_missing(shape, columns, row);
    return at;
  }

  template <class Item>
  const char* items(const char* at, char close, Item item) {
    at = skip_space(at + 1);
    for (bool first = true; *at != close; first = false) {
      if (!first && *at != ',') return scanner_.expected(at, fmt::format("`,` or `{}`", close));
      if ((at = item(first ? at : skip_space(at + 1))) == nullptr) return nullptr;
      at = skip_space(at);
    }
    return at + 1;
  }

  const char* mismatch(const char* at, const char* end, const Type& type, std::string_view text) {
    mismatch_ = Mismatch{{at, end}, type, std::string(text)};
    return nullptr;
  }

  [[nodiscard]] BadRow failure() const {
    if (unknown_key_) return *unknown_key_;
    if (scanner_.fault() != nullptr && !mismatch_ && scanner_.problem().ends_with("UTF-8"))
      return BadRow::not_utf8(scanner_.fault() - begin_, options_.charset);
    if (mismatch_) {
      return BadRow::mismatch(mismatch_->written.data() - begin_, mismatch_->written.size(), table_->fields[column_],
                              mismatch_->type, mismatch_->text, options_);
    }
    const std::string where =
        column_ < columns_.size() ? fmt::format("column `{}`: ", table_->fields[column_].name) : "";
    return {
        .offset = static_cast<size_t>(scanner_.fault() - begin_),
        .message = where + scanner_.problem(),
        .help = "a file holds one object on each line, or else one array of objects, or objects over several lines"};
  }

  struct Mismatch {
    std::string_view written;
    Type type;
    std::string text;
  };

  const Shape& root_;
  const DecodeOptions& options_;
  const TablePtr& table_;
  const char* begin_;
  const char* end_;
  std::vector<ColumnBuilder> columns_;
  RowTrace& trace_;
  bool keeps_starts_;
  size_t most_real_bytes_;
  std::optional<json::RowForm> form_;
  /// Where rows differ, forms are tried ever more rarely.
  size_t next_try_ = 1;
  size_t pause_ = 1;
  bool has_reserved_ = false;
  size_t rows_ = 0;
  size_t rows_without_columns_ = 0;
  json::Scanner scanner_;
  std::string compact_;
  std::optional<Mismatch> mismatch_;
  std::optional<BadRow> unknown_key_;
  /// The outermost object sets this last.
  size_t column_ = Shape::kNoField;
};

class JsonDecoder final : public RowDecoder {
 public:
  explicit JsonDecoder(const DecodeOptions& options) : options_(options), root_({}, true) {
    root_.adopt(options.table->fields, options.wanted);
  }

  [[nodiscard]] size_t first_row(std::string_view bytes) const override { return bytes.find('\n') + 1; }
  [[nodiscard]] size_t whole_rows(std::string_view bytes) const override { return bytes.rfind('\n') + 1; }

 private:
  [[nodiscard]] std::expected<Decoded, BadRow> decode_rows(Buffer& bytes, RowTrace& trace) const override {
    std::memset(bytes.room(0), '\n', Buffer::kPadding);
    return Parse(root_, options_, bytes.view(), trace).run();
  }

  DecodeOptions options_;
  Shape root_;
};

}  // namespace

DecoderPtr make_json_decoder(const DecodeOptions& options) { return std::make_shared<JsonDecoder>(options); }

}  // namespace erne
