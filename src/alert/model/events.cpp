#include "alert/model/events.h"

#include "alert/model/flat_events.h"
#include "base/text.h"
#include "config/json.h"
#include "data/scalar_text.h"
#include "policy/functions/types.h"
#include "policy/runtime/event_json.h"

namespace erne::alert {

std::optional<Value> read_value(const StreamDefinition::Column& column, const config::Node& node, Arena& arena) {
  if (node.is_null()) return Value();
  if (node.is_list() || node.is_object())
    return column.is_object ? std::optional(Value::of_text(arena.copy(node.to_json()))) : std::nullopt;
  if (column.kind == Kind::String) return Value::of_text(node.text);
  return parse_scalar(column.kind, node.text, arena);
}

std::string time_member(const StreamDefinition& stream, const SourceDefinition* source) {
  if (source != nullptr && !source->time_member.empty()) return source->time_member;
  const std::optional<size_t> usual = stream.find("timestamp");
  return usual && stream.columns[*usual].kind == Kind::BigInt ? "timestamp" : "";
}

EventReader::EventReader(const StreamDefinition& stream, const SourceDefinition* source, From from)
    : stream_(stream),
      source_(source),
      from_(from),
      time_member_(time_member(stream, source)),
      row_(stream.columns.size()) {}

Result<int64_t> EventReader::read_time(const config::Node* given) const {
  constexpr int64_t kFurthest = int64_t{1} << 55U;
  if (given == nullptr) {
    if (from_ == From::Client || source_ == nullptr || source_->time_member.empty()) return kNoTime;
    return error("bad-value", "its time `{}` is missing", time_member_);
  }
  if (source_ != nullptr && source_->time_format && given->form == config::Node::Form::String) {
    if (const std::optional<Moment> moment = source_->time_format->read(given->text))
      return moment->days * kSecondsPerDay * 1000 + moment->nanoseconds / 1'000'000;
  } else if (const auto milliseconds = parse_decimal(given->text, 19, 0)) {
    if (*milliseconds > -kFurthest && *milliseconds < kFurthest) return static_cast<int64_t>(*milliseconds);
  } else if (const std::optional<int64_t> ticks = parse_timestamp(given->text, Type::kMicroseconds)) {
    return floor_divide(*ticks, 1000);
  }
  return error("bad-value", "its time `{}` cannot be {}", time_member_, quote(given->to_text()))
      .with_help("send milliseconds since 1970 or ISO 8601, or set the data source's `timestampFormat`");
}

Status EventReader::add(const config::Node& event) {
  if (!event.is_object()) return error("bad-value", "it is no JSON object");
  const bool is_strict = from_ == From::Client && stream_.validates;
  const auto& columns = stream_.columns;
  given_.assign(columns.size(), nullptr);
  size_t next = 0;
  for (const config::Member& member : event.members) {
    const std::optional<size_t> column =
        next < columns.size() && columns[next].name == member.key ? next : stream_.find(member.key);
    if (column) {
      given_[*column] = &member.value;
      next = *column + 1;
    } else if (is_strict && member.key != time_member_) {
      return error("unknown-column", "the stream has no column {}", quote(member.key))
          .with_help(suggest(member.key, field_names(stream_.fields())));
    }
  }
  ERNE_ASSIGN(const int64_t time, read_time(time_member_.empty() ? nullptr : event.find(time_member_)));
  arena_.reset();
  for (auto&& [column, given, value] : std::views::zip(columns, given_, row_)) {
    if (given == nullptr) {
      value = column.fallback.get();
      if (is_strict && column.is_required && value.is_null())
        return error("missing-column", "the required column `{}` is missing", column.name);
    } else if (time != kNoTime && column.kind == Kind::BigInt && column.name == time_member_) {
      value = Value::of_integer(time);
    } else if (const std::optional<Value> read = read_value(column, *given, arena_)) {
      value = *read;
    } else {
      return error("bad-value", "the {} column `{}` cannot hold {}", policy::type_name(column.kind), column.name,
                   is_secret_name(column.name) ? "its value" : quote(given->to_text()));
    }
  }
  rows_.integer(time);
  for (const Value& value : row_) value.save(rows_);
  ++count_;
  return {};
}

Status EventReader::add_all(const config::Node& events) {
  const std::span<const config::Node> all = events.is_list() ? events.items : std::span(&events, 1);
  for (size_t index = 0; index < all.size(); ++index) {
    Status added = add(all[index]);
    if (added) continue;
    added.error().message.insert(
        0, fmt::format("no event was taken, because of event {} for {}: ", index + 1, stream_.id));
    return added;
  }
  return {};
}

Status EventReader::read(std::string_view json) {
  if (json.starts_with(kByteOrderMark)) json.remove_prefix(kByteOrderMark.size());
  if (for_each_flat_event(json, [&](const config::Node& event) { return add(event).has_value(); })) return {};
  take();
  return config::parse_json(json).and_then(std::bind_front(&EventReader::add_all, this));
}

EventBlock EventReader::take() { return {stream_.id, stream_.shape, std::exchange(count_, 0), rows_.take()}; }

Json json_of(const Type& type, Value value) {
  if (value.is_null()) return nullptr;
  if (type.kind() == Kind::String) return value.text();
  if (type.is_integer()) return value.integer();
  if (type.kind() == Kind::Double && std::isfinite(value.real())) return value.real();
  std::string text;
  policy::append_value_json(text, type, value);
  Json parsed = Json::parse(text, nullptr, false);
  return parsed.is_discarded() ? Json(text) : parsed;
}

Json json_of(std::span<const Field> fields, const Value* row) {
  Json data = Json::object();
  for (const Field& field : fields) data[field.name] = json_of(field.type, *row++);
  return data;
}

}  // namespace erne::alert
