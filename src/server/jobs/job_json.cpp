#include "server/jobs/job_json.h"

#include <absl/time/time.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "event/message.h"
#include "server/jobs/flink_sql_run.h"

namespace erne::server {
namespace {

using event::Json;

/// SeaTunnel shows a nested key as a dotted one.
void flatten_env(const config::Node& object, const std::string& prefix, const Secrets& secrets, Json& out) {
  for (const config::Member& member : object.members) {
    const std::string name = prefix + member.key;
    if (member.value.is_object())
      flatten_env(member.value, name + ".", secrets, out);
    else
      out[name] = is_secret_name(name) ? "******" : mask_secrets(secrets.masked(member.value.to_text()));
  }
}

std::string table_of(const Job& job, const Stage& stage, size_t flow) {
  if (stage.sink() != nullptr) return job.stages[stage.inputs[0].stage].tables[stage.inputs[0].output]->full_name();
  return stage.tables[stage.is_main(flow) && flow < stage.tables.size() ? flow : 0]->full_name();
}

size_t tables_in(const Stage& stage) {
  return stage.sink() != nullptr ? 1 : stage.dead_letters.value_or(stage.tables.size());
}

Json metrics_json(const JobRecord& record) {
  constexpr std::array<std::string_view, 3> kMeasures{"SourceReceived", "SinkWrite", "SinkCommitted"};
  Json metrics;
  const auto figures = [](const Amount& amount) {
    return std::array<std::pair<std::string_view, std::string>, 4>{
        {{"Count", std::to_string(amount.rows)},
         {"Bytes", std::to_string(amount.bytes)},
         {"QPS", fmt::format("{:.4f}", amount.rows_per_second)},
         {"BytesPerSeconds", fmt::format("{:.4f}", amount.bytes_per_second)}}};
  };
  for (size_t measure = 0; measure < kMeasures.size(); ++measure) {
    for (const auto& [name, text] : figures(record.total(static_cast<JobRecord::Measure>(measure)))) {
      metrics[fmt::format("{}{}", kMeasures[measure], name)] = text;
      metrics[fmt::format("Table{}{}", kMeasures[measure], name)] = Json::object();
    }
    for (const auto& [table, amount] : record.amounts[measure]) {
      for (const auto& [name, text] : figures(amount))
        metrics[fmt::format("Table{}{}", kMeasures[measure], name)][table] = text;
    }
  }
  metrics["IntermediateQueueSize"] = std::to_string(record.queued);
  return metrics;
}

}  // namespace

std::string local_time(int64_t milliseconds) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixMillis(milliseconds), absl::LocalTimeZone());
}

void describe_job(const Job& job, const Secrets& secrets, JobRecord& record) {
  Json env = Json::object();
  flatten_env(job.env, "", secrets, env);
  Json edges = Json::array();
  Json vertices = Json::array();
  for (size_t index = 0; index < job.stages.size(); ++index) {
    const Stage& stage = job.stages[index];
    Json tables = Json::array();
    for (size_t flow = 0; flow < tables_in(stage); ++flow) {
      if (const std::string table = table_of(job, stage, flow); !std::ranges::contains(tables, Json(table)))
        tables.push_back(table);
    }
    vertices.push_back({{"vertexId", index + 1},
                        {"type", kRoleNames[static_cast<size_t>(stage.plugin->role)]},
                        {"vertexName", fmt::format("pipeline-1 [{}]", stage.id)},
                        {"tablePaths", tables}});
    for (const Stage::Edge& edge : stage.inputs)
      edges.push_back(
          {{"inputVertexId", std::to_string(edge.stage + 1)}, {"targetVertexId", std::to_string(index + 1)}});
  }
  record.name = secrets.masked(job.settings.name);
  record.env = event::to_text(env);
  record.graph = event::to_text({{"jobId", std::to_string(record.id)},
                                 {"envOptions", env},
                                 {"pipelineEdges", {{"1", edges}}},
                                 {"vertexInfoMap", vertices}});
}

void measure_job(const Job& job, const Progress& progress, double seconds, JobRecord& record) {
  record.amounts = {};
  record.queued = progress.queued;
  record.rejected = progress.rows_rejected;
  for (size_t index = 0; index < progress.flows.size(); ++index) {
    const Stage& stage = job.stages[index];
    const auto add = [&](JobRecord::Measure measure, std::span<const Flow> flows) {
      const std::span<const Flow> before = progress.flows_before[index];
      for (size_t flow = 0; flow < std::max(flows.size(), tables_in(stage)); ++flow) {
        const Flow now = flow < flows.size() ? flows[flow] : Flow();
        const Flow start = flow < before.size() ? before[flow] : Flow();
        record.amounts[measure][table_of(job, stage, flow)].add(
            {now.rows, now.bytes, static_cast<double>(now.rows - start.rows) / seconds,
             static_cast<double>(now.bytes - start.bytes) / seconds});
      }
    };
    if (stage.source() != nullptr) add(JobRecord::kReceived, progress.flows[index]);
    if (stage.sink() == nullptr) continue;
    add(JobRecord::kWritten, progress.flows[index]);
    add(JobRecord::kCommitted, progress.flows_committed[index]);
  }
}

std::string job_json(const JobRecord& record) {
  const auto time = [](int64_t milliseconds) { return milliseconds != 0 ? Json(local_time(milliseconds)) : Json(); };
  Json json{{"jobId", std::to_string(record.id)},
            {"jobName", record.name},
            {"jobStatus", name_of(record.state)},
            {"createTime", time(record.created)},
            {"startTime", time(record.started)}};
  if (is_final(record.state)) {
    json["finishTime"] = time(record.ended);
    json["errorMsg"] = record.failure.empty() ? Json() : Json(record.failure);
  } else {
    json["envOptions"] = Json::parse(record.env);
    json["isStartWithSavePoint"] = record.is_restored;
  }
  json["jobDag"] = Json::parse(record.graph);
  json["pluginJarsUrls"] = Json::array();
  json["metrics"] = metrics_json(record);
  return event::to_text(json);
}

Json number_or_null(std::optional<int64_t> number) { return number ? Json(*number) : Json(); }

std::string summary_json(const JobRecord& record) {
  const auto time = [](int64_t milliseconds) { return milliseconds != 0 ? Json(milliseconds) : Json(); };
  const auto text = [](const std::string& given) { return given.empty() ? Json() : Json(given); };
  const Vitals& vitals = record.vitals;
  const Vitals live = is_final(record.state) ? Vitals() : vitals;
  return event::to_text(
      {{"jobId", std::to_string(record.id)},
       {"name", record.name},
       {"status", name_of(record.state)},
       {"mode", text(vitals.mode)},
       {"created", time(record.created)},
       {"started", time(record.started)},
       {"ended", time(record.ended)},
       {"failure", text(record.failure)},
       {"retrying", text(live.retrying)},
       {"restorable", is_final(record.state) && record.state != JobState::Finished && vitals.mode != kFlinkSqlMode},
       {"rowsRead", record.total(JobRecord::kReceived).rows},
       {"rowsWritten", record.total(JobRecord::kWritten).rows},
       {"rowsRejected", vitals.rejected},
       {"readRate", live.read_rate},
       {"writeRate", live.write_rate},
       {"backpressure", live.backpressure},
       {"lagRows", number_or_null(live.lag_rows)},
       {"lagMillis", number_or_null(live.lag_millis)},
       {"lastCheckpoint", time(vitals.last_checkpoint)}});
}

std::string details_json(const JobRecord& record, const JobDetails& details) {
  std::string text = summary_json(record);
  text.pop_back();
  text += fmt::format(R"(,"env":{},"steps":{})", record.env, details.steps);
  for (size_t list = 0; list < details.lists.size(); ++list) {
    std::vector<std::string> items(details.lists[list].begin(), details.lists[list].end());
    if (list != JobDetails::kRates) std::ranges::reverse(items);
    text += fmt::format(R"(,"{}":[{}])", JobDetails::kListNames[list], join(items, ","));
  }
  return text + "}";
}

}  // namespace erne::server
