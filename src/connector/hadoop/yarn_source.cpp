#include <list>

#include "base/text.h"
#include "connector/hadoop/daemon.h"
#include "connector/hadoop/hadoop.h"

namespace erne::hadoop {
namespace {

struct YarnOptions {
  DaemonOptions daemon;
  polling::Options polling;
};

class YarnPoller final : public polling::Poller {
 public:
  YarnPoller(const std::vector<Address>& addresses, std::string site, Host& host) : site_(std::move(site)) {
    for (const Address& address : addresses) managers_.emplace_back(address, host);
  }

  Status poll(polling::Round& round) override {
    using polling::cell;
    ERNE_TRY(put_active_first());
    // An application's requests for containers can be most of the reply.
    ERNE_ASSIGN(const Json all,
                managers_.front().get("/ws/v1/cluster/apps", "apps",
                                      {{"states", "RUNNING,ACCEPTED"}, {"deSelects", "resourceRequests"}}));
    for (const Json& app : all["app"].list())
      round.add({cell(app["id"].text()), cell(site_), cell(app["name"].text()), cell(app["queue"].text()),
                 cell(app["state"].text()), cell(app["user"].text()), cell(app["trackingUrl"].text()),
                 cell(app["elapsedTime"].integer()), cell(app["startedTime"].integer()),
                 cell(app["queueUsagePercentage"].number()), cell(app["clusterUsagePercentage"].number()),
                 cell(round.time)});
    return {};
  }

 private:
  /// One on standby would redirect to a name of its own choice, to which the login must not go.
  Status put_active_first() {
    std::vector<std::string> findings;
    for (auto manager = managers_.begin(); manager != managers_.end(); ++manager) {
      const Result<Json> info = manager->get("/ws/v1/cluster/info", "clusterInfo");
      const std::string_view state = info ? (*info)["haState"].text().value_or("ACTIVE") : "";
      if (state == "ACTIVE") {
        managers_.splice(managers_.begin(), managers_, manager);
        return {};
      }
      findings.push_back(info ? fmt::format("{} is {}", manager->address().name(), quote(state))
                              : info.error().message);
    }
    return error("http", "no ResourceManager is active: {}", join(findings, "; "))
        .with_help("check that one is running, and that `url` has the web ports of all")
        .retryable();
  }

  std::string site_;
  std::list<Daemon> managers_;
};

std::unique_ptr<Source> create_yarn_source(const YarnOptions& options, const Setup& setup) {
  const std::vector<Address> addresses = addresses_of(options.daemon, "/cluster", setup);
  polling::Plan plan = plan_for("YarnApplications", addresses, "/ws/v1/cluster/apps", false);
  plan.fields = {{"id", Kind::String},
                 {"site", Kind::String},
                 {"appName", Kind::String},
                 {"queue", Kind::String},
                 {"state", Kind::String},
                 {"user", Kind::String},
                 {"trackingUrl", Kind::String},
                 {"elapsedTime", Kind::BigInt},
                 {"startedTime", Kind::BigInt},
                 {"queueUsagePercentage", Kind::Double},
                 {"clusterUsagePercentage", Kind::Double},
                 {"timestamp", Kind::BigInt}};
  plan.open = [addresses, site = options.polling.site](const ReaderContext& context) {
    return Result<std::unique_ptr<polling::Poller>>(std::make_unique<YarnPoller>(addresses, site, context.host));
  };
  return polling::make_source(std::move(plan), options.polling, setup);
}

}  // namespace
}  // namespace erne::hadoop

namespace erne {

Plugin yarn_applications_source() {
  return hadoop::declare_daemon<hadoop::YarnOptions>(
             "YarnApplications", "Polls YARN for the applications that run or wait. Each is a row at each poll.",
             "The web port of each ResourceManager. The active one is asked.")
      .example(R"(url = ["http://localhost:8088", "http://localhost:8089"])")
      .made_by(hadoop::create_yarn_source);
}

}  // namespace erne
