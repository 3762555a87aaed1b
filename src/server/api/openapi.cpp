#include <nlohmann/json.hpp>

#include "base/text.h"
#include "event/message.h"
#include "server/api/routes.h"

namespace erne::server {
namespace {

using event::Json;

/// A schema is written short: a JSON type, the name of another, or either with `[]` or `{}` for an array or a map of
/// it. An object lists its members, with a `?` behind those that may be missing, and an array lists alternatives.
constexpr std::string_view kSchemas = R"json({
  "Object": "object",
  "Key": "string",
  "Status": {"status": "string"},
  "Failure": {"status": "string", "message": "string"},
  "Accepted": {"jobId": "string", "jobName": "string", "remarks?": "string"},
  "JobId": {"jobId": ["string", "integer"]},
  "Stop": {"jobId": ["string", "integer"], "isStopWithSavePoint?": "boolean", "force?": "boolean"},
  "Job": {"jobId": "string", "jobName?": "string", "jobStatus?": "JobStatus", "createTime?": "string",
          "startTime?": ["string", "null"], "finishTime?": "string", "errorMsg?": ["string", "null"],
          "envOptions?": "string{}", "isStartWithSavePoint?": "boolean", "jobDag?": "JobDag",
          "pluginJarsUrls?": "object[]", "metrics?": "JobMetric{}"},
  "JobMetric": ["string", "string{}"],
  "JobDag": {"jobId": "string", "envOptions": "string{}", "pipelineEdges": "Edge[]{}", "vertexInfoMap": "Vertex[]"},
  "Edge": {"inputVertexId": "string", "targetVertexId": "string"},
  "Vertex": {"vertexId": "integer", "type": "string", "vertexName": "string", "tablePaths": "string[]"},
  "Jobs": ["Job[]", {"data": "Job[]", "total": "integer"}],
  "Overview": "string{}",
  "Log": {"node": "string", "logLink": "string", "logName": "string"},
  "Backup": {"file": "string", "jobs": "integer", "types": "integer", "entities": "integer"},
  "EntityType": {"service": "string", "table": "string", "columnFamily": "string", "prefix": "string",
                 "timeSeries": "boolean", "partition?": "string[]", "tags?": "string[]", "fields?": "string{}",
                 "indexes?": "Index[]", "retention?": "string"},
  "Index": {"name": "string", "columns": "string[]", "unique?": "boolean"},
  "Entity": {"prefix?": "string", "encodedRowkey?": "Key", "timestamp?": "integer", "tags?": "string{}"},
  "EntityOrKey": ["Entity", "Key"],
  "Meta": {"totalResults": "integer", "elapsedms": "integer", "firstTimestamp?": "integer", "lastTimestamp?": "integer",
           "nextRowkey?": "Key", "keyNames?": "string[]", "valueNames?": "string[]", "seriesStart?": "integer",
           "seriesInterval?": "integer", "cutShort?": "boolean", "union?": "Part[]", "join?": "Part[]"},
  "Part": {"results": "integer", "keyNames": "string[]", "valueNames": "string[]", "seriesStart?": "integer",
           "seriesInterval?": "integer"},
  "Change": {"merge?": "Entity", "replace?": "Entity", "remove?": "EntityOrKey"},
  "Envelope": {"success": "boolean", "meta": "Meta", "obj": "array"},
  "MetricKeys": {"success": "boolean", "encodedRowkeys": "Key[]"},
  "Written": {"code": "integer", "message": "string", "id?": "string"},
  "Outcome": {"success": "boolean", "message": "string", "data": ["object", "array", "string"]},
  "DataSource": {"name": "string", "topic": "string", "type?": "string", "properties?": "object", "codec?": ["object", "null"]},
  "Stream": {"streamId": "string", "columns": "Column[]", "dataSource?": "Text", "siteId?": "Text", "validate?": "boolean"},
  "Column": {"name": "string", "type?": "string", "required?": "boolean", "nodataExpression?": "Text"},
  "Text": ["string", "null"],
  "Policy": {"name": "string", "definition": {"type?": "string", "value": "string"}, "siteId?": "string", "policyStatus?": "string",
    "inputStreams?": "string[]", "outputStreams?": "string[]", "parallelismHint?": "integer", "partitionSpec?": "object[]",
    "alertDefinition?": ["object", "null"], "alertDeduplications?": "object[]"},
  "Publishment": {"name": "string", "type": "string", "policyIds?": "string[]", "streamIds?": "string[]", "properties?": "object",
    "dedupIntervalMin?": "Text", "dedupFields?": "string[]", "dedupStateField?": "Text", "dedupStateCloseValue?": "Text"},
  "Silence": {"id?": "string", "policyId?": "Text", "siteId?": "Text", "severity?": "Text", "category?": "Text", "match?": "object",
    "startTime?": "integer", "endTime?": "integer", "duration?": "string", "comment?": "Text"},
  "Definitions": {"datasources?": "DataSource[]", "streams?": "Stream[]", "policies?": "Policy[]", "publishments?": "Publishment[]"},
  "Applied": {"code": "integer", "message": "string", "changes": "Difference[]"},
  "Difference": {"kind": "string", "id": "string", "before": ["object", "null"], "after": ["object", "null"]},
  "Judgement": {"success": "boolean", "message": "string", "policyExecutionPlan": ["object", "null"], "diagnostics": "Remark[]"},
  "Remark": {"severity": "string", "code": "string", "message": "string", "help": "string", "offset?": "integer", "length?": "integer"},
  "Alert": {"alertId": "string", "policyId": "string", "siteId": "string", "severity": "string", "alertTimestamp": "integer",
    "alertData": "object", "alertSubject?": "string", "alertBody?": "string", "events?": "object[]", "deliveries?": "object"},
  "BacktestOrder": {"policy": ["object", "string"], "events?": ["object[]", "object"], "startTime?": "integer", "endTime?": "integer"},
  "Backtest": {"eventCount": "integer", "alertCount": "integer", "duplicates": "integer", "dropped": "integer{}", "alerts": "Alert[]",
    "samples": "object[]"},
  "Installation": {"siteId": "string", "appType": "string", "configuration?": "object"},
  "AppName": {"uuid?": "string", "appId?": "string"},
  "Number": ["integer", "null"],
  "Access": {"access": "string", "locked": "boolean", "basic": "boolean", "demo": "boolean"},
  "Plugin": {"name": "string", "role": "string", "summary": "string", "example": "string", "options": "Option[]"},
  "Option": {"name": "string", "use": "string", "type?": "string", "default?": "string", "choices?": "string[]",
    "former_names?": "string[]", "doc": "string", "secret?": "boolean"},
  "Settings": {"version": "string", "file": "Text", "settings": "Setting[]"},
  "Setting": {"name": "string", "doc": "string", "type": "string", "default": "Text", "value": "Text", "secret": "boolean"},
  "JobSummary": {"jobId": "string", "name": "string", "status": "JobStatus", "mode": "Text", "created": "Number",
    "started": "Number", "ended": "Number", "failure": "Text", "retrying": "Text", "restorable": "boolean",
    "rowsRead": "integer", "rowsWritten": "integer", "rowsRejected": "integer", "readRate": "number", "writeRate": "number",
    "backpressure": "number", "lagRows": "Number", "lagMillis": "Number", "lastCheckpoint": "Number"},
  "JobSummaries": {"data": "JobSummary[]", "total": "integer", "counts": "integer{}"},
  "JobDetails": {"env": "string{}", "steps": "Step[]", "rates": "Rate[]", "checkpoints": "Checkpoint[]",
    "files": "CommittedFile[]", "rejected": "RejectedRow[]", "events": "object[]"},
  "Step": {"number": "integer", "id": "string", "role": "string", "plugin": "string", "title": "string",
    "parallelism": "integer", "inputs": "StepInput[]", "outputs": "StepOutput[]", "rowsIn": "integer", "rowsOut": "integer",
    "filtered": "integer", "rejected": "integer", "rateIn": "number", "rateOut": "number", "backpressure": "number",
    "queued": "integer", "watermark": "Number", "lagRows": "Number", "lagMillis": "Number", "dropped": "integer{}"},
  "StepInput": {"step": "integer", "output": "integer"},
  "StepOutput": {"label": "string", "table": "string", "deadLetters": "boolean", "columns": "Field[]"},
  "Field": {"name": "string", "type": "string"},
  "Rate": {"time": "integer", "read": "number", "written": "number"},
  "Checkpoint": {"id": "integer", "time": "integer", "duration": "integer", "stateBytes": "integer", "rowsRead": "integer",
    "rowsWritten": "integer"},
  "CommittedFile": {"path": "string", "time": "integer", "rows": "integer", "bytes": "integer", "checkpoint": "integer",
    "step": "string"},
  "RejectedRow": {"time": "integer", "step": "string", "position": "string", "reason": "string", "raw": "string"},
  "Sample": {"step": "integer", "block": "string", "label": "string", "table": "string", "columns": "Field[]",
    "rows": "object[]", "kinds": "string[]", "notes": "string[]"},
  "JobFile": {"name": "string", "format": "string", "text": "string", "masked": "boolean", "variables": "string[]"},
  "Check": {"ok": "boolean", "diagnostics": "Remark[]", "steps": "Step[]", "plan": "string"},
  "Preview": {"diagnostics": "Remark[]", "failure": "Text", "outputs": "Sample[]"},
  "Lineage": {"jobs": "JobLineage[]"},
  "JobLineage": {"jobId": "string", "name": "string", "status": "JobStatus", "flows": "Flow[]"},
  "Flow": {"output": "Dataset", "inputs": "Dataset[]", "columns": "Origin[]{}", "rows": "Origin[]"},
  "Dataset": {"namespace": "string", "name": "string", "fields": "Field[]"},
  "Origin": {"namespace": "string", "name": "string", "field": "string", "influence": "string"},
  "PolicySummaries": {"time": "integer", "total": "integer", "data": "PolicySummary[]",
    "counts": {"all": "integer", "enabled": "integer", "troubled": "integer"}},
  "PolicySummary": {"name": "string", "description": "string", "siteId": "string", "severity": "string",
    "enabled": "boolean", "inputStreams": "string[]", "running": "boolean", "events": "integer", "alerts": "integer",
    "lastAlertTime": "Number", "duplicates": "integer", "silenced": "integer", "stateBytes": "integer",
    "dropped": "integer{}", "warning": "Text"},
  "EntityFailure": {"success": "boolean", "message": "string", "exception": "string", "code": "string", "offset?": "integer", "length?": "integer"}
})json";

Json schema_of(const Json& brief) {
  Json schema;
  if (brief.is_array()) {
    for (const Json& alternative : brief) schema["anyOf"].push_back(schema_of(alternative));
    return schema;
  }
  if (brief.is_object()) {
    schema["type"] = "object";
    for (const auto& [name, member] : brief.items()) {
      schema["properties"][name.substr(0, name.find('?'))] = schema_of(member);
      if (!name.ends_with('?')) schema["required"].push_back(name);
    }
    return schema;
  }
  const std::string name = brief;
  if (name.ends_with("[]")) return {{"type", "array"}, {"items", schema_of(name.substr(0, name.size() - 2))}};
  if (name.ends_with("{}"))
    return {{"type", "object"}, {"additionalProperties", schema_of(name.substr(0, name.size() - 2))}};
  return name[0] >= 'a' ? Json{{"type", name}} : Json{{"$ref", "#/components/schemas/" + name}};
}

Json content_of(std::string_view what) {
  Json content;
  if (what == "multipart/form-data") {
    content[what]["schema"] = schema_of({{"config_file", "string"}, {"context?", "string"}});
  } else {
    content[what.contains('/') ? what : "application/json"]["schema"] = schema_of(what.contains('/') ? "string" : what);
  }
  if (what == "Log[]") content.update({{"text/html", Json::object()}, {"text/plain", Json::object()}});
  return content;
}

Json operation_of(const Route& route) {
  Json operation{{"summary", route.summary}};
  for (size_t open = 0; (open = route.path.find('{', open + 1)) != std::string::npos;)
    operation["parameters"].push_back({{"name", route.path.substr(open + 1, route.path.find('}', open) - open - 1)},
                                       {"in", "path"},
                                       {"required", true},
                                       {"schema", schema_of("string")}});
  for (const Route::Parameter& parameter : route.parameters) {
    operation["parameters"].push_back({{"name", parameter.name},
                                       {"in", "query"},
                                       {"description", parameter.doc},
                                       {"schema", schema_of(parameter.repeats ? "string[]" : "string")}});
  }
  if (!route.takes.empty()) operation["requestBody"]["content"] = content_of(route.takes);
  operation["responses"]["200"] = {{"description", "Done."}, {"content", content_of(route.gives)}};
  operation["responses"]["default"] = {{"description", "Why not."},
                                       {"content", content_of(route.path.starts_with("/rest/metadata/") ? "Written"
                                                              : route.path.starts_with("/rest/") ? "EntityFailure"
                                                                                                 : "Failure")}};
  if (route.access == Access::Open) operation["security"] = Json::array();
  operation["x-access"] = std::array{"open", "read", "write"}[static_cast<size_t>(route.access)];
  return operation;
}

}  // namespace

std::string openapi_document(const Router& router) {
  Json document = Json::parse(
      R"({"openapi": "3.1.0", "info": {"title": "Erne"}, "servers": [{}], "security": [{"bearer": []}, {"basic": []}], "paths": {},
    "components": {"securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}, "basic": {"type": "http", "scheme": "basic"}}}})");
  document["info"]["version"] = ERNE_VERSION;
  document["servers"][0]["url"] = router.context_path().empty() ? "/" : router.context_path();
  for (const Route& route : router.routes())
    document["paths"][route.path][to_lower(route.method)] = operation_of(route);
  Json briefs = Json::parse(kSchemas);
  Json flat = briefs["Meta"];
  flat.update({{"success", "boolean"}, {"obj", "array"}});
  briefs["FlatEnvelope"] = flat;
  briefs["JobDetails"].update(Json(briefs["JobSummary"]));
  Json& schemas = document["components"]["schemas"];
  for (const auto& [name, brief] : briefs.items()) schemas[name] = schema_of(brief);
  schemas["JobStatus"]["enum"] = event::kJobStateNames;
  return document.dump(2) + "\n";
}

}  // namespace erne::server
