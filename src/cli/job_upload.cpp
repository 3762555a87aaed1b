#include "cli/job_upload.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/plan/job.h"

namespace erne::cli {
namespace {

std::string object_json(const config::Variables& texts) {
  std::vector<std::string> members;
  for (const auto& [name, text] : texts)
    members.push_back(json_string(name) + ":" + json_string(replace_invalid_utf8(text)));
  return "{" + join(members, ",") + "}";
}

}  // namespace

Result<ServerClient::Request> upload_of(const JobArguments& job) {
  ERNE_ASSIGN(const config::Variables variables, config::parse_variables(job.variables));
  ERNE_ASSIGN(const SourcePtr file, job.file.empty() ? std::make_shared<const SourceText>() : read_source(job.file));
  config::Variables environment;
  config::Variables included;
  const auto look_up = [&](const std::string& name) {
    return config::environment_variable(name).transform(
        [&](const std::string& value) { return environment[name] = value; });
  };
  const auto include = [&](const std::string& path) {
    return config::include_from_disk(path).transform([&](const SourcePtr& found) {
      included[path] = found ? found->text + "\n" : "";
      return found;
    });
  };
  Diagnostics left_to_server;
  config::load(file, dialect_of(*file), {look_up, variables, include}, left_to_server);
  const std::string context = fmt::format(R"({{"fileName":{},"variables":{},"environment":{},"included":{}}})",
                                          json_string(replace_invalid_utf8(file->name)), object_json(variables),
                                          object_json(environment), object_json(included));
  return ServerClient::Request{
      .method = "POST", .target = "/submit-job/upload?", .form = {{"config_file", file->text}, {"context", context}}};
}

}  // namespace erne::cli
