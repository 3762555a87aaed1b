#include "data/nested.h"

#include "data/column_builder.h"

namespace erne {
namespace {

template <class Visit>
void for_each_part(const Type& type, Deserializer& in, Visit visit) {
  if (type.kind() == Kind::Row) {
    for (const Field& field : type.fields()) visit(field.type);
    return;
  }
  for (size_t items = in.length(); items > 0; --items) {
    if (type.kind() == Kind::Array) {
      visit(type.fields()[0].type);
    } else {
      in.count();
      for (const Field& side : type.fields()[0].type.fields()) visit(side.type);
    }
  }
}

Value next_part(const Type& type, Deserializer& in) {
  if (!type.is_nested()) return Value::load(in);
  const std::string_view from = in.rest();
  if (in.count() == 0) return {};
  for_each_part(type, in, [&](const Type& inner) { next_part(inner, in); });
  return Value::of_text(from.substr(0, from.size() - in.rest().size()));
}

}  // namespace

std::vector<Value> parts_of(const Type& type, Value nested) {
  std::vector<Value> parts;
  Deserializer in(nested.text());
  in.count();
  for_each_part(type, in, [&](const Type& inner) { parts.push_back(next_part(inner, in)); });
  return parts;
}

const Type& part_type(const Type& type, size_t position) {
  if (type.kind() == Kind::Map) return type.fields()[0].type.fields()[position % 2].type;
  return type.fields()[type.kind() == Kind::Row ? position : 0].type;
}

Value nest(const Type& type, std::span<const Value> parts, Arena& arena) {
  const bool is_map = type.kind() == Kind::Map;
  Serializer out;
  out.count(1);
  if (type.kind() != Kind::Row) out.count(parts.size() / (is_map ? 2 : 1));
  for (size_t index = 0; index < parts.size(); ++index) {
    if (is_map && index % 2 == 0) out.count(1);
    if (!part_type(type, index).is_nested()) {
      parts[index].save(out);
    } else {
      parts[index].is_null() ? out.count(0) : out.raw(parts[index].text());
    }
  }
  return Value::of_text(arena.copy(out.take()));
}

Column column_of(const Type& type, Value value) {
  ColumnBuilder builder(type);
  builder.append(value);
  return builder.finish();
}

Value value_at(const Column& column, uint32_t row, Arena& arena) {
  Value value;
  column.load({&row, 1}, &value, 1, arena);
  return value;
}

}  // namespace erne
