#include "policy/functions/types.h"

#include "base/buffer.h"
#include "base/text.h"
#include "data/event_time.h"
#include "data/number_text.h"
#include "data/time_format.h"

namespace erne::policy {

Type operand_type(const Type& type) {
  if (type.kind() == Kind::TinyInt || type.kind() == Kind::SmallInt) return Kind::Int;
  if (type.kind() == Kind::Decimal) return Kind::Double;
  return is_event_time(type) || type.kind() == Kind::Time ? Kind::BigInt : type;
}

expr::Expr as_operand(expr::Expr value) {
  if (!value || operand_type(value->type) == value->type) return value;
  const Type type = value->type;
  if (type.is_integer()) return expr::cast(std::move(value), Kind::Int);
  if (type.kind() == Kind::Decimal) {
    return expr::call("double", Kind::Double, {std::move(value)},
                      [scale = type.scale()](std::span<const Value> only, const expr::Frame& /*frame*/) {
                        return only[0].is_null() ? Value()
                                                 : Value::of_real(decimal_to_double(
                                                       load_unaligned<Int128>(only[0].text().data()), scale));
                      });
  }
  return expr::call("milliseconds", Kind::BigInt, {std::move(value)},
                    [ratio = millisecond_ratio(type)](std::span<const Value> only, const expr::Frame& /*frame*/) {
                      return only[0].is_null()
                                 ? Value()
                                 : Value::of_integer(floor_divide(only[0].integer() * ratio.multiplier, ratio.divisor));
                    });
}

std::string type_name(const Type& type) {
  return type.kind() == Kind::BigInt ? "long" : type.kind() == Kind::Boolean ? "bool" : type.name();
}

std::string describe_attributes(std::span<const Field> fields) {
  std::vector<std::string> parts;
  for (const Field& field : fields) parts.push_back(field.name + " " + type_name(field.type));
  return "(" + join(parts) + ")";
}

}  // namespace erne::policy
