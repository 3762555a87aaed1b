#include "server/api/server.h"

#include <re2/re2.h>

#include "base/text.h"
#include "connector/entity/entity.h"
#include "connector/hadoop/hadoop.h"
#include "server/api/alerting.h"

namespace erne::server {
namespace {

Gate gate_for(const Settings::Server& own) {
  return {is_loopback(own.bind), own.hosts, own.token, own.read_token,
          own.has_basic_auth ? own.basic_user + ":" + own.basic_password : ""};
}

std::string context_path_of(const Settings::Server& own) {
  const std::string path = own.context_path.substr(0, own.context_path.find_last_not_of('/') + 1);
  return path.empty() || path.starts_with('/') ? path : "/" + path;
}

/// One that a client on this machine can use.
std::string url_of(const Settings::Server& own, int port) {
  const std::string host = own.bind == "0.0.0.0" ? "127.0.0.1" : own.bind == "::" ? "::1" : own.bind;
  return fmt::format("http{}://{}:{}{}", own.certificate.empty() ? "" : "s",
                     host.contains(':') ? "[" + host + "]" : host, port, context_path_of(own));
}

AuditRules audit_rules(const alert::AlertService& alerts, const std::string& site) {
  using alert::text_of;
  const alert::Catalog catalog = alerts.catalog();
  AuditRules rules;
  for (const auto& [host, zone] : catalog.all(alert::Section::Zone))
    rules.zones.emplace_back(host, text_of(zone->json, "security_zone"));
  for (const auto& [id, rule] : catalog.all(alert::Section::Sensitivity)) {
    if (text_of(rule->json, "site") == site)
      rules.sensitivities.emplace_back(text_of(rule->json, "filedir"), text_of(rule->json, "sensitivity_type"));
  }
  return rules;
}

ConfinementPtr confinement_of(const ServerSetup& setup, const DataDirectory& data) {
  const Settings::Server& own = setup.settings.server;
  Confinement confinement{
      {own.folders.begin(), own.folders.end()}, data.own_files(), own.allows_environment, own.allows_includes};
  if (setup.settings_file) confinement.closed.push_back(*setup.settings_file);
  if (!own.key.empty()) confinement.closed.emplace_back(own.key);
  // Whoever could write there could have the server load a library.
  for (const std::string& folder : setup.settings.alerts.application_folders) confinement.closed.emplace_back(folder);
  return std::make_shared<const Confinement>(std::move(confinement));
}

}  // namespace

void check_server_settings(const Settings& settings, Diagnostics& diagnostics) {
  const Settings::Server& own = settings.server;
  const auto refuse = [&](std::string_view setting, Error mistake) {
    diagnostics.fail(std::move(mistake).at(settings.span_of(setting)));
  };
  if (!is_loopback(own.bind) && !gate_for(own).is_locked())
    refuse(
        "server.bind",
        error("unsafe", "a server on {} needs a token, since a submitted job can read and write files", quote(own.bind))
            .with_help("set ERNE_TOKEN, for example to the output of `openssl rand -hex 32`"));
  if (own.has_basic_auth && (own.basic_password.empty() ||
                             (!is_loopback(own.bind) && own.basic_password == Settings::Server().basic_password)))
    refuse("seatunnel.engine.http.enable-basic-auth",
           error("unsafe", "`basic-auth-password` is empty, or the default that everybody knows"));
  if (!own.read_token.empty() && (!gate_for(own).is_locked() || own.read_token == own.token))
    refuse("server.read_token", error("unsafe", "a token for reading needs another for writing")
                                    .with_help("set ERNE_TOKEN too, and to something else"));
  if (!RE2::FullMatch(own.token + own.read_token, "[!-~]*"))
    refuse(
        "server.token",
        error("bad-value", "a token is printable ASCII without blanks").with_help("look for a line break at its end"));
  if (own.certificate.empty() != own.key.empty() || (own.wants_https && own.key.empty()))
    refuse("seatunnel.engine.http.enable-https",
           error("missing-option", "TLS needs both a certificate and its key, as PEM files")
               .with_help("give --tls-certificate and --tls-key, or `server.tls.certificate` and `server.tls.key`"));
  if (!RE2::FullMatch(own.context_path, R"([\w./~-]*)"))
    refuse("seatunnel.engine.http.context-path", error("bad-value", "expected a path such as /erne"));
  if (settings.span_of("server.jobs.folders").source && own.folders.empty())
    refuse("server.jobs.folders",
           error("bad-value", "no folder is named").with_help("name one, or remove the setting to allow all"));
  for (const std::string& folder : own.folders) {
    if (std::error_code ignored; !fs::is_directory(folder, ignored))
      refuse("server.jobs.folders", error("bad-value", "{} is not a directory", quote(folder)));
  }
  if (!is_loopback(own.bind) && own.certificate.empty() && diagnostics.errors() == 0)
    diagnostics.warn(error("unsafe", "without TLS, the token crosses the network as plain text")
                         .with_help("give --tls-certificate and --tls-key"));
}

Server::Server(ServerSetup setup, DataDirectory data, ConfinementPtr confinement)
    : setup_(std::move(setup)),
      data_(std::move(data)),
      confinement_(std::move(confinement)),
      events_(wall_clock() * 1000),
      router_(gate_for(setup_.settings.server), context_path_of(setup_.settings.server), setup_.secrets) {}

Status Server::open_services() {
  const Settings::Alerts& own = setup_.settings.alerts;
  ERNE_ASSIGN(alerts_, alert::AlertService::open({data_.alerts(), own, confinement_, data_.store(), setup_.warn}));
  jobs_ = std::make_unique<JobService>(surroundings());
  application_jobs_ = application_jobs(*jobs_);
  applications_ = std::make_unique<app::Applications>(
      *alerts_, *application_jobs_,
      std::vector<fs::path>(own.application_folders.begin(), own.application_folders.end()), setup_.plugin_directories);
  if (const Status loaded = applications_->reload(); !loaded) setup_.warn(loaded.error());
  const Services services{setup_.settings, data_, *jobs_, *alerts_, events_, is_stopping_};
  add_job_routes(router_, services);
  add_inspection_routes(router_, services);
  add_draft_routes(router_, services);
  add_declaration_routes(router_, services);
  add_console_routes(router_, setup_.is_demo);
  add_log_routes(router_, services);
  add_operation_routes(router_, services);
  add_metadata_routes(router_, *alerts_);
  add_alert_routes(router_, *alerts_);
  add_application_routes(router_, *alerts_, *applications_);
  add_entity_routes(router_, data_.store());
  return {};
}

Server::~Server() {
  events_.close();
  if (!url_.empty()) std::ignore = remove_tree(DataDirectory::address_file(data_.path()));
}

JobSurroundings Server::surroundings() {
  // These reach the server that runs the job without a connection.
  for (const Plugin& own : {entity_sink(&data_.store()), stream_sink(stream_port(*alerts_)),
                            hdfs_audit_transform(std::bind_front(audit_rules, std::cref(*alerts_)))})
    std::ranges::replace_if(
        setup_.plugins, [&](const Plugin& plugin) { return plugin.role == own.role && plugin.name == own.name; }, own);
  return {setup_.settings,
          setup_.secrets,
          setup_.plugins,
          setup_.plugin_directories,
          confinement_,
          data_.jobs(),
          events_,
          std::bind_front(&Server::record_end, this),
          std::bind_front(&alert::AlertService::post_job_event, alerts_.get())};
}

Result<std::unique_ptr<Server>> Server::start(ServerSetup setup) {
  ERNE_ASSIGN(DataDirectory data, DataDirectory::open(setup.settings.server.data, setup.store));
  ConfinementPtr confinement = confinement_of(setup, data);
  auto server = std::make_unique<Server>(std::move(setup), std::move(data), std::move(confinement));
  const Settings::Server& own = server->setup_.settings.server;
  ERNE_ASSIGN(server->listener_, Listener::open({own.bind, static_cast<int>(own.port),
                                                 own.tries_other_ports ? static_cast<int>(own.port_range) : 0,
                                                 own.certificate, own.key, own.largest_body.bytes},
                                                server->router_));
  ERNE_TRY(server->open_services());
  for (const auto& [service, span] : server->setup_.store.options.retention) {
    const Result<store::TypePtr> type = server->data_.store().find_type(service);
    if (!type || !(*type)->time_series)
      server->setup_.warn(error("unused-option",
                                "the retention of {} has no effect so far, since it is no declared time series",
                                quote(service)));
  }
  server->url_ = url_of(own, server->listener_->port());
  ERNE_TRY(replace_file(DataDirectory::address_file(server->data_.path()), server->url_ + "\n"));
  ERNE_TRY(server->jobs_->resume());
  server->listener_->start();
  server->expirer_ =
      std::jthread([own_server = server.get()](const std::stop_token& stop) { own_server->expire_entities(stop); });
  return server;
}

void Server::begin_to_stop() {
  is_stopping_ = true;
  jobs_->suspend();
}

void Server::record_end(const JobRecord& job) const {
  const auto write = [&]() -> Status {
    constexpr size_t kLongestName = 400;
    ERNE_ASSIGN(const store::TypePtr type, data_.store().find_type(store::kJobService));
    const std::string id = std::to_string(job.id);
    const std::string name = replace_invalid_utf8(job.name.substr(0, kLongestName));
    const std::string failure = store::escaped(replace_invalid_utf8(job.failure));
    store::Mutation row;
    ERNE_ASSIGN(row.key, store::make_key(*type, type->prefix, job.ended, {{{"jobId", id}, {"jobName", name}}}));
    const auto count = [&](JobRecord::Measure measure) {
      return Value::of_integer(static_cast<int64_t>(job.total(measure).rows));
    };
    const std::array values{Value::of_text(name_of(job.state)), Value::of_integer(job.ended - job.created),
                            count(JobRecord::kReceived), count(JobRecord::kCommitted),
                            failure.empty() ? Value() : Value::of_text(failure)};
    for (size_t index = 0; index < values.size(); ++index)
      store::append_field(row.fields, type->fields[index].type, values[index]);
    ERNE_TRY(data_.store().write(*type, {&row, 1}));
    return data_.store().sync();
  };
  if (const Status written = write(); !written)
    setup_.warn(error("storage", "the end of the job {} is missing from {}: {}", job.id, store::kJobService,
                      written.error().message));
}

void Server::expire_entities(const std::stop_token& stop) const {
  std::mutex mutex;
  std::condition_variable_any never;
  for (std::unique_lock lock(mutex); !stop.stop_requested();
       never.wait_for(lock, stop, std::chrono::minutes(1), [] { return false; })) {
    if (const Status done = data_.store().expire([&] { return !stop.stop_requested(); }); !done)
      setup_.warn(done.error());
  }
}

}  // namespace erne::server
