#include <fcntl.h>

#include "base/text.h"
#include "cli/demo.h"
#include "cli/held_signals.h"
#include "cli/job_loading.h"
#include "cli/server_commands.h"
#include "data/number_text.h"
#include "server/api/access.h"
#include "server/api/server.h"
#include "server/data/backup.h"

namespace erne::cli {
namespace {

/// Tells the user of all mistakes, and gives nothing if there was one.
std::optional<server::ServerSetup> load_setup(const ServeArguments& arguments, const JobArguments& around, bool listens,
                                              Terminal& terminal) {
  Diagnostics diagnostics;
  LoadedJob loaded;
  // A misspelled setting might leave the server open.
  JobArguments strict = around;
  strict.strict = true;
  loaded.read_settings(strict, diagnostics);
  Settings::Server& own = loaded.settings.server;
  own.bind = arguments.bind.value_or(own.bind);
  own.port = arguments.port.value_or(own.port);
  own.data = arguments.data.value_or(own.data);
  own.certificate = arguments.certificate.value_or(own.certificate);
  own.key = arguments.key.value_or(own.key);
  std::ranges::copy(arguments.application_folders, std::back_inserter(loaded.settings.alerts.application_folders));
  if (listens) server::check_server_settings(loaded.settings, diagnostics);
  if (arguments.is_demo)
    check_demo_settings(loaded.settings, arguments.data.has_value(), !plugin_directories(around).empty(), diagnostics);
  server::StorePlan store = server::StorePlan::of(loaded.settings, diagnostics);
  terminal.secrets = diagnostics.secrets;
  terminal.say(diagnostics.render());
  if (diagnostics.errors() > 0) return std::nullopt;
  const SourcePtr file = loaded.settings.root.span.source;
  return server::ServerSetup{std::move(loaded.settings),
                             diagnostics.secrets,
                             std::move(store),
                             {all_plugins().begin(), all_plugins().end()},
                             plugin_directories(around),
                             file ? std::optional<fs::path>(file->name) : std::nullopt,
                             [&](const Error& warning) { terminal.say(render(warning, Severity::Warning)); }};
}

ExitStatus tell_outcome(Terminal& terminal, const Result<server::BackupSummary>& summary, std::string_view done,
                        const std::string& place) {
  if (!summary) {
    terminal.say(render(summary.error()));
    return kFailed;
  }
  terminal.say(
      fmt::format("{} {}, {} and {} {} to {}{}\n", done, counted(summary->jobs, "job"), counted(summary->types, "type"),
                  with_commas(summary->entities), summary->entities == 1 ? "entity" : "entities", place,
                  summary->expired > 0 ? fmt::format("; {} more had expired", with_commas(summary->expired)) : ""));
  return kDone;
}

/// The server writes it into its own directory, from where it is moved.
Result<server::BackupSummary> back_up_running(const fs::path& data, const fs::path& file, ServerAddress address) {
  if (address.url.empty()) {
    ERNE_ASSIGN(const std::string url, read_file(server::DataDirectory::address_file(data), 4096));
    address.url = trim(url);
  }
  ERNE_ASSIGN(const config::Node reply,
              ServerClient(address).ask({.method = "POST", .target = "/backup", .patience = std::chrono::hours(9)}));
  const fs::path written = data / "backups" / fs::path(text_in(reply, "file")).filename();
  std::error_code code;
  fs::rename(written, file, code);
  if (code == std::errc::cross_device_link) fs::copy_file(written, file, code);
  if (code) return file_error("create", file, code).with_help("the backup is still in " + written.string());
  ERNE_TRY(File::open(file, O_RDONLY).and_then(&File::sync));
  ERNE_TRY(sync_directory(fs::absolute(file).parent_path()));
  ERNE_TRY(remove_tree(written));
  const auto count = [&](std::string_view name) {
    return static_cast<uint64_t>(parse_integer(text_in(reply, name)).value_or(0));
  };
  return server::BackupSummary{count("jobs"), count("types"), count("entities")};
}

/// Until a signal comes, or the demo fails.
Status keep_serving(server::Server& running, Demo* demo, const HeldSignals& signals, Terminal& terminal) {
  if (demo != nullptr) {
    ERNE_TRY(demo->populate(running.url()));
    terminal.say("This is a demo: its web shop is made up, and all its data is removed when it stops\n");
  }
  terminal.say(fmt::format("The console is at {}/\n", running.url()));
  while (!signals.wait(std::chrono::seconds(1))) {
    running.tend();
    if (demo != nullptr) ERNE_TRY(demo->advance());
  }
  return {};
}

/// Whether each job got to a last checkpoint.
bool stop_serving(server::Server& running, const HeldSignals& signals) {
  running.begin_to_stop();
  const auto begun = std::chrono::steady_clock::now();
  for (running.tend(); !running.has_stopped(); running.tend()) {
    const auto waited = std::chrono::steady_clock::now() - begun;
    if ((signals.wait(Milliseconds(20)) && waited >= std::chrono::seconds(1)) || waited >= std::chrono::seconds(30))
      return false;
  }
  return true;
}

}  // namespace

ExitStatus serve_command(const ServeArguments& arguments, const JobArguments& around) {
  Terminal terminal;
  std::optional<server::ServerSetup> setup = load_setup(arguments, around, true, terminal);
  if (!setup) return kInvalid;
  const HeldSignals signals;
  Result<std::unique_ptr<Demo>> demo = arguments.is_demo ? Demo::prepare(*setup) : std::unique_ptr<Demo>();
  const std::string data = setup->settings.server.data;
  const std::string bind = setup->settings.server.bind;
  Result<std::unique_ptr<server::Server>> started =
      demo.and_then([&](const auto& /*prepared*/) { return server::Server::start(std::move(*setup)); });
  if (!started) {
    terminal.say(render(started.error()));
    return kFailed;
  }
  server::Server& running = **started;
  terminal.say(fmt::format("Serving {}{} with the data in {}\n", running.url(),
                           server::is_loopback(bind) ? "" : fmt::format(" (bound to {})", bind), data));
  const Status served = keep_serving(running, demo->get(), signals, terminal);
  if (!served) terminal.say(render(served.error()));
  terminal.say(*demo ? "Stopping the demo, and removing its data\n"
                     : "Stopping each job at a last checkpoint; another signal ends the server without it\n");
  const bool has_stopped = stop_serving(running, signals);
  if (has_stopped) {
    started->reset();
  } else if (!*demo) {
    terminal.say("Ended without a last checkpoint; the jobs go on from the one before\n");
  }
  demo->reset();
  // A handler plugin may still be busy, so no destructor of the process may run.
  if (has_stopped) std::fflush(nullptr);
  std::_Exit(has_stopped && served ? kDone : kFailed);
}

ExitStatus backup_command(const std::string& file, const ServeArguments& arguments, const JobArguments& around,
                          ServerAddress server) {
  Terminal terminal;
  const std::optional<server::ServerSetup> setup = load_setup(arguments, around, false, terminal);
  if (!setup) return kInvalid;
  const fs::path path = setup->settings.server.data;
  std::error_code ignored;
  if (fs::exists(file, ignored))
    return report(error("exists", "{} exists already", file).with_help("name a new file"), kInvalid);
  if (!fs::exists(server::DataDirectory::format_file(path), ignored))
    return report(error("no-state", "{} is not a data directory", path.string())
                      .with_help("name that of `erne serve` with --data"),
                  kInvalid);
  const Result<server::DataDirectory> data = server::DataDirectory::open(path, setup->store);
  server.token = setup->settings.server.token;
  return tell_outcome(terminal,
                      data                                      ? write_backup(*data, file)
                      : data.error().code == server::kDataInUse ? back_up_running(path, file, server)
                                                                : Error(data.error()),
                      "Saved", file);
}

ExitStatus restore_command(const std::string& file, const ServeArguments& arguments, const JobArguments& around) {
  Terminal terminal;
  const std::optional<server::ServerSetup> setup = load_setup(arguments, around, false, terminal);
  if (!setup) return kInvalid;
  const std::string& data = setup->settings.server.data;
  return tell_outcome(terminal, server::restore_backup(file, data, setup->store), "Restored", data);
}

}  // namespace erne::cli
