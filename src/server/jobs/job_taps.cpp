#include "server/jobs/job_taps.h"

#include "base/text.h"

namespace erne::server {

JobTaps::JobTaps(const Job& job, Secrets secrets) : secrets_(std::move(secrets)) {
  for (size_t index = 0; index < job.stages.size(); ++index) {
    const Stage& stage = job.stages[index];
    Step& step = steps_.emplace_back(stage.id);
    for (size_t output = 0; output < stage.tables.size(); ++output)
      step.outlets.push_back(rehearsal::Outlet::of(job, index, output));
    if (stage.sink() == nullptr) continue;
    for (const Stage::Edge& edge : stage.inputs) step.inputs.emplace_back(edge.stage, edge.output);
  }
}

void JobTaps::hand_out(size_t stage, size_t output, const Batch& batch) {
  const std::scoped_lock lock(mutex_);
  for (Tap& tap : taps_) {
    if (tap.rows_wanted == 0 || batch.rows == 0 || !std::ranges::contains(tap.places, Place(stage, output))) continue;
    tap.rows_wanted -= std::min(tap.rows_wanted, batch.rows);
    // The places would keep the bytes of the source alive.
    tap.batches.emplace_back(batch).places.reset();
    fed_.notify_all();
  }
}

void JobTaps::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  fed_.notify_all();
}

Result<size_t> JobTaps::find_step(const std::string& name) const {
  std::vector<std::string> numbers;
  size_t found = 0;
  for (size_t index = 0; index < steps_.size(); ++index) {
    if (name != std::to_string(index + 1) && name != steps_[index].id) continue;
    found = index;
    numbers.push_back(std::to_string(index + 1));
  }
  if (numbers.size() == 1) return found;
  if (numbers.empty())
    return error("bad-value", "the job has no step {}", quote(name))
        .with_help(fmt::format("give a number from 1 to {}, or an id such as {}", steps_.size(), steps_[0].id));
  return error("bad-value", "{} has a step for each of its tables", name)
      .with_help("give one of their numbers: " + join(numbers));
}

Result<std::string> JobTaps::sample(const SampleOrder& order) {
  ERNE_ASSIGN(const size_t index, find_step(order.step));
  const Step& step = steps_[index];
  const bool enters = !order.output && !step.inputs.empty();
  if (!enters && order.output.value_or(0) >= step.outlets.size())
    return error("bad-value", "{} has {}", step.id, counted(step.outlets.size(), "output"))
        .with_help(step.inputs.empty() ? "they count from 0" : "without `output`, a sink gives the rows that enter it");
  Tap tap{enters ? step.inputs : std::vector<Place>{{index, order.output.value_or(0)}}, order.rows};
  rehearsal::Outlet outlet = steps_[tap.places[0].first].outlets[tap.places[0].second];
  outlet.stage = index;
  outlet.block = step.id;
  rehearsal::Sample sample(std::move(outlet), secrets_, order.rows, kMostSampleBytes);
  fill(sample, std::move(tap), order.patience);
  return sample.json();
}

void JobTaps::fill(rehearsal::Sample& sample, Tap wanted, Milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  std::unique_lock lock(mutex_);
  const auto tap = taps_.insert(taps_.end(), std::move(wanted));
  is_tapped_ = true;
  while (!sample.is_full() && fed_.wait_until(lock, deadline, [&] { return is_closed_ || !tap->batches.empty(); }) &&
         !tap->batches.empty()) {
    std::vector<Batch> batches = std::exchange(tap->batches, {});
    lock.unlock();
    for (const Batch& batch : batches) sample.add(batch);
    batches.clear();
    lock.lock();
  }
  taps_.erase(tap);
  is_tapped_ = !taps_.empty();
}

}  // namespace erne::server
