#pragma once

#include "alert/service/alert_service.h"
#include "server/data/data_directory.h"
#include "server/http/router.h"
#include "server/jobs/job_service.h"

namespace erne::server {

/// What routes work with. It outlives them.
struct Services {
  const Settings& settings;
  const DataDirectory& data;
  JobService& jobs;
  alert::AlertService& alerts;
  EventFeed& events;
  const std::atomic<bool>& is_stopping;
};

void add_job_routes(Router& router, const Services& services);
void add_inspection_routes(Router& router, const Services& services);
void add_draft_routes(Router& router, const Services& services);
void add_declaration_routes(Router& router, const Services& services);
void add_console_routes(Router& router, bool is_demo);
void add_log_routes(Router& router, const Services& services);
void add_entity_routes(Router& router, store::Store& store);
void add_operation_routes(Router& router, const Services& services);

std::string metrics_text(const Router& router, const Services& services, bool is_open_metrics);
std::string openapi_document(const Router& router);

Result<int64_t> parse_job_id(std::string_view text);
/// Checks the text, and takes off a byte order mark.
Status set_job_text(Submission& submission, std::string name, std::string_view text);
/// For the parameter `format`.
std::string job_file_name(std::string_view format);

}  // namespace erne::server
