#include "alert/live/evaluator.h"
#include "alert/model/events.h"
#include "policy/runtime/runtime.h"

namespace erne::alert {
namespace {

class QueryEvaluator final : public Evaluator {
 public:
  QueryEvaluator(RulePtr rule, size_t state_cap, Emit emit)
      : rule_(std::move(rule)),
        plan_(std::get<policy::Plan>(rule_->logic)),
        emit_(std::move(emit)),
        runtime_(policy::Runtime::create(plan_, std::bind_front(&QueryEvaluator::collect, this), state_cap)) {}

  void send(size_t input, const Value* row, int64_t time, int64_t /*own_time*/) override {
    // What a timer gives is not this event's doing.
    runtime_->advance(time);
    current_ = {rule_->inputs[input].planned, row};
    runtime_->send(current_.first, row, time);
    current_.second = nullptr;
  }

  void advance(int64_t time) override { runtime_->advance(time); }
  [[nodiscard]] int64_t next_deadline() const override { return runtime_->next_deadline(); }
  [[nodiscard]] std::string snapshot() const override { return runtime_->snapshot(); }
  Status restore(std::string_view state) override {
    return runtime_->restore({&state, 1}).transform([](const std::vector<std::string>& /*fresh*/) {});
  }

  [[nodiscard]] size_t state_bytes() const override {
    size_t total = 0;
    for (const policy::QueryCounts& query : runtime_->counts()) total += query.state_bytes;
    return total;
  }

  void add_busy_memory(size_t input, std::vector<const void*>& addresses) const override {
    addresses.push_back(&runtime_);
    runtime_->add_busy_memory(rule_->inputs[input].planned, addresses);
  }

  Result<std::string> check(Tally& tally) override {
    tally.add(runtime_->take_tally());
    ERNE_TRY(runtime_->status());
    const std::vector<Error> warnings = runtime_->take_warnings();
    return warnings.empty() ? "" : warnings.back().message;
  }

 private:
  void collect(const policy::Output& result) {
    const auto output = std::ranges::find(rule_->outputs, result.stream, &Rule::Output::planned);
    if (output == rule_->outputs.end()) return;
    Json events = result.causes.is_null() ? Json() : Json::parse(result.causes.text(), nullptr, false);
    if (!events.is_array()) events = Json::array();
    if (events.empty() && current_.second != nullptr) {
      const policy::StreamPlan& stream = plan_.streams[current_.first];
      events.push_back(
          {{"stream", stream.name}, {"timestamp", runtime_->now()}, {"data", json_of(stream.fields, current_.second)}});
    }
    emit_({rule_, static_cast<size_t>(output - rule_->outputs.begin()), result.timestamp,
           json_of(output->fields, result.row), std::move(events)});
  }

  RulePtr rule_;
  const policy::Plan& plan_;
  Emit emit_;
  std::unique_ptr<policy::Runtime> runtime_;
  std::pair<size_t, const Value*> current_;
};

}  // namespace

std::unique_ptr<Evaluator> make_query_evaluator(const RulePtr& rule, size_t state_cap, Evaluator::Emit emit) {
  return std::make_unique<QueryEvaluator>(rule, state_cap, std::move(emit));
}

}  // namespace erne::alert
