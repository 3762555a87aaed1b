#pragma once

#include <array>
#include <chrono>

#include "config/node.h"

/// Entities: rows that a prefix, a time and tags identify, with typed fields. docs/entities.md describes them.
namespace erne::store {

/// Codes of errors that callers tell apart. Any other, apart from a failure of storage, is a malformed request.
inline constexpr std::string_view kNotFound = "not-found";
inline constexpr std::string_view kConflict = "conflict";

inline constexpr std::string_view kMetricService = "GenericMetricService";
inline constexpr std::string_view kJobService = "ErneJob";
inline constexpr int64_t kMinute = 60'000;

enum class FieldType : uint8_t { String, Int, Long, Double, Bool, Json };
inline constexpr std::array<std::string_view, 6> kFieldTypeNames{"string", "int", "long", "double", "bool", "json"};

/// A tag, a field or the time, and where a row has it.
struct Attribute {
  enum class Place : uint8_t { Partition, Tag, Field, Time };

  std::string name;
  Place place = Place::Tag;
  FieldType type = FieldType::String;
  /// Among the partition's tags, or among the fields.
  size_t index = 0;

  [[nodiscard]] bool is_tag() const { return place <= Place::Tag; }
  [[nodiscard]] bool is_integer() const { return type == FieldType::Int || type == FieldType::Long; }
  [[nodiscard]] bool is_numeric() const { return is_integer() || type == FieldType::Double; }
  [[nodiscard]] bool holds_text() const { return type == FieldType::String || type == FieldType::Json; }
  /// Such as "the int field `cores`".
  [[nodiscard]] std::string title() const;
  bool operator==(const Attribute& other) const = default;
};

struct EntityType {
  struct Field {
    std::string name;
    FieldType type = FieldType::String;
    auto operator<=>(const Field& other) const = default;
  };
  struct Index {
    std::string name;
    std::vector<std::string> columns;
    bool unique = false;
    auto operator<=>(const Index& other) const = default;
  };
  static constexpr size_t kMostIndexes = 32;

  std::string service;
  std::string table;
  std::string family = "f";
  std::string prefix;
  bool time_series = true;
  std::vector<std::string> partition;
  /// Without them, every name that is not a field is a tag.
  std::optional<std::vector<std::string>> tags;
  std::vector<Field> fields;
  std::vector<Index> indexes;
  std::optional<std::chrono::milliseconds> retention;
  /// The store gives it, and it never changes.
  uint32_t number = 0;

  /// Its rows bring their own prefix, which is the metric's name.
  [[nodiscard]] bool is_metric() const { return service == kMetricService; }
  [[nodiscard]] Result<Attribute> attribute(std::string_view name) const;
  [[nodiscard]] Attribute field(size_t index) const {
    return {fields[index].name, Attribute::Place::Field, fields[index].type, index};
  }
  /// The time of its oldest row that has not expired.
  [[nodiscard]] int64_t horizon(int64_t now) const { return retention ? now - retention->count() : INT64_MIN; }

  [[nodiscard]] Status check() const;
  /// The order of tags, fields and indexes does not count.
  [[nodiscard]] bool declares_same_as(const EntityType& other) const;
  [[nodiscard]] std::string to_json() const;
  static Result<EntityType> from_json(const config::Node& declaration);

  bool operator==(const EntityType& other) const = default;
};
using TypePtr = std::shared_ptr<const EntityType>;

/// Stricter than other durations, since a mistake in one deletes data.
Result<std::chrono::milliseconds> read_retention(const config::Node& given);

/// Those that every store has.
std::vector<EntityType> built_in_types();

}  // namespace erne::store
