#pragma once

#include "alert/model/definitions.h"
#include "data/event_time.h"

/// From JSON to the rows of a stream, in the form in which they are logged, and back.
namespace erne::alert {

inline constexpr int64_t kNoTime = kStartOfTime;

/// Events of one stream. Each is its own time and then its values.
struct EventBlock {
  std::string stream;
  uint64_t shape = 0;
  size_t count = 0;
  std::string rows;

  /// The values are good only during the call.
  template <class Visit>
  void for_each(size_t width, Visit visit) const {
    Deserializer in(rows);
    std::vector<Value> row(width);
    for (size_t left = count; left > 0; --left) {
      const int64_t time = in.integer();
      for (Value& value : row) value = Value::load(in);
      visit(row.data(), time);
    }
  }
};

/// Nothing if the column cannot hold it. Text borrows from the node or the arena.
std::optional<Value> read_value(const StreamDefinition::Column& column, const config::Node& node, Arena& arena);
/// The member that gives the stream's events a time of their own, or else nothing. `source` may be null.
std::string time_member(const StreamDefinition& stream, const SourceDefinition* source);

class EventReader {
 public:
  /// A topic's messages have members for other readers too, and are not held to the stream's columns.
  enum class From : uint8_t { Client, Topic };

  EventReader(const StreamDefinition& stream, const SourceDefinition* source, From from);

  /// Adds nothing if it fails.
  Status add(const config::Node& event);
  /// An array, or a single event. The error says which.
  Status add_all(const config::Node& events);
  /// The same from JSON, for a reader that has nothing yet.
  Status read(std::string_view json);
  EventBlock take();

 private:
  [[nodiscard]] Result<int64_t> read_time(const config::Node* given) const;

  const StreamDefinition& stream_;
  const SourceDefinition* source_;
  From from_;
  std::string time_member_;
  std::vector<const config::Node*> given_;
  std::vector<Value> row_;
  Arena arena_;
  Serializer rows_;
  size_t count_ = 0;
};

Json json_of(const Type& type, Value value);
Json json_of(std::span<const Field> fields, const Value* row);

}  // namespace erne::alert
