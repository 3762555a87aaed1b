#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>

#include "rehearsal/sample.h"

namespace erne::server {

inline constexpr size_t kMostSampleBytes = size_t{1} << 20U;

struct SampleOrder {
  /// A step's number or its id.
  std::string step;
  /// Without it, the first, or what enters a sink.
  std::optional<size_t> output;
  size_t rows = 0;
  Milliseconds patience{};
};

/// Hands the batches of a running job to those who wait for a sample. Any thread may call it, also after the job's end.
class JobTaps {
 public:
  JobTaps(const Job& job, Secrets secrets);

  /// It neither waits nor copies a row.
  void offer(size_t stage, size_t output, const Batch& batch) {
    if (is_tapped_.load(std::memory_order_relaxed)) [[unlikely]]
      hand_out(stage, output, batch);
  }
  /// As JSON.
  Result<std::string> sample(const SampleOrder& order);
  void close();

 private:
  using Place = std::pair<size_t, size_t>;

  struct Step {
    std::string id;
    std::vector<rehearsal::Outlet> outlets;
    /// Only of a sink.
    std::vector<Place> inputs;
  };
  struct Tap {
    std::vector<Place> places;
    size_t rows_wanted = 0;
    std::vector<Batch> batches;
  };

  void hand_out(size_t stage, size_t output, const Batch& batch);
  [[nodiscard]] Result<size_t> find_step(const std::string& name) const;
  void fill(rehearsal::Sample& sample, Tap wanted, Milliseconds patience);

  Secrets secrets_;
  std::vector<Step> steps_;
  std::atomic<bool> is_tapped_ = false;
  std::mutex mutex_;
  std::condition_variable fed_;
  std::list<Tap> taps_;
  bool is_closed_ = false;
};

}  // namespace erne::server
