#include "server/jobs/job_file.h"

#include "base/text.h"
#include "engine/plan/job.h"

namespace erne::server {
namespace {

/// A value may span lines, or come from another key, so the look of a line does not find them all.
void gather_secrets(const config::Node& node, bool is_secret, Secrets& secrets) {
  if (is_secret && node.form == config::Node::Form::String) {
    secrets.add(node.text);
    if (node.span.source) secrets.add(node.span.text());
  }
  for (const config::Node& item : node.items) gather_secrets(item, is_secret, secrets);
  for (const config::Member& member : node.members) {
    // Columns may have any name.
    if (member.key != "schema") gather_secrets(member.value, is_secret_name(member.key), secrets);
  }
}

/// Quotes at the ends of a run of stars are no part of a secret, and the file would not parse without them.
void uncover_quotes(std::string& masked, std::string_view text) {
  const auto is_covered = [&](size_t at) { return at < text.size() && masked[at] != text[at]; };
  for (size_t start = 0; start < text.size(); ++start) {
    for (; is_covered(start) && text[start] == '"'; ++start) masked[start] = '"';
    size_t end = start;
    while (is_covered(end)) ++end;
    for (size_t last = end; last > start + 1 && text[last - 1] == '"' && text[last - 2] != '\\'; --last)
      masked[last - 1] = '"';
    start = end;
  }
}

}  // namespace

std::vector<std::pair<size_t, size_t>> places_of_secrets(std::string_view text, const Secrets& secrets) {
  const std::string masked = secrets.masked(text);
  std::vector<std::pair<size_t, size_t>> places;
  for (size_t at = 0; at < text.size(); ++at) {
    if (masked[at] == text[at]) continue;
    if (places.empty() || places.back().first + places.back().second < at) places.emplace_back(at, 0);
    ++places.back().second;
  }
  return places;
}

std::string masked_job_file(const Submission& submission, std::span<const std::pair<size_t, size_t>> places,
                            const Secrets& known) {
  const auto file = std::make_shared<const SourceText>(submission.file_name, submission.text);
  const config::Surroundings nothing{[](const std::string& /*name*/) { return std::nullopt; }, submission.variables,
                                     [](const std::string& /*path*/) { return std::make_shared<const SourceText>(); }};
  Diagnostics found;
  found.secrets = known;
  if (const std::optional<config::Node> root = config::load(file, dialect_of(*file), nothing, found))
    gather_secrets(*root, false, found.secrets);
  std::string text = found.secrets.masked(submission.text);
  for (const auto& [start, size] : places) {
    if (start + size <= text.size()) text.replace(start, size, size, '*');
  }
  size_t start = 0;
  for (const std::string_view line : split(submission.text, "\n")) {
    const std::string masked = mask_secrets(line);
    for (size_t at = 0; at < line.size(); ++at) {
      if (masked[at] != line[at]) text[start + at] = '*';
    }
    start += line.size() + 1;
  }
  uncover_quotes(text, submission.text);
  return text;
}

}  // namespace erne::server
