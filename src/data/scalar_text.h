#pragma once

#include <string>
#include <string_view>

#include "data/column_builder.h"
#include "data/number_text.h"
#include "data/time_format.h"

/// The one way between text and values that are not nested. Every format builds on it.
namespace erne {

inline Value decimal_value(Int128 units, Arena& arena) {
  char* bytes = arena.allocate<char>(sizeof units);
  std::memcpy(bytes, &units, sizeof units);
  return Value::of_text({bytes, sizeof units});
}
inline Int128 decimal_units(Value value) { return load_unaligned<Int128>(value.text().data()); }

/// The value that `text` spells. It is never rounded, clipped or wrapped to fit, apart from the nearest float or
/// double. Bytes are Base64.
std::optional<Value> parse_scalar(const Type& type, std::string_view text, Arena& arena);
/// Appends that value, or returns false and appends nothing.
bool append_parsed(ColumnBuilder& builder, std::string_view text);

/// What the values of a type look like, for the message about one that does not fit.
std::string describe_values(const Type& type);

struct TimeFormats {
  TimeFormat date = TimeFormat::iso_date();
  TimeFormat time = TimeFormat::iso_time();
  TimeFormat timestamp = TimeFormat::iso_timestamp();

  static const TimeFormats& iso();
};

/// Appends a value that is not null.
void append_scalar(std::string& out, const Type& type, Value value, const TimeFormats& formats = TimeFormats::iso());

}  // namespace erne
