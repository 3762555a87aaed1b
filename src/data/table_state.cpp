#include "data/table_state.h"

namespace erne {
namespace {

void save_fields(std::span<const Field> fields, Serializer& out);
std::vector<Field> load_fields(Deserializer& in, int depth);

void save_type(const Type& type, Serializer& out) {
  out.count(static_cast<uint64_t>(type.kind())).count(type.precision()).count(type.scale());
  out.count(static_cast<uint64_t>(type.vector_kind()));
  save_fields(type.kind() == Kind::Map ? type.fields()[0].type.fields() : type.fields(), out);
}

Type load_type(Deserializer& in, int depth) {
  const auto kind = static_cast<Kind>(std::min(in.count(), static_cast<uint64_t>(Kind::Row)));
  const auto [precision, scale] = std::array{static_cast<int>(in.count()), static_cast<int>(in.count())};
  const auto vector = static_cast<VectorKind>(std::min(in.count(), static_cast<uint64_t>(VectorKind::BFloat16)));
  std::vector<Field> fields = load_fields(in, depth + 1);
  switch (kind) {
    case Kind::Decimal: return Type::decimal(precision, scale);
    case Kind::Bytes: return Type::vector(vector);
    case Kind::Time:
    case Kind::Timestamp:
    case Kind::TimestampTz: return Type::temporal(kind, scale);
    case Kind::Array: return fields.size() == 1 ? Type::array(fields[0].type) : Type();
    case Kind::Map: return fields.size() == 2 ? Type::map(fields[0].type, fields[1].type) : Type();
    case Kind::Row: return Type::row(std::move(fields));
    default: return kind;
  }
}

void save_optional(const std::optional<std::string>& text, Serializer& out) {
  out.flag(text.has_value());
  if (text) out.text(*text);
}

std::optional<std::string> load_optional(Deserializer& in) {
  return in.flag() ? std::optional(in.owned_text()) : std::nullopt;
}

void save_fields(std::span<const Field> fields, Serializer& out) {
  out.count(fields.size());
  for (const Field& field : fields) {
    save_type(field.type, out.text(field.name));
    out.flag(field.nullable).flag(field.notes != nullptr);
    if (!field.notes) continue;
    out.flag(field.notes->length.has_value());
    if (field.notes->length) out.integer(*field.notes->length);
    save_optional(field.notes->default_text, out);
    save_optional(field.notes->comment, out);
    out.text(field.notes->native_type);
  }
}

std::vector<Field> load_fields(Deserializer& in, int depth) {
  // No type that Erne takes is as deep, so only damaged bytes get here.
  constexpr int kDeepest = 256;
  std::vector<Field> fields(depth < kDeepest ? in.length() : 0);
  for (Field& field : fields) {
    field = {in.owned_text(), load_type(in, depth), in.flag()};
    if (!in.flag()) continue;
    field.notes = std::make_shared<const ColumnNotes>(ColumnNotes{
        in.flag() ? std::optional(in.integer()) : std::nullopt, load_optional(in), load_optional(in), in.owned_text()});
  }
  return fields;
}

}  // namespace

void save_table(const Table& table, Serializer& out) {
  save_fields(table.fields, out.text(table.path));
  out.texts(table.primary_key).text(table.primary_key_name).count(table.constraints.size());
  for (const Constraint& constraint : table.constraints)
    out.text(constraint.name).text(constraint.type).texts(constraint.columns).texts(constraint.orders);
  out.text(table.catalog).flag(table.has_event_times);
}

TablePtr load_table(Deserializer& in) {
  Table table{in.owned_text(), load_fields(in, 0), in.texts(), in.owned_text(), std::vector<Constraint>(in.length())};
  for (Constraint& constraint : table.constraints)
    constraint = {in.owned_text(), in.owned_text(), in.texts(), in.texts()};
  table.catalog = in.text();
  table.has_event_times = in.flag();
  return std::make_shared<const Table>(std::move(table));
}

}  // namespace erne
