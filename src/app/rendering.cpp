#include "app/rendering.h"

#include <re2/re2.h>

#include "base/text.h"

namespace erne::app {
namespace {

using alert::Edit;
using alert::member_of;
using alert::plain_text;
using alert::Section;
using alert::text_of;

/// A value stays one value of the query: within a string it cannot end that, and elsewhere it is a number, a word or a
/// time.
Result<std::string> filled(std::string_view query, const config::Variables& variables) {
  std::string text;
  char open_quote = 0;
  for (size_t at = 0; at < query.size(); ++at) {
    const size_t end = query.substr(at).starts_with("${") ? query.find('}', at) : std::string_view::npos;
    if (end == std::string_view::npos) {
      const char byte = query[at];
      open_quote = byte == open_quote ? '\0' : open_quote == 0 && (byte == '\'' || byte == '"') ? byte : open_quote;
      text += byte;
      continue;
    }
    const std::string_view name = query.substr(at + 2, end - at - 2);
    const auto found = variables.find(name);
    if (found == variables.end())
      return error("bad-value", "a query of the application names `${{{}}}`, which is no setting or stream", name);
    const std::string& value = found->second;
    const bool fits = open_quote != 0 ? !value.contains(open_quote) && !value.contains('\n')
                                      : RE2::FullMatch(value, R"(\w+|-?\d+(\.\d+)?([eE][+-]?\d+)?|\d+ [a-z]+)");
    if (!fits || is_secret_name(name))
      return error("bad-value", "the value of the setting `{}` cannot stand in a query", name)
          .with_help(open_quote != 0 ? "leave out quotes and line breaks" : "give a number, or a time such as `5 min`");
    text += value;
    at = end;
  }
  return text;
}

std::string policy_name(std::string_view own, std::string_view site) {
  constexpr size_t kLongest = 50;
  const std::string name = fmt::format("{}_{}", own, site);
  return name.size() <= kLongest
             ? name
             : replace_invalid_utf8(fmt::format("{}_{:08x}", name.substr(0, kLongest - 9), stable_hash(name) >> 32U));
}

class Renderer {
 public:
  Renderer(const Provider& provider, const alert::Catalog& catalog, Json& installed, std::vector<Edit>& edits)
      : described_(provider.described),
        catalog_(catalog),
        installed_(installed),
        before_(installed),
        site_(text_of(installed, "siteId")),
        edits_(edits) {}

  Status run() {
    for (const char* list : {"streams", "policies", "dashboards"}) installed_[list] = Json::object();
    for (const Json& stream : described_["streams"]) ERNE_TRY(add_stream(stream));
    variables_ = variables_of(installed_, catalog_);
    for (const Json& policy : described_["policies"]) ERNE_TRY(add_policy(policy));
    for (const Json& dashboard : described_["dashboards"]) ERNE_TRY(add_dashboard(dashboard));
    for (const Section section : {Section::Stream, Section::Policy, Section::Dashboard}) {
      const std::string_view list = facts_of(section).plural;
      for (const auto& [id, noted] : member_of(before_, list).items()) {
        if (!installed_[list].contains(id)) edits_.push_back(Edit::remove(section, id));
      }
    }
    return {};
  }

 private:
  /// Returns whether it was the application's already.
  Result<bool> claim(Section section, const std::string& id, Json note) {
    const std::string_view list = facts_of(section).plural;
    const bool is_own = member_of(before_, list).contains(id);
    if (!is_own && catalog_.find(section, id))
      return error("conflict", "the application would replace the {} {}", facts_of(section).noun, quote(id))
          .with_help("delete or rename that first");
    installed_[list][id] = std::move(note);
    return is_own;
  }

  Status add_stream(Json stream) {
    const std::string own = text_of(stream, "streamId");
    stream.update({{"streamId", id_on_site(own, site_)}, {"siteId", site_}, {"streamSource", installed_["appId"]}});
    ERNE_TRY(claim(Section::Stream, text_of(stream, "streamId"), own));
    edits_.push_back(Edit::put(Section::Stream, std::move(stream)));
    return {};
  }

  Status add_policy(Json policy) {
    const std::string name = policy_name(text_of(policy, "name"), site_);
    policy.update({{"name", name}, {"siteId", site_}});
    ERNE_ASSIGN(policy["definition"]["value"], filled(text_of(policy["definition"], "value"), variables_));
    for (Json& input : policy["inputStreams"]) input = stream_id(input);
    for (Json& partition : policy["partitionSpec"]) partition["streamId"] = stream_id(partition["streamId"]);
    ERNE_ASSIGN(const bool was_there, claim(Section::Policy, name, policy));
    if (was_there) {
      const alert::DocumentPtr current = catalog_.find(Section::Policy, name);
      const Json& former = before_["policies"][name];
      if (!current || current->json["definition"] != former["definition"]) return {};
      for (const auto& [member, value] : current->json.items()) {
        // The server fills those two in from the query.
        if (member != "inputStreams" && member != "outputStreams" && value != member_of(former, member))
          policy[member] = value;
      }
    }
    edits_.push_back(Edit::put(Section::Policy, std::move(policy)));
    return {};
  }

  /// With or without `${}` around it.
  [[nodiscard]] std::string stream_id(const Json& written) const {
    const std::string name = plain_text(written);
    return variables_.contains(name) ? variables_.at(name) : filled(name, variables_).value_or(name);
  }

  Status add_dashboard(Json dashboard) {
    dashboard.update({{"name", fmt::format("{} ({})", text_of(dashboard, "name"), site_)},
                      {"siteId", site_},
                      {"appId", installed_["appId"]}});
    for (Json& chart : dashboard["charts"]) {
      ERNE_ASSIGN(chart["query"], filled(text_of(chart, "query"), variables_));
    }
    ERNE_TRY(claim(Section::Dashboard, text_of(dashboard, "name"), ""));
    edits_.push_back(Edit::put(Section::Dashboard, std::move(dashboard)));
    return {};
  }

  const Json& described_;
  const alert::Catalog& catalog_;
  Json& installed_;
  const Json before_;
  std::string site_;
  std::vector<Edit>& edits_;
  config::Variables variables_;
};

}  // namespace

std::string id_on_site(std::string_view name, std::string_view site) {
  std::string id = to_upper(fmt::format("{}_{}", name, site));
  std::ranges::replace_if(id, std::not_fn(is_word_byte), '_');
  return id;
}

Result<Json> complete_settings(const Provider& provider, const Json& given) {
  Diagnostics diagnostics;
  const Json all = given.is_null() ? Json::object() : given;
  alert::Members in(all, fmt::format("the configuration of {}", provider.type), Severity::Error, diagnostics);
  for (const Json& property : provider.described["configuration"]["properties"]) {
    const std::string name = text_of(property, "name");
    if (trim(in.text(name, text_of(property, "value"))).empty() && property["required"] == true)
      in.fail(name, error("missing-option", "is required").with_help(text_of(property, "description")));
  }
  Json settings = in.finish();
  return alert::verdict(diagnostics).transform([&](const std::string& /*none*/) { return settings; });
}

config::Variables variables_of(const Json& installed, const alert::Catalog& catalog) {
  config::Variables variables{{"siteId", text_of(installed, "siteId")}};
  const auto add_streams = [&](const Json& application) {
    for (const auto& [id, own] : member_of(application, "streams").items()) variables[plain_text(own)] = id;
  };
  for (const auto& [id, other] : catalog.all(Section::Application)) {
    if (other->json["siteId"] == installed["siteId"]) add_streams(other->json);
  }
  add_streams(installed);
  for (const auto& [name, value] : member_of(installed, "configuration").items()) variables[name] = plain_text(value);
  return variables;
}

Result<std::string> job_of(const Provider& provider, const Json& installed) {
  const std::string choice = text_of(member_of(installed, "configuration"), provider.job_setting);
  if (provider.jobs.empty() || provider.jobs.contains(choice))
    return provider.jobs.empty() ? "" : provider.jobs.at(choice);
  return error("bad-value", "the setting `{}` cannot be {}", provider.job_setting, quote(choice))
      .with_help(suggest(choice, provider.jobs | std::views::keys | std::ranges::to<std::vector>()));
}

Status render(const Provider& provider, const alert::Catalog& catalog, Json& installed, std::vector<Edit>& edits) {
  return Renderer(provider, catalog, installed, edits).run();
}

}  // namespace erne::app
