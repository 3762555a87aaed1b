#pragma once

#include "alert/model/members.h"
#include "base/file.h"

/// Applications: data integration, streams, policies and dashboards for one source of data. See docs/applications.md.
namespace erne::app {

using alert::Json;

struct Provider {
  struct Dependency {
    std::string type;
    /// Empty for any.
    std::string version;
    bool is_required = true;

    /// `1.2` stands for `1.2.7` too.
    [[nodiscard]] bool accepts(std::string_view found) const {
      return version.empty() || found == version || found.starts_with(version + ".");
    }
  };

  std::string type;
  std::string version;
  std::vector<Dependency> dependencies;
  /// Eagle's ApplicationDesc, with `policies` and `dashboards`.
  Json described;
  /// By the value of the setting `job_setting`. Without that, the one job has an empty name.
  std::map<std::string, std::string> jobs;
  std::string job_setting;
};

/// `origin` is its file, or says where else it is from.
Result<Provider> read_provider(const Json& descriptor, const std::string& origin);

void read_dashboard(alert::Members& in);

struct Providers {
  std::map<std::string, Provider, std::less<>> by_type;
  /// Why others were left out, by their type or else their file.
  std::multimap<std::string, std::string, std::less<>> failures;

  /// The built-in ones, the descriptors and libraries in `folders`, and those that handler plugins bring along.
  static Providers load(std::span<const fs::path> folders, std::span<const fs::path> plugin_directories);
  [[nodiscard]] Result<const Provider*> find(std::string_view type) const;
};

}  // namespace erne::app
