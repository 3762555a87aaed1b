#pragma once

#include <absl/time/time.h>

#include "expr/kernel.h"
#include "sql/types/decimal.h"

/// The ways from one type to another.
namespace erne::sql {

using expr::Cells;
using expr::Expr;

enum class OnMisfit : uint8_t { Fail, Null };

/// Fails if no value of the one type is a value of the other.
Result<Expr> cast_to(const Expr& value, const Type& to, OnMisfit on_misfit = OnMisfit::Fail);
/// As Java prints it, and what is nested as JSON.
Expr as_text(const Expr& value);
/// Of a number, with a type that holds it: a literal with its own digits, and a float or double to 18 places.
Expr as_decimal(const Expr& number);
/// The type that holds them all, if there is one.
std::optional<Type> common_type(std::span<const Expr> values);
/// To such a type.
Result<Expr> widen(const Expr& value, const Type& to);

/// An int, a bigint or a decimal if it is whole. Otherwise it is a double that remembers its digits.
std::optional<Expr> number_literal(std::string_view text);
inline bool is_null_literal(const Expr& value) { return value->type.kind() == Kind::Null; }

/// A timestamp_tz is an instant, and holds no zone. So the zone that `AT TIME ZONE` names counts only where that is
/// the very argument of a function.
Result<Expr> in_zone(const Expr& timestamp, const Expr& zone_name);
absl::TimeZone zone_of(const Expr& value);

/// Reads a date, a time or a timestamp as the clocks of its zone show it.
class Clock {
 public:
  explicit Clock(const Expr& value) : kind_(value->type.kind()), scale_(value->type.scale()), zone_(zone_of(value)) {}
  Clock(const Type& type, absl::TimeZone zone) : kind_(type.kind()), scale_(type.scale()), zone_(zone) {}

  [[nodiscard]] Moment read(Value value) const {
    if (kind_ == Kind::Date) return {value.integer()};
    return kind_ == Kind::TimestampTz ? zoned(value) : Moment::of(value.integer(), scale_);
  }
  [[nodiscard]] int offset_seconds(Value value) const;

 private:
  [[nodiscard]] Moment zoned(Value value) const;

  Kind kind_;
  int scale_;
  absl::TimeZone zone_;
};

/// As a date, a time or a timestamp. Nothing if the type cannot hold it, or if it is not in the years 0 to 9999.
std::optional<Value> value_of(Moment moment, const Type& type);

}  // namespace erne::sql
