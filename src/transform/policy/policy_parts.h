#pragma once

#include "policy/runtime/runtime.h"
#include "transform/policy/policy_operator.h"
#include "transform/policy/time_merger.h"

namespace erne {

/// Runs a policy as one part or several, on batches. Its results come in the order that one runtime would give.
class PolicyParts {
 public:
  /// Both are called on the caller's thread. A tick comes before the results that the clock's move sets off.
  struct Listener {
    std::function<void(int64_t time)> tick;
    policy::Runtime::Listener result;
  };

  PolicyParts(const WiredPolicy& policy, const OperatorContext& context, Listener listener);

  void advance(int64_t time);
  void deliver(size_t input, const Batch& batch, std::span<const Arrival> arrivals,
               const PartRange& only = {0, SIZE_MAX});

  /// These are as in policy::Runtime, for all parts together.
  [[nodiscard]] int64_t now() const { return parts_[0].runtime->now(); }
  [[nodiscard]] int64_t next_deadline() const;
  [[nodiscard]] Status status() const;
  Tally take_tally();
  std::vector<Error> take_warnings();
  [[nodiscard]] std::vector<policy::QueryCounts> counts() const;
  [[nodiscard]] size_t unreleased_rows() const;

  void save(Serializer& out) const;
  /// From any number of parts.
  Result<std::vector<std::string>> load(Deserializer& in);
  /// The same for a subtask, with a snapshot for each of its parts.
  [[nodiscard]] std::vector<std::string> snapshots() const;
  Result<std::vector<std::string>> restore_each(std::span<const std::string> snapshots);

 private:
  struct HeldResult {
    size_t arrival = 0;
    policy::Cause cause;
    policy::Output output;
  };
  /// An arrival that a part takes, and for which of its units.
  struct Errand {
    uint32_t arrival = 0;
    uint64_t units = 0;
  };
  struct alignas(128) Part {
    std::unique_ptr<policy::Runtime> runtime;
    /// For each input, whether a unit without a key reads it here.
    std::vector<uint8_t> takes_all;
    std::vector<Errand> errands;
    size_t arrival = 0;
    std::vector<HeldResult> results;
    Arena result_arena;
    /// Of the block of events that is being delivered.
    Selection rows;
    std::vector<Value> values;
    Arena arena;
  };

  const Value* load_block(Part& part, size_t input, const Batch& batch) const;
  void feed_whole(size_t input, const Batch& batch, std::span<const Arrival> arrivals);
  void route(size_t input, const Batch& batch, std::span<const Arrival> arrivals, const PartRange& only);
  void feed_part(Part& part, size_t input, const Batch& batch, std::span<const Arrival> arrivals) const;
  void hold(Part& part, const policy::Output& output) const;
  void release(std::span<const Arrival> arrivals);
  void enforce_cap();

  const WiredPolicy& policy_;
  SideBySide side_by_side_;
  Listener listener_;
  PartRange range_;
  std::vector<Part> parts_;
  std::vector<uint8_t> leaves_;
  int64_t last_tick_ = kStartOfTime;
  std::vector<std::string> warned_;
};

}  // namespace erne
