#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"

namespace erne::cli {
namespace {

Result<const Plugin*> plugin_named(Role role, const std::string& name) {
  if (const Plugin* plugin = find_plugin(all_plugins(), role, name)) return plugin;
  std::vector<std::string> names;
  for (const Plugin& plugin : all_plugins()) {
    if (plugin.role == role) names.push_back(plugin.name);
  }
  return error("unknown-plugin", "there is no {} called `{}`", kRoleNames[static_cast<size_t>(role)], name)
      .with_help(suggest(name, names));
}

std::string block_of(const Plugin& plugin, const std::string& options) {
  return fmt::format("  # {0}\n  # `erne describe {1} {2}` lists its options.\n  {2} {{\n    {3}\n  }}\n",
                     plugin.summary, kRoleNames[static_cast<size_t>(plugin.role)], plugin.name,
                     replace_all(options, "\n", "\n    "));
}

/// Its columns are left to be inferred.
Result<std::string> options_for_reading(const std::string& path) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kFormats{{{".csv", "csv"},
                                                                                   {".tsv", "csv"},
                                                                                   {".json", "json"},
                                                                                   {".jsonl", "json"},
                                                                                   {".ndjson", "json"},
                                                                                   {".parquet", "parquet"},
                                                                                   {".orc", "orc"},
                                                                                   {".txt", "text"},
                                                                                   {".log", "text"}}};
  std::string name = to_lower(path);
  std::string packing;
  for (const std::string_view suffix : {".gz", ".zst", ".zip", ".tar"}) {
    if (!name.ends_with(suffix)) continue;
    name.resize(name.size() - suffix.size());
    if (suffix == ".zip" || suffix == ".tar") packing = fmt::format("\narchive_compress_codec = {}", suffix.substr(1));
  }
  for (const auto& [suffix, format] : kFormats) {
    if (name.ends_with(suffix) && !path.contains("${"))
      return fmt::format("path = {}\nfile_format_type = {}{}", json_string(path), format, packing);
  }
  return error("usage", "the name of {} does not show its format", path)
      .with_help("use --source LocalFile, and fill in the job");
}

Result<std::string> starter_job(const InitArguments& arguments) {
  ERNE_ASSIGN(const Plugin* source, plugin_named(Role::Source, arguments.data ? "LocalFile" : arguments.source));
  ERNE_ASSIGN(const Plugin* sql, plugin_named(Role::Transform, "Sql"));
  ERNE_ASSIGN(const Plugin* sink, plugin_named(Role::Sink, arguments.sink));
  ERNE_ASSIGN(const std::string reading, arguments.data ? options_for_reading(*arguments.data) : source->example);
  std::string sinks = block_of(*sink, sink->example);
  if (sink->example.contains("plugin_input = files")) {
    ERNE_ASSIGN(const Plugin* files, plugin_named(Role::Sink, "LocalFile"));
    sinks.insert(0, block_of(*files, files->example + "\ncommitted_output = files"));
  }
  return fmt::format(
      "env {{\n  job.mode = BATCH\n  parallelism = 1\n}}\n\nsource {{\n{}}}\n\ntransform {{\n{}}}\n\nsink {{\n{}}}\n",
      block_of(*source, reading), block_of(*sql, R"(query = "select * from dual")"), sinks);
}

}  // namespace

ExitStatus init_command(const InitArguments& arguments) {
  const Result<std::string> job = starter_job(arguments);
  if (!job) return report(job.error(), kInvalid);
  if (arguments.file == "-") return print(*job);
  if (to_lower(arguments.file).ends_with(".json"))
    return report(error("usage", "a starter job is HOCON, so its name cannot end in .json"), kInvalid);
  const Descriptor file(::open(arguments.file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0)
    return report(system_error("create " + arguments.file).with_help("name a new file, or - to print the job"),
                  kInvalid);
  if (const Status written = write_all(file.get(), *job, arguments.file); !written)
    return report(written.error(), kFailed);
  fmt::print(stderr, "Wrote {0}. Try `erne preview -c {0}`, and then `erne run -c {0}`\n", arguments.file);
  return kDone;
}

}  // namespace erne::cli
