#include "format/inference.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/text.h"
#include "format/json_document.h"

namespace erne {
namespace {

bool all_read_as(const Type& type, std::span<const std::string_view> values, const Spelling& spelling) {
  ColumnBuilder column(type);
  return std::ranges::all_of(values, [&](std::string_view value) { return spelling.append(column, value); });
}

/// Whether the nearest double prints as the same number.
bool survives_as_double(std::string_view number, int scale) {
  if (number.size() <= kDigitsAlwaysKept || number.find_first_of("eE") != std::string_view::npos) return true;
  std::string printed;
  append_double(printed, parse_double(number).value_or(0));
  const std::optional<Int128> exact = parse_decimal(number, Type::kMostDecimalDigits, scale);
  return exact && exact == parse_decimal(printed, Type::kMostDecimalDigits, scale);
}

std::optional<Type> number_type(std::span<const std::string_view> values, const Spelling& spelling) {
  bool is_whole = true;
  bool is_double = true;
  int scale = 0;
  for (const std::string_view value : values) {
    // Codes and telephone numbers would lose their first sign, or their spaces.
    const bool is_code = has_leading_zero(value) || value.starts_with('+') ||
                         (value.contains(' ') && spelling.decimal_mark != Spelling::Mark::Comma);
    const std::optional<std::string> number = is_code ? std::nullopt : spelling.plain(Kind::Double, value);
    if (!number ||
        (number->find_first_of("eE") != std::string::npos && number->find_first_of(".+-") == std::string::npos))
      return std::nullopt;
    const int places =
        number->contains('.') ? static_cast<int>(std::min<size_t>(number->size() - number->find('.') - 1, 100)) : 0;
    scale = std::max(scale, places);
    is_whole = is_whole && number->find_first_of(".eE") == std::string::npos;
    is_double = is_double && survives_as_double(*number, places);
  }
  if (is_whole && all_read_as(Kind::BigInt, values, spelling)) return Kind::BigInt;
  if (!is_whole && is_double) return Kind::Double;
  const Type decimal = Type::decimal(Type::kMostDecimalDigits, std::min(scale, Type::kMostDecimalDigits));
  return all_read_as(decimal, values, spelling) ? decimal : Kind::String;
}

bool has_offset(std::string_view value) {
  const size_t clock = value.find(':');
  return clock != std::string_view::npos && (value.find_first_of("+-", clock) != std::string_view::npos ||
                                             value.ends_with('Z') || value.ends_with("UTC") || value.ends_with("GMT"));
}

std::optional<Type> time_type(std::span<const std::string_view> values, const Spelling& spelling) {
  const auto has_clock = [](std::string_view value) { return value.contains(':'); };
  if (std::ranges::none_of(values, has_clock) && all_read_as(Kind::Date, values, spelling)) return Kind::Date;
  // A time without an offset cannot stand beside one that has.
  const auto offsets = static_cast<size_t>(std::ranges::count_if(values, has_offset));
  if (offsets > 0 && offsets < values.size()) return std::nullopt;
  for (const Kind kind : {offsets > 0 ? Kind::TimestampTz : Kind::Timestamp, Kind::Time}) {
    Type type(kind);
    if ((kind != Kind::Time || std::ranges::all_of(values, has_clock)) && all_read_as(type, values, spelling))
      return type;
  }
  return std::nullopt;
}

/// All that has stood at one place in the objects.
class JsonShape {
 public:
  using Form = json::Document::Form;

  void see(const json::Document& document, size_t item, Arena& arena, bool is_row = false) {
    const Form form = is_row ? Form::Object : document[item].form;
    if (form == Form::Null) return;
    is_mixed_ = is_mixed_ || (form_ != Form::Null && form_ != form);
    form_ = form;
    if (form < Form::Array) values_.push_back(arena.copy(document[item].text));
    size_t position = 0;
    for (const size_t child : document.children(item)) {
      const bool is_listed = document[item].form == Form::Array;
      const std::string key = !is_listed ? std::string(document[child].key)
                              : is_row   ? fmt::format("column_{}", ++position)
                                         : "";
      const auto [found, is_new] = places_.try_emplace(key, parts_.size());
      if (is_new) parts_.emplace_back(key, JsonShape());
      parts_[found->second].second.see(document, child, arena);
    }
  }

  [[nodiscard]] std::vector<Field> fields(const Spelling& spelling, size_t depth) const {
    std::vector<Field> all;
    all.reserve(parts_.size());
    for (const auto& [key, shape] : parts_) all.push_back({key, shape.type(spelling, depth + 1)});
    return all;
  }

 private:
  /// A string takes any value, as its JSON.
  [[nodiscard]] Type type(const Spelling& spelling, size_t depth) const {
    constexpr size_t kMostDepth = 16;
    constexpr size_t kMostKeys = 200;
    if (is_mixed_ || depth > kMostDepth || form_ == Form::Null) return Kind::String;
    if (form_ == Form::Array)
      return Type::array(parts_.empty() ? Kind::String : parts_[0].second.type(spelling, depth + 1));
    if (form_ == Form::Object)
      return parts_.empty() || parts_.size() > kMostKeys ? Kind::String : Type::row(fields(spelling, depth));
    if (form_ == Form::Boolean) return Kind::Boolean;
    if (form_ == Form::Number) {
      const bool are_doubles =
          std::ranges::all_of(values_, [](std::string_view value) { return loss_in(Kind::Double, value, {}).empty(); });
      return number_type(values_, {}).value_or(are_doubles ? Kind::Double : Kind::String);
    }
    const bool may_be_time =
        spelling.date || spelling.timestamp ||
        std::ranges::all_of(values_, [](std::string_view value) { return value.size() >= 10 && value[4] == '-'; });
    return may_be_time ? time_type(values_, spelling).value_or(Kind::String) : Kind::String;
  }

  Form form_ = Form::Null;
  bool is_mixed_ = false;
  std::vector<std::string_view> values_;
  std::vector<std::pair<std::string, JsonShape>> parts_;
  absl::flat_hash_map<std::string, size_t> places_;
};

}  // namespace

std::string_view loss_in(const Type& type, std::string_view text, const Spelling& spelling) {
  text = trim(text);
  if (type.is_timestamp() && has_offset(text) != (type.kind() == Kind::TimestampTz))
    return "differs from the first rows in having a zone";
  if (!type.is_number()) return {};
  if (has_leading_zero(text)) return "would lose its leading zero";
  if (text.starts_with('+')) return "would lose its plus sign";
  if (type.kind() != Kind::Double || text.size() <= kDigitsAlwaysKept) return {};
  const std::string number = spelling.plain(type, text).value_or("");
  const size_t places = number.contains('.') ? std::min<size_t>(number.size() - number.find('.') - 1, 100) : 0;
  return survives_as_double(number, static_cast<int>(places)) ? "" : "would lose digits";
}

Type infer_type(std::span<const std::string_view> values, const Spelling& spelling) {
  if (values.empty()) return Kind::String;
  if (std::ranges::all_of(values, [](std::string_view value) {
        return equals_ignoring_case(value, "true") || equals_ignoring_case(value, "false");
      }))
    return Kind::Boolean;
  if (const std::optional<Type> time = spelling.date || spelling.timestamp ? time_type(values, spelling) : std::nullopt)
    return *time;
  if (std::optional<Type> number = number_type(values, spelling)) return *number;
  // Eight digits are a date only if the job says so.
  if (!spelling.date && !spelling.timestamp &&
      std::ranges::any_of(values, [](std::string_view value) { return std::ranges::all_of(value, is_digit); }))
    return Kind::String;
  return time_type(values, spelling).value_or(Kind::String);
}

Inferred infer_json(std::span<const Sample> samples, const DecodeOptions& options) {
  JsonShape root;
  Arena arena;
  json::Document document;
  for (const Sample& sample : samples) {
    std::vector<std::string_view> lines = split(sample.bytes, "\n");
    if (!sample.is_whole) lines.pop_back();
    for (const std::string_view line : lines) {
      if (!document.parse(line) || document[0].form < json::Document::Form::Array ||
          find_invalid_utf8(line) != std::string_view::npos)
        continue;
      const std::vector<size_t> items = document.children(0);
      const bool lists_rows = document[0].form == json::Document::Form::Array && !items.empty() &&
                              document[1].form == json::Document::Form::Object;
      for (const size_t row : lists_rows ? items : std::vector<size_t>{0}) root.see(document, row, arena, true);
    }
  }
  return {root.fields(options.spelling, 0)};
}

}  // namespace erne
