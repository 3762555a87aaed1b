#include "base/diagnostics.h"

#include <algorithm>
#include <array>

#include "base/secrets.h"
#include "base/text.h"

namespace erne {
namespace {

constexpr size_t kShownBytesAroundCaret = 100;
constexpr size_t kMostDiagnosticsShown = 50;

size_t character_start(std::string_view text, size_t offset) {
  while (offset > 0 && offset < text.size() && is_utf8_continuation(text[offset])) --offset;
  return offset;
}

std::pair<size_t, size_t> line_and_column(const Span& span) {
  const std::string_view before = std::string_view(span.source->text).substr(0, span.offset);
  const size_t earlier_lines = std::ranges::count(before, '\n');
  return {span.source->first_line + earlier_lines, count_characters(before.substr(before.rfind('\n') + 1)) +
                                                       (earlier_lines == 0 ? span.source->first_column : 1)};
}

/// The name of a secret may end the line before its value.
std::string masked_line(std::string_view text, size_t start, size_t end) {
  const std::string_view before = trim(text.substr(0, start));
  const std::string_view lead =
      before.ends_with(':') || before.ends_with('=') ? before.substr(before.rfind('\n') + 1) : "";
  return mask_secrets(fmt::format("{}{}", lead, text.substr(start, end - start))).substr(lead.size());
}

std::string render_place(const Span& span) {
  const std::string_view text = span.source->text;
  const size_t offset = std::min(span.offset, text.size());
  const size_t start = text.substr(0, offset).rfind('\n') + 1;
  const auto [line_number, column] = line_and_column(span);

  std::string line = masked_line(text, start, std::min(text.find('\n', offset), text.size()));
  if (line.ends_with('\r')) line.pop_back();
  std::ranges::replace_if(line, [](char byte) { return static_cast<unsigned char>(byte) < ' '; }, ' ');
  const size_t caret = std::min(offset - start, line.size());
  const size_t from = character_start(line, caret - std::min(caret, kShownBytesAroundCaret));
  const size_t to = character_start(line, std::min(line.size(), caret + kShownBytesAroundCaret));
  const std::string lead = (from > 0 ? "..." : "") + line.substr(from, caret - from);
  const std::string rest = line.substr(caret, to - caret);
  const size_t width = std::max<size_t>(1, count_characters(std::string_view(rest).substr(0, span.size)));

  const std::string margin(fmt::formatted_size("{}", line_number), ' ');
  return fmt::format("{0}--> {1}:{2}:{3}\n{0} |\n{2} | {4}{5}\n{0} | {6}{7}\n", margin, span.source->name, line_number,
                     column, replace_invalid_utf8(lead + rest), to < line.size() ? "..." : "",
                     std::string(count_characters(lead), ' '), std::string(width, '^'));
}

}  // namespace

std::string place_text(const Span& span) {
  const auto [line, column] = line_and_column(span);
  return fmt::format("{}:{}:{}", span.source->name, line, column);
}

void Diagnostics::add(Severity severity, Error detail) {
  if (severity == Severity::Error) ++errors_;
  // A block with several tables is checked once for each.
  if (!said_.emplace(detail.span.source.get(), detail.span.offset, detail.message).second) return;
  if (!subject.empty() && !detail.message.contains(subject)) detail.message += fmt::format(" (table {})", subject);
  all_.push_back({severity, std::move(detail)});
}

std::string Diagnostics::render() const {
  std::vector<Diagnostic> sorted = all_;
  std::ranges::stable_sort(sorted, {}, [](const Diagnostic& diagnostic) {
    const Span& span = diagnostic.detail.span;
    return std::pair(span.source ? std::string_view(span.source->name) : std::string_view(), span.offset);
  });
  std::string out;
  for (size_t index = 0; index < std::min(sorted.size(), kMostDiagnosticsShown); ++index) {
    out += erne::render(sorted[index].detail, sorted[index].severity) + "\n";
  }
  if (sorted.size() > kMostDiagnosticsShown) out += fmt::format("and {} more\n", sorted.size() - kMostDiagnosticsShown);
  return out;
}

std::string render(const Error& detail, Severity severity) {
  constexpr std::array kLabels{"note", "warning", "error"};
  std::string out = fmt::format("{}[{}]: {}\n", kLabels[static_cast<size_t>(severity)], detail.code, detail.message);
  if (detail.span.source) out += render_place(detail.span);
  if (!detail.help.empty()) out += fmt::format("  help: {}\n", replace_all(detail.help, "\n", "\n  help: "));
  return out;
}

}  // namespace erne
