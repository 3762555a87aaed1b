#include "event/plugin_loader.h"

#include <dlfcn.h>
#include <elf.h>
#include <erne/plugin.h>
#include <fcntl.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/file.h"
#include "base/text.h"
#include "event/message.h"

namespace erne::event {
namespace {

/// Owns what an erne_record points to.
class FlatRecord {
 public:
  explicit FlatRecord(std::string json) : json_(std::move(json)) {
    flatten(Json::parse(json_, nullptr, false), "");
    for (const auto& [name, value] : texts_) fields_.push_back({name.c_str(), value.c_str()});
    record_ = {sizeof record_, json_.c_str(), fields_.data(), fields_.size()};
  }
  FlatRecord(const FlatRecord&) = delete;
  FlatRecord& operator=(const FlatRecord&) = delete;
  ~FlatRecord() = default;

  [[nodiscard]] const erne_record* get() const { return &record_; }

 private:
  void flatten(const Json& value, const std::string& name) {
    if (value.is_structured()) {
      for (const auto& [key, inner] : value.items())
        flatten(inner, name.empty() ? key : fmt::format("{}.{}", name, key));
    } else if (!value.is_null()) {
      texts_.emplace_back(name, value.is_string() ? value.get<std::string>() : value.dump());
    }
  }

  std::string json_;
  std::vector<std::pair<std::string, std::string>> texts_;
  std::vector<erne_field> fields_;
  erne_record record_{};
};

class PluginHandler final : public Handler {
 public:
  PluginHandler(const erne_handler& handler, std::string_view library)
      : handler_(handler),
        name_(fmt::format("the handler `{}` of {}", handler.name != nullptr ? handler.name : "", library)) {}
  PluginHandler(const PluginHandler&) = delete;
  PluginHandler& operator=(const PluginHandler&) = delete;
  ~PluginHandler() override {
    if (handler_.close != nullptr) handler_.close(handler_.state);
  }

  [[nodiscard]] std::string name() const override { return name_; }
  Status deliver(std::span<const std::string> messages) override {
    const char* failure = handler_.handle(handler_.state, FlatRecord(messages[0]).get());
    return failure == nullptr ? Status() : error("handler", "{}", failure);
  }

 private:
  erne_handler handler_;
  std::string name_;
};

struct Registration {
  std::string library;
  std::vector<std::unique_ptr<Handler>> handlers;
  bool is_sound = true;

  static void add(const erne_registry* registry, const erne_handler* handler) {
    auto& self = *static_cast<Registration*>(registry->host);
    if (handler == nullptr || handler->size < sizeof(erne_handler) || handler->handle == nullptr) {
      self.is_sound = false;
    } else {
      self.handlers.push_back(std::make_unique<PluginHandler>(*handler, self.library));
    }
  }
};

/// The system's loader maps such a file without complaint, and the process then dies of touching the missing part.
bool is_cut_short(const fs::path& path) {
  Elf64_Ehdr header{};
  const Result<size_t> got = File::open(path, O_RDONLY).and_then([&](const File& file) {
    return file.read_at(0, {reinterpret_cast<char*>(&header), sizeof header});
  });
  std::error_code ignored;
  return got == sizeof header &&
         std::ranges::equal(std::span(header.e_ident).first(SELFMAG), std::string_view(ELFMAG)) &&
         header.e_ident[EI_CLASS] == ELFCLASS64 &&
         header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize > fs::file_size(path, ignored);
}

Error unusable_plugin(const fs::path& path, std::string_view reason) {
  return error("plugin", "cannot use the plugin {}: {}", path.string(), reason);
}

/// It stays loaded for good, since a handler may be busy in it when the job ends.
Result<void*> open_library(const fs::path& path) {
  const auto unusable = std::bind_front(unusable_plugin, path);
  if (is_cut_short(path)) return unusable("the file is cut short").with_help("copy it again");
  void* library = ::dlopen(fs::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps it for each thread
    const std::string reason = replace_all(::dlerror(), fs::absolute(path).native() + ": ", "");
    return unusable(reason).with_help("build it as a shared library for this machine; `ldd` shows what it needs");
  }
  const auto abi = reinterpret_cast<decltype(&erne_plugin_abi)>(::dlsym(library, "erne_plugin_abi"));

  if (abi != nullptr && abi() != ERNE_PLUGIN_ABI)
    return unusable(fmt::format("it is built for plugin ABI {}, and this Erne has ABI {}", abi(), ERNE_PLUGIN_ABI))
        .with_help("build it against this release's erne/plugin.h");
  if (abi == nullptr ||
      (::dlsym(library, "erne_plugin_init") == nullptr && ::dlsym(library, "erne_plugin_applications") == nullptr))
    return unusable("it does not export erne_plugin_abi and erne_plugin_init")
        .with_help("use ERNE_PLUGIN of erne/plugin.hpp, and keep other libraries in a directory below");
  return library;
}

Result<std::vector<std::unique_ptr<Handler>>> load_library(const fs::path& path, const config::Node* settings) {
  const auto unusable = std::bind_front(unusable_plugin, path);
  ERNE_ASSIGN(void* library, open_library(path));
  const auto init = reinterpret_cast<decltype(&erne_plugin_init)>(::dlsym(library, "erne_plugin_init"));
  if (init == nullptr) return {};
  Registration registration{path.filename()};
  const FlatRecord own(settings != nullptr ? settings->to_json() : "{}");
  const erne_registry registry{sizeof registry, own.get(), Registration::add, &registration};
  try {
    if (const char* failure = init(&registry)) return unusable(failure);
  } catch (...) {
    return unusable("it threw an exception");
  }
  if (!registration.is_sound) return unusable("it adds a handler without its `size` or its `handle`");
  return std::move(registration.handlers);
}

Result<std::set<fs::path>> libraries_in(const fs::path& directory) {
  std::set<fs::path> libraries;
  std::error_code code;
  for (fs::directory_iterator entry(directory, code); !code && entry != fs::directory_iterator();
       entry.increment(code)) {
    const fs::path extension = entry->path().extension();
    if ((extension == ".so" || extension == ".jar") && !entry->path().filename().native().starts_with('.'))
      libraries.insert(entry->path());
  }
  if (code) return file_error("list the plugins in", directory, code);
  return libraries;
}

}  // namespace

Result<std::string> applications_of(const fs::path& library) {
  ERNE_ASSIGN(void* opened, open_library(library));
  const auto describe =
      reinterpret_cast<decltype(&erne_plugin_applications)>(::dlsym(opened, "erne_plugin_applications"));
  const char* text = describe != nullptr ? describe() : nullptr;
  return text != nullptr ? text : "";
}

LoadedPlugins load_plugins(std::span<const fs::path> directories, const config::Node& settings) {
  LoadedPlugins loaded;
  std::set<fs::path> seen;
  std::vector<std::string> names;
  for (const fs::path& directory : directories) {
    const Result<std::set<fs::path>> libraries = libraries_in(directory);
    if (!libraries) loaded.failures.push_back(libraries.error());
    for (const fs::path& path : libraries.value_or(std::set<fs::path>())) {
      if (std::error_code ignored; !seen.insert(fs::weakly_canonical(path, ignored)).second) continue;
      const std::string stem = path.stem();
      names.push_back(stem.starts_with("lib") && settings.find(stem) == nullptr ? stem.substr(3) : stem);
      auto handlers = path.extension() == ".jar"
                          ? error("plugin", "cannot use the plugin {}: Erne runs no Java", path.string())
                                .with_help("docs/events.md shows a handler in C++")
                          : load_library(path, settings.find(names.back()));
      if (!handlers) loaded.failures.push_back(std::move(handlers.error()));
      if (handlers) std::ranges::move(*handlers, std::back_inserter(loaded.handlers));
    }
  }
  for (const config::Member& member : settings.members) {
    if (std::ranges::contains(names, member.key)) continue;
    loaded.failures.push_back(error("plugin", "there are settings for the plugin `{}`, and no such library", member.key)
                                  .at(member.key_span)
                                  .with_help("name its directory with --plugins or ERNE_PLUGIN_PATH")
                                  .with_help(did_you_mean(member.key, names)));
  }
  return loaded;
}

}  // namespace erne::event
