#include "base/text.h"
#include "cli/columns.h"
#include "cli/held_signals.h"
#include "cli/live_commands.h"

namespace erne::cli {
namespace {

using config::Node;

std::string steps_to_tap(const Node& job) {
  std::vector<std::vector<std::string>> lines{{"#", "Step", "Outputs", "Reads or writes"}};
  for (const Node& step : items_in(job, "steps")) {
    std::vector<std::string> labels;
    for (const Node& output : items_in(step, "outputs")) labels.push_back(text_in(output, "label"));
    lines.push_back({printable(text_in(step, "number")), printable(text_in(step, "id")), printable(join(labels)),
                     printable(text_in(step, "title"))});
  }
  return aligned(lines);
}

/// The parameters that name it. A step's number or id wins over a label.
Result<std::string> find_tap(const Node& job, const std::string& name, const std::optional<std::string>& label) {
  std::vector<std::string> by_step;
  std::vector<std::string> by_label;
  for (const Node& step : items_in(job, "steps")) {
    const std::string number = text_in(step, "number");
    const bool is_named = name == number || equals_ignoring_case(name, text_in(step, "id"));
    if (is_named && !label) by_step.push_back("step=" + number);
    const std::span<const Node> outputs = items_in(step, "outputs");
    for (size_t index = 0; index < outputs.size(); ++index) {
      const std::string own = text_in(outputs[index], "label");
      const bool is_chosen = label && (own == *label || text_in(outputs[index], "table") == *label);
      const std::string place = fmt::format("step={}&output={}", number, index);
      if (is_named && is_chosen) by_step.push_back(place);
      if (own == name && (!label || is_chosen)) by_label.push_back(place);
    }
  }
  const std::vector<std::string>& found = by_step.empty() ? by_label : by_step;
  if (found.size() == 1) return found[0];
  if (!found.empty())
    return error("bad-value", "{} stands for {} tables", quote(label.value_or(name)), found.size())
        .with_help("give the number of one step, or the name of one table with --output");
  return error("bad-value", "the job has no step {}{}", quote(name), label ? " with the output " + quote(*label) : "")
      .with_help("give the number, the id or an output of one of these");
}

std::string tapped_table(const Node& sample) {
  const std::span<const Node> kinds = items_in(sample, "kinds");
  const bool has_kinds = std::ranges::any_of(kinds, [](const Node& kind) { return kind.text != kRowKindNames[0]; });
  std::vector<std::vector<std::string>> lines(2, std::vector<std::string>(has_kinds ? 1 : 0));
  for (const Node& column : items_in(sample, "columns")) {
    lines[0].push_back(printable(text_in(column, "name")));
    lines[1].push_back(printable(text_in(column, "type")));
  }
  const std::span<const Node> rows = items_in(sample, "rows");
  for (size_t row = 0; row < std::min(rows.size(), kinds.size()); ++row) {
    std::vector<std::string>& cells = lines.emplace_back();
    if (has_kinds) cells.push_back(printable(kinds[row].text));
    for (const Node& column : items_in(sample, "columns")) {
      const Node* value = rows[row].find(text_in(column, "name"));
      cells.push_back(table_cell(value != nullptr ? value->to_json() : "null", text_in(column, "type") == "string"));
    }
  }
  return aligned(lines);
}

ExitStatus print_samples(ServerClient& client, const std::string& place, const TapArguments& arguments) {
  // While it follows, a job that is fast gives only one sample in this time.
  constexpr std::chrono::seconds kBetweenSamples{1};
  const std::string target = fmt::format("/jobs/{}/sample?{}&rows={}&wait={}", arguments.job, place, arguments.rows,
                                         arguments.follows ? kBetweenSamples.count() : 5);
  std::optional<HeldSignals> signals;
  if (arguments.follows) signals.emplace();
  std::set<std::string> said;
  for (bool is_first = true;; is_first = false) {
    const auto next = std::chrono::steady_clock::now() + kBetweenSamples;
    const Result<Node> sample = client.ask({.target = target});
    if (!sample && !is_first && sample.error().code == "conflict") {
      fmt::print(stderr, "The job has ended\n");
      return kDone;
    }
    if (!sample) return report_reply(sample.error());
    for (const Node& note : items_in(*sample, "notes")) {
      if (said.insert(note.text).second) fmt::print(stderr, "{}\n", printable(note.text));
    }
    const bool has_rows = !items_in(*sample, "rows").empty();
    if (!has_rows && !signals) fmt::print(stderr, "No row came in time; --follow keeps waiting\n");
    if ((has_rows || !signals) &&
        print(arguments.json ? printable_json(sample->to_json()) + "\n" : tapped_table(*sample)) != kDone)
      return kFailed;
    const auto pause = std::chrono::ceil<Milliseconds>(next - std::chrono::steady_clock::now());
    if (!signals || signals->wait(std::max(pause, Milliseconds()))) return kDone;
  }
}

}  // namespace

ExitStatus tap_command(const ServerAddress& server, const TapArguments& arguments) {
  ServerClient client(server);
  const Result<Node> job = client.ask({.target = fmt::format("/jobs/{}", arguments.job)});
  if (!job) return report_reply(job.error());
  if (!arguments.step)
    return print(arguments.json ? printable_json(text_in(*job, "steps")) + "\n" : steps_to_tap(*job));
  const Result<std::string> place = find_tap(*job, *arguments.step, arguments.output);
  if (place) return print_samples(client, *place, arguments);
  fmt::print(stderr, "{}{}", render(place.error()), steps_to_tap(*job));
  return kInvalid;
}

}  // namespace erne::cli
