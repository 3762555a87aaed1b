#include <set>

#include "app/provider.h"
#include "base/embedded.h"
#include "base/text.h"
#include "config/yaml.h"
#include "event/plugin_loader.h"

namespace erne {
EmbeddedFiles app_files();
}

namespace erne::app {
namespace {

class ProviderLoader {
 public:
  void add_text(const SourcePtr& source) {
    const Result<config::Node> root = config::load_yaml(source);
    if (!root) {
      fail(source->name, fmt::format("{}: {}", root.error().span.source ? place_text(root.error().span) : source->name,
                                     root.error().message));
      return;
    }
    for (const config::Node& descriptor : root->is_list() ? root->items : std::span(&*root, 1))
      add(alert::json_of(descriptor), source->name);
  }

  void add_folder(const fs::path& folder, bool only_libraries) {
    std::set<fs::path> files;
    std::error_code code;
    for (fs::directory_iterator entry(folder, code); !code && entry != fs::directory_iterator();
         entry.increment(code)) {
      if (!entry->path().filename().native().starts_with('.')) files.insert(entry->path());
    }
    // A directory of plugins that cannot be listed is reported by each job.
    if (code && !only_libraries) fail(folder, file_error("list the applications in", folder, code).message);
    for (const fs::path& path : files) {
      if (path.extension() == ".so") add_library(path, !only_libraries);
      if (only_libraries) continue;
      if (path.extension() == ".jar")
        fail(path, fmt::format("{}: Erne runs no Java; describe the application in a YAML file", path.string()));
      if (std::ranges::contains(std::array{".yaml", ".yml", ".json"}, to_lower(path.extension().native())))
        add_file(path);
      for (const char* name : {"app.yaml", "app.yml", "app.json"}) {
        if (fs::exists(path / name, code)) add_file(path / name);
      }
    }
  }

  /// Leaves out those whose needs cannot be met, and so perhaps those that need them.
  Providers finish() {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      std::map<std::string, std::string> unmet;
      for (const auto& [type, provider] : found_.by_type) {
        if (std::string reason = flaw_of(provider); !reason.empty()) unmet[type] = std::move(reason);
      }
      for (const auto& [type, reason] : unmet) {
        fail(type, fmt::format("{} {}", type, reason));
        has_changed = found_.by_type.erase(type) > 0;
      }
    }
    return std::move(found_);
  }

 private:
  void fail(const std::string& subject, std::string reason) { found_.failures.emplace(subject, std::move(reason)); }

  void add_file(const fs::path& path) {
    const Result<SourcePtr> source = read_source(path);
    source ? add_text(*source) : fail(path, source.error().message);
  }

  void add_library(const fs::path& path, bool must_have_some) {
    const Result<std::string> text = event::applications_of(path);
    if (text && !text->empty()) {
      add_text(std::make_shared<const SourceText>(path, *text));
    } else if (must_have_some) {
      fail(path,
           text ? fmt::format("{} does not export erne_plugin_applications", path.string()) : text.error().message);
    }
  }

  void add(const Json& descriptor, const std::string& origin) {
    Result<Provider> provider = read_provider(descriptor, origin);
    const std::string type = alert::text_of(descriptor, "type");
    if (!provider) {
      fail(type.empty() ? origin : type, provider.error().message);
      return;
    }
    const Json& view = provider->described["viewPath"];
    for (const auto& [other_type, other] : found_.by_type) {
      const bool is_same = equals_ignoring_case(other_type, type);
      if (!is_same && (view.is_null() || other.described["viewPath"] != view)) continue;
      fail(type, fmt::format("{}: its `{}` is also that of {}", origin, is_same ? "type" : "viewPath",
                             alert::text_of(other.described, "jarPath")));
      return;
    }
    found_.by_type.emplace(type, std::move(*provider));
  }

  bool leads_back(const Provider& from, std::vector<std::string>& path, std::set<std::string>& seen) const {
    for (const Provider::Dependency& needed : from.dependencies) {
      const auto next = found_.by_type.find(needed.type);
      if (!needed.is_required || next == found_.by_type.end() || !seen.insert(needed.type).second) continue;
      path.push_back(needed.type);
      if (needed.type == path[0] || leads_back(next->second, path, seen)) return true;
      path.pop_back();
    }
    return false;
  }

  [[nodiscard]] std::string flaw_of(const Provider& provider) const {
    for (const Provider::Dependency& needed : provider.dependencies) {
      if (needed.is_required && !found_.by_type.contains(needed.type))
        return fmt::format("requires {}, which is missing", needed.type);
    }
    std::vector<std::string> path{provider.type};
    std::set<std::string> seen;
    return leads_back(provider, path, seen) ? "has a cycle of dependencies: " + join(path, " -> ") : "";
  }

  Providers found_;
};

}  // namespace

Providers Providers::load(std::span<const fs::path> folders, std::span<const fs::path> plugin_directories) {
  ProviderLoader loader;
  for (const auto& [name, text] : app_files())
    loader.add_text(std::make_shared<const SourceText>(fmt::format("built-in:{}", name), std::string(text)));
  for (const fs::path& folder : folders) loader.add_folder(folder, false);
  for (const fs::path& folder : plugin_directories) {
    if (!std::ranges::contains(folders, folder)) loader.add_folder(folder, true);
  }
  return loader.finish();
}

Result<const Provider*> Providers::find(std::string_view type) const {
  if (const auto found = by_type.find(type); found != by_type.end()) return &found->second;
  const auto failure = failures.find(type);
  return error("not-found", "there is no provider of {}", quote(type))
      .with_help(failure != failures.end()
                     ? failure->second
                     : suggest(type, by_type | std::views::keys | std::ranges::to<std::vector>()));
}

}  // namespace erne::app
