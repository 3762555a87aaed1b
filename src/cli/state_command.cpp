#include "base/text.h"
#include "cli/commands.h"
#include "cluster/state.h"
#include "engine/local/state_directory.h"

namespace erne::cli {
namespace {

struct BlockState {
  const Checkpoint::Part& part;
  uint64_t bytes = 0;
  uint64_t notices = 0;
  std::vector<std::string> details;
};

/// A block's identity begins with its role and its plugin's name.
const Plugin* plugin_of(std::string_view identity) {
  const std::vector<std::string_view> words = split(identity, " ");
  const auto* role = std::ranges::find(kRoleNames, words[0]);
  if (role == kRoleNames.end() || words.size() < 2) return nullptr;
  return find_plugin(all_plugins(), static_cast<Role>(role - kRoleNames.begin()), words[1]);
}

Result<BlockState> block_state(const Checkpoint::Part& part, bool committed) {
  BlockState block{part, 0, Deserializer(part.notices).count()};
  for (const std::string& state : part.states) block.bytes += state.size();
  if (const Plugin* plugin = plugin_of(part.identity); plugin != nullptr && plugin->inspect) {
    std::vector<std::string> positions;
    for (const std::string& state : plugin->role == Role::Source ? part.states : std::span<const std::string>()) {
      ERNE_ASSIGN(ReaderState reader, ReaderState::decode(state));
      positions.push_back(std::move(reader.position));
    }
    ERNE_ASSIGN(block.details, plugin->inspect({part.identity, plugin->role == Role::Source ? positions : part.states,
                                                committed ? std::span<const Committable>() : part.committables}));
  }
  return block;
}

uint64_t runs_of(const StateDirectory::Stored& stored) {
  return StateDirectory::runs(stored.file.parent_path()).value_or(0);
}

std::string state_as_text(const StateDirectory::Stored& stored, std::span<const BlockState> blocks) {
  constexpr size_t kMostLines = 20;
  const Checkpoint& checkpoint = stored.checkpoint;
  std::string out = fmt::format("Job {} has had {}. It is at checkpoint {}, {}\n", checkpoint.job_id,
                                counted(runs_of(stored), "run"), checkpoint.number,
                                !stored.committed     ? "whose commit the next run will finish"
                                : checkpoint.finished ? "and has finished"
                                                      : "and the next run goes on from there");
  for (const auto& [part, bytes, notices, details] : blocks) {
    out += fmt::format("  {}: {} in, {} out, {} of state\n", part.identity, counted(part.counts.rows_in, "row"),
                       with_commas(part.counts.rows_out), counted(bytes, "byte"));
    for (const auto& [fate, rows] : part.counts.tally.counts())
      out += fmt::format("    rows that {}: {}\n", fate, with_commas(rows));
    if (notices > 0) out += fmt::format("    {} that the next run sends\n", counted(notices, "notice"));
    for (const std::string& line : std::span(details).first(std::min(details.size(), kMostLines)))
      out += fmt::format("    {}\n", line);
    if (details.size() > kMostLines)
      out += fmt::format("    and {} more, which --json lists\n", with_commas(details.size() - kMostLines));
  }
  return out;
}

std::string state_as_json(const StateDirectory::Stored& stored, std::span<const BlockState> blocks) {
  const auto quoted = [](std::string_view text) { return config::Node::string(replace_invalid_utf8(text)).to_json(); };
  std::vector<std::string> objects;
  for (const auto& [part, bytes, notices, details] : blocks) {
    std::vector<std::string> fates;
    for (const auto& [fate, rows] : part.counts.tally.counts())
      fates.push_back(fmt::format("{}:{}", quoted(fate), rows));
    std::vector<std::string> lines;
    std::ranges::transform(details, std::back_inserter(lines), quoted);
    objects.push_back(fmt::format(
        R"({{"block":{},"rows_in":{},"rows_out":{},"filtered":{},"rejected":{},"rows_that":{{{}}},"state_bytes":{},"unsent_notices":{},"details":[{}]}})",
        quoted(part.identity), part.counts.rows_in, part.counts.rows_out, part.counts.filtered, part.counts.rejected,
        join(fates, ","), bytes, notices, join(lines, ",")));
  }
  const Checkpoint& checkpoint = stored.checkpoint;
  return fmt::format(
      R"({{"job_id":"{}","runs":{},"checkpoint":{},"committed":{},"finished":{},"file":{},"blocks":[{}]}})"
      "\n",
      checkpoint.job_id, runs_of(stored), checkpoint.number, stored.committed, checkpoint.finished,
      quoted(stored.file.native()), join(objects, ","));
}

}  // namespace

ExitStatus state_command(const std::string& directory, Style style) {
  if (Status local = cluster::check_engine_of_state(directory, Engine::Local); !local) {
    local.error().help = "Flink keeps its checkpoints in a form of its own; see its web page";
    return report(local.error(), kFailed);
  }
  auto stored = StateDirectory::read(directory);
  // A running job may rename its checkpoint between the listing and the reading.
  for (int tries = 1; tries < 20 && (!stored || !*stored); ++tries) stored = StateDirectory::read(directory);
  if (!stored) return report(stored.error(), kFailed);
  const std::optional<StateDirectory::Stored>& found = *stored;
  if (!found)
    return report(error("no-state", "{} holds no checkpoint", directory)
                      .with_help("name the directory that `erne run --state` was given"),
                  kFailed);
  std::vector<BlockState> blocks;
  for (const Checkpoint::Part& part : found->checkpoint.parts) {
    Result<BlockState> block = block_state(part, found->committed);
    if (!block) return report(block.error(), kFailed);
    blocks.push_back(std::move(*block));
  }
  return print(style == Style::Json ? state_as_json(*found, blocks) : state_as_text(*found, blocks));
}

}  // namespace erne::cli
