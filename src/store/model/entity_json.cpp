#include "store/model/entity_json.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/number_text.h"

namespace erne::store {
namespace {

using Form = config::Node::Form;

constexpr size_t kMostPoints = 100'000;

/// `7.0` and `7e0` are whole too.
std::optional<int64_t> whole_number(std::string_view text, int64_t most) {
  const std::optional<Int128> number = parse_decimal(text, 19, 0);
  return number && *number <= most && *number >= -most - 1 ? std::optional<int64_t>(*number) : std::nullopt;
}

Result<OwnedValue> read_field(const Attribute& column, const config::Node& value) {
  if (column.type == FieldType::Json) return parse_value(column, value.to_json());
  const Form form = column.is_numeric() ? Form::Number : column.type == FieldType::Bool ? Form::Bool : Form::String;
  if (value.form == form) return parse_value(column, value.text);
  return error("bad-value", "{} cannot hold the JSON {}", column.title(),
               value.form == Form::String ? "string " + quote(value.text) : "value " + quote(value.to_json()));
}

Result<std::vector<std::pair<std::string_view, std::string_view>>> read_tags(const EntityType& type,
                                                                             const config::Node* given) {
  std::vector<std::pair<std::string_view, std::string_view>> tags;
  if (given == nullptr) return tags;
  if (!given->is_object()) return error("bad-value", "`tags` must be an object of strings");
  for (const config::Member& tag : given->members) {
    ERNE_ASSIGN(const Attribute column, type.attribute(tag.key));
    if (!column.is_tag()) return error("bad-value", "{} belongs beside `tags`, and not inside", column.title());
    if (tag.value.is_null()) continue;
    if (tag.value.form != Form::String) return error("bad-value", "{} must be a string", column.title());
    tags.emplace_back(tag.key, tag.value.text);
  }
  std::ranges::sort(tags);
  return tags;
}

/// The stored fields of each row that the entity stands for.
Result<std::vector<std::string>> read_fields(const EntityType& type, const config::Node& entity, bool removes) {
  std::vector<OwnedValue> values(type.fields.size());
  for (const config::Member& member : entity.members) {
    if (std::ranges::contains(std::array{"prefix", "timestamp", "tags", "encodedRowkey"}, member.key)) continue;
    const auto field = std::ranges::find(type.fields, member.key, &EntityType::Field::name);
    if (field == type.fields.end()) {
      std::vector<std::string> names;
      for (const EntityType::Field& own : type.fields) names.push_back(own.name);
      return error("unknown-column", "{} has no field {}", type.service, quote(member.key))
          .with_help("a tag belongs inside `tags`")
          .with_help(did_you_mean(member.key, names));
    }
    if (member.value.is_null() || type.is_metric()) continue;
    const size_t index = field - type.fields.begin();
    ERNE_ASSIGN(values[index], read_field(type.field(index), member.value));
  }
  const config::Node* points = type.is_metric() ? entity.find("value") : nullptr;
  if (!type.is_metric() || (removes && points == nullptr)) {
    std::string fields;
    for (size_t index = 0; index < values.size(); ++index)
      append_field(fields, type.fields[index].type, values[index].get());
    if (fields.size() > kLongestFields) return error("too-large", "the fields take more than 16 MiB");
    return std::vector{fields};
  }
  if (points == nullptr || points->items.empty())
    return error("bad-value", "a metric needs `value` as an array of at least one number");
  if (points->items.size() > kMostPoints)
    return error("too-large", "a metric has at most {} values at once", with_commas(kMostPoints));
  std::vector<std::string> rows;
  for (const config::Node& point : points->items) {
    ERNE_ASSIGN(const OwnedValue value, read_field(type.field(0), point));
    append_field(rows.emplace_back(), FieldType::Double, value.get());
  }
  return rows;
}

void append_field_json(std::string& out, FieldType type, Value value) {
  if (type == FieldType::String) {
    append_stored_string(out, value.text());
  } else if (type == FieldType::Double) {
    append_double(out, value.real());
  } else {
    append_group_text(out, type, value);
  }
}

}  // namespace

Result<OwnedValue> parse_value(const Attribute& column, std::string_view text) {
  if (column.holds_text()) {
    if (find_invalid_utf8(text) != std::string_view::npos)
      return error("bad-value", "the value for {} is not UTF-8", column.title());
    return OwnedValue(Value::of_text(escaped(text)));
  }
  if (column.type == FieldType::Bool) {
    if (equals_ignoring_case(text, "true") || equals_ignoring_case(text, "false"))
      return OwnedValue(Value::of_bool(equals_ignoring_case(text, "true")));
  } else if (column.type == FieldType::Double) {
    if (const std::optional<double> real = parse_double(text); real && std::isfinite(*real))
      return OwnedValue(Value::of_real(*real));
  } else if (const auto whole = whole_number(text, column.type == FieldType::Int ? INT32_MAX : INT64_MAX)) {
    return OwnedValue(Value::of_integer(*whole));
  }
  return error("bad-value", "{} cannot hold {}", column.title(), quote(text));
}

Status read_entity(const EntityType& type, const config::Node& entity, Mutation::Kind kind,
                   std::vector<Mutation>& out) {
  if (!entity.is_object()) return error("bad-value", "an entity must be a JSON object");
  ERNE_ASSIGN(const auto tags, read_tags(type, entity.find("tags")));
  ERNE_ASSIGN(std::vector<std::string> rows, read_fields(type, entity, kind == Mutation::Kind::Remove));
  const config::Node* stamp = entity.find("timestamp");
  std::optional<int64_t> time = 0;
  if (type.time_series)
    time = stamp != nullptr && stamp->form == Form::Number ? whole_number(stamp->text, kFurthestTime) : std::nullopt;
  if (!time) return error("bad-value", "{} needs a `timestamp`, in whole milliseconds since 1970", type.service);
  const config::Node* name = entity.find("prefix");
  if (type.is_metric() && (name == nullptr || name->form != Form::String || name->text.empty()))
    return error("bad-value", "a metric needs its name in `prefix`");
  for (std::string& fields : rows) {
    ERNE_ASSIGN(std::string key, make_key(type, type.is_metric() ? name->text : type.prefix, *time, tags));
    out.push_back({std::move(key), std::move(fields), kind});
    *time += kMinute;
  }
  return {};
}

Status read_change(const EntityType& type, const config::Node& change, std::vector<Mutation>& out) {
  const auto* name = std::ranges::find(Mutation::kNames, change.members.size() == 1 ? change.members[0].key : "");
  if (name == Mutation::kNames.end())
    return error("bad-value", "a change must be an object with one of `merge`, `replace` and `remove`");
  const auto kind = static_cast<Mutation::Kind>(name - Mutation::kNames.begin());
  const config::Node& subject = change.members[0].value;
  if (kind != Mutation::Kind::Remove || subject.is_object()) return read_entity(type, subject, kind, out);
  ERNE_ASSIGN(std::string key, parse_key(subject.text));
  if (!is_key_of(type, key)) return error("bad-value", "this is not a key of {}", type.service);
  out.push_back({std::move(key), "", kind});
  return {};
}

void append_stored_string(std::string& out, std::string_view text) {
  text.contains('\1') ? append_json_string(out, unescaped(text)) : append_json_string(out, text);
}

void begin_entity(std::string& out, const Row& row, const Shown& shown) {
  const EntityType& type = row.type();
  const auto is_shown = [&](std::string_view name) {
    return !shown.columns || std::ranges::contains(*shown.columns, name, &Attribute::name);
  };
  out += '{';
  if (shown.verbose) {
    append_stored_string(out += R"("prefix":)", row.prefix());
    out.append(R"(,"encodedRowkey":")").append(key_text(row.key())).append("\",");
  }
  if (type.time_series) {
    append_integer(out += R"("timestamp":)", row.time());
    out += ',';
  }
  out += R"("tags":{)";
  row.for_each_tag([&](std::string_view name, std::string_view value) {
    if (!is_shown(name)) return;
    out.append(out.back() == '{' ? "\"" : ",\"").append(name).append("\":");
    append_stored_string(out, value);
  });
  out += '}';
  for (size_t index = 0; index < type.fields.size(); ++index) {
    if (row.field(index).is_null() || !is_shown(type.fields[index].name)) continue;
    out.append(",\"").append(type.fields[index].name).append(type.is_metric() ? "\":[" : "\":");
    append_field_json(out, type.fields[index].type, row.field(index));
    if (type.is_metric()) out += ']';
  }
}

}  // namespace erne::store
