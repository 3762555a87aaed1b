#include <list>

#include "base/regex.h"
#include "base/text.h"
#include "connector/hadoop/hadoop.h"
#include "connector/hadoop/jmx_metrics.h"

namespace erne::hadoop {
namespace {

struct JmxOptions {
  DaemonOptions daemon;
  polling::Options polling;
  std::optional<std::string> metrics;
};

class JmxPoller final : public polling::Poller {
 public:
  JmxPoller(const std::vector<Address>& addresses, std::string site, std::optional<Regex> wanted, Host& host)
      : site_(std::move(site)), wanted_(std::move(wanted)), host_(host) {
    for (const Address& address : addresses) watched_.emplace_back(address, host);
  }

  Status poll(polling::Round& round) override {
    for (Watched& own : watched_) {
      const int64_t time = epoch_milliseconds(host_.now());
      const Result<Json> beans = own.daemon.get("/jmx", "beans");
      if (!beans) round.failures.push_back(beans.error());
      JmxMetrics metrics = beans ? metrics_of(*beans, time) : JmxMetrics();
      if (!metrics.component.empty()) own.component = metrics.component;
      const auto state = metrics.values.find(kHaState);
      own.state = state == metrics.values.end() ? std::nullopt : std::optional(static_cast<HaState>(state->second));
      metrics.values["hadoop.jmx.up"] = beans ? 1 : 0;
      const std::string host = own.daemon.address().host();
      for (const auto& [name, value] : metrics.values) add(round, host, time, name, own.component, value);
    }
    count_name_nodes(round);
    return {};
  }

 private:
  static constexpr std::string_view kUnknown = "unknown";
  static constexpr std::string_view kNameNode = "namenode";

  struct Watched {
    Watched(const Address& address, Host& host) : daemon(address, host) {}

    Daemon daemon;
    /// As of its last answer.
    std::string component{kUnknown};
    std::optional<HaState> state;
  };

  void add(polling::Round& round, std::string_view host, int64_t time, std::string_view name,
           std::string_view component, double value) const {
    using polling::cell;
    if (!wanted_ || wanted_->matches(name))
      round.add({cell(host), cell(time), cell(name), cell(component), cell(site_), cell(value)});
  }

  void count_name_nodes(polling::Round& round) const {
    if (!std::ranges::contains(watched_, kNameNode, &Watched::component)) return;
    std::vector<std::string> hosts;
    std::map<std::string_view, double> counts{{"active", 0}, {"standby", 0}, {"failed", 0}};
    // One that has never answered may be the active one.
    for (const Watched& own : watched_) {
      if (own.component != kNameNode && own.component != kUnknown) continue;
      hosts.push_back(own.daemon.address().host());
      ++counts["total"];
      ++counts[!own.state ? "failed" : own.state == HaState::Active ? "active" : "standby"];
    }
    for (const auto& [name, count] : counts)
      add(round, join(hosts, ","), round.time, fmt::format("hadoop.namenode.hastate.{}.count", name), kNameNode, count);
  }

  std::string site_;
  std::optional<Regex> wanted_;
  Host& host_;
  std::list<Watched> watched_;
};

std::unique_ptr<Source> create_jmx_source(const JmxOptions& options, const Setup& setup) {
  const std::vector<Address> addresses = addresses_of(options.daemon, "/jmx", setup);
  std::optional<Regex> wanted;
  if (options.metrics) {
    Result<Regex> compiled = Regex::compile(*options.metrics, "i");
    compiled ? void(wanted = std::move(*compiled)) : setup.fail("metrics", compiled.error());
  }
  polling::Plan plan = plan_for("HadoopJmx", addresses, "/jmx", true);
  plan.fields = {{"host", Kind::String},      {"timestamp", Kind::BigInt}, {"metric", Kind::String},
                 {"component", Kind::String}, {"site", Kind::String},      {"value", Kind::Double}};
  plan.open = [addresses, wanted, site = options.polling.site](const ReaderContext& context) {
    return Result<std::unique_ptr<polling::Poller>>(std::make_unique<JmxPoller>(addresses, site, wanted, context.host));
  };
  return polling::make_source(std::move(plan), options.polling, setup);
}

}  // namespace
}  // namespace erne::hadoop

namespace erne {

Plugin hadoop_jmx_source() {
  using Options = hadoop::JmxOptions;
  return hadoop::declare_daemon<Options>(
             "HadoopJmx", "Polls the `/jmx` of Hadoop's daemons. Each number is a row, under Eagle's name.",
             "The web port of each daemon.")
      .optional("metrics", &Options::metrics, "A regular expression for the whole names to keep. Without it, all are.")
      .example("url = [\"http://localhost:9870\", \"http://localhost:9871\"]\nmetrics = \"hadoop.namenode.dfs.*\"")
      .made_by(hadoop::create_jmx_source);
}

}  // namespace erne
