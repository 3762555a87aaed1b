#include "base/random.h"
#include "base/text.h"
#include "data/number_text.h"
#include "server/api/routes.h"
#include "server/data/backup.h"

namespace erne::server {
namespace {

/// Anyone may ask, so it does not say what failed.
Result<Reply> readiness(const Services& services) {
  if (services.is_stopping) return error("stopping", "the server is stopping").retryable();
  if (!services.data.store().probe()) return error("storage", "the entity store does not answer").retryable();
  return Reply{R"({"status":"ready"})"};
}

Result<Reply> follow_events(const EventFeed& events, const std::shared_ptr<void>& seat, Request& request) {
  constexpr int64_t kMostFollowers = 256;
  constexpr int kSecondsBetweenSigns = 15;
  if (seat.use_count() > kMostFollowers) return error("busy", "{} clients follow the events already", kMostFollowers);
  std::optional<int64_t> job;
  if (const std::optional<std::string> id = request.parameters.take("jobId")) {
    ERNE_ASSIGN(job, parse_job_id(*id));
  }
  const int64_t seen = parse_integer(request.header("last-event-id")).value_or(-1);
  ERNE_ASSIGN(const int64_t after, request.parameters.take_number("after", -1, 0, INT64_MAX));
  const int64_t last = seen >= 0 ? seen : after;
  // The first comment tells the client that it will miss nothing from now on, and the others keep proxies from closing.
  return Reply{.type = "text/event-stream",
               .stream = [&events, seat, job, next = last < 0 ? events.end() : static_cast<uint64_t>(last) + 1,
                          quiet = 0]() mutable {
                 return quiet++ % kSecondsBetweenSigns == 0 ? ":\n\n" : events.read(next, job, std::chrono::seconds(1));
               }};
}

/// It holds the secrets of jobs, so it stays on the server's disk.
Result<Reply> back_up(const DataDirectory& data) {
  const std::string name = fmt::format("{}-{:08x}.erne", wall_milliseconds(), static_cast<uint32_t>(random_bits()));
  ERNE_ASSIGN(const BackupSummary summary, write_backup(data, data.backups() / name));
  return Reply{fmt::format(R"({{"file":"backups/{}","jobs":{},"types":{},"entities":{}}})", name, summary.jobs,
                           summary.types, summary.entities)};
}

}  // namespace

void add_operation_routes(Router& router, const Services& services) {
  using enum Access;
  const auto metrics = [&router, services](bool is_open_metrics) {
    return [&router, services, is_open_metrics](Request& /*request*/) {
      return Reply{metrics_text(router, services, is_open_metrics),
                   is_open_metrics ? "application/openmetrics-text; version=1.0.0; charset=utf-8"
                                   : "text/plain; version=0.0.4; charset=utf-8"};
    };
  };
  router.add({"GET", "/health", Open, "Whether the server lives.", "Status", "", {}, false, [](Request& /*request*/) {
                return Reply{R"({"status":"ok"})"};
              }});
  router.add({"GET",
              "/ready",
              Open,
              "Whether it takes work: 503 if it is stopping, or its store does not answer.",
              "Status",
              "",
              {},
              false,
              [services](Request& /*request*/) { return readiness(services); }});
  router.add({"GET", "/metrics", Read, "Metrics for Prometheus.", "text/plain", "", {}, false, metrics(false)});
  router.add({"GET",
              "/openmetrics",
              Read,
              "The same as OpenMetrics.",
              "application/openmetrics-text",
              "",
              {},
              false,
              metrics(true)});
  router.add(
      {"GET",
       "/events",
       Read,
       "The events of jobs as they happen, as server-sent events.",
       "text/event-stream",
       "",
       {{"jobId", "Only those of this job."},
        {"after", "Begin behind the event with this id, as the header `Last-Event-ID` does."}},
       false,
       std::bind_front(follow_events, std::cref(services.events), std::shared_ptr<void>(std::make_shared<int>()))});
  router.add({"POST",
              "/backup",
              Write,
              "Writes a backup into the data directory.",
              "Backup",
              "",
              {},
              false,
              [services](Request& /*request*/) { return back_up(services.data); }});
  router.add({"GET", "/openapi.json", Read, "This document.", "Object", "", {}, false, [&router](Request& /*request*/) {
                return Reply{openapi_document(router)};
              }});
}

}  // namespace erne::server
