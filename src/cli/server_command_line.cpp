#include "cli/server_command_line.h"

#include "base/diagnostics.h"
#include "base/text.h"
#include "config/variables.h"
#include "launch/job_arguments.h"

namespace erne::cli {

void ServerCommandLine::respell(std::vector<std::string>& arguments) {
  if (arguments[0] != "run") return;
  for (const auto& [brief, full] : {std::pair{"-can", "--cancel-job"}, {"-cj", "--close-job"}, {"-cn", "--cluster"}})
    std::ranges::replace(arguments, std::string(brief), std::string(full));
}

void ServerCommandLine::add_address(CLI::App& command) {
  command.add_option("--server", address_.url, "The URL of erne serve; or set ERNE_SERVER. Its token is ERNE_TOKEN")
      ->type_name("URL");
  command.add_option("--ca-file", address_.authority_file, "The certificate to trust there")
      ->type_name("FILE")
      ->envname("ERNE_CA_FILE");
}

void ServerCommandLine::add_client_flags(CLI::App& run) {
  run_ = &run;
  CLI::Option* file = run.get_option("--config")->required(false);
  add_address(run);
  run.add_flag("--async", submit_.returns_at_once, "Submit the job to the server, print its id, and return");
  CLI::Option* id = run.add_option("--set-job-id", submit_.id, "Submit it with this id")->type_name("ID");
  CLI::Option* restore = run.add_option("-r,--restore", submit_.restored,
                                        "Start that job of the server again from its state, with -c or as it was")
                             ->type_name("ID")
                             ->excludes(id);
  run.add_option("--close-job", submit_.cancels_on_signal, "Whether Ctrl-C cancels a submitted job; also -cj")
      ->expected(0, 1)
      ->default_str("true");
  run.add_option("--cluster", "It has no effect, since --server names the server; also -cn")->type_name("NAME");
  std::vector<CLI::Option*> actions{
      run.add_flag("-l,--list", lists_, "List the server's jobs"),
      run.add_option("-j,--job-id", shown_, "Print one as JSON")->type_name("ID"),
      run.add_option("--metrics", measured_, "Print its metrics")->type_name("ID"),
      run.add_flag("--get_running_job_metrics", shows_running_metrics_, "Print those of all that run"),
      run.add_option("-s,--savepoint", saved_, "Stop jobs, so that they can be restored")->type_name("ID"),
      run.add_option("--cancel-job,--cancel", canceled_, "Cancel jobs; also -can")->type_name("ID")};
  for (CLI::Option* action : actions) {
    action->excludes(file, restore);
    for (const CLI::Option* earlier : actions_) action->excludes(earlier->get_name());
    actions_.push_back(action);
  }
}

void ServerCommandLine::add_query_command(CLI::App& app) {
  CLI::App* query = app.add_subcommand("query", "Ask a server's entity store");
  commands_["query"] = query;
  query->add_option("QUERY", query_.query, "Such as 'Host[@site=\"a\"]{*}', or 'Host?gb=site&function=count'")
      ->required();
  add_address(*query);
  for (const auto& [flag, parameter, value, doc] : std::initializer_list<std::array<const char*, 4>>{
           {"--start", "startTime", "TIME",
            "Milliseconds since 1970, or yyyy-MM-dd HH:mm:ss in UTC; 30 days before the end by default"},
           {"--end", "endTime", "TIME", "The first time that is too late; now by default"},
           {"--metric", "metricName", "NAME", "The metric, for GenericMetricService"},
           {"--page-size", "pageSize", "ROWS", "The most entities of a page"},
           {"--after", "startRowkey", "KEY", "Go on after this row"},
           {"--interval", "intervalmin", "MINUTES", "Turn an aggregate into time series with such buckets"},
           {"--top", "top", "GROUPS", "Keep the first so many"}})
    query->add_option(flag, query_.parameters[parameter], doc)->type_name(value);
  query->add_flag("--tree", query_.is_tree, "Add the totals of each level of groups");
  query->add_flag("--filter-if-missing", query_.drops_absent, "Let a row without a column fail every test of it");
  query->add_flag("--all", query_.reads_all_pages, "Read all pages");
  CLI::Option* format = query->add_option("--format", query_.format, "How it is printed")
                            ->check(CLI::IsMember({"table", "json", "csv"}))
                            ->capture_default_str();
  CLI::Option* json =
      query->add_flag_callback(
               "--json", [this] { query_.format = "json"; }, "The same as --format json")
          ->excludes(format);
  query->add_flag_callback(
           "--csv", [this] { query_.format = "csv"; }, "The same as --format csv")
      ->excludes(format, json);
  query
      ->add_flag_callback(
          "--raw-csv", [this] { std::tie(query_.format, query_.escapes_formulas) = std::pair("csv", false); },
          "CSV without the apostrophe that keeps a spreadsheet from running text as a formula")
      ->excludes(json);
}

void ServerCommandLine::add_live_commands(CLI::App& app) {
  CLI::App* top = app.add_subcommand("top", "Watch the steps of a server's running jobs");
  commands_["top"] = top;
  top->add_option("ID", top_.job, "Just this job");
  CLI::Option* once = top->add_flag("--once", top_.once, "Print them once, as without a terminal");
  CLI::Option* json = top->add_flag("--json", top_.json, "Print them once, as JSON");
  top->add_option("--interval", top_.seconds, "The time between looks; 1 by default")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.1, 3600.0))
      // NaN lies outside no range.
      ->check([](const std::string& given) { return to_lower(given).contains("nan") ? given + " is no number" : ""; })
      ->excludes(once, json);
  add_address(*top);

  CLI::App* tap = app.add_subcommand("tap", "Sample the rows of a job that runs on a server");
  commands_["tap"] = tap;
  tap->add_option("ID", tap_.job, "The job")->required();
  CLI::Option* step = tap->add_option("STEP", tap_.step, "A number, a block's id or an output; without it, list them");
  tap->add_option("--output", tap_.output, "Another output than the step's first")->type_name("LABEL")->needs(step);
  tap->add_option("-n,--rows", tap_.rows, "The most rows of a sample")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str()
      ->needs(step);
  tap->add_flag("--follow", tap_.follows, "Take a sample each second, until the job ends")->needs(step);
  tap->add_flag("--json", tap_.json, "Print each sample as a line of JSON");
  add_address(*tap);
}

void ServerCommandLine::add_commands(CLI::App& app, JobArguments& around) {
  const auto add_with_data = [&](const std::string& name, const std::string& summary) {
    CLI::App* command = app.add_subcommand(name, summary);
    commands_[name] = command;
    command->add_option("--data", serve_.data, "The server's data directory; erne-data by default")->type_name("DIR");
    add_surroundings(*command, around);
    return command;
  };
  CLI::App* serve = add_with_data("serve", "Run jobs and alert policies, and keep entities, behind a REST API");
  serve->add_option("--bind", serve_.bind, "127.0.0.1 by default; any address but loopback needs ERNE_TOKEN")
      ->type_name("ADDRESS");
  serve->add_option("--port", serve_.port, "8080 by default; 0 takes any")->check(CLI::Range(0, UINT16_MAX));
  serve->add_option("--tls-certificate", serve_.certificate, "Speak TLS, with this PEM file")->type_name("FILE");
  serve->add_option("--tls-key", serve_.key, "Its key")->type_name("FILE");
  serve->add_option("--apps", serve_.application_folders, "A folder with more applications")
      ->type_name("DIR")
      ->allow_extra_args(false);
  serve->add_flag("--demo", serve_.is_demo, "Start with made-up jobs, policies, alerts and lineage to look at");
  add_plugins_flag(*serve, around);

  CLI::App* jobs = app.add_subcommand("jobs", "List the jobs of a server");
  commands_["jobs"] = jobs;
  jobs->add_option("ID", shown_, "Print just this one, as JSON");
  jobs->add_flag("--json", json_, "Print JSON");
  add_address(*jobs);
  add_live_commands(app);
  add_query_command(app);
  alerts_.add_commands(app, std::bind_front(&ServerCommandLine::add_address, this));

  CLI::App* backup = add_with_data("backup", "Save a server's jobs and entities to one file, also while it runs");
  backup->add_option("FILE", backup_file_, "A new file")->required();
  add_address(*backup);
  add_with_data("restore", "Make a data directory from such a file")
      ->add_option("FILE", backup_file_, "The backup")
      ->required();
}

bool ServerCommandLine::needs_no_job() const {
  return submit_.restored ||
         std::ranges::any_of(actions_, [](const CLI::Option* action) { return action->count() > 0; });
}

std::optional<ExitStatus> ServerCommandLine::run(const JobArguments& job, bool wants_cluster) const {
  if (commands_.at("serve")->parsed()) return serve_command(serve_, job);
  if (commands_.at("backup")->parsed()) return backup_command(backup_file_, serve_, job, address_);
  if (commands_.at("restore")->parsed()) return restore_command(backup_file_, serve_, job);
  const std::string known = config::environment_variable("ERNE_SERVER").value_or("");
  const ServerAddress server{!address_.url.empty() ? address_.url
                             : !known.empty()      ? known
                                                   : std::string(kUsualServer),
                             config::environment_variable("ERNE_TOKEN").value_or(""), address_.authority_file};
  if (commands_.at("query")->parsed()) return query_command(server, query_);
  if (commands_.at("top")->parsed()) return top_command(server, top_);
  if (commands_.at("tap")->parsed()) return tap_command(server, tap_);
  if (const std::optional<ExitStatus> status = alerts_.run(server)) return status;
  if (shown_) return job_command(server, *shown_);
  if (lists_ || commands_.at("jobs")->parsed()) return jobs_command(server, json_ ? Style::Json : Style::Text);
  if (measured_) return job_command(server, *measured_, "metrics");
  if (shows_running_metrics_) return running_metrics_command(server);
  if (!saved_.empty() || !canceled_.empty())
    return stop_command(server, saved_.empty() ? canceled_ : saved_, !saved_.empty());
  if (!run_->parsed()) return std::nullopt;

  const bool is_local = run_->count("--master") > 0 && !wants_cluster;
  const bool submits = !address_.url.empty() || submit_.restored ||
                       (!is_local && (submit_.returns_at_once || submit_.id)) || (wants_cluster && !known.empty());
  if (submits && is_local)
    return report(error("usage", "--server and --restore are for a server, and -m local is not")
                      .with_help("a local job resumes with --state"),
                  kInvalid);
  for (const std::string flag : submits ? std::vector{"--state", "--settings", "--plugins", "--strict", "--cluster"}
                                        : std::vector{"--async", "--set-job-id", "--close-job", "--cluster"}) {
    if (run_->count(flag) == 0) continue;
    fmt::print(stderr, "{}",
               render(error("ignored-option", "{} has no effect, since the job runs {}", flag,
                            submits ? "on " + server.name() : "in this process"),
                      Severity::Warning));
  }
  return submits ? std::optional(submit_command(server, job, submit_)) : std::nullopt;
}

}  // namespace erne::cli
