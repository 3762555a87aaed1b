#pragma once

#include "alert/service/alert_service.h"
#include "alert/sink/stream_sink.h"
#include "app/applications.h"
#include "server/http/router.h"

namespace erne::server {

class JobService;

void add_metadata_routes(Router& router, alert::AlertService& alerts);
void add_alert_routes(Router& router, alert::AlertService& alerts);
void add_application_routes(Router& router, alert::AlertService& alerts, app::Applications& applications);

std::unique_ptr<app::Jobs> application_jobs(JobService& jobs);
StreamPort stream_port(alert::AlertService& alerts);

inline Reply json_reply(const alert::Json& json) { return {event::to_text(json)}; }
/// How Eagle answers a write of metadata.
inline alert::Json written(std::string_view remarks = "") { return {{"code", 200}, {"message", remarks}}; }
/// How it answers elsewhere.
inline Reply succeeded(alert::Json data, std::string_view message = "") {
  return json_reply({{"success", true}, {"message", message}, {"exception", nullptr}, {"data", std::move(data)}});
}
Result<alert::Json> array_of(const Request& request);

}  // namespace erne::server
