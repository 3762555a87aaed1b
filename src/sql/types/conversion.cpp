#include "sql/types/conversion.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/convert.h"
#include "data/nested.h"
#include "data/time_zone.h"
#include "format/row_encoder.h"

namespace erne::sql {
namespace {

constexpr std::string_view kInZone = "AT TIME ZONE";
constexpr int kPlacesOfReals = 18;

/// Java leaves out seconds that are zero, and writes a fraction in groups of three digits.
void append_java_time(std::string& out, Kind kind, Moment moment, int offset_seconds) {
  static const TimeFormat kOffset = TimeFormat::parse("XXX").value();
  if (kind != Kind::Time) TimeFormat::iso_date().append(out, moment);
  if (kind == Kind::Date) return;
  if (kind != Kind::Time) out += 'T';
  const size_t start = out.size();
  TimeFormat::iso_time().append(out, moment);
  constexpr size_t kUpToFraction = 9;
  if (out.size() > start + kUpToFraction) out.append((3 - (out.size() - start) % 3) % 3, '0');
  if (moment.nanoseconds % (60 * kNanosecondsPerSecond) == 0) out.resize(out.size() - 3);
  if (kind == Kind::TimestampTz) kOffset.append(out, moment, offset_seconds);
}

/// `convert` gives nothing for a value that does not fit.
template <class Convert>
Expr converted(const Expr& value, const Type& to, OnMisfit on_misfit, const Convert& convert) {
  const auto misfit = [from = value->type, to](const Cells& cells) {
    std::string text;
    from.is_nested() ? append_json(text, column_of(from, cells[0]), 0) : append_scalar(text, from, cells[0]);
    const bool needs_rounding = from.is_number() && !from.is_integer() && to.is_integer();
    return cells.fail(error("bad-row", "{} is not {}", quote(text), to.name())
                          .with_help(fmt::format("expected {}; {}", describe_values(to),
                                                 needs_rounding ? "ROUND, FLOOR, CEIL or TRUNC makes it whole"
                                                                : "TRY_CAST gives null for such a value")));
  };
  return expr::apply("CAST to " + to.name(), to, {value}, expr::strict_kernel([=](const Cells& cells) {
                       const std::optional<Value> result = convert(cells);
                       return result ? *result : on_misfit == OnMisfit::Null ? Value() : misfit(cells);
                     }));
}

std::optional<Value> fitted(std::optional<Decimal> number, const Type& to, Rounding rounding, Arena& arena) {
  const std::optional<Int128> units = number ? number->at_scale(to.scale(), rounding) : std::nullopt;
  if (!units) return std::nullopt;
  if (to.kind() == Kind::Decimal)
    return has_at_most(*units, to.precision()) ? std::optional(decimal_value(*units, arena)) : std::nullopt;
  const Int128 limit = Int128{1} << (to.width() * 8 - 1);
  return *units >= -limit && *units < limit ? std::optional(Value::of_integer(static_cast<int64_t>(*units)))
                                            : std::nullopt;
}

Expr from_number(const Expr& value, const Type& to, OnMisfit on_misfit) {
  const Type& from = value->type;
  const bool always_fits = from.kind() <= to.kind() && (to.is_floating() || to.kind() == Kind::BigInt);
  if (always_fits && from.kind() != Kind::Boolean) return expr::cast(value, to.kind());
  if (!to.is_floating()) {
    const Rounding rounding = to.kind() == Kind::Decimal ? Rounding::Ceiling : Rounding::Exact;
    return converted(value, to, on_misfit, [from, to, rounding](const Cells& cells) {
      return fitted(Decimal::of(from, cells[0]), to, rounding, cells.arena());
    });
  }
  return converted(value, to, on_misfit, [from, to](const Cells& cells) -> std::optional<Value> {
    const double real =
        from.is_floating() ? cells.real(0) : Decimal::of(from, cells[0]).value_or(Decimal()).to_double();
    const double nearest = to.kind() == Kind::Float ? static_cast<float>(real) : real;
    return std::isinf(nearest) == std::isinf(real) ? std::optional(Value::of_real(nearest)) : std::nullopt;
  });
}

/// A date is yyyyMMdd, a time is HHmmss, and a timestamp is milliseconds since 1970.
std::optional<Value> time_from_integer(int64_t number, const Type& to) {
  if (to.is_timestamp()) return value_of(Moment::of(number, 3), to);
  if (number < 0 || number > 99'991'231) return std::nullopt;
  const auto [high, middle, low] = std::tuple<int, int, int>(number / 10000, number / 100 % 100, number % 100);
  if (to.kind() == Kind::Date) return days_since_epoch(high, middle, low).transform(Value::of_integer);
  if (high > 23 || middle > 59 || low > 59) return std::nullopt;
  return value_of({0, ((high * 60 + middle) * 60 + low) * kNanosecondsPerSecond}, to);
}

std::optional<Expr> from_time(const Expr& value, const Type& to, OnMisfit on_misfit) {
  const Type& from = value->type;
  if (from.is_timestamp() && to.kind() == Kind::BigInt) {
    return converted(value, to, on_misfit, [unit = 1'000'000 / nanoseconds_per_tick(from.scale())](const Cells& cells) {
      return Value::of_integer(floor_divide(cells.whole(0), unit));
    });
  }
  if (!to.is_temporal() || (!from.is_timestamp() && (from.kind() == Kind::Time) != (to.kind() == Kind::Time)))
    return std::nullopt;
  const Clock clock(from, to.kind() == Kind::TimestampTz ? absl::UTCTimeZone() : zone_of(value));
  return converted(value, to, on_misfit,
                   [clock, to](const Cells& cells) { return value_of(clock.read(cells[0]), to); });
}

Expr from_text(const Expr& text, const Type& to, OnMisfit on_misfit) {
  if (to.kind() == Kind::Bytes) return converted(text, to, on_misfit, [](const Cells& cells) { return cells[0]; });
  return converted(text, to, on_misfit, [to](const Cells& cells) {
    const std::optional<Value> exact = parse_scalar(to, cells.text(0), cells.arena());
    if (exact || to.kind() != Kind::Decimal) return exact;
    return fitted(Decimal::parse(trim(cells.text(0))), to, Rounding::Ceiling, cells.arena());
  });
}

std::optional<Decimal> digits_of_literal(const Expr& value) {
  return value->op == expr::Op::Constant && value->type.is_floating() ? Decimal::parse(value->name) : std::nullopt;
}

std::optional<Type> wider_type(const Type& left, const Type& right) {
  if (left.kind() > right.kind()) return wider_type(right, left);
  if (left == right || left.kind() == Kind::Null) return right;
  if (left.kind() == Kind::Decimal && right.kind() == Kind::Decimal) {
    const int scale = std::max(left.scale(), right.scale());
    const int whole_digits = std::max(left.precision() - left.scale(), right.precision() - right.scale());
    return Type::decimal(std::min(whole_digits + scale, Type::kMostDecimalDigits), scale);
  }
  if (left.is_number() && right.is_number())
    return right.kind() == Kind::Float && left.kind() >= Kind::Int ? Kind::Double : right;
  if (left.is_temporal() && right.is_temporal() && (left.kind() == Kind::Time) == (right.kind() == Kind::Time))
    return Type::temporal(right.kind(), std::max(left.scale(), right.scale()));
  if (left.kind() != right.kind() || left.layout() != Layout::List) return std::nullopt;
  const std::optional<Type> first = wider_type(part_type(left, 0), part_type(right, 0));
  const std::optional<Type> second = wider_type(part_type(left, 1), part_type(right, 1));
  if (!first || !second) return std::nullopt;
  return left.kind() == Kind::Array ? Type::array(*first) : Type::map(*first, *second);
}

}  // namespace

Result<Expr> cast_to(const Expr& value, const Type& to, OnMisfit on_misfit) {
  const Type& from = value->type;
  if (from == to) return value;
  if (from.kind() == Kind::Null) return expr::constant(to, Value());
  if (from.kind() == Kind::Bytes && to.kind() == Kind::String) {
    return converted(value, to, on_misfit, [](const Cells& cells) {
      return find_invalid_utf8(cells.text(0)) == std::string_view::npos ? std::optional(cells[0]) : std::nullopt;
    });
  }
  if (to.kind() == Kind::String) return as_text(value);
  if (to.kind() == Kind::Bytes) return from_text(from.kind() == Kind::Bytes ? value : as_text(value), to, on_misfit);
  if (from.kind() == Kind::String && !to.is_nested()) return from_text(value, to, on_misfit);
  if (to.kind() == Kind::Decimal && digits_of_literal(value)) return from_number(as_decimal(value), to, on_misfit);
  if ((from.is_number() || from.kind() == Kind::Boolean) && to.is_number()) return from_number(value, to, on_misfit);
  if (from.is_number() && to.kind() == Kind::Boolean) {
    return converted(value, to, on_misfit, [from](const Cells& cells) -> std::optional<Value> {
      const std::optional<Value> whole = fitted(Decimal::of(from, cells[0]), Kind::Int, Rounding::Exact, cells.arena());
      return whole && (whole->integer() == 0 || whole->integer() == 1) ? whole : std::nullopt;
    });
  }
  if (from.is_integer() && to.is_temporal())
    return converted(value, to, on_misfit, [to](const Cells& cells) { return time_from_integer(cells.whole(0), to); });
  if (std::optional<Expr> time = from.is_temporal() ? from_time(value, to, on_misfit) : std::nullopt) return *time;
  if (from.is_nested() && from.kind() == to.kind()) {
    return converted(value, to, on_misfit, [from, to](const Cells& cells) -> std::optional<Value> {
      size_t bad_row = 0;
      const Result<Column> column = convert(column_of(from, cells[0]), to, bad_row);
      return column ? std::optional(value_at(*column, 0, cells.arena())) : std::nullopt;
    });
  }
  return error("type-mismatch", "{} cannot become {}", from.name(), to.name());
}

Expr as_text(const Expr& value) {
  const Type& type = value->type;
  if (type.kind() == Kind::String) return value;
  if (type.kind() == Kind::Bytes || type.kind() == Kind::Null) return cast_to(value, Kind::String).value();
  return expr::apply("CAST to string", Kind::String, {value},
                     expr::strict_kernel([type, clock = Clock(value)](const Cells& cells) {
                       std::string& text = cells.scratch();
                       if (type.is_temporal()) {
                         append_java_time(text, type.kind(), clock.read(cells[0]), clock.offset_seconds(cells[0]));
                       } else if (type.is_nested()) {
                         append_json(text, column_of(type, cells[0]), 0);
                       } else {
                         append_scalar(text, type, cells[0]);
                       }
                       return cells.keep(text);
                     }));
}

Expr as_decimal(const Expr& number) {
  constexpr int kMost = Type::kMostDecimalDigits;
  const Type& type = number->type;
  if (type.kind() == Kind::Decimal) return number;
  std::optional<Decimal> literal = digits_of_literal(number);
  if (number->op == expr::Op::Constant && !literal && !number->constant.is_null())
    literal = Decimal::of(type, number->constant);
  const int scale = literal ? std::clamp(literal->scale, 0, kMost) : 0;
  if (const std::optional<Int128> units = literal ? literal->at_scale(scale, Rounding::Exact) : std::nullopt) {
    int precision = std::max(scale, 1);
    while (!has_at_most(*units, precision)) ++precision;
    Arena arena;
    return expr::constant(Type::decimal(precision, scale), decimal_value(*units, arena));
  }
  const Type to = type.is_floating() ? Type::decimal(kMost, kPlacesOfReals)
                                     : Type::decimal(type.kind() == Kind::BigInt ? 19 : 10, 0);
  return converted(number, to, OnMisfit::Fail, [type, to](const Cells& cells) {
    const std::optional<Value> rounded = fitted(Decimal::of(type, cells[0]), to, Rounding::HalfUp, cells.arena());
    const bool has_vanished = rounded && type.is_floating() && decimal_units(*rounded) == 0 && cells.real(0) != 0;
    return has_vanished ? std::nullopt : rounded;
  });
}

std::optional<Type> common_type(std::span<const Expr> values) {
  const bool has_decimal =
      std::ranges::any_of(values, [](const Expr& value) { return value->type.kind() == Kind::Decimal; });
  std::optional<Type> common = Type();
  for (const Expr& value : values) {
    if (common)
      common = wider_type(*common, (has_decimal && value->type.is_number() ? as_decimal(value) : value)->type);
  }
  return common;
}

Result<Expr> widen(const Expr& value, const Type& to) {
  return cast_to(to.kind() == Kind::Decimal && value->type.is_number() ? as_decimal(value) : value, to);
}

std::optional<Expr> number_literal(std::string_view text) {
  if (const std::optional<int64_t> whole = parse_integer(text))
    return expr::constant(std::in_range<int32_t>(*whole) ? Kind::Int : Kind::BigInt, Value::of_integer(*whole));
  const std::optional<double> real = parse_double(text);
  if (!real) return std::nullopt;
  Expr literal = std::make_shared<const expr::Node>(
      expr::Node{.constant = Value::of_real(*real), .type = Kind::Double, .name = std::string(text)});
  if (text.find_first_of(".eE") != std::string_view::npos) return literal;
  return digits_of_literal(literal) ? std::optional(as_decimal(literal)) : std::nullopt;
}

Result<Expr> in_zone(const Expr& timestamp, const Expr& zone_name) {
  ERNE_TRY(parse_zone(zone_name->constant.text()));
  // It is not pure, so that it is not folded into a constant, which would forget the zone.
  return expr::apply(std::string(kInZone), Type::temporal(Kind::TimestampTz, timestamp->type.scale()),
                     {timestamp, zone_name}, expr::strict_kernel([](const Cells& cells) { return cells[0]; }), false);
}

absl::TimeZone zone_of(const Expr& value) {
  if (value->op != expr::Op::Apply || value->name != kInZone) return absl::UTCTimeZone();
  return parse_zone(value->arguments[1]->constant.text()).value_or(absl::UTCTimeZone());
}

int Clock::offset_seconds(Value value) const {
  if (kind_ != Kind::TimestampTz) return 0;
  const int64_t seconds = floor_divide(value.integer(), kNanosecondsPerSecond / nanoseconds_per_tick(scale_));
  return zone_.At(absl::FromUnixSeconds(seconds)).offset;
}

Moment Clock::zoned(Value value) const {
  const Moment utc = Moment::of(value.integer(), scale_);
  const Moment shifted =
      Moment::of(utc.nanoseconds + offset_seconds(value) * kNanosecondsPerSecond, Type::kNanoseconds);
  return {utc.days + shifted.days, shifted.nanoseconds};
}

std::optional<Value> value_of(Moment moment, const Type& type) {
  constexpr int64_t kFirstDay = -719'528;
  constexpr int64_t kLastDay = 2'932'896;
  if (type.kind() == Kind::Time) moment.days = 0;
  if (moment.days < kFirstDay || moment.days > kLastDay) return std::nullopt;
  return (type.kind() == Kind::Date ? moment.days : moment.ticks(type.scale())).transform(Value::of_integer);
}

}  // namespace erne::sql
