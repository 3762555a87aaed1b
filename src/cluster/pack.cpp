#include "cluster/pack.h"

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "cluster/fitness.h"
#include "engine/hosted/wire.h"

ERNE_WIRE_MEMBERS(erne::JobArguments, file, variables, state_directory, name, strict, settings, plugin_directories,
                  connects, engine, properties);
ERNE_WIRE_MEMBERS(erne::cluster::Pack, version, arguments, directory, environment, files, outline, job_id, run_number,
                  is_followed);

namespace erne::cluster {
namespace {

std::vector<std::string> outline_of(const Job& job) {
  const bool columns_change = std::ranges::any_of(
      job.stages, [](const Stage& stage) { return stage.source() != nullptr && stage.source()->changes_schema(); });
  std::vector<std::string> lines;
  for (const Stage& stage : job.stages) {
    std::string& line = lines.emplace_back(stage.id);
    for (const TablePtr& table : stage.tables)
      line += fmt::format(" {}({})", table->path, columns_change ? "" : describe_fields(table->fields));
  }
  return lines;
}

void record_reading(LoadedJob& loaded, const std::shared_ptr<Pack>& pack) {
  const auto note = [pack](const std::string& path, Result<SourcePtr> read) {
    if (read && *read) pack->files[path] = (*read)->text;
    return read;
  };
  loaded.workplace = {[pack](const std::string& name) {
                        std::optional<std::string> value = config::environment_variable(name);
                        if (value) pack->environment[name] = *value;
                        return value;
                      },
                      [note](const fs::path& path) { return note(path, read_source(path)); }, pack->directory};
  loaded.includer = [note](const std::string& path) { return note(path, config::include_from_disk(path)); };
}

void replay_reading(LoadedJob& loaded, const Pack& pack) {
  loaded.includer = [&pack](const std::string& path) -> Result<SourcePtr> {
    const auto found = pack.files.find(path);
    return found != pack.files.end() ? std::make_shared<const SourceText>(path, found->second) : nullptr;
  };
  loaded.workplace = {[&pack](const std::string& name) {
                        return pack.environment.contains(name) ? std::optional(pack.environment.at(name))
                                                               : std::nullopt;
                      },
                      [find = loaded.includer](const fs::path& path) -> Result<SourcePtr> {
                        ERNE_ASSIGN(SourcePtr file, find(path));
                        if (file) return file;
                        return error("missing-file", "{} did not come along with the job", path.string());
                      },
                      pack.directory};
}

/// Fills in the site from its pack's arguments.
bool plan(Site& site, LoadedJob& loaded, Diagnostics& diagnostics) {
  const JobArguments& arguments = site.pack.arguments;
  loaded.read_settings(arguments, diagnostics);
  loaded.read_job(arguments, false, diagnostics);
  if (!loaded.job || diagnostics.errors() > 0) return false;
  site.settings = std::move(loaded.settings);
  Job& job = site.deployment.job = std::move(*loaded.job);
  set_properties(arguments, job.properties, diagnostics.secrets, diagnostics);
  site.layout.engine = arguments.engine;
  site.deployment.secrets = diagnostics.secrets;
  site.deployment.topology = fit_job(job, site.layout, diagnostics);
  return diagnostics.errors() == 0;
}

}  // namespace

std::string Pack::encode() const { return hosted::wire::encode(*this); }

Result<Pack> Pack::decode(std::string_view bytes) {
  if (const std::string_view version = Deserializer(bytes).text(); version != ERNE_VERSION)
    return error("version-mismatch", "this job was packed by Erne {}, and the library here is of {}", quote(version),
                 ERNE_VERSION)
        .with_help("install the same release on all machines, or leave ERNE_NATIVE unset there");
  return hosted::wire::decode<Pack>(bytes, "the packed job");
}

std::shared_ptr<Site> pack_job(JobArguments arguments, std::function<void(const std::string&)> say,
                               Diagnostics& diagnostics) {
  std::error_code ignored;
  const fs::path here = fs::current_path(ignored);
  const std::vector<fs::path> plugins = plugin_directories(arguments);
  arguments.plugin_directories.clear();
  for (const fs::path& directory : plugins) arguments.plugin_directories.push_back(here / directory);
  if (arguments.state_directory) arguments.state_directory = (here / *arguments.state_directory).lexically_normal();
  const auto pack = std::make_shared<Pack>(ERNE_VERSION, std::move(arguments), here);
  pack->job_id = random_bits() >> 1U;
  LoadedJob loaded{.say = std::move(say)};
  record_reading(loaded, pack);
  auto site = std::make_shared<Site>(*pack);
  if (!plan(*site, loaded, diagnostics)) return nullptr;
  site->pack = *pack;
  site->pack.outline = outline_of(site->deployment.job);
  return site;
}

Result<std::shared_ptr<Site>> unpack_job(std::string_view pack, size_t parallelism, size_t key_groups) {
  auto site = std::make_shared<Site>();
  ERNE_ASSIGN(site->pack, Pack::decode(pack));
  site->layout = {.parallelism = std::clamp<size_t>(parallelism, 1, kMostParallelism), .key_groups = key_groups};
  site->deployment.job_id = site->pack.job_id;
  LoadedJob loaded;
  replay_reading(loaded, site->pack);
  Diagnostics diagnostics;
  if (!plan(*site, loaded, diagnostics)) {
    const Error& first = std::ranges::find(diagnostics.all(), Severity::Error, &Diagnostic::severity)->detail;
    Error failure =
        error(first.code, "{}", diagnostics.secrets.masked(first.message))
            .with_help("this was found on a machine of the cluster, which must see the same files and servers");
    if (first.span.source) failure.message += fmt::format(" ({})", place_text(first.span));
    failure.transient = diagnostics.may_pass();
    return failure;
  }
  const std::vector<std::string> outline = outline_of(site->deployment.job);
  const auto [here, there] = std::ranges::mismatch(outline, site->pack.outline);
  if (here == outline.end() && there == site->pack.outline.end()) return site;
  return error("plan-changed", "when the job was submitted it had {}, and a machine of the cluster now finds {}",
               there != site->pack.outline.end() ? *there : "no more blocks",
               here != outline.end() ? *here : "no more blocks")
      .with_help("give the source a `schema`, or name its tables, and submit the job again");
}

}  // namespace erne::cluster
