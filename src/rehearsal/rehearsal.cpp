#include "rehearsal/rehearsal.h"

#include <condition_variable>
#include <thread>

namespace erne::rehearsal {
namespace {

class AbsentSink final : public Sink {
 public:
  [[nodiscard]] std::string identity() const override { return "nothing"; }
  [[nodiscard]] Result<std::unique_ptr<Writer>> open(const SinkContext& /*context*/, size_t /*index*/) const override {
    struct Dropper final : Writer {
      Status write(const Batch& /*batch*/, Tally& /*tally*/) override { return {}; }
    };
    return std::make_unique<Dropper>();
  }
};

class GivenSource final : public Source {
 public:
  explicit GivenSource(Batch rows) : rows_(std::move(rows)) {}

  [[nodiscard]] TablePtr table() const override { return rows_.table; }
  [[nodiscard]] std::string identity() const override { return "given rows"; }
  [[nodiscard]] Result<std::unique_ptr<Reader>> open(const ReaderContext& context) const override {
    return std::make_unique<Giver>(context.index == 0 ? std::optional(rows_) : std::nullopt);
  }

 private:
  class Giver final : public Reader {
   public:
    explicit Giver(std::optional<Batch> rows) : rows_(std::move(rows)) {}

    Result<Poll> poll(size_t /*split*/, size_t /*most_rows*/) override {
      std::optional<Batch> rows = std::exchange(rows_, std::nullopt);
      if (!rows) return Exhausted{};
      return Fetch{[batch = std::move(*rows)] -> Result<Decoded> { return Decoded{batch}; }};
    }
    [[nodiscard]] std::string snapshot() const override { return {}; }

   private:
    std::optional<Batch> rows_;
  };

  Batch rows_;
};

/// Every column of every row is to be seen, at once, and in one order.
void prepare_stages(Job& job) {
  job.state_directory.reset();
  job.settings = {.name = job.settings.name, .mode = job.settings.mode, .retries = 0};
  for (Stage& stage : job.stages) {
    if (stage.sink() != nullptr) stage.component = std::make_unique<AbsentSink>();
    stage.parallelism = 1;
    stage.demand.columns.assign(stage.demand.columns.size(), true);
    stage.demand.filter = nullptr;
  }
}

}  // namespace

void replace_source(Stage& stage, Batch rows) { stage.component = std::make_unique<GivenSource>(std::move(rows)); }

Outcome rehearse(Job job, const Limits& limits, const std::function<void(const Error&)>& warn) {
  prepare_stages(job);
  Outcome outcome;
  std::map<std::pair<size_t, size_t>, size_t> kept;
  size_t unfilled = 0;
  for (const Stage& stage : job.stages)
    unfilled += stage.sink() != nullptr ? 0 : stage.dead_letters.value_or(stage.tables.size());
  std::function<void()> stop;
  const auto tap = [&](size_t stage, size_t output, const Batch& batch) {
    size_t& rows = kept[{stage, output}];
    const size_t taken = std::min(batch.rows, limits.rows - rows);
    if (taken == 0) return;
    outcome.batches[{stage, output}].push_back(taken == batch.rows ? batch : batch.take(all_rows(taken)));
    rows += taken;
    if (rows == limits.rows && output != job.stages[stage].dead_letters && --unfilled == 0) stop();
  };
  LocalHost host(
      {.print = [](std::string_view /*text*/) { return Status(); }, .warn = warn, .tap = tap, .confirms = false});
  stop = [&host] { host.request_stop(); };
  std::atomic<bool> has_given_up = false;
  const std::jthread timer([&](const std::stop_token& has_ended) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    if (!limits.patience) return;
    std::condition_variable_any().wait_for(lock, has_ended, *limits.patience, [] { return false; });
    stop();
    if (!limits.grace) return;
    std::condition_variable_any().wait_for(lock, has_ended, *limits.grace, [] { return false; });
    has_given_up = !has_ended.stop_requested();
    host.abandon_signal().raise();
  });
  outcome.result = run_job(job, std::nullopt, host);
  if (std::optional<Error>& failure = outcome.result.failure; failure && has_given_up)
    failure = error("timeout", "a source did not answer in time").at(failure->span);
  return outcome;
}

}  // namespace erne::rehearsal
