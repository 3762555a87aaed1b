#pragma once

#include <deque>

#include "engine/local/attempt.h"
#include "event/message.h"
#include "server/jobs/job_record.h"

namespace erne::server {

/// Turns the counts of a job's stages into the figures of its steps.
class JobMeter {
 public:
  using Clock = std::chrono::steady_clock;

  JobMeter() = default;
  /// The job need not be whole, and need not outlive this.
  JobMeter(const Job& job, const Secrets& secrets);

  void measure(std::vector<StageProgress> stages, Clock::time_point now);
  /// From now on it has these counts, and no rate or lag.
  void settle(std::span<const Counts> counts);

  /// As JSON. Only with `is_live` do they have rates and lags.
  [[nodiscard]] std::string steps(bool is_live) const;
  /// Sets what follows from the steps.
  void sum_up(Vitals& vitals) const;
  /// The rows read and written each second, over about the last `span`.
  [[nodiscard]] std::pair<double, double> rates(Clock::duration span) const;

 private:
  struct Totals {
    uint64_t in = 0;
    uint64_t out = 0;
    Instant::duration held{};
  };
  struct Mark {
    Clock::time_point time;
    std::vector<Totals> steps;
  };
  struct Pace {
    double in = 0;
    double out = 0;
    double backpressure = 0;
    std::optional<int64_t> lag_rows;
    std::optional<int64_t> lag_millis;
  };

  [[nodiscard]] Totals totals_of(size_t step) const;
  [[nodiscard]] Pace pace_of(size_t step, Clock::duration span) const;

  bool is_streaming_ = false;
  std::vector<Role> roles_;
  /// What does not change of each step, as the members of a JSON object.
  std::vector<std::string> shapes_;
  Secrets secrets_;
  std::vector<StageProgress> stages_;
  std::deque<Mark> marks_;
};

}  // namespace erne::server
