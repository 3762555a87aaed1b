#pragma once

#include "base/text.h"
#include "support.h"
#include "transform/policy/policy_transform.h"

namespace erne::testing {

/// A Policy block on one input `S`, driven by hand on a virtual clock.
class Rig {
 public:
  Rig(const std::string& block, size_t splits, bool streaming = false,
      const std::vector<std::pair<std::string, std::string>>& columns = {{"t", "bigint"}, {"v", "int"}})
      : table_(table_of(columns)), splits_(splits), streaming_(streaming) {
    start(block, std::nullopt);
  }

  VirtualHost host;
  Tally tally;

  /// Each of these returns what came out, as JSON lines.
  std::string send(size_t split, std::string_view rows) {
    return call([&](Emitted& emitted) { return running_->process({0, split}, batch_of(table_, rows), emitted); });
  }
  std::string end(size_t split) {
    return call([&](Emitted& emitted) { return running_->end_split({0, split}, emitted); });
  }
  std::string pass(Milliseconds time) {
    host.time += time;
    return running_->next_deadline().value_or(Instant::max()) > host.time
               ? ""
               : call([&](Emitted& emitted) { return running_->advance(emitted); });
  }
  void catch_up(size_t split) { running_->catch_up({0, split}); }
  void restart(const std::string& block, size_t parallelism = 1) { start(block, running_->snapshot(), parallelism); }
  [[nodiscard]] std::string explanation() const { return join(transform_->explain(), "\n"); }

 private:
  void start(const std::string& block, std::optional<std::string> state, size_t parallelism = 1) {
    const Plugin plugin = policy_transform();
    const config::Node node = parse_config(block);
    Diagnostics diagnostics;
    const std::shared_ptr<void> options = plugin.default_options();
    bind_options(plugin.options, node, {}, options.get(), diagnostics);
    running_.reset();
    transform_ = std::get<std::unique_ptr<Transform>>(plugin.create(options.get(), {.block = node,
                                                                                    .diagnostics = diagnostics,
                                                                                    .streaming = streaming_,
                                                                                    .inputs = {{"S", table_}},
                                                                                    .output_labels = {"Out"}}));
    if (diagnostics.errors() > 0) throw std::runtime_error(diagnostics.render());
    running_ = unwrap(
        dynamic_cast<StatefulTransform&>(*transform_).open({host, {{0, splits_}}, std::move(state), parallelism}));
  }

  template <class Call>
  std::string call(Call work) {
    Emitted emitted;
    unwrap(work(emitted));
    tally.add(emitted.tally);
    std::string out;
    for (const Emitted::Part& part : emitted.parts) out += (part.output == 0 ? "" : "late ") + json_of(part.batch);
    return out;
  }

  TablePtr table_;
  size_t splits_;
  bool streaming_;
  std::unique_ptr<Transform> transform_;
  std::unique_ptr<Operator> running_;
};

}  // namespace erne::testing
