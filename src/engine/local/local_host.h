#pragma once

#include <atomic>
#include <functional>

#include "api/host.h"
#include "base/file.h"
#include "data/batch.h"
#include "engine/plan/observer.h"

namespace erne {

/// A flag that poll(2) can wait for.
class Signal {
 public:
  Signal();

  void raise() const;
  void clear() const;
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

 private:
  Descriptor descriptor_;
};

/// The host of a job that runs in this process, on the machine's own clock.
class LocalHost final : public Host {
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

  explicit LocalHost(Output output) : output_(std::move(output)) {}

  [[nodiscard]] Instant now() const override;
  [[nodiscard]] bool stopping() const override { return stopping_; }
  Result<bool> wait(int descriptor, short events, std::optional<Milliseconds> patience) override;
  Status print(std::string_view text) override { return output_.print(text); }
  void warn(const Error& warning) override { output_.warn(warning); }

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

  /// Asks the job to take a last checkpoint and end. Any thread may call it.
  void request_stop();
  [[nodiscard]] const Signal& stop_signal() const { return stop_; }
  /// While it is raised, every `wait` fails.
  [[nodiscard]] const Signal& abandon_signal() const { return abandon_; }

 private:
  Output output_;
  Instant started_ = std::chrono::floor<Instant::duration>(std::chrono::system_clock::now());
  std::chrono::steady_clock::time_point steady_start_ = std::chrono::steady_clock::now();
  std::atomic<bool> stopping_ = false;
  Signal stop_;
  Signal abandon_;
};

}  // namespace erne
