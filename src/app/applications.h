#pragma once

#include "alert/service/alert_service.h"
#include "api/event.h"
#include "app/provider.h"

namespace erne::app {

/// The server's jobs, as applications need them.
class Jobs {
 public:
  struct Standing {
    event::JobState state = event::JobState::Created;
    std::string failure;
  };

  virtual ~Jobs() = default;
  /// It goes on from the state of the last run with this id, if that fits. Returns what the user should know.
  virtual Result<std::string> start(int64_t id, const std::string& name, const std::string& text,
                                    const config::Variables& variables) = 0;
  virtual Status stop(int64_t id) = 0;
  virtual Status remove(int64_t id) = 0;
  [[nodiscard]] virtual std::optional<Standing> find(int64_t id) const = 0;
};

/// Sites, and the applications on them. They are definitions of the alert service, so an application and all that it
/// brings come and go in one edit. Its status is that of its job. Any thread may call it.
class Applications {
 public:
  struct Outcome {
    Json data;
    std::string message;
  };

  Applications(alert::AlertService& alerts, Jobs& jobs, std::vector<fs::path> folders,
               std::vector<fs::path> plugin_directories)
      : alerts_(alerts),
        jobs_(jobs),
        folders_(std::move(folders)),
        plugin_directories_(std::move(plugin_directories)) {}

  /// It fails if some were left out, and takes the others all the same.
  Status reload();
  [[nodiscard]] std::shared_ptr<const Providers> providers() const { return providers_; }

  /// With `is_new` it must not exist yet, and otherwise it must.
  Result<Outcome> put_site(const Json& site, bool is_new);
  Result<Outcome> remove_site(std::string_view id);

  /// An empty `site` gives all.
  [[nodiscard]] Json installed(std::string_view site) const;
  /// These take an `appId` or a `uuid`.
  [[nodiscard]] Result<Outcome> find(std::string_view id) const;
  Result<Outcome> configure(std::string_view id, const Json& request);
  Result<Outcome> start(std::string_view id);
  Result<Outcome> stop(std::string_view id);
  Result<Outcome> uninstall(std::string_view id);
  Result<Outcome> install(const Json& request);

 private:
  [[nodiscard]] std::string_view status_of(const Json& application) const;
  [[nodiscard]] Json shown(const alert::Catalog& catalog, const Json& application) const;
  Result<Outcome> store(Json application, const Json& settings, std::string remarks);

  alert::AlertService& alerts_;
  Jobs& jobs_;
  std::vector<fs::path> folders_;
  std::vector<fs::path> plugin_directories_;
  std::atomic<std::shared_ptr<const Providers>> providers_;
  /// Held through each change.
  std::mutex mutex_;
};

/// By its id, or else by its `uuid`.
Result<alert::DocumentPtr> find_entity(const alert::Catalog& catalog, alert::Section section, std::string_view id);
/// Gives it the `uuid` and the `createdTime` of `former`, or new ones, and a `modifiedTime`.
Json stamped(Json entity, const alert::DocumentPtr& former);

}  // namespace erne::app
