#include "cluster/podium.h"

#include <re2/re2.h>

#include "base/text.h"

namespace erne::cluster {

Podium::Podium(std::shared_ptr<const Site> site, std::function<void(const std::string&)> log)
    : site_(std::move(site)), log_(std::move(log)) {
  const std::vector<std::string>& named = site_->pack.arguments.plugin_directories;
  const std::vector<fs::path> plugins(named.begin(), named.end());
  Diagnostics diagnostics;
  diagnostics.secrets = site_->deployment.secrets;
  reporter_ =
      std::make_unique<JobReporter>(site_->deployment.job, site_->settings, plugins, Severity::Warning, diagnostics);
  warnings_ = diagnostics.render();
}

Podium::~Podium() {
  // A plugin that is still busy uses it, and the process is not Erne's to end.
  if (reporter_->has_left_threads()) std::ignore = reporter_.release();
}

hosted::Conductor::Setup Podium::conductor_setup() const {
  const Pack& pack = site_->pack;
  return {site_->deployment, reporter_.get(), pack.arguments.state_directory, pack.run_number, pack.is_followed, log_};
}

Error failure_in(std::string_view text) {
  Error failure{"cluster", std::string(trim(text))};
  RE2::PartialMatch(text, R"(error\[([a-z-]+)\]: ([^\n]*))", &failure.code, &failure.message);
  return failure;
}

}  // namespace erne::cluster
