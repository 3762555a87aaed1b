#include "data/time_format.h"

#include <array>
#include <cstdlib>

#include "base/text.h"
#include "data/number_text.h"

namespace erne {
namespace {

using Part = TimeFormat::Part;

/// By the most times that each may stand in a row.
constexpr std::array<std::pair<std::string_view, size_t>, 6> kPatternLetters{
    {{"anG", 1}, {"dHhKkmswQq", 2}, {"Dz", 3}, {"yuYMLE", 4}, {"XxZ", 5}, {"S", 9}}};

void append_padded(std::string& out, int64_t value, size_t width) {
  if (width == 2 && value >= 0 && value < 100) {
    out += static_cast<char>('0' + value / 10);
    out += static_cast<char>('0' + value % 10);
    return;
  }
  if (value < 0) out += '-';
  const fmt::format_int digits(std::abs(value));
  out.append(width - std::min(width, digits.size()), '0').append(digits.data(), digits.size());
}

void append_offset(std::string& out, const Part& part, int seconds) {
  if (seconds == 0 && (part.letter == 'X' || (part.letter == 'Z' && part.width == 5))) {
    out += 'Z';
    return;
  }
  const int minutes = std::abs(seconds) / 60;
  append_padded(out += seconds < 0 ? '-' : '+', minutes / 60, 2);
  if (part.width == 5 || (part.letter != 'Z' && part.width == 3)) out += ':';
  if (part.letter == 'Z' || part.width > 1 || minutes % 60 != 0) append_padded(out, minutes % 60, 2);
}

std::string_view name_in_width(std::string_view name, size_t width) { return width == 4 ? name : name.substr(0, 3); }

void append_date_part(std::string& out, const Part& part, int64_t days, const CivilDate& date) {
  // As in the United States, a week begins on Sunday and belongs to the year of its Saturday.
  const auto saturday = [&] { return days + 6 - iso_weekday(days) % 7; };
  const auto append_year = [&](int64_t year) { append_padded(out, part.width == 2 ? year % 100 : year, part.width); };
  switch (part.letter) {
    case 'y':
    case 'u': append_year(date.year); break;
    case 'Y': append_year(civil_date(saturday()).year); break;
    case 'w': append_padded(out, (day_of_year(saturday()) + 6) / 7, part.width); break;
    case 'd': append_padded(out, date.day, part.width); break;
    case 'D': append_padded(out, day_of_year(days), part.width); break;
    case 'E': out += name_in_width(kDayNames[iso_weekday(days) - 1], part.width); break;
    case 'G': out += date.year > 0 ? "AD" : "BC"; break;
    case 'Q':
    case 'q': append_padded(out, (date.month + 2) / 3, part.width); break;
    default:
      if (part.width <= 2) append_padded(out, date.month, part.width);
      if (part.width > 2) out += name_in_width(kMonthNames[date.month - 1], part.width);
  }
}

class PatternReader {
 public:
  PatternReader(std::string_view text, TimeFormat::Digits digits) : rest_(text), digits_(digits) {}

  /// Reads up to the bracket that closes these parts.
  bool read(std::span<const Part>& parts) {
    bool fits = true;
    while (!parts.empty()) {
      const Part& part = parts.front();
      parts = parts.subspan(1);
      if (part.letter == ']') break;
      if (part.letter != '[') {
        fits = fits && read(part);
      } else if (PatternReader trial = *this; trial.read(parts)) {
        *this = trial;
      }
    }
    return fits;
  }

  [[nodiscard]] std::optional<Moment> moment() const {
    std::optional<int64_t> days = days_since_epoch(year_, month_, day_);
    if (days && day_of_year_ > 0) days = days_since_epoch(year_, 1, 1).value_or(0) + day_of_year_ - 1;
    if (!rest_.empty() || !days || (day_of_year_ > 0 && civil_date(*days).year != year_) ||
        (weekday_ > 0 && weekday_ != iso_weekday(*days)) || (has_half_day_ && !afternoon_))
      return std::nullopt;
    const int hour = has_half_day_ ? hour_ % 12 + (afternoon_ == true ? 12 : 0) : hour_ % 24;
    const int64_t seconds = (hour * int64_t{60} + minute_) * 60 + second_ - offset_;
    const int64_t more_days = floor_divide(seconds, kSecondsPerDay);
    return Moment{*days + more_days, (seconds - more_days * kSecondsPerDay) * kNanosecondsPerSecond + nanoseconds_};
  }

 private:
  bool take(std::string_view text) {
    const bool found = text.size() == 1 ? rest_.starts_with(text[0]) : rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  ERNE_ALWAYS_INLINE bool number(size_t fewest, size_t most, int least, int largest, int& value) {
    const std::string_view room = rest_.substr(0, most);
    size_t count = 0;
    int sum = 0;
    for (; count < room.size() && is_digit(room[count]); ++count) sum = sum * 10 + (room[count] - '0');
    rest_.remove_prefix(count);
    value = sum;
    return count >= fewest && value >= least && value <= largest;
  }

  /// Gives its position from 1, or 0.
  int name(std::span<const std::string_view> names, size_t width) {
    for (size_t index = 0; index < names.size(); ++index) {
      const std::string_view wanted = name_in_width(names[index], width);
      if (!equals_ignoring_case(rest_.substr(0, wanted.size()), wanted)) continue;
      rest_.remove_prefix(wanted.size());
      return static_cast<int>(index) + 1;
    }
    return 0;
  }

  bool offset() {
    const bool is_named = take("Z") || take("UTC") || take("GMT");
    const bool west = take("-");
    if (!west && !take("+")) return is_named;
    int hours = 0;
    int minutes = 0;
    if (!number(2, 2, 0, 18, hours)) return false;
    if ((take(":") || (!rest_.empty() && is_digit(rest_[0]))) && !number(2, 2, 0, 59, minutes)) return false;
    offset_ = (hours * 60 + minutes) * (west ? -60 : 60);
    return true;
  }

  ERNE_ALWAYS_INLINE bool read(const Part& part) {
    constexpr std::array<std::string_view, 2> kHalves{"AM", "PM"};
    const size_t fewest = digits_ == TimeFormat::Digits::Exact ? part.width : 1;
    switch (part.letter) {
      case 0: return take(part.literal);
      case 'y':
      case 'u':
      case 'Y':
        if (part.width != 2) return number(part.width, 4, 0, 9999, year_);
        return number(2, 2, 0, 99, year_) && (year_ += 2000) > 0;
      case 'M':
      case 'L': return part.width > 2 ? (month_ = name(kMonthNames, part.width)) > 0 : number(fewest, 2, 1, 12, month_);
      case 'd': return number(fewest, 2, 1, 31, day_);
      case 'D': return number(fewest, 3, 1, 366, day_of_year_);
      case 'E': return (weekday_ = name(kDayNames, part.width)) > 0;
      case 'H': return number(fewest, 2, 0, 23, hour_);
      case 'k': return number(fewest, 2, 1, 24, hour_);
      case 'h':
      case 'K': has_half_day_ = true; return number(fewest, 2, 0, 12, hour_);
      case 'm': return number(fewest, 2, 0, 59, minute_);
      case 's': return number(fewest, 2, 0, 59, second_);
      case 'n': return number(1, 9, 0, INT32_MAX, nanoseconds_);
      case 'S': {
        const size_t before = rest_.size();
        const bool fits = number(fewest, part.width, 0, INT32_MAX, nanoseconds_);
        nanoseconds_ *= static_cast<int>(power_of_ten(Type::kNanoseconds - static_cast<int>(before - rest_.size())));
        return fits;
      }
      case 'a': {
        const int half = name(kHalves, 4);
        afternoon_ = half == 2;
        return half > 0;
      }
      case 'G': return take("AD");
      default: return std::string_view("XxZz").contains(part.letter) && offset();
    }
  }

  std::string_view rest_;
  TimeFormat::Digits digits_;
  int year_ = 1970;
  int month_ = 1;
  int day_ = 1;
  int day_of_year_ = 0;
  int weekday_ = 0;
  int hour_ = 0;
  int minute_ = 0;
  int second_ = 0;
  int nanoseconds_ = 0;
  int offset_ = 0;
  bool has_half_day_ = false;
  std::optional<bool> afternoon_;
};

TimeFormat built_in(std::string_view pattern) {
  return TimeFormat::parse(pattern, TimeFormat::Fraction::Append).value();
}

}  // namespace

Result<TimeFormat> TimeFormat::parse(std::string_view pattern, Fraction fraction) {
  constexpr size_t kLongestPattern = 1000;
  if (pattern.size() > kLongestPattern)
    return error("bad-time-format", "a time format has at most {} bytes", kLongestPattern);
  TimeFormat format;
  format.fraction_ = pattern.ends_with(":ss") ? fraction : Fraction::Drop;
  for (size_t position = 0, depth = 0; position < pattern.size();) {
    const char letter = pattern[position];
    size_t end = position + 1;
    if (letter == '\'') {
      end = pattern.find('\'', end) + 1;
      while (end > position + 2 && pattern.substr(end).starts_with('\'')) end = pattern.find('\'', end + 1) + 1;
      if (end == 0) return error("bad-time-format", "a quote in {} is never closed", quote(pattern));
      const std::string_view literal = pattern.substr(position + 1, end - position - 2);
      format.parts_.push_back({.literal = literal.empty() ? "'" : replace_all(literal, "''", "'")});
    } else if (is_letter(letter)) {
      end = std::min(pattern.find_first_not_of(letter, position), pattern.size());
      if (std::ranges::none_of(kPatternLetters, [&](const auto& known) {
            return known.first.contains(letter) && end - position <= known.second;
          })) {
        return error("bad-time-format", "`{}` has no meaning in a time format",
                     pattern.substr(position, end - position))
            .with_help("use yyyy, MM, dd, HH, mm, ss and SSS, and put other letters in single quotes");
      }
      format.parts_.push_back({.letter = letter, .width = end - position});
    } else if (letter == '[' || (letter == ']' && depth > 0)) {
      depth = letter == '[' ? depth + 1 : depth - 1;
      format.parts_.push_back({.letter = letter});
    } else {
      format.parts_.push_back({.literal = std::string(1, letter)});
    }
    position = end;
  }
  return format;
}

const TimeFormat& TimeFormat::iso_date() {
  static const TimeFormat format = built_in("yyyy-MM-dd");
  return format;
}

const TimeFormat& TimeFormat::iso_time() {
  static const TimeFormat format = built_in("HH:mm:ss");
  return format;
}

const TimeFormat& TimeFormat::iso_timestamp() {
  static const TimeFormat format = built_in("yyyy-MM-dd'T'HH:mm:ss");
  return format;
}

const TimeFormat& TimeFormat::sql_timestamp() {
  static const TimeFormat format = built_in("yyyy-MM-dd HH:mm:ss");
  return format;
}

size_t TimeFormat::width_of(char letter) const {
  size_t width = 0;
  for (const Part& part : parts_) width = std::max(width, part.letter == letter ? part.width : 0);
  return width;
}

std::optional<Moment> TimeFormat::read(std::string_view text, Digits digits) const {
  PatternReader reader(text, digits);
  std::span<const Part> parts = parts_;
  return reader.read(parts) ? reader.moment() : std::nullopt;
}

void TimeFormat::append(std::string& out, int64_t ticks, int scale, bool is_time_of_day) const {
  append(out, is_time_of_day ? Moment{0, ticks * nanoseconds_per_tick(scale)} : Moment::of(ticks, scale));
}

void TimeFormat::append(std::string& out, Moment moment, int offset_seconds) const {
  const int64_t clock = moment.nanoseconds / kNanosecondsPerSecond;
  const int64_t nanoseconds = moment.nanoseconds % kNanosecondsPerSecond;
  const int64_t hour = clock / 3600;
  const CivilDate date = civil_date(moment.days);
  for (const Part& part : parts_) {
    switch (part.letter) {
      case 0:
      case '[':
      case ']': out += part.literal; break;
      case 'H': append_padded(out, hour, part.width); break;
      case 'h': append_padded(out, (hour + 11) % 12 + 1, part.width); break;
      case 'K': append_padded(out, hour % 12, part.width); break;
      case 'k': append_padded(out, (hour + 23) % 24 + 1, part.width); break;
      case 'a': out += hour < 12 ? "AM" : "PM"; break;
      case 'm': append_padded(out, clock / 60 % 60, part.width); break;
      case 's': append_padded(out, clock % 60, part.width); break;
      case 'S': append_padded(out, nanoseconds / nanoseconds_per_tick(static_cast<int>(part.width)), part.width); break;
      case 'n': append_padded(out, nanoseconds, 1); break;
      case 'z':
        out += "UTC";
        if (offset_seconds != 0) append_offset(out, {'x', 3}, offset_seconds);
        break;
      case 'X':
      case 'x':
      case 'Z': append_offset(out, part, offset_seconds); break;
      default: append_date_part(out, part, moment.days, date);
    }
  }
  if (fraction_ == Fraction::Drop || nanoseconds == 0) return;
  out += '.';
  append_padded(out, nanoseconds, Type::kNanoseconds);
  out.erase(out.find_last_not_of('0') + 1);
}

}  // namespace erne
