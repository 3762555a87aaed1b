#include "connector/hadoop/finished_job.h"

#include <re2/re2.h>

#include <array>

#include "base/query_string.h"

namespace erne::hadoop {
namespace {

using Number = std::optional<double>;

Number per(Number amount, Number units) { return amount && units > 0 ? Number(*amount / *units) : std::nullopt; }

std::string path_below(std::string_view parent, const Json& child) {
  return fmt::format("{}/{}", parent, url_encoded(child["id"].text().value_or("")));
}

/// The class of the first exception that is named.
std::optional<std::string> error_category(const Json& attempt) {
  static const RE2 kException(R"(\b(?:[a-z]\w*\.)+(\w*(?:Exception|Error))\b)");
  if (attempt["state"].text() == "SUCCEEDED") return std::nullopt;
  std::string name = "UNKNOWN";
  RE2::PartialMatch(attempt["diagnostics"].text().value_or(""), kException, &name);
  return name;
}

}  // namespace

std::vector<Field> job_fields() {
  std::vector<Field> fields;
  for (const char* name : {"site", "queue", "user", "jobType", "jobDefId", "jobId", "trackingUrl"})
    fields.push_back({name, Kind::String});
  for (const char* name : {"totalOpsPerSecond", "mapOpsPerSecond", "reduceOpsPerSecond", "avgOpsPerTask",
                           "avgOpsPerMap", "avgOpsPerReduce", "avgMapTime", "avgReduceTime"})
    fields.push_back({name, Kind::Double});
  fields.insert(fields.end(), {{"numTotalMaps", Kind::Int},
                               {"numTotalReduces", Kind::Int},
                               {"duration", Kind::BigInt},
                               {"currentState", Kind::String},
                               {"timestamp", Kind::BigInt}});
  return fields;
}

std::vector<Field> attempt_fields() {
  std::vector<Field> fields;
  for (const char* name : {"site", "rack", "hostname", "user", "jobType", "jobDefId", "jobId", "taskId", "taskType",
                           "taskAttemptId", "errorCategory"})
    fields.push_back({name, Kind::String});
  fields.insert(fields.end(), {{"startTime", Kind::BigInt},
                               {"endTime", Kind::BigInt},
                               {"taskStatus", Kind::String},
                               {"timestamp", Kind::BigInt}});
  return fields;
}

FinishedJob::FinishedJob(Json listed, std::string_view site, Daemon& server)
    : listed_(std::move(listed)), site_(site), server_(server), path_(path_below(kJobsPath, listed_)) {}

Status FinishedJob::fetch_details() {
  ERNE_ASSIGN(details_, server_.get(path_, "job"));
  ERNE_ASSIGN(counters_, server_.get(path_ + "/counters", "jobCounters"));
  ERNE_ASSIGN(settings_, server_.get(path_ + "/conf", "conf"));
  return {};
}

Status FinishedJob::fetch_attempts(bool only_failed) {
  if (only_failed && details_["failedMapAttempts"].integer() == 0 && details_["failedReduceAttempts"].integer() == 0)
    return {};
  ERNE_ASSIGN(const Json tasks, server_.get(path_ + "/tasks", "tasks"));
  for (const Json& task : tasks["task"].list()) {
    ERNE_ASSIGN(const Json all, server_.get(path_below(path_ + "/tasks", task) + "/attempts", "taskAttempts"));
    for (const Json& attempt : all["taskAttempt"].list()) {
      if (!only_failed || attempt["state"].text() == "FAILED") attempts_.emplace_back(attempt, task);
    }
  }
  return {};
}

std::optional<std::string_view> FinishedJob::setting(std::string_view name) const {
  for (const Json& property : settings_["property"].list()) {
    if (property["name"].text() == name) return property["value"].text();
  }
  return std::nullopt;
}

std::optional<std::string_view> FinishedJob::type() const {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kMarks{
      {{"hive.query.string", "HIVE"}, {"pig.script", "PIG"}, {"cascading.app.name", "CASCADING"}}};
  for (const auto& [mark, name] : kMarks) {
    if (setting(mark)) return name;
  }
  return settings_ ? std::optional<std::string_view>("MAPREDUCE") : std::nullopt;
}

std::optional<std::string_view> FinishedJob::definition() const {
  // The list cuts long names short.
  return setting("eagle.job.name").or_else([&] { return (details_ ? details_ : listed_)["name"].text(); });
}

Number FinishedJob::operations(std::string_view share) const {
  Number sum;
  for (const Json& group : counters_["counterGroup"].list()) {
    if (group["counterGroupName"].text() != "org.apache.hadoop.mapreduce.FileSystemCounter") continue;
    for (const Json& counter : group["counter"].list()) {
      const std::string_view name = counter["name"].text().value_or("");
      if (name.ends_with("_WRITE_OPS") || (name.ends_with("_READ_OPS") && !name.ends_with("_LARGE_READ_OPS")))
        sum = sum.value_or(0) + counter[share].number().value_or(0);
    }
  }
  return sum;
}

void FinishedJob::add_job(polling::Round& round) const {
  using polling::cell;
  // The list has no counts of tasks for a job that failed, so those come from the details alone.
  const double maps = details_["mapsCompleted"].number().value_or(0);
  const double reduces = details_["reducesCompleted"].number().value_or(0);
  const Number map_time = details_["avgMapTime"].number();
  const Number reduce_time = details_["avgReduceTime"].number();
  const Number all_ops = operations("totalCounterValue");
  const Number map_ops = per(operations("mapCounterValue"), maps);
  const Number reduce_ops = per(operations("reduceCounterValue"), reduces);
  const int64_t start = listed_["startTime"].integer().value_or(0);
  const int64_t end = listed_["finishTime"].integer().value_or(0);
  const std::optional<int64_t> duration = start > 0 && end >= start ? std::optional(end - start) : std::nullopt;
  const auto per_second = [](Number amount, Number milliseconds) { return per(amount, per(milliseconds, 1000)); };
  round.add({cell(site_),
             cell(listed_["queue"].text()),
             cell(listed_["user"].text()),
             cell(type()),
             cell(definition()),
             cell(listed_["id"].text()),
             cell(path_below(server_.address().name() + "/jobhistory/job", listed_)),
             cell(per_second(all_ops, duration)),
             cell(per_second(map_ops, map_time)),
             cell(per_second(reduce_ops, reduce_time)),
             cell(per(all_ops, maps + reduces)),
             cell(map_ops),
             cell(reduce_ops),
             cell(map_time),
             cell(reduce_time),
             cell(details_["mapsTotal"].integer()),
             cell(details_["reducesTotal"].integer()),
             cell(duration),
             cell(listed_["state"].text()),
             cell(end)});
}

void FinishedJob::add_attempts(polling::Round& round) const {
  using polling::cell;
  const std::optional<std::string_view> own_type = type();
  const std::optional<std::string_view> own_definition = definition();
  for (const auto& [attempt, task] : attempts_) {
    const auto host = attempt["nodeHttpAddress"].text().transform(
        [](std::string_view address) { return address.substr(0, address.rfind(':')); });
    const std::optional<int64_t> end = attempt["finishTime"].integer();
    round.add({cell(site_), cell(attempt["rack"].text()), cell(host), cell(listed_["user"].text()), cell(own_type),
               cell(own_definition), cell(listed_["id"].text()), cell(task["id"].text()), cell(attempt["type"].text()),
               cell(attempt["id"].text()), cell(error_category(attempt)), cell(attempt["startTime"].integer()),
               cell(end), cell(attempt["state"].text()), cell(end > 0 ? end : listed_["finishTime"].integer())});
  }
}

}  // namespace erne::hadoop
