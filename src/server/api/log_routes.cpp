#include <fcntl.h>

#include "base/text.h"
#include "server/api/routes.h"

namespace erne::server {
namespace {

std::string log_name(int64_t id) { return fmt::format("job-{}.log", id); }

/// The lines that lie wholly within its last `bytes`.
Result<std::string> tail_of(const fs::path& path, uint64_t bytes) {
  std::error_code code;
  const uint64_t size = fs::file_size(path, code);
  if (code) return file_error("read", path, code);
  ERNE_ASSIGN(const File file, File::open(path, O_RDONLY));
  // One byte more tells whether they begin with a line.
  std::string text(std::min(size, bytes + 1), '\0');
  ERNE_ASSIGN(const size_t count, file.read_at(size - text.size(), text));
  text.resize(count);
  if (size > bytes) text.erase(0, text.contains('\n') ? text.find('\n') + 1 : text.size());
  return text;
}

Result<Reply> log_file(const Services& services, std::string_view name, QueryString& parameters) {
  constexpr std::string_view kStart = "job-";
  const Result<int64_t> id =
      parse_job_id(name.starts_with(kStart) ? name.substr(kStart.size(), name.rfind('.') - kStart.size()) : "");
  if (!id || name != log_name(*id) || !services.jobs.find(*id))
    return error("not-found", "there is no log {}", quote(name)).with_help("/logs lists them");
  const fs::path path = services.jobs.folder(*id).log();
  std::error_code ignored;
  ERNE_ASSIGN(const int64_t tail, parameters.take_number("tail", 16 * JobLog::kLargest, 0, INT32_MAX));
  ERNE_ASSIGN(std::string text, fs::exists(path, ignored) ? tail_of(path, tail) : std::string());
  return Reply{std::move(text), kPlainText};
}

Result<Reply> logs(const Services& services, const std::string& root, Request& request) {
  if (request.argument.ends_with(".log")) return log_file(services, request.argument, request.parameters);
  if (request.parameters.has("tail"))
    return error("bad-value", "`tail` is for the text of one log").with_help("name it as job-ID.log");
  ERNE_ASSIGN(const int64_t wanted, request.argument.empty() ? -1 : parse_job_id(request.argument));
  const bool is_json = equals_ignoring_case(request.parameters.take("format").value_or(""), "json");
  const std::string node = replace_invalid_utf8(request.header("host"));
  std::vector<std::string> entries;
  for (const JobRecord& job : services.jobs.list([](JobState /*any*/) { return true; })) {
    if (wanted >= 0 && job.id != wanted) continue;
    const std::string path = fmt::format("{}/logs/{}", root, log_name(job.id));
    const std::string link =
        fmt::format("http{}://{}{}", services.settings.server.certificate.empty() ? "" : "s", node, path);
    entries.push_back(is_json ? fmt::format(R"({{"node":{},"logLink":{},"logName":"{}"}})", json_string(node),
                                            json_string(link), log_name(job.id))
                              : fmt::format(R"(<li><a href="{}">{}</a> {}</li>)", html_text(path), log_name(job.id),
                                            html_text(job.name)));
  }
  if (is_json) return Reply{"[" + join(entries, ",") + "]"};
  return Reply{fmt::format("<!doctype html>\n<title>Logs</title>\n<ul>\n{}\n</ul>\n", join(entries, "\n")),
               "text/html; charset=UTF-8"};
}

}  // namespace

void add_log_routes(Router& router, const Services& services) {
  const auto handle = std::bind_front(logs, services, router.context_path());
  const std::vector<Route::Parameter> format{{"format", "`json`, in place of HTML."}};
  const std::vector<Route::Parameter> of_one{format[0],
                                             {"tail", "Only the lines in so many bytes at the end of a log."}};
  router.add({"GET", "/logs", Access::Read, "The log of each job.", "Log[]", "", format, false, handle});
  router.add({"GET", "/logs/{name}", Access::Read,
              "For a job's id, the same list with just its log. For a log's name, its text.", "Log[]", "", of_one,
              false, handle});
  router.add({"GET", "/log", Access::Read, "The same as /logs.", "Log[]", "", format, false, handle});
  router.add({"GET", "/log/{name}", Access::Read, "The same as /logs/{name}.", "Log[]", "", of_one, false, handle});
}

}  // namespace erne::server
