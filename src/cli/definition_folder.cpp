#include "cli/definition_folder.h"

#include <set>

#include "alert/model/catalog.h"
#include "base/text.h"
#include "config/variables.h"
#include "config/yaml.h"
#include "data/number_text.h"

namespace erne::cli {
namespace {

using alert::Json;

class DefinitionReader {
 public:
  explicit DefinitionReader(const config::Variables& variables) : variables_(variables) {}

  Status add_file(const fs::path& path) {
    ERNE_ASSIGN(const SourcePtr source, read_source(path));
    Result<Json> content =
        to_lower(path.extension().native()) == ".json"
            ? alert::read_json(source->text)
            : config::load_yaml(source).transform([](const config::Node& root) { return alert::json_of(root); });
    if (!content) {
      std::string& message = content.error().message;
      const auto byte = static_cast<size_t>(parse_integer(message.substr(message.rfind(' ') + 1)).value_or(1));
      // Only the place, since the line may hold a secret.
      if (!content.error().span.source)
        message.insert(0, place_text({source, std::min(byte - 1, source->text.size())}) + ": ");
      return std::move(content.error());
    }
    const auto is_list = [&](const alert::SectionFacts& facts) { return content->contains(facts.plural); };
    if (std::ranges::none_of(kKinds, is_list) && !content->empty()) return add_by_folder(*content, path);
    for (const auto& [name, list] : content->items()) {
      const auto kind = std::ranges::find(kKinds, name, &alert::SectionFacts::plural);
      if (kind == kKinds.end()) return error("unknown-option", "{} has `{}`", path.string(), name).with_help(kLayout);
      ERNE_TRY(add_all(*kind, list, path));
    }
    return {};
  }

  /// A query that no policy names is a policy itself.
  Status add_query(const fs::path& path) {
    std::error_code ignored;
    if (named_queries_.contains(fs::weakly_canonical(path, ignored))) return {};
    return add(facts_of(alert::Section::Policy), {{"name", path.stem()}, {"definition", {{"file", path.filename()}}}},
               path);
  }

  [[nodiscard]] const Json& document() const { return document_; }

 private:
  static constexpr std::span<const alert::SectionFacts> kKinds = std::span(alert::kSections).first(4);
  static constexpr const char* kLayout =
      "a file has lists under `datasources`, `streams`, `policies` or `publishments`, or lies in a folder of such a "
      "name";

  Status add_by_folder(const Json& content, const fs::path& path) {
    for (const fs::path& part : path.parent_path() | std::views::reverse) {
      if (const auto kind = std::ranges::find(kKinds, to_lower(part.native()), &alert::SectionFacts::plural);
          kind != kKinds.end())
        return add_all(*kind, content, path);
    }
    return error("bad-value", "{} does not say what it defines", path.string()).with_help(kLayout);
  }

  Status add_all(const alert::SectionFacts& kind, const Json& content, const fs::path& path) {
    if (content.is_object()) return add(kind, content, path);
    for (const Json& definition : content) ERNE_TRY(add(kind, definition, path));
    return {};
  }

  Status add(const alert::SectionFacts& kind, Json definition, const fs::path& path) {
    const std::string id = alert::text_of(definition, kind.id_member);
    if (id.empty()) return error("missing-option", "a {} in {} has no `{}`", kind.noun, path.string(), kind.id_member);
    if (const auto [first, is_new] = origins_.emplace(std::pair(kind.plural, id), path); !is_new)
      return error("duplicate", "the {} {} is in {} and in {}", kind.noun, quote(id), first->second.string(),
                   path.string());
    if (const std::string file = alert::text_of(alert::member_of(definition, "definition"), "file"); !file.empty()) {
      if (definition["definition"].contains("value"))
        return error("bad-value", "the policy {} in {} has both `file` and `value`", quote(id), path.string());
      ERNE_ASSIGN(const SourcePtr query, read_source(path.parent_path() / file));
      std::error_code ignored;
      named_queries_.insert(fs::weakly_canonical(query->name, ignored));
      definition["definition"].erase("file");
      definition["definition"]["value"] = trim(replace_all(query->text, "\r\n", "\n"));
    }
    // Only here, since templates have variables of their own.
    if (definition.contains("properties")) {
      config::Node properties = alert::node_of(definition["properties"]);
      Diagnostics diagnostics;
      config::fill_variables(
          properties, variables_,
          [](std::string_view /*key*/, std::string_view name, std::optional<std::string_view> /*fallback*/) {
            return config::environment_variable(std::string(name));
          },
          diagnostics);
      if (const Result<std::string> filled = alert::verdict(diagnostics); !filled)
        return error("missing-option", "{}: {}", path.string(), filled.error().message);
      definition["properties"] = alert::json_of(properties);
    }
    document_[kind.plural].push_back(std::move(definition));
    return {};
  }

  const config::Variables& variables_;
  Json document_ = Json::object();
  std::map<std::pair<std::string_view, std::string>, fs::path> origins_;
  std::set<fs::path> named_queries_;
};

}  // namespace

Result<Json> read_definition_folder(const fs::path& folder, const config::Variables& variables) {
  std::set<fs::path> files;
  std::error_code code;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, code);
       !code && entry != fs::recursive_directory_iterator(); entry.increment(code)) {
    entry->path().filename().native().starts_with('.') ? entry.disable_recursion_pending()
                                                       : void(files.insert(entry->path()));
  }
  if (code) return file_error("list", folder, code);
  DefinitionReader reader(variables);
  for (const fs::path& path : files) {
    if (std::ranges::contains(std::array{".json", ".yaml", ".yml"}, to_lower(path.extension().native())))
      ERNE_TRY(reader.add_file(path));
  }
  for (const fs::path& path : files) {
    if (to_lower(path.extension().native()) == ".siddhi") ERNE_TRY(reader.add_query(path));
  }
  if (reader.document().empty())
    return error("bad-value", "{} has no definitions, so to match it would delete all", folder.string())
        .with_help("they are in .yaml, .json and .siddhi files; POST /rest/metadata/clear deletes all");
  return reader.document();
}

}  // namespace erne::cli
