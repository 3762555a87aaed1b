#pragma once

#include "alert/model/members.h"
#include "data/time_format.h"
#include "data/value.h"

/// Eagle's metadata, as docs/alerts.md describes it.
namespace erne::alert {

inline constexpr std::array<std::string_view, 5> kSeverities{"UNKNOWN", "OK", "WARNING", "CRITICAL", "FATAL"};

struct StreamDefinition {
  struct Column {
    std::string name;
    Kind kind = Kind::String;
    /// It holds any JSON, as text.
    bool is_object = false;
    bool is_required = true;
    OwnedValue fallback;
    std::string no_data_expression;
  };

  std::string id;
  std::string source;
  std::string site;
  std::string application;
  /// Whether a posted event must have the required columns, and no others.
  bool validates = true;
  std::vector<Column> columns;
  /// A hash of the names and types of the columns. It is stored with events.
  uint64_t shape = 0;

  [[nodiscard]] std::vector<Field> fields() const;
  [[nodiscard]] std::optional<size_t> find(std::string_view column) const;
};

struct SourceDefinition {
  std::string name;
  std::string topic;
  bool is_plain_text = false;
  Json properties;
  /// Which stream a message is for: this one, or else the pattern filled from those members.
  std::string stream;
  std::string stream_pattern;
  std::vector<std::string> stream_members;
  std::string time_member;
  std::optional<TimeFormat> time_format;
};

struct PolicyDefinition {
  enum class Form : uint8_t { Siddhi, NoData, Absence };
  struct Partition {
    enum class Form : uint8_t { GroupBy, Shuffle, Global };
    std::string stream;
    Form form = Form::Shuffle;
    std::vector<std::string> columns;
  };
  struct Sorting {
    int64_t period = 0;
    int64_t margin = 0;
  };
  struct Deduplication {
    std::string stream;
    int64_t interval = 0;
    std::vector<std::string> columns;
  };

  std::string name;
  std::string description;
  std::string site;
  bool is_enabled = true;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Form form = Form::Siddhi;
  std::string text;
  /// Of the second stage.
  std::string state_text;
  std::string no_data_column;
  size_t copies = 1;
  std::vector<Partition> partitions;
  std::optional<Sorting> sorting;
  std::string subject;
  std::string body;
  std::string_view severity = "WARNING";
  std::string category;
  std::vector<Deduplication> deduplications;
};

inline constexpr std::array<std::string_view, 3> kPolicyForms{"siddhi", "nodataalert", "absencealert"};
inline constexpr std::string_view kAllPolicies = "*";

struct Publishment {
  std::string name;
  std::string type;
  std::vector<std::string> policies;
  /// Each is empty for all.
  std::vector<std::string> streams;
  std::vector<std::string> severities;
  Json properties;
  int64_t quiet_interval = 0;
  std::vector<std::string> key_columns;
  std::string state_column;
  std::string closing_state;
};

struct Silence {
  std::string id;
  /// What an alert must have, at its top and in its data.
  std::vector<std::pair<std::string, std::string>> members;
  std::vector<std::pair<std::string, std::string>> columns;
  int64_t start = 0;
  int64_t end = 0;

  [[nodiscard]] bool covers(const Json& alert, int64_t now) const;
};

StreamDefinition read_stream(Members& in);
SourceDefinition read_source(Members& in);
PolicyDefinition read_policy(Members& in);
Publishment read_publishment(Members& in);
Silence read_silence(Members& in);

/// The last part of the name of a Java class.
inline std::string_view simple_name(std::string_view name) { return name.substr(name.rfind('.') + 1); }

}  // namespace erne::alert
