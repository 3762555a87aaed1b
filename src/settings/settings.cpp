#include "settings/settings.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "config/variables.h"
#include "config/yaml.h"

namespace erne {
namespace {

using config::Node;

void fill_from_environment(Node& node, const config::Variables& variables, const config::Workplace& workplace,
                           Diagnostics& diagnostics) {
  const auto look_up = [&](std::string_view /*key*/, std::string_view name,
                           std::optional<std::string_view> /*fallback*/) {
    return workplace.environment(std::string(name));
  };
  config::fill_variables(node, variables, look_up, diagnostics);
}

/// Takes out what is for SeaTunnel's own cluster. A near miss of a setting that counts stays, to be reported.
void set_aside_cluster_settings(Node& node, const std::string& prefix, std::span<const Option> options,
                                std::vector<std::string>& names) {
  std::vector<std::string> known;
  for (const Option& option : options) {
    if (option.name.starts_with(prefix))
      known.emplace_back(split(std::string_view(option.name).substr(prefix.size()), ".")[0]);
  }
  std::erase_if(node.members, [&](config::Member& member) {
    const std::string name = prefix + member.key;
    if (!name.starts_with("seatunnel") || std::ranges::contains(options, name, &Option::name)) return false;
    const std::string first(split(member.key, ".")[0]);
    if (std::ranges::contains(known, first)) {
      set_aside_cluster_settings(member.value, name + ".", options, names);
      return false;
    }
    if (std::ranges::contains(std::array{"lineage", "events", "plugins", "event-report-http"}, first)) return false;
    if (!did_you_mean(first, known).empty() || prefix.contains("event-report-http")) return false;
    names.push_back(member.key);
    return true;
  });
}

void read_naming(Settings& settings, Diagnostics& diagnostics) {
  const auto wrong = [&](const Node& node, std::string_view expected) {
    diagnostics.fail(error("bad-value", "expected {}", expected).at(node.span));
  };
  for (const std::optional<Node>* map :
       {&settings.catalogs, &settings.report_headers, &settings.plugins, &settings.store.retention}) {
    if (*map && !(*map)->is_object()) wrong(**map, "lines of `name: value`");
  }
  for (const config::Member& catalog : settings.catalogs.value_or(Node()).members)
    settings.naming.catalogs[catalog.key] = catalog.value.to_text();
  if (!settings.aliases) return;
  if (!settings.aliases->is_list()) wrong(*settings.aliases, "a list of aliases");
  for (const Node& item : settings.aliases->items) {
    size_t used = 0;
    const auto text = [&](std::string_view key) {
      used += item.member(key) != nullptr ? 1 : 0;
      return item.find(key) != nullptr ? item.find(key)->to_text() : "";
    };
    const lineage::Alias alias{{text("namespace"), text("name")}, {text("as_namespace"), text("as_name")}};
    const bool changes_something = alias.to.name.empty() ? !alias.to.space.empty() : !alias.from.name.empty();
    if (used != item.members.size() || alias.from.space.empty() || !changes_something)
      wrong(item, "`namespace` and `as_namespace`, or `namespace`, `name` and `as_name`, or all four");
    settings.naming.aliases.push_back(alias);
  }
}

/// The variables that OpenLineage's own clients read. A setting wins.
void read_client_variables(Settings& settings, const config::Workplace& workplace) {
  const auto& environment_variable = workplace.environment;
  // A key for one receiver must not go to another.
  if (settings.receiver.address.empty()) {
    settings.receiver.address = environment_variable("OPENLINEAGE_URL").value_or("");
    if (!settings.endpoint) settings.endpoint = environment_variable("OPENLINEAGE_ENDPOINT");
    if (settings.receiver.token.empty())
      settings.receiver.token = environment_variable("OPENLINEAGE_API_KEY").value_or("");
  }
  if (!settings.receiver.job_namespace) settings.receiver.job_namespace = environment_variable("OPENLINEAGE_NAMESPACE");
  settings.is_lineage_disabled =
      equals_ignoring_case(environment_variable("OPENLINEAGE_DISABLED").value_or(""), "true");
}

template <class Outer, class Inner>
auto inside(Outer outer, Inner inner) {
  return [=](Settings& settings) -> auto& { return settings.*outer.*inner; };
}

void declare_server(Declaration<Settings>& declaration) {
  using Server = Settings::Server;
  using Store = Settings::Store;
  const auto own = [](auto member) { return inside(&Settings::server, member); };
  const auto store = [](auto member) { return inside(&Settings::store, member); };
  declaration
      .optional("server.bind", own(&Server::bind),
                "The address that `erne serve` listens on. Any but loopback needs a token.")
      .ignored("seatunnel.engine.http.enable-http", "`erne serve` always speaks HTTP or HTTPS, and `erne run` neither")
      .optional("seatunnel.engine.http.port", own(&Server::port), "The server's port. 0 takes any that is free.")
      .between(0, UINT16_MAX)
      .optional("seatunnel.engine.http.enable-dynamic-port", own(&Server::tries_other_ports),
                "Whether the server tries the next ports if its own is taken.")
      .optional("seatunnel.engine.http.port-range", own(&Server::port_range), "How many ports the server then tries.")
      .between(0, UINT16_MAX)
      .optional("seatunnel.engine.http.context-path", own(&Server::context_path),
                "What stands before the path of every route.")
      .optional("server.data", own(&Server::data), "The server's data directory.")
      .optional("server.token", own(&Server::token), "The token that allows everything. `ERNE_TOKEN` wins over it.")
      .optional("server.read_token", own(&Server::read_token),
                "A token that allows only reading. `ERNE_READ_TOKEN` wins over it.")
      .optional("seatunnel.engine.http.enable-basic-auth", own(&Server::has_basic_auth),
                "Whether a user and a password count as a token that allows everything.")
      .optional("seatunnel.engine.http.basic-auth-username", own(&Server::basic_user),
                "The user of basic authentication.")
      .optional("seatunnel.engine.http.basic-auth-password", own(&Server::basic_password),
                "The password of basic authentication. Beyond loopback it must not be the default.")
      .optional("server.tls.certificate", own(&Server::certificate),
                "A PEM file with the certificate and its chain. The port then speaks only TLS.")
      .optional("server.tls.key", own(&Server::key), "A PEM file with the key of the server's certificate.")
      .optional("seatunnel.engine.http.enable-https", own(&Server::wants_https),
                "With it, the server does not start without a certificate and its key.")
      .optional("server.hosts", own(&Server::hosts),
                "The names that clients may call the server by, beside those of loopback.")
      .optional("server.max_body", own(&Server::largest_body), "The largest body of a request.")
      .optional("seatunnel.engine.history-job-expire-minutes", own(&Server::history_minutes),
                "How long a job that has ended is kept, unless it can be restored.")
      .between(0, INT32_MAX)
      .optional("server.jobs.max_running", own(&Server::most_jobs), "The most jobs that run at once.")
      .at_least(1)
      .optional("server.jobs.folders", own(&Server::folders),
                "The only folders that submitted jobs may read and write. Without it, any.")
      .optional(
          "server.jobs.allow_environment", own(&Server::allows_environment),
          "Whether jobs may use the server's environment variables, and its logins to AWS, PostgreSQL and Kerberos.")
      .optional("server.jobs.allow_include", own(&Server::allows_includes),
                "Whether jobs may `include` the server's files.")
      .optional("server.flink.home", own(&Server::flink_home),
                "The Flink that submits Flink SQL. Without it the server takes none, since such a job can do whatever "
                "the server's user can.")
      .optional("server.flink.address", own(&Server::flink_address),
                "The cluster for Flink SQL, if it is not the one that this Flink is set up for.")
      .optional("store.url", store(&Store::url),
                "A `jdbc:postgresql://` URL, to keep entities there and not in the data directory.")
      .optional("store.username", store(&Store::user), "Who logs in to the database of `store.url`.")
      .optional("store.password", store(&Store::password), "The password of `store.username`.")
      .optional("store.query_timeout", store(&Store::query_timeout), "How long a query of entities may take.")
      .optional(
          "store.retention", store(&Store::retention),
          "How long entities are kept, by service, such as `GenericMetricService: 30d`. It wins over a declaration.");
}

void declare_alerts(Declaration<Settings>& declaration) {
  using Alerts = Settings::Alerts;
  const auto own = [](auto member) { return inside(&Settings::alerts, member); };
  declaration
      .optional("alerts.checkpoint_interval", own(&Alerts::checkpoint_interval),
                "How often the alert service saves its state. A crash loses nothing in any case.")
      .optional("alerts.history", own(&Alerts::history), "How long the events of streams are kept for backtests.")
      .optional("alerts.history_size", own(&Alerts::history_size),
                "The most that the events for backtests take on disk.")
      .optional("alerts.max_state_bytes", own(&Alerts::state_cap), "The cap on the state of each query of a policy.")
      .optional("alerts.max_waiting", own(&Alerts::most_waiting), "The most alerts that wait for each publishment.")
      .between(1, 1'000'000)
      .optional("alerts.kafka.servers", own(&Alerts::kafka_servers),
                "The brokers of data sources and Kafka publishments that name none.")
      .optional("alerts.kafka.config", own(&Alerts::kafka_properties),
                "The properties of the client for `alerts.kafka.servers`, such as for TLS and SASL.")
      .optional("application.mailService.mailSmtpServer", own(&Alerts::mail_server),
                "The SMTP server of Email publishments that name none.")
      .optional("application.mailService.mailSmtpPort", own(&Alerts::mail_port),
                "The SMTP server's port: by default 25, 587 or 465, as `mailSmtpConn` says.")
      .between(1, UINT16_MAX)
      .optional("application.mailService.mailSmtpConn", own(&Alerts::mail_connection),
                "How to reach the SMTP server: `plaintext`, `tls` for STARTTLS, or `ssl`.")
      .optional("application.mailService.mailSmtpAuth", own(&Alerts::mail_logs_in),
                "Whether to log in to the SMTP server. By default, if there is a user.")
      .optional("application.mailService.mailSmtpUsername", own(&Alerts::mail_user), "Who logs in to the SMTP server.")
      .optional("application.mailService.mailSmtpPassword", own(&Alerts::mail_password),
                "The password of `mailSmtpUsername`.")
      .optional("application.mailService.caFile", own(&Alerts::mail_authority_file),
                "A PEM file with the certificate to trust for the SMTP server.")
      .optional("application.provider.dir", own(&Alerts::application_folders), "Folders with more applications.");
}

}  // namespace

Span Settings::span_of(std::string_view name) const {
  const config::Member* given = find_option(root, name);
  return given != nullptr ? given->key_span : Span();
}

Plugin settings_plugin() {
  using Receiver = Settings::Receiver;
  Declaration<Settings> declaration(
      Role::Settings, "settings",
      "The YAML file that `--settings` or `ERNE_SETTINGS` names. A value may hold `${NAME}`, "
      "from `-i` or the environment.");
  declaration
      .optional("seatunnel.engine.event-report-http.url", &Settings::report_url,
                "Where events are posted, as JSON arrays.")
      .optional("seatunnel.engine.event-report-http.headers", &Settings::report_headers,
                "More headers for the requests that post events.")
      .optional("seatunnel.engine.checkpoint.interval", inside(&Settings::defaults, &JobDefaults::checkpoint_interval),
                "The time between checkpoints, for a STREAMING job that sets none.")
      .optional("seatunnel.engine.checkpoint.timeout", inside(&Settings::defaults, &JobDefaults::checkpoint_timeout),
                "How long a checkpoint may take, for a job that does not say.")
      .optional("events.log", &Settings::logs_events, "Whether each event is written to standard error.")
      .choice("events.names", &Settings::event_names, {"short", "lifecycle"},
              "With lifecycle, the HTTP report says `LIFECYCLE_READER_OPEN` for `READER_OPEN`, as SeaTunnel 2.3 does.")
      .optional("events.flush_timeout", &Settings::flush_timeout,
                "How long the end of a job waits for handlers and lineage receivers.")
      .optional("events.max_waiting", &Settings::most_waiting,
                "The most events that wait for each handler and lineage receiver.")
      .between(1, 1'000'000)
      .optional("plugins", &Settings::plugins, "Settings for each handler plugin, under its name.")
      .optional("lineage.enable", inside(&Settings::defaults, &JobDefaults::lineage),
                "Whether a job without `lineage_enable` reports its lineage.")
      .optional("lineage.gravitino.address", inside(&Settings::gravitino, &Receiver::address),
                "A Gravitino server, such as `http://localhost:8090`.")
      .optional("lineage.gravitino.token", inside(&Settings::gravitino, &Receiver::token),
                "Gravitino's bearer token. Leave it out for simple authentication, which rejects one.")
      .optional("lineage.gravitino.namespace", inside(&Settings::gravitino, &Receiver::job_namespace),
                "The namespace of jobs in Gravitino, if it is not `lineage.namespace`.")
      .optional("lineage.url", inside(&Settings::receiver, &Receiver::address),
                "An OpenLineage receiver other than Gravitino. Without it, `OPENLINEAGE_URL`.")
      .optional("lineage.endpoint", &Settings::endpoint,
                "What is added to `lineage.url`: `api/v1/lineage` if it has no path.")
      .optional("lineage.token", inside(&Settings::receiver, &Receiver::token),
                "The bearer token for `lineage.url`. With `OPENLINEAGE_URL`, also `OPENLINEAGE_API_KEY`.")
      .optional("lineage.namespace", inside(&Settings::receiver, &Receiver::job_namespace),
                "The namespace of jobs. Without it, `OPENLINEAGE_NAMESPACE` or else `erne`.")
      .optional("lineage.job_per_output", &Settings::names_job_by_output,
                "Whether the job's name ends in the output's, for a receiver that keeps only a job's latest edges.")
      .optional("lineage.running_interval", &Settings::running_interval,
                "The time between RUNNING events. 0 sends none.")
      .choice("lineage.naming", inside(&Settings::naming, &lineage::Naming::style), {"openlineage", "streampark"},
              "Whose names datasets get.")
      .optional("lineage.aliases", &Settings::aliases,
                "A list of `namespace`, perhaps `name`, and the `as_namespace` or `as_name` that they become.")
      .optional("lineage.catalogs", &Settings::catalogs, "The type of each Flink catalog, by its name.")
      .optional("lineage.flink.native.listener.enable", &Settings::adds_flink_listener,
                "Whether Flink SQL jobs also get OpenLineage's listener, whose jar must be in the cluster's `lib`.")
      .example("events:\n  log: true\nlineage:\n  namespace: analytics");
  declare_server(declaration);
  declare_alerts(declaration);
  return declaration.done();
}

Settings load_settings(const std::optional<std::string>& file, const config::Variables& variables,
                       Severity unknown_option, Diagnostics& diagnostics, const config::Workplace& workplace) {
  Settings settings;
  const std::string path = file.value_or(workplace.environment("ERNE_SETTINGS").value_or(""));
  Result<Node> root =
      path.empty() && !file ? Node{.form = Node::Form::Object} : workplace.read(path).and_then(config::load_yaml);
  if (root && !root->is_object())
    root = error("bad-value", "expected settings, as lines of `name: value`").at(root->span);
  if (!diagnostics.accept(root)) return settings;
  const Plugin plugin = settings_plugin();
  std::vector<std::string> unused;
  set_aside_cluster_settings(*root, "", plugin.options, unused);
  if (!unused.empty())
    diagnostics.note(error("ignored-option",
                           "these settings of {} have no effect, since they are for SeaTunnel's cluster: {}", path,
                           join(unused)));
  fill_from_environment(*root, variables, workplace, diagnostics);
  bind_options(plugin.options, *root, {plugin.name, {}, unknown_option}, &settings, diagnostics);
  settings.root = std::move(*root);
  if (settings.defaults.checkpoint_interval == Milliseconds(0))
    diagnostics.fail(
        error("bad-value", "the interval cannot be zero").at(settings.span_of("seatunnel.engine.checkpoint.interval")));
  read_naming(settings, diagnostics);
  read_client_variables(settings, workplace);
  for (const Settings::Receiver* receiver : {&settings.gravitino, &settings.receiver})
    diagnostics.secrets.add(receiver->token);
  Settings::Server& server = settings.server;
  for (const auto& [name, token] : {std::pair{"ERNE_TOKEN", &server.token}, {"ERNE_READ_TOKEN", &server.read_token}}) {
    if (const std::string given = config::environment_variable(name).value_or(""); !given.empty()) *token = given;
  }
  for (const std::string* secret :
       {&server.token, &server.read_token, &settings.store.password, &settings.alerts.mail_password})
    diagnostics.secrets.add(*secret);
  if (server.basic_password != Settings::Server().basic_password) diagnostics.secrets.add(server.basic_password);
  for (const config::Member& header : settings.report_headers.value_or(Node()).members) {
    if (is_secret_name(header.key)) diagnostics.secrets.add(header.value.to_text());
  }
  return settings;
}

}  // namespace erne
