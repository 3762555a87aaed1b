#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "engine/plan/job.h"

namespace erne::cli {
namespace {

using Json = nlohmann::ordered_json;

/// JSON Schema has no flag for that.
std::string pattern_in_any_case(std::span<const std::string> words) {
  std::vector<std::string> patterns;
  for (const std::string& word : words) {
    std::string& pattern = patterns.emplace_back();
    for (const char byte : word)
      pattern += is_letter(byte)      ? fmt::format("[{:c}{:c}]", byte & ~0x20, byte | 0x20)
                 : is_word_byte(byte) ? std::string(1, byte)
                                      : fmt::format("\\x{:02x}", byte);
  }
  return fmt::format("^({})$", join(patterns, "|"));
}

/// A string stands for any value that it spells, and so does one with a variable.
Json schema_of(const Option& option) {
  const auto or_text = [](Json exact, const std::string& pattern) {
    return Json{{"anyOf", {std::move(exact), {{"type", "string"}, {"pattern", pattern + R"(|\$\{)"}}}}};
  };
  Json schema = Json::object();
  if (option.use == Option::Use::Ignored)
    return {{"deprecated", true}, {"description", "No effect: " + option.doc + "."}};
  if (option.use == Option::Use::Refused && option.choices.empty())
    return {{"not", Json::object()}, {"description", "Refused: " + option.doc + "."}};
  if (option.use == Option::Use::Refused)
    return {{"description", fmt::format("Only {}: {}.", option.choices[0], option.doc)}};
  if (option.type == "choice") schema = or_text({{"enum", option.choices}}, pattern_in_any_case(option.choices));
  if (option.type == "boolean")
    schema = or_text({{"type", "boolean"}}, pattern_in_any_case(std::array<std::string, 2>{"true", "false"}));
  if (option.type == "integer" || option.type == "number") {
    Json number{{"type", option.type}};
    if (option.range) number["minimum"] = option.range->first;
    if (option.range && option.range->second < INT64_MAX) number["maximum"] = option.range->second;
    schema = or_text(std::move(number), "^[-+0-9.eE ]+$");
  }
  if (option.type == "duration" || option.type == "size") schema = or_text({{"type", "integer"}}, "[0-9]");
  if (option.type == "string") schema["type"] = {"string", "number", "boolean"};
  if (option.type == "schema") schema["type"] = "object";
  schema["description"] =
      option.default_text.empty() ? option.doc : fmt::format("{} The default is {}.", option.doc, option.default_text);
  return schema;
}

Json schema_of(const Plugin& plugin) {
  Json properties = Json::object();
  Json required = Json::array();
  for (const char* name : {"plugin_name", "plugin_input", "plugin_output", "source_table_name", "result_table_name",
                           "parallelism", "dead_letter_output"}) {
    if (plugin.role != Role::Env) properties[name] = true;
  }
  for (const Option& option : plugin.options) {
    properties[option.name] = schema_of(option);
    for (const std::string& name : option.former_names)
      properties[name] = {{"deprecated", true}, {"description", "The older name of " + option.name + "."}};
    if (option.use == Option::Use::Required && option.former_names.empty() && !option.name.contains('.'))
      required.push_back(option.name);
  }
  // `a.b` may also be written as `b` inside `a`.
  for (const Option& option : plugin.options) {
    for (size_t dot = option.name.find('.'); dot != std::string::npos; dot = option.name.find('.', dot + 1))
      properties.emplace(option.name.substr(0, dot), Json{{"type", "object"}});
  }
  Json schema{{"description", plugin.summary},
              {"type", "object"},
              {"properties", std::move(properties)},
              {"additionalProperties", false}};
  if (plugin.role == Role::Env) schema["patternProperties"] = {{"^(spark|flink|execution)\\b", true}};
  if (required.empty()) return schema;
  schema["anyOf"].push_back({{"required", std::move(required)}});
  if (plugin.lists_tables || plugin.chooses_tables)
    schema["anyOf"].push_back({{"required", {plugin.lists_tables ? kTableListOption : kTableEntriesOption}}});
  return schema;
}

Json section_of(Role role, Json& definitions) {
  std::vector<std::string> names;
  Json cases = Json::array();
  for (const Plugin& plugin : all_plugins()) {
    if (plugin.role != role) continue;
    const std::string key = fmt::format("{}-{}", kRoleNames[static_cast<size_t>(role)], plugin.name);
    definitions[key] = schema_of(plugin);
    names.push_back(plugin.name);
    cases.push_back({{"if",
                      {{"properties", {{"plugin_name", {{"pattern", pattern_in_any_case({&plugin.name, 1})}}}}},
                       {"required", {"plugin_name"}}}},
                     {"then", {{"$ref", "#/$defs/" + key}}}});
  }
  return {{"type", "array"},
          {"minItems", role == Role::Transform ? 0 : 1},
          {"items",
           {{"type", "object"},
            {"required", {"plugin_name"}},
            {"properties", {{"plugin_name", schema_of({.doc = "The plugin.", .type = "choice", .choices = names})}}},
            {"allOf", std::move(cases)}}}};
}

}  // namespace

std::string job_schema() {
  Json definitions = Json::object();
  Json schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"},
              {"title", "An Erne job"},
              {"type", "object"},
              {"required", {"source", "sink"}}};
  schema["properties"]["env"] = schema_of(env_plugin());
  for (const Role role : {Role::Source, Role::Transform, Role::Sink})
    schema["properties"][std::string(kRoleNames[static_cast<size_t>(role)])] = section_of(role, definitions);
  // A line for each plugin keeps the file short, and a change to it easy to find.
  std::vector<std::string> lines;
  for (const auto& [key, definition] : definitions.items())
    lines.push_back(fmt::format("{}:{}", json_string(key), definition.dump()));
  const std::string head = schema.dump();
  return fmt::format("{},\"$defs\":{{\n{}\n}}}}\n", head.substr(0, head.size() - 1), join(lines, ",\n"));
}

}  // namespace erne::cli
