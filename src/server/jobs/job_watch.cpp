#include "server/jobs/job_watch.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "server/jobs/job_file.h"
#include "server/jobs/job_lineage.h"

namespace erne::server {
namespace {

using event::Json;

std::string masked_start(std::string_view text, const Secrets& secrets) {
  constexpr size_t kLongestShown = 2048;
  // A secret may reach across the cut.
  std::string masked = secrets.masked(text.substr(0, 8 * kLongestShown));
  size_t end = std::min(masked.size(), kLongestShown);
  while (end > 0 && is_utf8_continuation(masked[end])) --end;
  masked.resize(end);
  return masked;
}

void mask_texts(Json& value, const Secrets& secrets) {
  if (value.is_string()) value = secrets.masked(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (Json& inner : value) mask_texts(inner, secrets);
}

}  // namespace

void JobWatch::describe(const Job& job, const Secrets& secrets, const lineage::Naming& naming, std::string_view text) {
  Diagnostics left_to_reporter;
  auto flows =
      std::make_shared<const std::string>(flows_json(lineage::graph_of_job(job, naming, left_to_reporter), secrets));
  const std::scoped_lock lock(mutex_);
  secrets_ = secrets;
  meter_ = JobMeter(job, secrets);
  details_.vitals.mode = job.settings.mode == JobMode::Batch ? "BATCH" : "STREAMING";
  details_.vitals.flows = std::move(flows);
  details_.secret_places = places_of_secrets(text, secrets);
  if (details_.steps == JobDetails().steps) has_counts_ = true;
}

void JobWatch::add(JobDetails::List list, std::string item, size_t most) {
  std::deque<std::string>& items = details_.lists[list];
  items.push_back(std::move(item));
  while (items.size() > most) items.pop_front();
}

void JobWatch::measure(const Progress& progress) {
  constexpr std::chrono::seconds kBetweenRates{2};
  constexpr size_t kMostRates = std::chrono::minutes(10) / kBetweenRates;
  constexpr std::chrono::minutes kRecovered{1};
  const Clock::time_point now = Clock::now();
  const std::scoped_lock lock(mutex_);
  // Nothing is measured in the pause before a retry.
  running_since_retry_ = running_since_retry_.value_or(now);
  if (now - *running_since_retry_ > kRecovered) details_.vitals.retrying.clear();
  // Rates of an earlier run would be older than the others by any amount.
  if (!last_rate_) details_.lists[JobDetails::kRates].clear();
  last_rate_ = last_rate_.value_or(now);
  has_counts_ = true;
  meter_.measure(progress.stages, now);
  list_dead_letters();
  if (now - *last_rate_ < kBetweenRates) return;
  last_rate_ = now;
  const auto [read, written] = meter_.rates(kBetweenRates);
  add(JobDetails::kRates, event::to_text({{"time", wall_milliseconds()}, {"read", read}, {"written", written}}),
      kMostRates);
}

void JobWatch::settle(const RunResult& result) {
  std::vector<Counts> counts;
  std::ranges::transform(result.stages, std::back_inserter(counts), &RunResult::Account::committed);
  const std::scoped_lock lock(mutex_);
  has_counts_ = has_counts_ || !counts.empty();
  meter_.settle(counts);
  list_dead_letters();
}

void JobWatch::see(const event::Event& event) {
  const std::scoped_lock lock(mutex_);
  if (const auto* checkpoint = std::get_if<event::CheckpointCompleted>(&event.body)) {
    details_.vitals.last_checkpoint = wall_milliseconds();
    details_.vitals.retrying.clear();
    add(JobDetails::kCheckpoints, event::to_text({{"id", checkpoint->number},
                                                  {"time", details_.vitals.last_checkpoint},
                                                  {"duration", checkpoint->milliseconds},
                                                  {"stateBytes", checkpoint->state_bytes},
                                                  {"rowsRead", checkpoint->rows_read},
                                                  {"rowsWritten", checkpoint->rows_written}}));
  }
  if (const auto* file = std::get_if<event::FileCommitted>(&event.body)) {
    const std::string facts = fmt::format(R"({{"path":{},"rows":{},"bytes":{},"checkpoint":{},"step":{},)",
                                          json_string(replace_invalid_utf8(secrets_.masked(file->path))), file->rows,
                                          file->bytes, file->checkpoint, json_string(event.plugin_id));
    // A commit that is repeated reports its files again.
    const auto is_same = [&](const std::string& item) { return item.starts_with(facts); };
    if (std::ranges::none_of(details_.lists[JobDetails::kFiles], is_same))
      add(JobDetails::kFiles, fmt::format(R"({}"time":{}}})", facts, wall_milliseconds()));
  }
}

void JobWatch::see(const event::Message& message) {
  if (message.json.starts_with(R"({"eventType":"CHECKPOINT_COMPLETED")") ||
      message.json.starts_with(R"({"eventType":"FILE_COMMITTED")"))
    return;
  Json json = Json::parse(message.json);
  const std::scoped_lock lock(mutex_);
  mask_texts(json, secrets_);
  add(JobDetails::kEvents, event::to_text(json));
}

void JobWatch::see_retry(std::string reason) {
  const std::scoped_lock lock(mutex_);
  details_.vitals.retrying = std::move(reason);
  running_since_retry_.reset();
}

void JobWatch::see_dead_letters(const Batch& batch) {
  const std::scoped_lock lock(letters_mutex_);
  letters_.emplace_back(wall_milliseconds(), batch);
  letter_count_ += batch.rows;
  for (; letter_count_ - letters_.front().second.rows >= JobDetails::kLongestList; letters_.pop_front())
    letter_count_ -= letters_.front().second.rows;
}

void JobWatch::list_dead_letters() {
  std::unique_lock lock(letters_mutex_);
  const auto letters = std::exchange(letters_, {});
  letter_count_ = 0;
  lock.unlock();
  for (const auto& [time, batch] : letters) {
    for (size_t row = batch.rows - std::min(batch.rows, JobDetails::kLongestList); row < batch.rows; ++row) {
      const auto text = [&](std::string_view name) {
        return masked_start(batch.columns[find_field(batch.table->fields, name).value_or(0)].text(row), secrets_);
      };
      add(JobDetails::kRejected, event::to_text({{"time", time},
                                                 {"step", text("block")},
                                                 {"position", text("position")},
                                                 {"reason", text("reason")},
                                                 {"raw", text("raw")}}));
    }
  }
}

Vitals JobWatch::summed_up() const {
  Vitals vitals = details_.vitals;
  if (has_counts_) meter_.sum_up(vitals);
  return vitals;
}

Vitals JobWatch::vitals() const {
  const std::scoped_lock lock(mutex_);
  return summed_up();
}

JobDetails JobWatch::details(bool is_live) const {
  const std::scoped_lock lock(mutex_);
  JobDetails details = details_;
  details.vitals = summed_up();
  if (has_counts_) details.steps = meter_.steps(is_live);
  return details;
}

}  // namespace erne::server
