#pragma once

#include "alert/model/alert.h"
#include "base/tally.h"

namespace erne::alert {

/// One copy of a policy's logic. It reads no clock.
class Evaluator {
 public:
  using Emit = std::function<void(Firing)>;

  virtual ~Evaluator() = default;
  /// Moves its clock to `time` first. The row has the plan's attributes, and `own_time` may be kNoTime.
  virtual void send(size_t input, const Value* row, int64_t time, int64_t own_time) = 0;
  /// The first call starts it.
  virtual void advance(int64_t time) = 0;
  [[nodiscard]] virtual int64_t next_deadline() const = 0;
  [[nodiscard]] virtual std::string snapshot() const = 0;
  virtual Status restore(std::string_view state) = 0;
  [[nodiscard]] virtual size_t state_bytes() const = 0;
  virtual void add_busy_memory(size_t /*input*/, std::vector<const void*>& /*addresses*/) const {}
  /// Adds what it has dropped since the last call, and gives the latest warning. After a failure it is of no more use.
  virtual Result<std::string> check(Tally& /*tally*/) { return {}; }
};

std::unique_ptr<Evaluator> make_query_evaluator(const RulePtr& rule, size_t state_cap, Evaluator::Emit emit);
std::unique_ptr<Evaluator> make_no_data_evaluator(const RulePtr& rule, size_t state_cap, Evaluator::Emit emit);
std::unique_ptr<Evaluator> make_absence_evaluator(const RulePtr& rule, Evaluator::Emit emit);

}  // namespace erne::alert
