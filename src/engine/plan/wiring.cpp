#include "engine/plan/wiring.h"

#include <algorithm>

#include "base/text.h"

namespace erne {
namespace {

std::vector<Block::Label> labels_of(const config::Node& node, std::string_view name, std::string_view former_name) {
  const config::Member* given = find_option(node, name);
  if (given == nullptr) given = find_option(node, former_name);
  std::vector<Block::Label> labels;
  if (given == nullptr) return labels;
  for (const config::Node& item : list_items(given->value)) labels.push_back({item.to_text(), item.span});
  return labels;
}

class Wirer {
 public:
  Wirer(std::span<Block> blocks, Diagnostics& diagnostics) : blocks_(blocks), diagnostics_(diagnostics) {}

  std::vector<size_t> wire() {
    collect_outputs();
    for (size_t index = 0; index < blocks_.size(); ++index) {
      if (blocks_[index].role != Role::Source) connect(index);
    }
    if (all_inputs_found_ && count(Role::Sink) > 0) report_unused();
    return order();
  }

 private:
  [[nodiscard]] size_t count(Role role) const { return std::ranges::count(blocks_, role, &Block::role); }

  void collect_outputs() {
    for (size_t index = 0; index < blocks_.size(); ++index) {
      for (size_t output = 0; output < blocks_[index].offered.size(); ++output) {
        const Block::Label& label = blocks_[index].offered[output];
        if (label.text.empty() || outputs_.try_emplace(label.text, index, output).second) continue;
        if (is_simple()) continue;
        diagnostics_.fail(error("duplicate", "two outputs are called `{}`", label.text)
                              .at(label.span)
                              .with_help("rename one; to read both, list both in `plugin_input`"));
        all_inputs_found_ = false;
      }
    }
  }

  /// SeaTunnel joins such a job in the order written, whatever its labels say.
  [[nodiscard]] bool is_simple() const {
    return count(Role::Source) == 1 && count(Role::Transform) <= 1 && count(Role::Sink) == 1 &&
           std::ranges::all_of(blocks_, [](const Block& block) {
             return block.offered.size() <= (block.role == Role::Sink ? 0 : 1) && block.wanted.size() <= 1;
           });
  }

  void connect(size_t index) {
    Block& block = blocks_[index];
    const size_t producers = count(Role::Source) + count(Role::Transform);
    const size_t before = std::min(index, producers) - 1;
    if (is_simple() || (block.wanted.empty() && count(Role::Source) == 1 && blocks_[before].main_outputs == 1)) {
      const Block::Label& offered = blocks_[before].offered[0];
      if (block.wanted.empty()) block.wanted.push_back(offered);
      if (block.wanted[0].text != offered.text) {
        diagnostics_.warn(error("unknown-label", "this reads the {} before it, whose output is not called `{}`",
                                kRoleNames[static_cast<size_t>(blocks_[before].role)], block.wanted[0].text)
                              .at(block.wanted[0].span));
      }
      block.inputs.emplace_back(Stage::Edge{before, 0});
      return;
    }
    std::vector<std::string> names;
    for (const auto& output : outputs_) names.push_back(output.first);
    if (block.wanted.empty() && count(Role::Source) > 0) {
      diagnostics_.fail(
          error("missing-option", "this block needs `plugin_input`, since it could read more than one output")
              .at(block.node.span)
              .with_help(names.empty() ? "label each source with `plugin_output`, and name one here"
                                       : "choose from " + join(names)));
    }
    all_inputs_found_ = all_inputs_found_ && !block.wanted.empty();
    for (const Block::Label& label : block.wanted) {
      const auto found = outputs_.find(label.text);
      const bool repeated = &*std::ranges::find(block.wanted, label.text, &Block::Label::text) != &label;
      if (found == outputs_.end()) {
        diagnostics_.fail(error("unknown-label", "no output is called `{}`", label.text)
                              .at(label.span)
                              .with_help(fmt::format("write plugin_output = {} in the block that gives it. {}",
                                                     label.text, suggest(label.text, names))));
      } else if (repeated) {
        diagnostics_.fail(
            error("duplicate", "`{}` is named twice, so each row would come twice", label.text).at(label.span));
      }
      const bool misplaced =
          found != outputs_.end() && blocks_[found->second.stage].role == Role::Sink && block.role != Role::Sink;
      if (misplaced) {
        diagnostics_.fail(
            error("notices-to-transform", "`{}` comes from a sink, and only a sink can read that", label.text)
                .at(label.span)
                .with_help("a sink ends the pipeline; write those rows out, and transform them in another job"));
      }
      const bool usable = found != outputs_.end() && !misplaced;
      all_inputs_found_ = all_inputs_found_ && usable;
      block.inputs.push_back(usable ? std::optional(found->second) : std::nullopt);
    }
  }

  void report_unused() {
    for (size_t index = 0; index < blocks_.size(); ++index) {
      for (size_t output = 0; output < blocks_[index].offered.size(); ++output) {
        const auto reads = [&](const std::optional<Stage::Edge>& edge) {
          return edge && edge->stage == index && edge->output == output;
        };
        if (std::ranges::any_of(blocks_, [&](const Block& block) { return std::ranges::any_of(block.inputs, reads); }))
          continue;
        const Block::Label& label = blocks_[index].offered[output];
        diagnostics_.fail(error("unused-output", "nothing reads {}, so its rows would be lost",
                                label.text.empty() ? "this block" : fmt::format("`{}`", label.text))
                              .at(label.span)
                              .with_help("name its label in the `plugin_input` of a sink, or remove it"));
      }
    }
  }

  std::vector<size_t> order() {
    std::vector<size_t> sorted;
    std::vector<bool> placed(blocks_.size());
    const auto is_placed = [&](const std::optional<Stage::Edge>& edge) { return !edge || placed[edge->stage]; };
    while (sorted.size() < blocks_.size()) {
      size_t next = 0;
      while (next < blocks_.size() && (placed[next] || !std::ranges::all_of(blocks_[next].inputs, is_placed))) ++next;
      if (next == blocks_.size()) {
        next = std::ranges::find(placed, false) - placed.begin();
        diagnostics_.fail(error("cycle", "this block's input comes from a circle of blocks")
                              .at(blocks_[next].wanted[0].span)
                              .with_help("check each `plugin_input`"));
        std::ranges::fill(blocks_[next].inputs, std::nullopt);
      }
      placed[next] = true;
      sorted.push_back(next);
    }
    return sorted;
  }

  std::span<Block> blocks_;
  Diagnostics& diagnostics_;
  std::map<std::string, Stage::Edge, std::less<>> outputs_;
  bool all_inputs_found_ = true;
};

}  // namespace

void read_labels(Block& block, const config::Node& node) {
  if (block.role != Role::Source) block.wanted = labels_of(node, "plugin_input", "source_table_name");
  if (block.role != Role::Sink) block.offered = labels_of(node, "plugin_output", "result_table_name");
  if (block.role != Role::Sink && block.offered.empty()) block.offered.push_back({"", node.span});
  block.main_outputs = block.offered.size();
  for (const Option& option : block.plugin != nullptr ? block.plugin->options : std::span<const Option>()) {
    if (const config::Member* given = option.labels_output ? find_option(node, option.name) : nullptr)
      block.offered.push_back({given->value.to_text(), given->value.span});
  }
  const config::Member* dead_letters = find_option(node, kDeadLetterOption);
  block.has_dead_letters = dead_letters != nullptr;
  if (dead_letters != nullptr) block.offered.push_back({dead_letters->value.to_text(), dead_letters->value.span});
}

std::vector<std::string> Block::main_labels() const {
  std::vector<std::string> labels;
  for (size_t output = 0; output < main_outputs && !offered[0].text.empty(); ++output)
    labels.push_back(offered[output].text);
  return labels;
}

std::vector<size_t> wire(std::span<Block> blocks, Diagnostics& diagnostics) {
  return Wirer(blocks, diagnostics).wire();
}

}  // namespace erne
