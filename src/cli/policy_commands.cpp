#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "engine/local/local_host.h"
#include "policy/runtime/event_json.h"
#include "replay/replay.h"

namespace erne::cli {
namespace {

void warn(const Error& warning) { fmt::print(stderr, "{}", render(warning, Severity::Warning)); }

std::optional<replay::History> open_history(const PolicyArguments& arguments, const SourcePtr& policy, Host& host,
                                            Diagnostics& diagnostics) {
  const Result<Milliseconds> disorder = OptionType<Milliseconds>::read(config::Node::string(arguments.most_disorder));
  if (!diagnostics.accept(disorder)) return std::nullopt;
  replay::History::Request request{.time_column = arguments.time_column, .most_disorder = *disorder};
  for (const std::string& pair : arguments.streams) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos || equals == 0) {
      diagnostics.fail(error("usage", "--stream takes NAME=FILE"));
      return std::nullopt;
    }
    request.files.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return replay::History::open(request, policy, *find_plugin(all_plugins(), Role::Source, "LocalFile"), host,
                               diagnostics);
}

ExitStatus run_policy(const PolicyArguments& arguments, const policy::Plan& plan,
                      std::optional<replay::History>& history) {
  std::string out;
  replay::FiringSummary summary(plan);
  const auto runtime = policy::Runtime::create(plan, [&](const policy::Output& output) {
    if (arguments.summary) {
      summary.add(output);
      return;
    }
    policy::append_event_members(out += '{', plan.streams[output.stream], output.row, output.timestamp);
    if (!output.causes.is_null()) out.append(R"(,"causes":)").append(output.causes.text());
    out += "}\n";
  });
  const auto drain = [&] {
    for (const Error& warning : runtime->take_warnings()) warn(warning);
    return write_all(STDOUT_FILENO, std::exchange(out, {}), "standard output").and_then([&] {
      return runtime->status();
    });
  };
  const std::string events = arguments.events == "-" ? "/dev/stdin" : arguments.events;
  Result<Tally> tally = history
                            ? history->replay(plan, *runtime, drain)
                            : replay::replay_events(events, plan, *runtime, drain).transform([] { return Tally(); });
  if (!tally) return report(tally.error(), kFailed);
  tally->add(runtime->take_tally());
  tally->add("still waited in a batch, a delay or an output rate, which time had not ended",
             runtime->unreleased_rows());
  for (const auto& [fate, rows] : tally->counts()) fmt::print(stderr, "events that {}: {}\n", fate, with_commas(rows));
  return !arguments.summary ? kDone : print(arguments.json ? summary.as_json() : summary.as_text());
}

}  // namespace

ExitStatus policy_run_command(const PolicyArguments& arguments) {
  if (arguments.events.empty() && arguments.streams.empty())
    return report(error("usage", "there is nothing to replay")
                      .with_help("give --events FILE, or --stream NAME=FILE and --event-time COLUMN"),
                  kInvalid);
  const Result<SourcePtr> source = read_source(arguments.policy);
  if (!source) return report(source.error(), kInvalid);
  LocalHost host({[](std::string_view /*text*/) { return Status(); }, warn});
  Diagnostics diagnostics;
  std::optional<replay::History> history =
      arguments.streams.empty() ? std::nullopt : open_history(arguments, *source, host, diagnostics);
  policy::CompileOptions options{.with_causes = arguments.causes};
  if (history) options.given = history->streams();
  const std::optional<policy::Plan> plan =
      diagnostics.errors() == 0 ? policy::compile(*source, options, diagnostics) : std::nullopt;
  if (std::error_code code;
      !arguments.events.empty() && arguments.events != "-" && !fs::exists(fs::status(arguments.events, code)))
    diagnostics.fail(file_error("open", arguments.events, code));
  fmt::print(stderr, "{}", diagnostics.render());
  return plan && diagnostics.errors() == 0 ? run_policy(arguments, *plan, history) : kInvalid;
}

}  // namespace erne::cli
