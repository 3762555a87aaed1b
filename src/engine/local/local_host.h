#pragma once

#include <functional>

#include "data/batch.h"
#include "engine/plan/observer.h"
#include "machine/machine_host.h"

namespace erne {

/// The host of a job that runs in this process.
class LocalHost final : public MachineHost {
 public:
  /// All are called from any thread.
  struct Output {
    std::function<Status(std::string_view)> print;
    std::function<void(const Error&)> warn;
    JobObserver* observer = nullptr;
    /// Sees each batch that leaves a stage, one at a time. It must not wait.
    std::function<void(size_t stage, size_t output, const Batch&)> tap;
    /// Whether Progress is to have the figures of each stage, which take a little work.
    bool measures = false;
    /// Whether sources may tell other systems how far they have read.
    bool confirms = true;
  };

  explicit LocalHost(Output output) : MachineHost(output.warn, output.print), output_(std::move(output)) {}

  /// What a block, or without one the job itself, reports to.
  [[nodiscard]] event::Listener listener(std::string plugin_id = "") const {
    if (output_.observer == nullptr) return {};
    return {std::bind_front(&JobObserver::report, output_.observer), std::move(plugin_id)};
  }
  [[nodiscard]] JobObserver* observer() const { return output_.observer; }

  [[nodiscard]] bool measures() const { return output_.measures; }
  [[nodiscard]] bool confirms() const { return output_.confirms; }
  void tap(size_t stage, size_t output, const Batch& batch) const {
    if (output_.tap) output_.tap(stage, output, batch);
  }

 private:
  Output output_;
};

}  // namespace erne
