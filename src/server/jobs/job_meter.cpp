#include "server/jobs/job_meter.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "server/jobs/job_json.h"

namespace erne::server {
namespace {

using event::Json;

constexpr std::chrono::seconds kRateSpan{5};

std::string inner_members(const Json& object) {
  const std::string text = event::to_text(object);
  return text.substr(1, text.size() - 2);
}

Json outputs_of(const Stage& stage, const Secrets& secrets) {
  Json outputs = Json::array();
  for (size_t output = 0; output < stage.tables.size(); ++output) {
    const TablePtr& table = stage.tables[output];
    Json columns = Json::array();
    for (const Field& field : table ? table->fields : std::span<const Field>())
      columns.push_back({{"name", field.name}, {"type", field.type.name()}});
    outputs.push_back({{"label", stage.labels[output]},
                       {"table", table ? secrets.masked(table->full_name()) : ""},
                       {"deadLetters", output == stage.dead_letters},
                       {"columns", std::move(columns)}});
  }
  return outputs;
}

std::string shape_of(const Stage& stage, size_t index, const Secrets& secrets) {
  Json inputs = Json::array();
  for (const Stage::Edge& edge : stage.inputs) inputs.push_back({{"step", edge.stage + 1}, {"output", edge.output}});
  const std::string title = stage.source() != nullptr ? stage.source()->identity()
                            : stage.sink() != nullptr ? stage.sink()->identity()
                                                      : stage.table_path;
  return inner_members({{"number", index + 1},
                        {"id", stage.id},
                        {"role", kRoleNames[static_cast<size_t>(stage.plugin->role)]},
                        {"plugin", stage.plugin->name},
                        {"title", mask_secrets(secrets.masked(title))},
                        {"parallelism", stage.parallelism},
                        {"inputs", std::move(inputs)},
                        {"outputs", outputs_of(stage, secrets)}});
}

double to_thousandths(double value) { return std::round(value * 1000) / 1000; }

}  // namespace

JobMeter::JobMeter(const Job& job, const Secrets& secrets)
    : is_streaming_(job.settings.mode == JobMode::Streaming), secrets_(secrets), stages_(job.stages.size()) {
  for (const Stage& stage : job.stages) {
    shapes_.push_back(shape_of(stage, roles_.size(), secrets));
    roles_.push_back(stage.plugin->role);
  }
}

JobMeter::Totals JobMeter::totals_of(size_t step) const {
  const Counts& counts = stages_[step].counts;
  return {roles_[step] == Role::Source ? counts.rows_read() : counts.rows_in, counts.rows_out, stages_[step].held};
}

void JobMeter::measure(std::vector<StageProgress> stages, Clock::time_point now) {
  constexpr Milliseconds kBetweenMarks{100};
  stages_ = std::move(stages);
  if (!marks_.empty() && now - marks_.back().time < kBetweenMarks) return;
  Mark mark{now};
  for (size_t step = 0; step < stages_.size(); ++step) mark.steps.push_back(totals_of(step));
  // A retry goes back to a checkpoint.
  const auto has_grown = [](const Totals& before, const Totals& after) {
    return before.out <= after.out && before.held <= after.held;
  };
  if (!marks_.empty() && !std::ranges::equal(marks_.back().steps, mark.steps, has_grown)) marks_.clear();
  marks_.push_back(std::move(mark));
  while (marks_.size() > 2 && now - marks_[1].time >= kRateSpan) marks_.pop_front();
}

void JobMeter::settle(std::span<const Counts> counts) {
  marks_.clear();
  for (size_t step = 0; step < counts.size(); ++step) stages_[step].counts = counts[step];
}

JobMeter::Pace JobMeter::pace_of(size_t step, Clock::duration span) const {
  Pace pace;
  if (marks_.empty()) return pace;
  const StageProgress& stage = stages_[step];
  if (stage.gauges.contains("lag")) pace.lag_rows = stage.gauges.at("lag");
  if (stage.gauges.contains("lagMillis"))
    pace.lag_millis = stage.gauges.at("lagMillis");
  else if (is_streaming_ && stage.watermark)
    pace.lag_millis = std::max<int64_t>(saturating_add(wall_milliseconds(), -*stage.watermark), 0);
  // Nothing is measured while a job waits to retry, and its rates must fall meanwhile.
  const Mark& last = marks_.back();
  const Clock::time_point end = std::max(last.time, Clock::now() - std::chrono::seconds(1));
  auto first = std::ranges::upper_bound(marks_, end - span, {}, &Mark::time);
  if (first != marks_.begin()) --first;
  const double seconds = std::chrono::duration<double>(end - first->time).count();
  if (seconds <= 0) return pace;
  const Totals& before = first->steps[step];
  const Totals& after = last.steps[step];
  pace.in = to_thousandths(static_cast<double>(after.in - std::min(before.in, after.in)) / seconds);
  pace.out = to_thousandths(static_cast<double>(after.out - before.out) / seconds);
  pace.backpressure =
      to_thousandths(std::min(std::chrono::duration<double>(after.held - before.held).count() / seconds, 1.0));
  return pace;
}

std::string JobMeter::steps(bool is_live) const {
  std::vector<std::string> all;
  for (size_t step = 0; step < stages_.size(); ++step) {
    const StageProgress& stage = stages_[step];
    const Pace pace = is_live ? pace_of(step, kRateSpan) : Pace();
    Json dropped = Json::object();
    for (const auto& [fate, rows] : stage.counts.tally.counts()) dropped[secrets_.masked(fate)] = rows;
    all.push_back(fmt::format("{{{},{}}}", shapes_[step],
                              inner_members({{"rowsIn", totals_of(step).in},
                                             {"rowsOut", stage.counts.rows_out},
                                             {"filtered", stage.counts.filtered},
                                             {"rejected", stage.counts.rejected},
                                             {"rateIn", pace.in},
                                             {"rateOut", pace.out},
                                             {"backpressure", pace.backpressure},
                                             {"queued", is_live && !marks_.empty() ? stage.queued : 0},
                                             {"watermark", number_or_null(stage.watermark)},
                                             {"lagRows", number_or_null(pace.lag_rows)},
                                             {"lagMillis", number_or_null(pace.lag_millis)},
                                             {"dropped", std::move(dropped)}})));
  }
  return "[" + join(all, ",") + "]";
}

std::pair<double, double> JobMeter::rates(Clock::duration span) const {
  double read = 0;
  double written = 0;
  for (size_t step = 0; step < stages_.size(); ++step) {
    if (roles_[step] != Role::Transform) (roles_[step] == Role::Source ? read : written) += pace_of(step, span).in;
  }
  return {to_thousandths(read), to_thousandths(written)};
}

void JobMeter::sum_up(Vitals& vitals) const {
  std::tie(vitals.read_rate, vitals.write_rate) = rates(kRateSpan);
  vitals.rejected = 0;
  for (size_t step = 0; step < stages_.size(); ++step) {
    const Pace pace = pace_of(step, kRateSpan);
    vitals.rejected += stages_[step].counts.rejected;
    vitals.backpressure = std::max(vitals.backpressure, pace.backpressure);
    if (pace.lag_rows) vitals.lag_rows = vitals.lag_rows.value_or(0) + *pace.lag_rows;
    vitals.lag_millis = std::max(vitals.lag_millis, pace.lag_millis);
  }
}

}  // namespace erne::server
