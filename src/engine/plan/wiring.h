#pragma once

#include "engine/plan/job.h"

namespace erne {

/// A block of the job file, before its plugin is made.
struct Block {
  struct Label {
    std::string text;
    Span span;
  };

  Role role = Role::Source;
  /// nullptr if there is no such plugin.
  const Plugin* plugin = nullptr;
  config::Node node;
  std::vector<Label> wanted;
  /// Those of `plugin_output`, or one that is empty, and then those that other options give.
  std::vector<Label> offered;
  size_t main_outputs = 1;
  bool has_dead_letters = false;
  /// One for each of `wanted`, by the position of the block. Nothing where a mistake left it unknown.
  std::vector<std::optional<Stage::Edge>> inputs;

  /// Those that `plugin_output` gives.
  [[nodiscard]] std::vector<std::string> main_labels() const;
};

/// Fills `wanted` and `offered` from `node`, whose variables must be filled in.
void read_labels(Block& block, const config::Node& node);
/// Fills `inputs`, and returns an order in which each block follows those that it reads.
std::vector<size_t> wire(std::span<Block> blocks, Diagnostics& diagnostics);

}  // namespace erne
