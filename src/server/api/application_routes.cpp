#include "base/regex.h"
#include "base/text.h"
#include "server/api/alerting.h"

namespace erne::server {
namespace {

using alert::Edit;
using alert::Json;
using alert::Section;
using alert::text_of;
using Outcome = app::Applications::Outcome;

Json all_of_section(const alert::Catalog& catalog, Section section) {
  Json all = Json::array();
  for (const auto& [id, document] : catalog.all(section)) all.push_back(document->json);
  return all;
}

/// `{uuid}`, or the same with its id.
Result<std::string> named_in(const Request& request, std::string_view id_member) {
  ERNE_ASSIGN(const Json body, alert::read_json(request.body));
  std::string name = text_of(body, text_of(body, "uuid").empty() ? id_member : "uuid");
  if (name.empty()) return error("missing-option", "the body names neither `uuid` nor `{}`", id_member);
  return name;
}

class ApplicationRoutes {
 public:
  ApplicationRoutes(alert::AlertService& alerts, app::Applications& applications)
      : alerts_(alerts), applications_(applications) {}

  Result<Outcome> providers(Request& /*request*/) const {
    Json all = Json::array();
    for (const auto known = applications_.providers(); const auto& [type, provider] : known->by_type)
      all.push_back(provider.described);
    return Outcome{std::move(all)};
  }

  Result<Outcome> provider(Request& request) const {
    return applications_.providers()->find(request.argument).transform([](const app::Provider* found) {
      return Outcome{found->described};
    });
  }

  Result<Outcome> reload(Request& request) const {
    return applications_.reload().and_then([&] { return providers(request); });
  }
  Result<Outcome> installed(Request& request) const {
    return Outcome{applications_.installed(request.parameters.take("siteId").value_or(""))};
  }
  Result<Outcome> find(Request& request) const { return applications_.find(request.argument); }

  Result<Outcome> install(Request& request) const {
    return alert::read_json(request.body).and_then([&](const Json& order) { return applications_.install(order); });
  }

  Result<Outcome> configure(Request& request) const {
    return alert::read_json(request.body).and_then([&](const Json& order) {
      return applications_.configure(request.argument, order);
    });
  }

  Result<Outcome> act(Result<Outcome> (app::Applications::*action)(std::string_view), Request& request) const {
    return named_in(request, "appId").and_then([&](const std::string& id) { return (applications_.*action)(id); });
  }

  Result<Outcome> status(Request& request) const {
    ERNE_ASSIGN(const std::string id, named_in(request, "appId"));
    ERNE_ASSIGN(const Outcome found, applications_.find(id));
    return Outcome{found.data["status"], text_of(found.data, "failure")};
  }

  Result<Outcome> list(Section section, Request& /*request*/) const {
    return Outcome{all_of_section(alerts_.catalog(), section)};
  }

  Result<Outcome> one(Section section, Request& request) const {
    return app::find_entity(alerts_.catalog(), section, request.argument).transform([](const auto& found) {
      return Outcome{found->json};
    });
  }

  Result<Outcome> put_site(bool is_new, Request& request) const {
    ERNE_ASSIGN(Json site, alert::read_json(request.body));
    if (!request.argument.empty() && site.is_object()) site["siteId"] = request.argument;
    return applications_.put_site(site, is_new);
  }

  Result<Outcome> remove_site(Request& request) const {
    ERNE_ASSIGN(const std::string id, request.argument.empty() ? named_in(request, "siteId") : request.argument);
    return applications_.remove_site(id);
  }

  Result<Outcome> put_dashboard(Request& request) const {
    ERNE_ASSIGN(const Json given, alert::read_json(request.body));
    Diagnostics diagnostics;
    alert::Members in(given, "the dashboard", Severity::Warning, diagnostics);
    app::read_dashboard(in);
    const alert::DocumentPtr former = alerts_.catalog().find(Section::Dashboard, text_of(given, "name"));
    const Json dashboard = app::stamped(in.finish(), former);
    ERNE_ASSIGN(std::string remarks, alert::verdict(diagnostics));
    ERNE_TRY(check_not_shipped(former));
    ERNE_TRY(alerts_.edit({Edit::put(Section::Dashboard, dashboard)}));
    return Outcome{dashboard, std::move(remarks)};
  }

  Result<Outcome> remove_dashboard(Request& request) const {
    ERNE_ASSIGN(const alert::DocumentPtr found,
                app::find_entity(alerts_.catalog(), Section::Dashboard, request.argument));
    ERNE_TRY(check_not_shipped(found));
    ERNE_TRY(alerts_.edit({Edit::remove(Section::Dashboard, text_of(found->json, "name"))}));
    return Outcome{found->json};
  }

  Result<Reply> rules(Section section, Request& /*request*/) const {
    return json_reply(all_of_section(alerts_.catalog(), section));
  }

  Result<Reply> change_rules(Section section, bool removes, Request& request) const {
    ERNE_ASSIGN(const Json all, array_of(request));
    Diagnostics diagnostics;
    std::vector<Edit> edits;
    for (const Json& given : all) {
      alert::Members in(given, fmt::format("the rule {}", edits.size() + 1), Severity::Error, diagnostics);
      const std::string id = section == Section::Zone ? in.required("iphost") : read_sensitive_path(in);
      const char* label = section == Section::Zone ? "security_zone" : "sensitivity_type";
      removes ? in.text(label) : in.required(label);
      edits.push_back(removes ? Edit::remove(section, id) : Edit::put(section, in.finish()));
    }
    ERNE_TRY(alert::verdict(diagnostics));
    ERNE_TRY(alerts_.edit(std::move(edits)));
    return json_reply(written());
  }

 private:
  static Status check_not_shipped(const alert::DocumentPtr& dashboard) {
    if (!dashboard || !dashboard->json.contains("appId")) return {};
    return error("conflict", "the dashboard belongs to the application {}", text_of(dashboard->json, "appId"))
        .with_help("save a copy under another name");
  }

  static std::string read_sensitive_path(alert::Members& in) {
    const std::string site = in.required("site");
    const std::string path = in.required("filedir");
    if (const Result<Regex> pattern = Regex::compile(path); !pattern)
      in.fail("filedir", error("bad-value", "is no regular expression: {}", pattern.error().message));
    in.skip({"id"});
    in.set("id", site + " " + path);
    return site + " " + path;
  }

  alert::AlertService& alerts_;
  app::Applications& applications_;
};

}  // namespace

void add_application_routes(Router& router, alert::AlertService& alerts, app::Applications& applications) {
  using enum Access;
  using Routes = ApplicationRoutes;
  const auto by = [routes = Routes(alerts, applications)](auto method, auto... more) {
    return std::bind_front(method, routes, more...);
  };
  const auto add = [&](std::string_view method, const std::string& path, Access access, std::string summary,
                       std::string takes, const std::function<Result<Outcome>(Request&)>& handle,
                       std::vector<Route::Parameter> parameters = {}) {
    router.add({method, "/rest/" + path, access, std::move(summary), "Outcome", std::move(takes), std::move(parameters),
                false, [handle](Request& request) -> Result<Reply> {
                  Result<Outcome> outcome = handle(request);
                  if (outcome) return succeeded(std::move(outcome->data), outcome->message);
                  // Eagle's clients know only 400.
                  if (outcome.error().code == "not-found" || outcome.error().code == "conflict")
                    outcome.error().code = "refused";
                  return std::move(outcome.error());
                }});
  };
  add("GET", "apps/providers", Read, "The descriptors of all applications.", "", by(&Routes::providers));
  add("PUT", "apps/providers/reload", Write, "Loads them again.", "", by(&Routes::reload));
  add("GET", "apps/providers/{type}", Read, "One of them.", "", by(&Routes::provider));
  add("GET", "apps", Read, "The installed applications.", "", by(&Routes::installed),
      {{"siteId", "Only those of this site."}});
  add("POST", "apps/install", Write, "Installs one on a site, with its streams, policies and dashboards.",
      "Installation", by(&Routes::install));
  add("POST", "apps/start", Write, "Starts its job.", "AppName", by(&Routes::act, &app::Applications::start));
  add("POST", "apps/stop", Write, "Stops its job. It does not wait.", "AppName",
      by(&Routes::act, &app::Applications::stop));
  add("DELETE", "apps/uninstall", Write, "Removes it, with all that it has brought.", "AppName",
      by(&Routes::act, &app::Applications::uninstall));
  add("POST", "apps/status", Read, "Its status.", "AppName", by(&Routes::status));
  add("GET", "apps/{id}", Read, "One, by its `uuid` or its `appId`.", "", by(&Routes::find));
  add("POST", "apps/{id}", Write, "Changes the settings that `configuration` has.", "Object", by(&Routes::configure));
  add("GET", "sites", Read, "The sites.", "", by(&Routes::list, Section::Site));
  add("POST", "sites", Write, "Creates one.", "Object", by(&Routes::put_site, true));
  add("PUT", "sites", Write, "Changes the one that the body names.", "Object", by(&Routes::put_site, false));
  add("DELETE", "sites", Write, "Deletes the one that the body names.", "Object", by(&Routes::remove_site));
  add("GET", "sites/{id}", Read, "One site.", "", by(&Routes::one, Section::Site));
  add("PUT", "sites/{id}", Write, "Changes it.", "Object", by(&Routes::put_site, false));
  add("DELETE", "sites/{id}", Write, "Deletes it, unless it has applications.", "", by(&Routes::remove_site));
  add("GET", "dashboards", Read, "Those of applications and of users.", "", by(&Routes::list, Section::Dashboard));
  add("POST", "dashboards", Write, "Stores one, in place of one with its name.", "Object", by(&Routes::put_dashboard));
  add("GET", "dashboards/{name}", Read, "One dashboard.", "", by(&Routes::one, Section::Dashboard));
  add("DELETE", "dashboards/{name}", Write, "Deletes it.", "", by(&Routes::remove_dashboard));
  for (const Section section : {Section::Zone, Section::Sensitivity}) {
    const std::string path = fmt::format("/rest/metadata/security/{}", facts_of(section).plural);
    router.add({"GET",
                path,
                Read,
                "The rules that the audit log is looked up in.",
                "Object[]",
                "",
                {},
                false,
                by(&Routes::rules, section)});
    router.add({"POST",
                path,
                Write,
                "Stores some.",
                "Written",
                "Object[]",
                {},
                false,
                by(&Routes::change_rules, section, false)});
    router.add({"DELETE",
                path,
                Write,
                "Deletes some.",
                "Written",
                "Object[]",
                {},
                false,
                by(&Routes::change_rules, section, true)});
  }
}

}  // namespace erne::server
