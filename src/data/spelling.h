#pragma once

#include <optional>
#include <string>

#include "data/scalar_text.h"

namespace erne {

/// How people write numbers and dates in one file, beyond the plain spellings that always count. What could be read in
/// two ways is read only where this says which.
struct Spelling {
  /// Unknown reads a point as the mark, and Doubtful does so only where it cannot group thousands.
  enum class Mark : uint8_t { Unknown, Doubtful, Point, Comma };
  enum class Order : uint8_t { Unknown, DayFirst, MonthFirst };

  /// What stands before a fraction, and how `03/04/2031` is meant.
  Mark decimal_mark = Mark::Unknown;
  Order order = Order::Unknown;
  std::optional<TimeFormat> date;
  std::optional<TimeFormat> time;
  std::optional<TimeFormat> timestamp;

  /// Whether the plain spelling of a value is the first to try.
  [[nodiscard]] bool is_plain_for(const Type& type) const {
    return type.is_number() ? decimal_mark != Mark::Comma && decimal_mark != Mark::Doubtful
                            : !type.is_temporal() || (!date && !time && !timestamp);
  }
  /// As append_parsed.
  bool append(ColumnBuilder& builder, std::string_view text) const;
  /// The plain spelling of text that is written in another way.
  [[nodiscard]] std::optional<std::string> plain(const Type& type, std::string_view text) const;
  /// Why `append` failed and what would help, if it is the spelling.
  [[nodiscard]] std::string advice(const Type& type, std::string_view text) const;
};

/// What the values of a file give away about its spelling.
class SpellingEvidence {
 public:
  void see_number(std::string_view text);
  void see_date(std::string_view text);
  /// A decimal comma among the numbers so far says nothing of a `1.234` among later ones, nor the other way round.
  void end_numbers();
  /// Changes only what the values agree on. `hints_at_comma` is for a file that looks as if it might have one.
  void settle(Spelling::Mark& mark, bool hints_at_comma);
  void settle(Spelling::Order& order) const;

 private:
  bool has_point_ = false;
  bool has_comma_ = false;
  bool has_groups_by_comma_ = false;
  bool has_unsettled_point_ = false;
  /// Since the last `end_numbers`.
  bool saw_comma_ = false;
  bool saw_either_point_ = false;
  bool has_day_first_ = false;
  bool has_month_first_ = false;
};

/// Whether it is a number or a date in any spelling.
bool looks_like_number(std::string_view text);
bool looks_like_date(std::string_view text);
/// As in a postal code, which a number would not keep.
inline bool has_leading_zero(std::string_view text) {
  return text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9';
}

}  // namespace erne
