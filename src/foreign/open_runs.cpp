#include "foreign/open_runs.h"

namespace erne::foreign {
namespace {

using event::Json;

Json again_as(const std::string& start, std::string_view type, Instant time) {
  Json json = Json::parse(start, nullptr, false);
  if (json.is_object()) json.update({{"eventType", type}, {"eventTime", lineage::event_time(time)}});
  return json;
}

}  // namespace

OpenRuns::OpenRuns(const Settings& settings, std::vector<LineageReceiver> receivers,
                   const std::optional<fs::path>& state_directory, const std::function<void(const Error&)>& warn)
    : settings_(settings) {
  for (LineageReceiver& receiver : receivers) {
    Result<std::unique_ptr<event::Handler>> handler = event::make_http_handler(std::move(receiver.target));
    if (!handler) {
      warn(error("bad-value", "nothing is sent to `{}`: {}", receiver.setting, handler.error().message));
      continue;
    }
    event::Courier::Setup setup{"lineage events", warn, static_cast<size_t>(settings.most_waiting)};
    if (state_directory) setup.file = *state_directory / "outbox" / receiver.outbox;
    routes_.push_back({receiver.job_namespace, std::make_unique<event::Courier>(std::move(*handler), setup)});
  }
}

OpenRuns::~OpenRuns() {
  const event::Courier::Clock::time_point deadline = event::Courier::Clock::now() + settings_.flush_timeout;
  for (const Route& route : routes_) route.courier->hurry();
  for (const Route& route : routes_) route.courier->finish(deadline);
}

void OpenRuns::start(const lineage::Graph& graph, const lineage::FlinkJob& job, const std::string& name, bool is_batch,
                     Instant time) {
  const event::Run none;
  for (const Route& route : routes_) {
    const std::map<std::string, std::string> open = route.courier->wills();
    for (const auto& [output, flow] : graph) {
      const std::string id = lineage::run_id(job, output);
      if (open.contains(id)) continue;
      const std::string own_name =
          settings_.names_job_by_output ? fmt::format("{}.{}/{}", name, output.space, output.name) : name;
      const std::string json = event::to_text(lineage::run_event_json(
          {"START", time, none, route.job_namespace, own_name, !is_batch, {}, {}, &job}, output, flow));
      route.courier->post({json}, event::Outbox::Will{id, json});
    }
    std::ignore = route.courier->sync();
  }
}

void OpenRuns::keep_alive(Instant time) {
  for (const Route& route : routes_) {
    if (route.courier->is_behind()) continue;
    for (const auto& [id, start] : route.courier->wills())
      route.courier->post({event::to_text(again_as(start, "RUNNING", time)), true});
  }
}

void OpenRuns::end(std::string_view type, Instant time, const std::string& failure) {
  for (const Route& route : routes_) {
    for (const auto& [id, start] : route.courier->wills()) {
      Json json = again_as(start, type, time);
      if (json.is_object() && !failure.empty())
        json["run"]["facets"]["errorMessage"] = lineage::error_facet(failure, "JAVA");
      route.courier->post({json.is_object() ? event::to_text(json) : ""}, event::Outbox::Will{id});
    }
    std::ignore = route.courier->sync();
  }
}

}  // namespace erne::foreign
