#include <unistd.h>

#include <cmath>

#include "base/text.h"
#include "cli/columns.h"
#include "cli/live_commands.h"
#include "cli/screen.h"
#include "data/event_time.h"
#include "data/number_text.h"

namespace erne::cli {
namespace {

using config::Node;

/// Each with its steps, and without its lists.
Result<Node> jobs_on_top(ServerClient& client, std::optional<int64_t> wanted) {
  // Keys wait meanwhile.
  constexpr std::chrono::seconds kSilence{5};
  std::vector<std::string> ids;
  if (wanted) {
    ids.push_back(std::to_string(*wanted));
  } else {
    std::string target = "/jobs?rows=1000";
    for (const std::string_view state :
         std::span(event::kJobStateNames).first(std::to_underlying(event::JobState::Finished)))
      target += fmt::format("&status={}", state);
    ERNE_ASSIGN(const Node page, client.ask({.target = target, .patience = kSilence}));
    for (const Node& job : items_in(page, "data")) ids.push_back(text_in(job, "jobId"));
  }
  Node all{.form = Node::Form::List};
  for (const std::string& id : ids) {
    Result<Node> job = client.ask({.target = "/jobs/" + id, .patience = kSilence});
    if (!job && job.error().code == "not-found" && !wanted) continue;
    ERNE_ASSIGN(all.items.emplace_back(), std::move(job));
    std::erase_if(all.items.back().members,
                  [](const config::Member& member) { return member.value.is_list() && member.key != "steps"; });
  }
  return all;
}

std::optional<double> figure_in(const Node& object, std::string_view name) {
  return parse_double(text_in(object, name));
}

std::string amount_in(const Node& object, std::string_view name) {
  const double amount = figure_in(object, name).value_or(0);
  return amount < 10 && amount != std::round(amount) ? fmt::format("{:.1f}", amount)
                                                     : with_commas(std::llround(amount));
}

std::string lag_in(const Node& step) {
  if (step.find("lagRows") != nullptr) return amount_in(step, "lagRows") + " rows";
  const std::optional<double> milliseconds = figure_in(step, "lagMillis");
  if (!milliseconds) return "-";
  const double seconds = *milliseconds / 1000;
  return seconds < 120       ? fmt::format("{:.1f} s", seconds)
         : seconds < 7200    ? fmt::format("{:.0f} min", seconds / 60)
         : seconds < 172'800 ? fmt::format("{:.0f} h", seconds / 3600)
                             : fmt::format("{:.0f} d", seconds / 86'400);
}

/// The steps of all jobs, in columns that line up.
class StepTable {
 public:
  StepTable(const Node& jobs, size_t room) {
    for (size_t column = 0; column < widths_.size(); ++column)
      widths_[column] = std::max(kHeadings[column].size(), column >= kIn && column <= kRateOut ? kLeastAmount : 0);
    widths_[kLag] = kLeastAmount;
    for (const Node& job : jobs.items) {
      for (const Node& step : items_in(job, "steps")) {
        const Cells cells = cells_of(step);
        for (size_t column = 0; column < widths_.size(); ++column)
          widths_[column] = std::max(widths_[column], count_characters(cells[column]));
      }
    }
    widths_[kTimeOfDay] = 0;
    // The last column is cut by the screen, but must have room to say something.
    widths_[kTitle] = 2 * kHeadings[kTitle].size();
    for (const Part column : {kTitle, kWatermark, kOut, kQueued, kIn, kRejected, kTimeOfDay, kRateIn}) {
      if (width() <= room) break;
      widths_[column] = 0;
      if (column == kWatermark) widths_[kTimeOfDay] = kHeadings[kTimeOfDay].size();
    }
  }

  [[nodiscard]] std::string headings() const { return line_of(kHeadings); }
  [[nodiscard]] std::string line(const Node& step) const { return line_of(cells_of(step)); }

 private:
  enum Part : uint8_t {
    kNumber,
    kStep,
    kIn,
    kOut,
    kRateIn,
    kRateOut,
    kHeld,
    kQueued,
    kRejected,
    kLag,
    kWatermark,
    kTimeOfDay,
    kTitle
  };
  using Cells = std::array<std::string, kTitle + 1>;
  static constexpr std::array<std::string_view, kTitle + 1> kHeadings{
      "#",      "Step",     "In",  "Out",       "In/s",      "Out/s",          "Held",
      "Queued", "Rejected", "Lag", "Watermark", "Watermark", "Reads or writes"};
  /// So that columns stay where they are while small figures change.
  static constexpr size_t kLeastAmount = 6;

  static Cells cells_of(const Node& step) {
    const std::optional<double> watermark = figure_in(step, "watermark");
    const std::string exact = watermark ? time_text(std::llround(*watermark)) : "-";
    const std::string time = exact.substr(0, exact.find('.'));
    return {printable(text_in(step, "number")),
            printable(text_in(step, "id")),
            amount_in(step, "rowsIn"),
            amount_in(step, "rowsOut"),
            amount_in(step, "rateIn"),
            amount_in(step, "rateOut"),
            fmt::format("{:.0f}%", 100 * figure_in(step, "backpressure").value_or(0)),
            amount_in(step, "queued"),
            amount_in(step, "rejected"),
            lag_in(step),
            time,
            time.substr(time.find(' ') + 1),
            printable(text_in(step, "title"))};
  }

  [[nodiscard]] size_t width() const {
    size_t sum = 0;
    for (const size_t own : widths_) sum += own > 0 ? own + 2 : 0;
    return sum - 1;
  }

  [[nodiscard]] std::string line_of(const auto& cells) const {
    std::string text;
    for (size_t column = 0; column < widths_.size(); ++column) {
      if (widths_[column] == 0) continue;
      const std::string gap(widths_[column] - std::min(widths_[column], count_characters(cells[column])), ' ');
      const bool is_text = column == kStep || column >= kWatermark;
      text += fmt::format(" {}{}{} ", is_text ? "" : gap, cells[column], is_text ? gap : "");
    }
    text.resize(text.find_last_not_of(' ') + 1);
    return text;
  }

  /// Zero for those that are left out.
  std::array<size_t, kTitle + 1> widths_{};
};

std::vector<ScreenLine> top_lines(const Node& jobs, size_t columns) {
  if (jobs.items.empty()) return {{"No job is running"}};
  const StepTable table(jobs, columns);
  std::vector<ScreenLine> lines{{table.headings(), ScreenLine::kBar}};
  for (const Node& job : jobs.items) {
    if (lines.size() > 1) lines.emplace_back();
    const bool rejects = figure_in(job, "rowsRejected") > 0;
    lines.push_back({fmt::format("{} ({}) {}: {} read, {} written{}", printable(text_in(job, "name")),
                                 printable(text_in(job, "jobId")), printable(text_in(job, "status")),
                                 amount_in(job, "rowsRead"), amount_in(job, "rowsWritten"),
                                 rejects ? fmt::format(", {} rejected", amount_in(job, "rowsRejected")) : ""),
                     ScreenLine::kStrong});
    for (const std::string& trouble : {text_in(job, "failure"), text_in(job, "retrying")}) {
      if (!trouble.empty()) lines.push_back({" " + printable(trouble.substr(0, trouble.find('\n')))});
    }
    for (const Node& step : items_in(job, "steps")) lines.push_back({table.line(step)});
  }
  return lines;
}

/// A server that restarts is waited for.
Status keep_on_top(ServerClient& client, const std::string& server, const TopArguments& arguments, Result<Node> jobs) {
  const double seconds = arguments.seconds.value_or(1);
  const Screen screen;
  for (; jobs || jobs.error().transient; jobs = jobs_on_top(client, arguments.job)) {
    const auto content = [&](size_t columns) {
      std::vector<ScreenLine> lines =
          jobs ? top_lines(*jobs, columns) : std::vector<ScreenLine>{{printable(jobs.error().message)}};
      lines.insert(lines.begin(),
                   {fmt::format("{}, every {} s; q leaves", printable(server), seconds), ScreenLine::kFaint});
      return lines;
    };
    if (!screen.show(content, Milliseconds(std::llround(seconds * 1000)))) return {};
  }
  return std::move(jobs.error());
}

}  // namespace

ExitStatus top_command(const ServerAddress& server, const TopArguments& arguments) {
  ServerClient client(server);
  Result<Node> jobs = jobs_on_top(client, arguments.job);
  if (!jobs) return report_reply(jobs.error());
  if (arguments.json) return print(printable_json(jobs->to_json()) + "\n");
  if (!arguments.once && ::isatty(STDOUT_FILENO) != 0) {
    const Status shown = keep_on_top(client, server.name(), arguments, std::move(jobs));
    return shown ? kDone : report_reply(shown.error());
  }
  if (arguments.seconds)
    fmt::print(stderr, "{}",
               render(error("ignored-option", "--interval has no effect, since the output is no terminal"),
                      Severity::Warning));
  std::string text;
  for (const ScreenLine& line : top_lines(*jobs, SIZE_MAX)) text += line.text + "\n";
  return print(text);
}

}  // namespace erne::cli
