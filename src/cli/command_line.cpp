#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text.h"
#include "cli/cluster_commands.h"
#include "cli/completion.h"
#include "cli/server_command_line.h"
#include "cli/submit_command_line.h"
#include "cluster/state.h"
#include "launch/job_arguments.h"

namespace erne::cli {
namespace {

struct Arguments {
  JobArguments job;
  std::string state_directory;
  bool only_check = false;
  std::string master = "local";
  std::vector<std::string> words;
  bool json = false;
  bool markdown = false;
  bool mermaid = false;
  LineageArguments lineage;
  SubmitCommandLine submit;
  PolicyArguments policy;
  InitArguments init;
  size_t rows = 10;
  bool json_schema = false;
  bool connects = false;
  std::string shell;
  ServerCommandLine server;
  ClusterArguments cluster;
};

CLI::App* add_job_command(CLI::App& app, const std::string& name, const std::string& summary, JobArguments& job) {
  CLI::App* command = app.add_subcommand(name, summary);
  add_job_flags(*command, job);
  return command;
}

void add_seatunnel_flags(CLI::App& run, Arguments& arguments) {
  add_name_flag(run, arguments.job);
  run.add_flag("--check", arguments.only_check, "The same as erne check");
  run.add_option("-m,-e,--master,--deploy-mode", arguments.master,
                 "With cluster and ERNE_SERVER, the job runs on that server")
      ->transform(CLI::IsMember({"local", "cluster"}, CLI::ignore_case));
}

void add_engine_flag(CLI::App& command, JobArguments& job) {
  command
      .add_option_function<std::string>(
          "--engine",
          [&job](const std::string& name) {
            job.engine = static_cast<Engine>(std::ranges::find(kEngineNames, name) - kEngineNames.begin());
          },
          "Where the job runs")
      ->transform(CLI::IsMember(std::vector<std::string>(kEngineNames.begin(), kEngineNames.end()), CLI::ignore_case));
}

void add_cluster_flags(CLI::App& run, Arguments& given) {
  run.add_option("--address", given.cluster.address,
                 "Flink's HOST:PORT or URL, or Spark's master; by default what FLINK_HOME or SPARK_HOME is set up for")
      ->type_name("ADDRESS");
  run.add_option("-D,--property", given.job.properties, "A property of Flink or Spark; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  run.add_option("--from-savepoint", given.cluster.savepoint, "Start the job on Flink from this savepoint")
      ->type_name("PATH");
}

/// Refuses the flags that the job's engine has no use for.
Status check_engine_flags(const CLI::App& run, const JobArguments& job) {
  const std::vector<std::string> of_server{"--server",    "--restore", "--set-job-id",
                                           "--close-job", "--cluster", "--master"};
  std::vector<std::string> unfit =
      job.engine == Engine::Local ? std::vector<std::string>{"--address", "--property"} : of_server;
  if (job.engine != Engine::Flink) unfit.emplace_back("--from-savepoint");
  if (job.engine == Engine::Spark) unfit.insert(unfit.end(), {"--async", "--ca-file"});
  for (const std::string& flag : unfit) {
    if (run.count(flag) > 0)
      return error("usage", "{} does not go with --engine {}", flag, kEngineNames[static_cast<size_t>(job.engine)])
          .with_help(flag == "--master" ? "--address names the cluster" : "`erne run --help` shows the usage");
  }
  return {};
}

/// Nothing if the job runs in this process, or on a server.
std::optional<ExitStatus> run_elsewhere(const CLI::App& run, Arguments& given) {
  if (const Status fits = check_engine_flags(run, given.job); !fits) return report(fits.error(), kInvalid);
  if (const Status fits = given.job.state_directory
                              ? cluster::check_engine_of_state(*given.job.state_directory, given.job.engine)
                              : Status();
      !fits)
    return report(fits.error(), kFailed);
  if (given.job.engine == Engine::Local || given.job.file.empty()) return std::nullopt;
  given.cluster.detaches = run.count("--async") > 0;
  if (run.count("--ca-file") > 0) given.cluster.authority_file = run.get_option("--ca-file")->as<std::string>();
  return run_on_cluster(given.job, given.cluster);
}

void add_policy_command(CLI::App& app, PolicyArguments& policy) {
  CLI::App* run = app.add_subcommand("policy", "Work with a policy on its own")
                      ->require_subcommand(1)
                      ->add_subcommand("run", "Replay events or history, and print what the policy inserts");
  run->add_option("POLICY", policy.policy, "A file of SiddhiQL")->required();
  CLI::Option* events =
      run->add_option("--events", policy.events, R"(Lines of {"stream", "timestamp", "data"}; - is standard input)")
          ->type_name("FILE");
  CLI::Option* stream =
      run->add_option("--stream", policy.streams, "JSON Lines, CSV or Parquet, as one stream; may be repeated")
          ->type_name("NAME=FILE")
          ->allow_extra_args(false)
          ->excludes(events);
  stream->needs(run->add_option("--event-time", policy.time_column, "The column of those files that gives the time")
                    ->type_name("COLUMN")
                    ->needs(stream));
  run->add_option("--max-out-of-order", policy.most_disorder, "How far a row may be behind in its file, such as 5s")
      ->type_name("TIME")
      ->needs(stream);
  CLI::Option* summary = run->add_flag("--summary", policy.summary, "Print only how often each query fired, and when");
  run->add_flag("--json", policy.json, "Print that summary as JSON")->needs(summary);
  run->add_flag("--causes", policy.causes, "Add to each result of a pattern the events of its match")
      ->excludes(summary);
}

const CLI::App* add_lineage_command(CLI::App& app, Arguments& given) {
  CLI::App* show = app.add_subcommand("lineage", "Work with the lineage of a job, a Flink plan or Flink SQL")
                       ->require_subcommand(1)
                       ->add_subcommand("show", "Print the inputs of each output");
  CLI::App* what = show->add_option_group("What")->require_option(1);
  what->add_option("-c,--config", given.job.file, "A job file")->type_name("FILE");
  what->add_option("--flink-plan", given.lineage.flink_plan, "What COMPILE PLAN of Flink 1.20 or 2.x wrote")
      ->type_name("FILE");
  what->add_option("--flink-sql", given.lineage.flink_sql, "SQL for the Flink of FLINK_HOME to plan")
      ->type_name("FILE");
  add_surroundings(*show, given.job);
  show->add_flag("--mermaid", given.mermaid, "Print a Mermaid flowchart")
      ->excludes(show->add_flag("--json", given.json, "Print JSON"));
  return show;
}

const CLI::App* add_init_command(CLI::App& app, InitArguments& given) {
  CLI::App* init = app.add_subcommand("init", "Write a starter job");
  init->add_option("FILE", given.file, "A new file; - is standard output")->capture_default_str();
  CLI::Option* source =
      init->add_option("--source", given.source, "Its source")->type_name("SOURCE")->capture_default_str();
  init->add_option("--from", given.data, "A data file to read, in place of that")->type_name("FILE")->excludes(source);
  init->add_option("--sink", given.sink, "Its sink")->type_name("SINK")->capture_default_str();
  return init;
}

const CLI::App* add_describe_command(CLI::App& app, Arguments& given) {
  CLI::App* describe =
      app.add_subcommand("describe", "Print the options of a plugin, of env or of settings, or the functions of Sql");
  describe->add_option("NAME", given.words, "A plugin, a role, or both: describe sink LocalFile; or functions")
      ->type_name("PLUGIN");
  CLI::Option* json = describe->add_flag("--json", given.json, "Print JSON");
  CLI::Option* markdown = describe->add_flag("--markdown", given.markdown, "Print Markdown")->excludes(json);
  describe->add_flag("--json-schema", given.json_schema, "Print the JSON Schema of job files")
      ->excludes(json, markdown, "NAME");
  return describe;
}

/// `seatunnel.sh` has no commands, so its arguments mean `run`.
void imply_run(std::vector<std::string>& arguments) {
  constexpr std::array<std::string_view, 5> kOwnFlags{"-h", "--help", "-v", "-V", "--version"};
  if (!arguments.empty() && arguments[0].starts_with('-') && !std::ranges::contains(kOwnFlags, arguments[0]))
    arguments.insert(arguments.begin(), "run");
}

/// Arguments that were not understood are named and not shown, since one may be half of a secret.
Error explain_failure(const CLI::App& app, const CLI::ParseError& failure) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands()[0];
  const std::string usage =
      fmt::format("`erne {}--help` shows the usage", command == &app ? "" : app.get_subcommands()[0]->get_name() + " ");
  const std::vector<std::string> extras = app.remaining(true);
  if (extras.empty()) return error("usage", "{}", failure.what()).with_help(usage);
  std::vector<std::string> known;
  for (const CLI::App* below : command->get_subcommands({})) known.push_back(below->get_name());
  if (!extras[0].starts_with('-') && known.empty())
    return error("usage", "there is an argument too many")
        .with_help("each variable needs its own -i, and a value with spaces needs quotes");
  for (const CLI::Option* option : command->get_options()) known.push_back(option->get_name());
  const std::string name = extras[0].substr(0, extras[0].find('='));
  return error("usage", "there is no {} `{}`", name.starts_with('-') ? "flag" : "command", name)
      .with_help(usage)
      .with_help(did_you_mean(name, known));
}

}  // namespace

int run_command_line(std::vector<std::string> arguments) {
  Arguments given;
  CLI::App app("Erne moves event streams exactly once, and watches them with alert policies.", "erne");
  app.set_version_flag("-V,-v,--version", "erne " ERNE_VERSION);
  app.require_subcommand(1);
  app.footer("Exit status: 0 done, 1 the job failed, 2 the job, policy or command line is invalid.");
  CLI::App* run = add_job_command(app, "run", "Run a job", given.job);
  add_seatunnel_flags(*run, given);
  add_cluster_flags(*run, given);
  given.server.add_client_flags(*run);
  CLI::App* check = add_job_command(app, "check", "Report every mistake in a job, and run nothing", given.job);
  check->add_flag("--connect", given.connects, "Also try the databases and brokers, and change nothing there");
  CLI::App* explain = add_job_command(app, "explain", "Print the plan of a job", given.job);
  for (CLI::App* command : {run, check, explain}) add_engine_flag(*command, given.job);
  CLI::App* preview =
      add_job_command(app, "preview", "Print the first rows at each step of a job, and touch no sink", given.job);
  for (const char* name : {"--state", "--plugins"}) preview->remove_option(preview->get_option(name));
  preview->add_option("-n,--rows", given.rows, "How many")->check(CLI::Range(1, 100'000))->capture_default_str();
  preview->add_flag("--json", given.json, "Print JSON");
  const CLI::App* init = add_init_command(app, given.init);
  CLI::App* list = app.add_subcommand("list", "List the sources, transforms and sinks");
  list->add_flag("--json", given.json, "Print JSON");
  const CLI::App* describe = add_describe_command(app, given);
  CLI::App* state = app.add_subcommand("state", "Show what a state directory holds");
  state->add_option("DIR,--state", given.state_directory, "The directory that --state named")->required();
  state->add_flag("--json", given.json, "Print JSON");
  const CLI::App* lineage = add_lineage_command(app, given);
  add_policy_command(app, given.policy);
  CLI::App* test = app.add_subcommand("test", "Run files of tests for jobs and policies");
  test->add_option("FILE", given.words, "Each gives rows or events, and the results that they must have")->required();
  given.submit.add_commands(app, given.job);
  given.server.add_commands(app, given.job);
  CLI::App* completion = app.add_subcommand("completion", "Print the script that completes these commands in a shell");
  completion->add_option("SHELL", given.shell, "The shell")->required()->check(CLI::IsMember({"bash", "zsh", "fish"}));

  if (arguments.empty()) {
    fmt::print(stderr, "{}", app.help());
    return kInvalid;
  }
  if (arguments[0] == kCompleteCommand) return print(completions(app, std::span(arguments).subspan(1)));
  imply_run(arguments);
  ServerCommandLine::respell(arguments);
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
    if (run->parsed() && given.job.file.empty() && !given.server.needs_no_job()) throw CLI::RequiredError("--config");
  } catch (const CLI::ParseError& failure) {
    return failure.get_exit_code() == 0 ? app.exit(failure) : report(explain_failure(app, failure), kInvalid);
  }

  const Style style = given.json       ? Style::Json
                      : given.markdown ? Style::Markdown
                      : given.mermaid  ? Style::Mermaid
                                       : Style::Text;
  if (const std::optional<ExitStatus> status =
          run->parsed() && !given.only_check ? run_elsewhere(*run, given) : std::nullopt)
    return *status;
  if (const std::optional<ExitStatus> status =
          given.only_check ? std::nullopt : given.server.run(given.job, given.master == "cluster"))
    return *status;
  if (const std::optional<ExitStatus> status = given.submit.run(given.job)) return *status;
  if (given.master == "cluster")
    fmt::print(stderr, "{}",
               render(error("ignored-option", "Erne has no cluster of its own, so the job runs in this process")
                          .with_help("--server or ERNE_SERVER sends it to `erne serve`"),
                      Severity::Note));
  if (check->parsed() || given.only_check) return check_command(given.job, given.connects);
  if (run->parsed()) return run_command(given.job);
  if (explain->parsed()) return explain_command(given.job);
  if (lineage->parsed()) return lineage_command(given.job, given.lineage, style);
  if (state->parsed()) return state_command(given.state_directory, style);
  if (list->parsed()) return list_command(style);
  if (describe->parsed()) return given.json_schema ? print(job_schema()) : describe_command(given.words, style);
  if (preview->parsed()) return preview_command(given.job, given.rows, style);
  if (init->parsed()) return init_command(given.init);
  if (completion->parsed()) return print(completion_script(given.shell));
  return test->parsed() ? test_command(given.words) : policy_run_command(given.policy);
}

}  // namespace erne::cli
