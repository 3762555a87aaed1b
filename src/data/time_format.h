#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "data/time_text.h"

namespace erne {

/// A pattern of the Java kind, such as `yyyy-MM-dd'T'HH:mm:ss.SSS`. Names are English.
class TimeFormat {
 public:
  /// What to do with a fraction of a second when the pattern ends in `ss`.
  enum class Fraction : uint8_t { Drop, Append };
  /// Whether `MM` and its like also read a single digit.
  enum class Digits : uint8_t { Any, Exact };

  static Result<TimeFormat> parse(std::string_view pattern, Fraction fraction = Fraction::Drop);
  static const TimeFormat& iso_date();
  static const TimeFormat& iso_time();
  static const TimeFormat& iso_timestamp();
  /// As iso_timestamp, with a space for the `T`.
  static const TimeFormat& sql_timestamp();

  /// `moment` is as the clocks of its zone show it.
  void append(std::string& out, Moment moment, int offset_seconds = 0) const;
  /// A time of day from another system may be 24:00:00.
  void append(std::string& out, int64_t ticks, int scale, bool is_time_of_day = false) const;
  void append_date(std::string& out, int64_t days) const { append(out, Moment{days}); }

  /// Nothing unless all of the text fits the pattern. Parts that the pattern lacks are those of 1970-01-01 00:00, and
  /// a time with an offset becomes UTC.
  [[nodiscard]] std::optional<Moment> read(std::string_view text, Digits digits = Digits::Any) const;

  /// The most times in a row that it has the letter.
  [[nodiscard]] size_t width_of(char letter) const;
  [[nodiscard]] bool shows_any(std::string_view letters) const {
    return std::ranges::any_of(parts_, [&](const Part& part) { return letters.contains(part.letter); });
  }
  [[nodiscard]] bool shows_only(std::string_view letters) const {
    return std::ranges::all_of(parts_,
                               [&](const Part& part) { return part.letter == 0 || letters.contains(part.letter); });
  }

  struct Part {
    /// The pattern letter, a bracket around what may be absent, or 0 for literal text.
    char letter = 0;
    size_t width = 0;
    std::string literal;
  };

 private:
  std::vector<Part> parts_;
  Fraction fraction_ = Fraction::Drop;
};

}  // namespace erne
