#include <re2/re2.h>

#include "alert/model/definitions.h"
#include "app/provider.h"
#include "base/text.h"

namespace erne::app {

using alert::Members;

Result<Provider> read_provider(const Json& descriptor, const std::string& origin) {
  Diagnostics diagnostics;
  Members in(descriptor, origin, Severity::Error, diagnostics);
  Provider provider{in.required("type")};
  if (!RE2::FullMatch(provider.type, R"(\w{0,100})"))
    in.fail("type", error("bad-value", "has only letters, digits and `_`"));
  in.required("name");
  provider.version = in.required("version");
  in.text("description");
  in.text("viewPath");
  std::vector<std::string> settings;
  in.object("configuration", [&](Members& configuration) {
    configuration.objects("properties", [&](Members& property) {
      const std::string name = property.required("name");
      if (name == "siteId" || std::ranges::contains(settings, name))
        property.fail("name", error("duplicate", "is taken"));
      property.text("displayName", settings.emplace_back(name));
      property.text("value");
      property.text("description");
      property.flag("required", false);
    });
  });
  in.objects("streams", alert::read_stream);
  in.object("docs", [](Members& docs) {
    docs.text("install");
    docs.text("uninstall");
  });
  in.objects("dependencies", [&](Members& dependency) {
    provider.dependencies.push_back(
        {dependency.required("type"), dependency.text("version"), dependency.flag("required", true)});
  });
  const Json jobs = in.map("jobs");
  for (const auto& [name, text] : jobs.items()) provider.jobs[name] = alert::plain_text(text);
  provider.job_setting = in.text("jobSetting");
  if ((!jobs.empty() || !provider.job_setting.empty()) &&
      (jobs.empty() || in.has("job") || !std::ranges::contains(settings, provider.job_setting)))
    in.fail("jobs", error("bad-value", "stands in place of `job`, with `jobSetting` as the setting that picks one"));
  if (std::string job = in.text("job"); !job.empty()) provider.jobs[""] = std::move(job);
  if (in.flag("executable", !provider.jobs.empty()) == provider.jobs.empty())
    in.fail("executable", error("bad-value", "must be true if there is a `job`, and else false"));
  in.objects("policies", alert::read_policy);
  in.objects("dashboards", read_dashboard);
  in.skip({"appClass", "providerClass", "jarPath"});
  provider.described = in.finish();
  ERNE_TRY(alert::verdict(diagnostics));
  for (const char* name : {"job", "jobs", "jobSetting"}) provider.described.erase(name);
  for (const char* name : {"streams", "dependencies"}) {
    if (provider.described[name].empty()) provider.described[name] = nullptr;
  }
  if (provider.described["configuration"].is_null()) provider.described["configuration"]["properties"] = Json::array();
  provider.described.update(
      {{"appClass", provider.jobs.empty() ? "static" : "job"}, {"providerClass", "descriptor"}, {"jarPath", origin}});
  return provider;
}

void read_dashboard(Members& in) {
  in.identifier("name", 200);
  for (const char* name : {"description", "author", "siteId"}) in.text(name);
  in.any("settings");
  in.objects("charts", [](Members& chart) {
    chart.required("title");
    chart.choice("type", std::array<std::string_view, 2>{"line", "table"}, 0);
    chart.required("query");
    chart.text("metricName");
    chart.text("unit");
    if (chart.has("intervalmin")) chart.number("intervalmin", 1, 1, INT32_MAX);
  });
  in.skip({"uuid", "createdTime", "modifiedTime", "appId"});
}

}  // namespace erne::app
