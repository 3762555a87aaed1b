#include <algorithm>

#include "base/text.h"
#include "data/scalar_text.h"
#include "format/json_document.h"
#include "format/message_decoder.h"

namespace erne {
namespace {

class ChangeEvent {
 public:
  using Form = json::Document::Form;
  using Item = std::optional<size_t>;

  ChangeEvent(const json::Document& document, const MessageOptions& options, Tally& tally)
      : document_(document), options_(options), tally_(tally) {}

  Result<std::vector<ChangeRow>> of_canal() {
    const std::string_view type = text(member(0, "type"));
    const Item data = member(0, "data");
    if (type != "INSERT" && type != "UPDATE" && type != "DELETE") {
      if (type.empty()) return error("bad-row", "this is no event of Canal: it has no `type`");
      tally_.add("were events of Canal that change no row");
      return {};
    }
    if (!data || document_[*data].form != Form::Array) return error("bad-row", "this {} has no list of `data`", type);
    const std::vector<size_t> old = member(0, "old")
                                        .transform([&](size_t list) { return document_.children(list); })
                                        .value_or(std::vector<size_t>());
    for (const size_t row : document_.children(*data)) {
      const size_t index = rows_.size() / 2;
      if (type == "UPDATE")
        ERNE_TRY(add(RowKind::UpdateBefore, row, index < old.size() ? Item(old[index]) : std::nullopt));
      ERNE_TRY(add(type == "INSERT"   ? RowKind::Insert
                   : type == "DELETE" ? RowKind::Delete
                                      : RowKind::UpdateAfter,
                   row));
    }
    return std::move(rows_);
  }

  Result<std::vector<ChangeRow>> of_debezium() {
    const size_t event = member(0, "payload").value_or(0);
    const std::string_view op = text(member(event, "op"));
    if (op.empty() && !is_tombstone()) return error("bad-row", "this is no event of Debezium: it has no `op`");
    if (op != "c" && op != "r" && op != "u" && op != "d") {
      tally_.add("were events of Debezium that name no row, such as a tombstone or a truncation");
      return {};
    }
    if (!is_wanted(member(event, "source"))) {
      tally_.add("were events of other tables");
      return {};
    }
    if (op == "u" || op == "d")
      ERNE_TRY(add(op == "u" ? RowKind::UpdateBefore : RowKind::Delete, member(event, "before")));
    if (op != "d") ERNE_TRY(add(op == "u" ? RowKind::UpdateAfter : RowKind::Insert, member(event, "after")));
    return std::move(rows_);
  }

 private:
  [[nodiscard]] Item member(Item object, std::string_view key, bool even_null = false) const {
    for (size_t item = object.value_or(0) + 1; object && item < document_[*object].end; item = document_[item].end) {
      if (document_[item].key == key && (even_null || document_[item].form != Form::Null)) return item;
    }
    return std::nullopt;
  }
  [[nodiscard]] std::string_view text(Item item) const { return item ? document_[*item].text : ""; }
  [[nodiscard]] bool is_tombstone() const {
    return document_[0].form == Form::Null || (member(0, "payload", true) && !member(0, "payload"));
  }

  [[nodiscard]] bool is_wanted(Item source) const {
    const auto fits = [&](size_t part, std::string_view key) {
      return options_.only_from[part].empty() || options_.only_from[part] == text(member(source, key));
    };
    return (fits(0, "db") || fits(0, "database")) && fits(1, "schema") && fits(2, "table");
  }

  /// `overlay` has the values that were others before an update.
  Status add(RowKind kind, Item row, Item overlay = std::nullopt) {
    if (!row || document_[*row].form != Form::Object)
      return error("bad-row", "this event lacks a row")
          .with_help("for PostgreSQL, the table needs REPLICA IDENTITY FULL");
    std::string& json = rows_.emplace_back(kind, "{").json;
    for (const size_t item : document_.children(*row)) {
      const std::string_view key = document_[item].key;
      append_json_string(json += json.size() > 1 ? "," : "", key);
      const size_t value = member(overlay, key, true).value_or(item);
      const std::optional<size_t> column =
          options_.format == MessageFormat::Debezium ? find_field(options_.table->fields, key) : std::nullopt;
      const bool may_differ = column && (options_.table->fields[*column].type.is_temporal() ||
                                         options_.table->fields[*column].type.kind() == Kind::Decimal);
      const std::optional<std::string> plain =
          column && may_differ ? respelled(options_.table->fields[*column].type, document_[value], described(key))
                               : std::nullopt;
      plain ? append_json_string(json += ':', *plain) : document_.append_json(json += ':', value);
    }
    json += '}';
    return {};
  }

  /// What the event's own schema says of a column, if it has one.
  [[nodiscard]] Item described(std::string_view name) const {
    const auto field_in = [&](Item owner, std::string_view wanted) -> Item {
      for (const size_t field : member(owner, "fields")
                                    .transform([&](size_t list) { return document_.children(list); })
                                    .value_or(std::vector<size_t>())) {
        if (text(member(field, "field")) == wanted) return field;
      }
      return std::nullopt;
    };
    return field_in(field_in(member(0, "schema"), "after"), name);
  }

  static int likely_scale(size_t timestamp_digits) {
    return timestamp_digits <= 10 ? 0 : timestamp_digits <= 13 ? 3 : timestamp_digits <= 16 ? 6 : 9;
  }

  /// Debezium writes times as numbers and decimals as bytes. Without a schema, only its size shows the unit of a time.
  [[nodiscard]] std::optional<std::string> respelled(const Type& type, const json::Document::Item& value,
                                                     Item schema) const {
    const std::string_view kind = text(member(schema, "name"));
    const auto stated_scale = static_cast<int>(
        std::clamp<int64_t>(parse_integer(text(member(member(schema, "parameters"), "scale"))).value_or(type.scale()),
                            0, Type::kMostDecimalDigits));
    if (schema && kind.empty()) return std::nullopt;
    const auto unit = [&](int guess) {
      return !schema ? guess : kind.contains("Nano") ? 9 : kind.contains("Micro") ? 6 : 3;
    };
    std::string out;
    if (type.kind() == Kind::Decimal && value.form == Form::String) {
      const std::optional<std::string> bytes = value.text.size() % 4 == 0 ? decode_base64(value.text) : std::nullopt;
      if (!bytes || bytes->empty() || bytes->size() > sizeof(Int128)) return std::nullopt;
      Int128 units = (*bytes)[0] < 0 ? -1 : 0;
      for (const char byte : *bytes) units = units << 8 | static_cast<unsigned char>(byte);
      append_decimal(out, units, stated_scale);
      return out;
    }
    const std::optional<int64_t> number =
        value.form == Form::Number && type.is_temporal() ? parse_integer(value.text) : std::nullopt;
    if (!number) return std::nullopt;
    const size_t digits = value.text.size() - (*number < 0 ? 1 : 0);
    if (type.kind() == Kind::Date)
      TimeFormat::iso_date().append_date(out, std::clamp<int64_t>(*number, INT32_MIN, INT32_MAX));
    if (type.kind() == Kind::Time)
      TimeFormat::iso_time().append(out, Moment::of(*number, unit(digits <= 8 ? 3 : digits <= 11 ? 6 : 9)));
    if (type.is_timestamp()) TimeFormat::iso_timestamp().append(out, Moment::of(*number, unit(likely_scale(digits))));
    return out;
  }

  const json::Document& document_;
  const MessageOptions& options_;
  Tally& tally_;
  std::vector<ChangeRow> rows_;
};

}  // namespace

Result<std::vector<ChangeRow>> rows_of_change(std::string_view event, const MessageOptions& options, Tally& tally) {
  json::Document document;
  ERNE_TRY(document.parse(event));
  ChangeEvent reader(document, options, tally);
  return options.format == MessageFormat::Canal ? reader.of_canal() : reader.of_debezium();
}

}  // namespace erne
