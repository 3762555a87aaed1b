#include "data/spelling.h"

#include <algorithm>

#include "base/text.h"

namespace erne {
namespace {

bool take_start(std::string_view& text, std::string_view start) {
  const bool found = equals_ignoring_case(text.substr(0, start.size()), start);
  if (found) text.remove_prefix(start.size());
  return found;
}

bool take_any(std::string_view& text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return take_start(text, start); });
}

std::string_view take_run(std::string_view& text, bool (*belongs)(char)) {
  const std::string_view run(text.begin(), std::ranges::find_if_not(text, belongs));
  text.remove_prefix(run.size());
  return run;
}

/// Without the signs between groups of digits, and with a point for `mark`.
std::optional<std::string> plain_number(std::string_view text, char mark) {
  std::string out;
  if (text.starts_with('(') && text.ends_with(')') && text.size() > 2) {
    text = text.substr(1, text.size() - 2);
    out += '-';
  } else if (take_any(text, {"-", "−"})) {
    out += '-';
  } else {
    take_start(text, "+");
  }
  const std::string_view first = take_run(text, is_digit);
  std::string_view last = first;
  out += first;
  while (take_any(text, {mark == '.' ? "," : ".", " ", "'", "’", "\u00A0", "\u202F"})) {
    // India has groups of two before the last.
    if (first.empty() || first[0] == '0' || last.size() > 3 || (last.data() != first.data() && last.size() < 2))
      return std::nullopt;
    last = take_run(text, is_digit);
    out += last;
  }
  if (last.data() != first.data() && last.size() != 3) return std::nullopt;
  if (take_start(text, {&mark, 1})) out.append(".").append(take_run(text, is_digit));
  if (!text.empty() && (text[0] | 0x20) != 'e') return std::nullopt;
  out += text;
  return parse_double(out) ? std::optional(out) : std::nullopt;
}

bool is_ambiguous_number(const Spelling& spelling, const Type& type, std::string_view text) {
  if (spelling.decimal_mark >= Spelling::Mark::Point) return false;
  const bool doubts_points = spelling.decimal_mark == Spelling::Mark::Doubtful || type.is_integer();
  return text.find_first_of(doubts_points ? ".," : ",") != std::string_view::npos && plain_number(text, ',') &&
         plain_number(text, '.');
}

/// Its position from 1, or 0.
int take_name(std::string_view& text, std::span<const std::string_view> names) {
  std::string_view rest = text;
  const std::string_view word = take_run(rest, is_letter);
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return word.size() >= 3 && equals_ignoring_case(name.substr(0, word.size()), word);
  });
  if (found == names.end()) return 0;
  text = rest;
  take_start(text, ".");
  return static_cast<int>(found - names.begin()) + 1;
}

/// A date whose year comes last.
struct WrittenDate {
  int64_t first = 0;
  int64_t second = 0;
  std::string_view year;
  Spelling::Order order = Spelling::Order::Unknown;
  /// Whether the order shows in its numbers, and not in its form.
  bool is_evidence = false;
  std::string_view rest;
};

std::optional<WrittenDate> written_date(std::string_view text) {
  using Order = Spelling::Order;
  if (take_name(text, kDayNames) > 0) take_any(text, {", ", " "});
  WrittenDate date;
  const auto part = [&](int64_t& number, Order order_if_named) {
    number = take_name(text, kMonthNames);
    if (number > 0) date.order = order_if_named;
    const std::string_view digits = number > 0 ? "" : take_run(text, is_digit);
    if (!digits.empty() && digits.size() <= 2) number = parse_integer(digits).value_or(0);
    if (!digits.empty()) take_any(text, {"st", "nd", "rd", "th"});
    const bool is_dotted = text.starts_with('.');
    if (!take_any(text, {", ", ". ", " ", ".", "/", "-"})) number = 0;
    return is_dotted;
  };
  const bool is_dotted = part(date.first, Order::MonthFirst);
  part(date.second, Order::DayFirst);
  date.year = take_run(text, is_digit);
  date.rest = text;
  if (date.first == 0 || date.second == 0 || (date.year.size() != 4 && date.year.size() != 2)) return std::nullopt;
  // No country writes the month first with dots.
  if (date.order == Order::Unknown && is_dotted) date.order = Order::DayFirst;
  date.is_evidence = date.order == Order::Unknown && std::max(date.first, date.second) > 12;
  if (date.is_evidence) date.order = date.first > 12 ? Order::DayFirst : Order::MonthFirst;
  return date;
}

/// Turns 7:08 PM into 19:08.
std::optional<std::string> plain_clock(std::string_view text) {
  const std::string lower = to_lower(text);
  const size_t half = std::min(lower.find("am"), lower.find("pm"));
  if (half == std::string::npos) return std::string(text);
  std::string_view time = trim(text.substr(0, half));
  if (time.ends_with("\u202F")) time.remove_suffix(3);
  const int64_t hour = parse_integer(take_run(time, is_digit)).value_or(0);
  if (hour < 1 || hour > 12) return std::nullopt;
  return fmt::format("{:02}{}{}", hour % 12 + (lower[half] == 'p' ? 12 : 0), time.empty() ? ":00" : time,
                     text.substr(half + 2));
}

std::optional<std::string> plain_moment(std::string_view text, Spelling::Order order) {
  using Order = Spelling::Order;
  std::string day(text.substr(0, text.find(' ')));
  std::string_view rest = text.substr(day.size());
  if (const std::optional<WrittenDate> date = written_date(text)) {
    if (order == Order::Unknown || (date->order != Order::Unknown && !date->is_evidence)) order = date->order;
    if (date->year.size() != 4 || (order == Order::Unknown && date->first != date->second)) return std::nullopt;
    const bool is_day_first = order == Order::DayFirst;
    day = fmt::format("{}-{}-{}", date->year, is_day_first ? date->second : date->first,
                      is_day_first ? date->first : date->second);
    rest = date->rest;
  }
  if (!take_any(rest, {" at ", ", ", " ", "T"})) return rest.empty() ? std::optional(day) : std::nullopt;
  return plain_clock(rest).transform(
      [&](const std::string& time) { return day + " " + replace_all(time, " GMT", " UTC"); });
}

std::string date_advice(const WrittenDate& date, const Type& type, Spelling::Order order) {
  const std::string_view option = type.kind() == Kind::Date || date.rest.empty() ? "date_format" : "datetime_format";
  if (date.year.size() == 2)
    return fmt::format("a year of two digits has no century; set `{}` to a pattern with yy, which is 2000 to 2099",
                       option);
  const bool is_ambiguous = date.order == Spelling::Order::Unknown && order == date.order;
  if (!is_ambiguous && (!date.is_evidence || order == Spelling::Order::Unknown || order == date.order)) return {};
  return fmt::format(R"({0}; set {1} = "dd/MM/yyyy{2}" or {1} = "MM/dd/yyyy{2}", with this file's signs)",
                     is_ambiguous ? "it is ambiguous, since the day or the month may come first"
                                  : "other dates of the file have day and month the other way round",
                     option, date.rest.empty() ? "" : " HH:mm:ss");
}

}  // namespace

std::optional<std::string> Spelling::plain(const Type& type, std::string_view text) const {
  text = trim(text);
  if (type.kind() == Kind::Boolean)
    return equals_ignoring_case(text, "yes") ? "true" : equals_ignoring_case(text, "no") ? "false" : "";
  if (type.kind() == Kind::Time) return plain_clock(text);
  if (type.is_temporal()) return plain_moment(text, order);
  if (!type.is_number()) return std::nullopt;
  std::optional<std::string> number = plain_number(text, decimal_mark == Mark::Comma ? ',' : '.');
  return is_ambiguous_number(*this, type, text) ? std::nullopt : number;
}

bool Spelling::append(ColumnBuilder& builder, std::string_view text) const {
  const Type& type = builder.type();
  const bool is_time = type.kind() == Kind::Time;
  for (const std::optional<TimeFormat>* format : {is_time ? &time : &timestamp, &date}) {
    if (!type.is_temporal() || !*format || (is_time && format == &date)) continue;
    const std::optional<Moment> moment = (*format)->read(trim(text));
    if (!moment) continue;
    const std::optional<int64_t> value =
        type.kind() != Kind::Date  ? Moment{is_time ? 0 : moment->days, moment->nanoseconds}.ticks(type.scale())
        : moment->nanoseconds == 0 ? std::optional(moment->days)
                                   : std::nullopt;
    if (value) builder.append(Value::of_integer(*value));
    return value.has_value();
  }
  if ((!type.is_number() || !text.contains('.') ||
       (decimal_mark != Mark::Comma && !is_ambiguous_number(*this, type, trim(text)))) &&
      append_parsed(builder, text))
    return true;
  // Beside a pattern, a date in another order is more likely a mistake than a date.
  if (type.is_temporal() && !is_time && (date || timestamp)) return false;
  const std::optional<std::string> respelled = plain(type, text);
  return respelled && append_parsed(builder, *respelled);
}

std::string Spelling::advice(const Type& type, std::string_view text) const {
  text = trim(text);
  if (type.is_temporal()) {
    if (!is_plain_for(type))
      return "it fits neither the source's `date_format`, `time_format` or `datetime_format`, nor a form such as "
             "2031-05-06 07:08:09";
    if (type.kind() == Kind::Date && parse_timestamp(text, Type::kMicroseconds))
      return "a date would lose the time of day; make the column a timestamp, and CAST it in Sql";
    const std::optional<WrittenDate> written = written_date(text);
    return written ? date_advice(*written, type, order) : "";
  }
  if (!type.is_number() || plain(type, text) || !looks_like_number(text)) return {};
  if (decimal_mark >= Mark::Point)
    return fmt::format("the numbers of this file are read with a decimal {}; `decimal_separator` says which it is",
                       decimal_mark == Mark::Comma ? "comma" : "point");
  return plain_number(text, '.')
             ? R"(it is ambiguous: set decimal_separator = "." or decimal_separator = "," for the sign that stands before a fraction)"
             : R"(for a decimal comma, set decimal_separator = ",")";
}

void SpellingEvidence::see_number(std::string_view text) {
  if (text.find_first_of(".,") == std::string_view::npos) return;
  const bool by_point = plain_number(trim(text), '.').has_value();
  const bool by_comma = plain_number(trim(text), ',').has_value();
  has_point_ = has_point_ || (by_point && !by_comma);
  saw_comma_ = saw_comma_ || (by_comma && !by_point);
  saw_either_point_ = saw_either_point_ || (by_point && by_comma && text.contains('.'));
  has_groups_by_comma_ = has_groups_by_comma_ || (by_point && !by_comma && text.contains(','));
}

void SpellingEvidence::see_date(std::string_view text) {
  const std::optional<WrittenDate> date = written_date(trim(text));
  if (date && date->is_evidence) (date->order == Spelling::Order::DayFirst ? has_day_first_ : has_month_first_) = true;
}

void SpellingEvidence::end_numbers() {
  has_comma_ = has_comma_ || saw_comma_;
  has_unsettled_point_ = has_unsettled_point_ || (saw_either_point_ && !saw_comma_);
  saw_comma_ = saw_either_point_ = false;
}

void SpellingEvidence::settle(Spelling::Mark& mark, bool hints_at_comma) {
  using Mark = Spelling::Mark;
  end_numbers();
  if (has_comma_) {
    mark = has_point_ || has_unsettled_point_ ? Mark::Unknown : Mark::Comma;
  } else if (has_groups_by_comma_) {
    mark = Mark::Point;
  } else if (hints_at_comma && has_unsettled_point_ && !has_point_ && mark == Mark::Unknown) {
    mark = Mark::Doubtful;
  }
}

void SpellingEvidence::settle(Spelling::Order& order) const {
  if (has_day_first_ || has_month_first_)
    order = !has_day_first_    ? Spelling::Order::MonthFirst
            : has_month_first_ ? Spelling::Order::Unknown
                               : Spelling::Order::DayFirst;
}

bool looks_like_number(std::string_view text) { return plain_number(trim(text), '.') || plain_number(trim(text), ','); }
bool looks_like_date(std::string_view text) { return written_date(trim(text)).has_value(); }

}  // namespace erne
