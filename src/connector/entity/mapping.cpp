#include "connector/entity/mapping.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/event_time.h"
#include "data/number_text.h"
#include "data/scalar_text.h"
#include "format/row_encoder.h"
#include "store/model/entity_json.h"

namespace erne::entity {
namespace {

using store::FieldType;

FieldType field_type_for(const Type& type) {
  if (type.is_integer()) return type.kind() == Kind::BigInt ? FieldType::Long : FieldType::Int;
  if (type.is_floating()) return FieldType::Double;
  if (type.kind() == Kind::Boolean) return FieldType::Bool;
  return type.is_nested() ? FieldType::Json : FieldType::String;
}

/// Of a value that is not null. It may lie in `room`.
std::string_view text_of(const Column& column, size_t row, std::string& room) {
  if (column.type.kind() == Kind::String) return column.text(row);
  room.clear();
  column.type.is_nested() ? append_json(room, column, row) : append_scalar(room, column.type, column.scalar(row));
  return room;
}

bool survives_as_double(std::string_view decimal, const Type& type) {
  const auto units = [&](std::string_view text) { return parse_decimal(text, type.precision(), type.scale()); };
  return units(fmt::format("{}", parse_double(decimal).value_or(0))) == units(decimal);
}

}  // namespace

Result<store::EntityType> type_for(const MappingOptions& options, const Table& table) {
  store::EntityType type{.service = options.service,
                         .table = options.service,
                         .prefix = options.service,
                         .time_series = options.names_time || find_field(table.fields, options.time_column).has_value(),
                         .tags = options.tags};
  for (const Field& column : table.fields) {
    if (column.name != options.time_column && !std::ranges::contains(options.tags.value(), column.name))
      type.fields.push_back({column.name, field_type_for(column.type)});
  }
  ERNE_TRY(type.check());
  return type;
}

Result<Mapping> Mapping::of(const MappingOptions& options, const Table& table, store::TypePtr type) {
  Mapping mapping;
  mapping.type_ = std::move(type);
  const store::EntityType& own = *mapping.type_;
  const auto missing = [&](std::string_view name, std::string_view role, std::string help) {
    return error("unknown-column", "the input has no column {} for {} of {}", quote(name), role, own.service)
        .with_help(std::move(help));
  };
  mapping.prefix_ = own.is_metric() ? options.metric_name.value_or("") : own.prefix;
  if (own.is_metric() && !options.metric_name) {
    mapping.prefix_column_ = find_field(table.fields, options.metric_column);
    if (!mapping.prefix_column_)
      return missing(options.metric_column, "the names", "set `metric_column`, or `metric_name`");
  }
  if (options.names_time && !own.time_series)
    return error("bad-value", "{} has no time, so rows that differ only in `{}` would overwrite each other",
                 own.service, options.time_column)
        .with_help("write to a type that is a time series, or leave out `timestamp_column`");
  if (own.time_series) {
    mapping.time_column_ = find_field(table.fields, options.time_column);
    if (!mapping.time_column_) return missing(options.time_column, "the times", "set `timestamp_column`");
    if (!is_event_time(table.fields[*mapping.time_column_].type))
      return error("type-mismatch", "`{}` must be a timestamp, a date or a bigint of milliseconds",
                   options.time_column);
  }
  for (size_t index = 0; index < own.fields.size(); ++index)
    mapping.field_columns_.emplace_back(own.field(index), std::nullopt);
  for (size_t index = 0; index < table.fields.size(); ++index) {
    if (index == mapping.prefix_column_ || index == mapping.time_column_) continue;
    const Result<store::Attribute> place = own.attribute(table.fields[index].name);
    if (!place) return Error(place.error()).with_help("rename the column, or leave it out, with Sql or FieldMapper");
    if (options.tags && place->is_tag() != std::ranges::contains(*options.tags, place->name))
      return error("bad-value", "`tags` disagrees with {}, which has {}", own.service, place->title());
    if (place->is_tag()) mapping.tag_columns_.emplace_back(place->name, index);
    if (!place->is_tag()) mapping.field_columns_[place->index].second = index;
  }
  for (const auto& names : {own.partition, options.tags.value_or(std::vector<std::string>())}) {
    for (const std::string& name : names) {
      if (!find_field(table.fields, name)) return missing(name, "a tag", suggest(name, field_names(table.fields)));
    }
  }
  if (own.is_metric() && !mapping.field_columns_[0].second)
    return missing("value", "the values", "rename one with Sql or FieldMapper");
  std::ranges::sort(mapping.tag_columns_);
  mapping.texts_.resize(mapping.tag_columns_.size() + 1);
  return mapping;
}

std::vector<int64_t> Mapping::times(const Batch& batch) const {
  return time_column_ ? event_times(batch.columns[*time_column_]) : std::vector<int64_t>(batch.rows);
}

Status Mapping::append_field(std::string& out, const store::Attribute& field, const Column& column, size_t row) {
  constexpr int64_t kLargestExact = int64_t{1} << 53U;
  const Kind kind = column.type.kind();
  if ((kind == Kind::Double && field.type == FieldType::Double && std::isfinite(column.at<double>(row))) ||
      (column.type.is_integer() && field.type == FieldType::Long)) {
    store::append_field(out, field.type, column.scalar(row));
    return {};
  }
  if (kind == Kind::BigInt && field.type == FieldType::Double) {
    const auto whole = column.at<int64_t>(row);
    if ((whole > kLargestExact || whole < -kLargestExact) &&
        static_cast<long double>(whole) != static_cast<double>(whole))
      return error("bad-value", "{} cannot hold {} exactly", field.title(), whole);
  }
  std::string& room = texts_.back();
  if (kind == Kind::Decimal && field.type == FieldType::Double &&
      !survives_as_double(text_of(column, row, room), column.type))
    return error("bad-value", "{} cannot hold {} exactly", field.title(), room);
  if (field.type == FieldType::Json) append_json(room.erase(), column, row);
  ERNE_ASSIGN(const OwnedValue value,
              store::parse_value(field, field.type == FieldType::Json ? room : text_of(column, row, room)));
  store::append_field(out, field.type, value.get());
  return {};
}

Result<store::Mutation> Mapping::mutation(const Batch& batch, size_t row, std::span<const int64_t> times) {
  using store::Mutation;
  const RowKind kind = batch.kind(row);
  Mutation result{.kind = kind == RowKind::Insert        ? Mutation::Kind::Merge
                          : kind == RowKind::UpdateAfter ? Mutation::Kind::Replace
                                                         : Mutation::Kind::Remove};
  const std::optional<size_t> value_column =
      type_->is_metric() && result.kind != Mutation::Kind::Remove ? field_columns_[0].second : std::nullopt;
  for (const std::optional<size_t> needed : {time_column_, prefix_column_, value_column}) {
    if (needed && batch.columns[*needed].is_null(row))
      return error("bad-value", "`{}` is null", batch.table->fields[*needed].name);
  }
  tags_.clear();
  for (const auto& [name, index] : tag_columns_) {
    if (!batch.columns[index].is_null(row))
      tags_.emplace_back(name, text_of(batch.columns[index], row, texts_[tags_.size()]));
  }
  const std::string_view prefix =
      prefix_column_ ? text_of(batch.columns[*prefix_column_], row, texts_.back()) : prefix_;
  if (prefix.empty()) return error("bad-value", "the name of the metric is empty");
  ERNE_ASSIGN(result.key, store::make_key(*type_, prefix, times[row], tags_));
  if (result.kind == Mutation::Kind::Remove) return result;
  for (const auto& [field, index] : field_columns_) {
    if (index && !batch.columns[*index].is_null(row))
      ERNE_TRY(append_field(result.fields, field, batch.columns[*index], row));
    else
      store::append_field(result.fields, field.type, {});
  }
  if (result.fields.size() > store::kLongestFields) return error("too-large", "the fields take more than 16 MiB");
  return result;
}

}  // namespace erne::entity
