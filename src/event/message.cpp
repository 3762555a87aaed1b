#include "event/message.h"

#include <re2/re2.h>

#include <array>
#include <nlohmann/json.hpp>

#include "base/random.h"
#include "base/text.h"

namespace erne::event {
namespace {

constexpr std::array<std::string_view, 3> kPartNames{"ENUMERATOR", "READER", "WRITER"};
constexpr std::array<std::string_view, 4> kChangeNames{"ADD", "DROP", "MODIFY", "CHANGE"};
constexpr std::array<const char*, 4> kChangeLists{"addedColumns", "droppedColumns", "modifiedColumns",
                                                  "modifiedColumns"};

Json column_json(const ColumnChange& change) {
  const std::string& type = change.form == ColumnChange::Form::Drop ? change.old_type : change.new_type;
  const std::string kind = to_upper(type.starts_with('{') ? "row" : type.substr(0, type.find_first_of("(<")));
  return {{"name", change.name}, {"type", type}, {"dataType", {{"sqlType", kind}}}};
}

class MessageMaker {
 public:
  MessageMaker(const Event& event, const Run& run, Instant time)
      : event_(event), run_(run), time_(epoch_milliseconds(time)) {}

  std::vector<Json> operator()(const JobStatus& status) const {
    Json json = begin("JOB_STATUS");
    json["jobName"] = run_.job_name;
    json["jobStatus"] = name_of(status.state);
    if (status.error) json["errorMessage"] = *status.error;
    return std::vector<Json>(1, json);
  }

  std::vector<Json> operator()(const Lifecycle& step) const {
    Json json = begin(fmt::format("{}_{}", kPartNames[static_cast<size_t>(step.part)], step.closes ? "CLOSE" : "OPEN"));
    json["parallelism"] = step.parallelism;
    if (step.part != Lifecycle::Part::Enumerator) json["subtask"] = step.subtask;
    if (step.closes && step.part != Lifecycle::Part::Enumerator) json["recordCount"] = step.records;
    return std::vector<Json>(1, json);
  }

  std::vector<Json> operator()(const SchemaChange& schema) const {
    Json whole = about_table("SCHEMA_CHANGE_UPDATE_COLUMNS", schema);
    for (const char* list : kChangeLists) whole[list] = Json::array();
    std::vector<Json> all(1);
    for (const ColumnChange& change : schema.changes) {
      const auto form = static_cast<size_t>(change.form);
      Json& json = all.emplace_back(about_table(fmt::format("SCHEMA_CHANGE_{}_COLUMN", kChangeNames[form]), schema));
      json["column"] = change.form == ColumnChange::Form::Drop ? Json(change.name) : column_json(change);
      for (Json* holder : {&json, &whole}) (*holder)[kChangeLists[form]].push_back(column_json(change));
      if (change.form != ColumnChange::Form::Drop)
        json.update({{"first", !change.after}, {"afterColumn", change.after ? Json(*change.after) : Json()}});
      if (change.form == ColumnChange::Form::Rename) json["oldColumn"] = change.old_name;
      if (change.form >= ColumnChange::Form::Modify)
        json.update({{"typeChanged", change.old_type != change.new_type}, {"oldType", change.old_type}});
      whole["events"].push_back(json);
    }
    all[0] = std::move(whole);
    return all;
  }

  std::vector<Json> operator()(const CheckpointCompleted& checkpoint) const {
    Json json = begin("CHECKPOINT_COMPLETED");
    json.update({{"checkpointId", checkpoint.number},
                 {"duration", checkpoint.milliseconds},
                 {"stateSize", checkpoint.state_bytes},
                 {"rowsRead", checkpoint.rows_read},
                 {"rowsWritten", checkpoint.rows_written}});
    json["metrics"] = checkpoint.metrics;
    return std::vector<Json>(1, json);
  }

  std::vector<Json> operator()(const FileCommitted& file) const {
    Json json = begin("FILE_COMMITTED");
    // A commit that is repeated reports its files again.
    json["eventId"] = "file-" + file.id;
    json.update({{"fileId", file.id},
                 {"path", file.path},
                 {"rows", file.rows},
                 {"bytes", file.bytes},
                 {"checkpointId", file.checkpoint}});
    return std::vector<Json>(1, json);
  }

  std::vector<Json> operator()(const Custom& custom) const {
    Json json = begin(custom.type);
    for (const auto& [name, value] : custom.fields)
      std::visit([&](const auto& own) { json.emplace(name, own); }, value);
    return std::vector<Json>(1, json);
  }

 private:
  [[nodiscard]] Json begin(std::string_view type) const {
    Json json{{"eventType", type},        {"eventId", random_uuid()}, {"jobId", std::to_string(run_.job_id)},
              {"runNumber", run_.number}, {"createdTime", time_},     {"eventTime", time_}};
    if (!event_.plugin_id.empty()) json["pluginId"] = event_.plugin_id;
    return json;
  }

  [[nodiscard]] Json about_table(std::string_view type, const SchemaChange& schema) const {
    const std::vector<std::string_view> parts = split(schema.table, ".");
    const auto part = [&](bool is_there, size_t index) {
      return is_there && !parts[index].empty() ? Json(parts[index]) : Json();
    };
    Json json = begin(type);
    json["tableName"] = parts.back();
    json["tablePath"] = {{"databaseName", part(parts.size() > 1, 0)},
                         {"schemaName", part(parts.size() > 2, 1)},
                         {"tableName", parts.back()},
                         {"fullName", schema.table}};
    return json;
  }

  const Event& event_;
  const Run& run_;
  int64_t time_;
};

}  // namespace

std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::vector<Message> to_messages(const Event& event, const Run& run, Instant time) {
  const bool is_routine = std::holds_alternative<CheckpointCompleted>(event.body) ||
                          std::holds_alternative<FileCommitted>(event.body) ||
                          std::holds_alternative<Custom>(event.body);
  std::vector<Message> messages;
  for (const Json& json : std::visit(MessageMaker(event, run, time), event.body))
    messages.push_back({to_text(json), is_routine});
  return messages;
}

Message with_lifecycle_name(Message message) {
  static const RE2 kType(R"re(^\{"eventType":"((?:ENUMERATOR|READER|WRITER)_(?:OPEN|CLOSE)"))re");
  RE2::Replace(&message.json, kType, R"({"eventType":"LIFECYCLE_\1)");
  return message;
}

}  // namespace erne::event
