#pragma once

#include "engine/plan/wiring.h"

namespace erne {

/// Turns blocks into stages. A block that reads or is given several tables becomes a stage for each.
class StageMaker {
 public:
  StageMaker(Job& job, const JobRequest& request, Diagnostics& diagnostics)
      : job_(job), request_(request), diagnostics_(diagnostics) {}

  /// The blocks that it reads must have been added.
  void add(const Block& block, size_t position, const std::string& id);

 private:
  using TableNames = std::shared_ptr<const std::vector<std::string>>;

  /// One table on its way into a block. It has no edge if a mistake left it unknown.
  struct Feed {
    Block::Label label;
    std::optional<Stage::Edge> edge;
  };
  /// What one stage is made from.
  struct Part {
    config::Node options;
    std::vector<Feed> feeds;
    /// A transform that is not for this table lets it pass.
    bool passes = false;
  };

  [[nodiscard]] TablePtr table_of(const Feed& feed) const;
  [[nodiscard]] std::vector<Feed> feeds_of(const Block& block) const;
  [[nodiscard]] bool takes_tables_apart(const Block& block, std::span<const Feed> feeds) const;
  std::vector<Part> parts_of_source(const Block& block, const config::Node& filled);
  std::vector<Part> parts_by_table(const Block& block, const config::Node& filled);
  void choose_options(const config::Node& filled, std::span<Part> parts);

  [[nodiscard]] Status with_retries(const std::function<Status()>& work) const;
  [[nodiscard]] std::vector<std::string> tables_of(std::span<const Part> parts) const;
  [[nodiscard]] int64_t parallelism_of(const Block& block) const;
  Stage make_stage(const Block& block, const Part& part, const TableNames& tables, bool is_filled);
  std::vector<Input> connect(const Block& block, const Part& part, Stage& stage);
  void read_common_options(const Block& block, const Setup& setup, Stage& stage);
  void describe_outputs(Stage& stage, const Setup& setup, bool is_one_of_several);

  Job& job_;
  const JobRequest& request_;
  Diagnostics& diagnostics_;
  /// By the position of the block, and its output.
  std::map<size_t, std::vector<std::vector<Stage::Edge>>> outputs_;
};

}  // namespace erne
