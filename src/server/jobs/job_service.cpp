#include "server/jobs/job_service.h"

#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"

namespace erne::server {
namespace {

Error no_job(std::string_view code, int64_t id) {
  return error(code, "there is no job {}", id).with_help("`erne jobs` lists them");
}

}  // namespace

Status JobService::resume() {
  const std::scoped_lock lock(mutex_);
  std::error_code code;
  for (fs::directory_iterator entry(around_.jobs, code); !code && entry != fs::directory_iterator();
       entry.increment(code)) {
    const std::optional<int64_t> id = parse_integer(entry->path().filename().native());
    if (!id) continue;
    // A crash came in the middle of submitting or of removing it.
    if (!folder(*id).has_record()) {
      ERNE_TRY(folder(*id).remove());
      continue;
    }
    // A damaged job shows as failed, and its folder stays as it is.
    if (const Status loaded = load(*id); !loaded)
      records_[*id] = {.id = *id,
                       .name = "unreadable",
                       .state = JobState::Failed,
                       .has_progress = true,
                       .created = wall_milliseconds(),
                       .ended = wall_milliseconds(),
                       .failure = std::string(trim(render(loaded.error()))),
                       .env = "{}",
                       .graph = "{}"};
  }
  if (code) return file_error("list", around_.jobs, code);
  for (const auto& [id, run] : runs_) run->start();
  return {};
}

Status JobService::load(int64_t id) {
  ERNE_ASSIGN(JobRecord record, folder(id).record());
  if (is_final(record.state)) {
    record.vitals = JobDetails::load(folder(id)).vitals;
    records_.emplace(id, std::move(record));
    return {};
  }
  ERNE_ASSIGN(Submission submission, folder(id).submission());
  runs_[id] = Run::make(around_, std::move(record), std::move(submission));
  return {};
}

void JobService::collect() {
  std::erase_if(runs_, [&](const auto& entry) {
    const auto& [id, run] = entry;
    // One that has ended is about to be done.
    if (!run->is_done() && !is_final(run->record().state)) return false;
    records_[id] = run->record();
    return true;
  });
}

Result<int64_t> JobService::reserve(const JobOrder& order) {
  constexpr int64_t kIdsInMillisecond = 1000;
  const std::scoped_lock lock(mutex_);
  collect();
  if (is_suspended_) return error("stopping", "the server is stopping").retryable();
  if (std::cmp_greater_equal(runs_.size() + reserved_.size(), around_.settings.server.most_jobs))
    return error("busy", "the server runs its limit of {}", counted(around_.settings.server.most_jobs, "job"))
        .with_help("wait for one to end, or raise `server.jobs.max_running`");
  const auto is_live = [&](int64_t id) { return runs_.contains(id) || reserved_.contains(id); };
  // They stay below 2^53, so that JavaScript can hold them as numbers.
  while (!order.id && (last_id_ = std::max(last_id_ + 1, wall_milliseconds() * kIdsInMillisecond),
                       is_live(last_id_) || records_.contains(last_id_))) {
  }
  const int64_t id = order.id.value_or(last_id_);
  if (is_live(id)) return error("bad-value", "the job {} is running", id);
  if (order.restores && !records_.contains(id)) return no_job("bad-value", id);
  if (!order.restores && records_.contains(id))
    return error("bad-value", "there has been a job {} already", id)
        .with_help("restore it with isStartWithSavePoint=true, or choose another id");
  reserved_.insert(id);
  return id;
}

Result<std::vector<std::unique_ptr<Run>>> JobService::prepare(std::vector<JobOrder> orders, std::vector<int64_t>& ids) {
  std::vector<std::unique_ptr<Run>> runs;
  for (JobOrder& order : orders) {
    ERNE_ASSIGN(const int64_t id, reserve(order));
    ids.push_back(id);
    JobRecord record{.id = id, .is_restored = order.restores, .created = wall_milliseconds()};
    if (order.restores) {
      const JobRecord before = find(id).value();
      record.has_progress = before.has_progress;
      record.amounts = before.amounts;
      ERNE_ASSIGN(Submission last, folder(id).submission());
      const std::optional<std::string> name = order.submission.name.or_else([&] { return last.name; });
      if (trim(order.submission.text).empty()) {
        for (const auto& [variable, value] : order.submission.variables) last.variables[variable] = value;
        order.submission = std::move(last);
      }
      order.submission.name = name;
    }
    order.submission.directory = current_directory();
    runs.push_back(Run::make(around_, std::move(record), std::move(order.submission)));
    ERNE_TRY(runs.back()->plan());
  }
  return runs;
}

Result<std::vector<AcceptedJob>> JobService::submit(std::vector<JobOrder> orders) {
  std::vector<int64_t> ids;
  Result<std::vector<std::unique_ptr<Run>>> runs;
  try {
    runs = prepare(std::move(orders), ids);
  } catch (const std::exception& failure) {
    runs = error("internal", "the job cannot be planned: {}", failure.what());
  }
  const std::scoped_lock lock(mutex_);
  for (const int64_t id : ids) reserved_.erase(id);
  if (!runs) return std::move(runs.error());
  if (is_suspended_) return error("stopping", "the server is stopping").retryable();
  std::vector<AcceptedJob> accepted;
  for (std::unique_ptr<Run>& run : *runs) {
    ERNE_TRY(run->save());
    const int64_t id = accepted.emplace_back(run->record().id, run->record().name, run->remarks()).id;
    run->start();
    records_.erase(id);
    runs_[id] = std::move(run);
  }
  return accepted;
}

Status JobService::stop(int64_t id, bool with_savepoint) {
  const std::scoped_lock lock(mutex_);
  if (runs_.contains(id)) return runs_[id]->stop(with_savepoint ? JobState::DoingSavepoint : JobState::Canceling);
  return records_.contains(id) ? Status() : no_job("bad-value", id);
}

Status JobService::remove(int64_t id) {
  const std::scoped_lock lock(mutex_);
  collect();
  if (runs_.contains(id) || reserved_.contains(id))
    return error("conflict", "the job {} is running", id).with_help("stop it first");
  if (!records_.contains(id)) return no_job("not-found", id);
  ERNE_TRY(folder(id).remove());
  records_.erase(id);
  return {};
}

std::optional<JobRecord> JobService::find(int64_t id) const {
  const std::scoped_lock lock(mutex_);
  if (runs_.contains(id)) return runs_.at(id)->record();
  return records_.contains(id) ? std::optional(records_.at(id)) : std::nullopt;
}

Result<std::pair<JobRecord, JobDetails>> JobService::details(int64_t id) const {
  std::unique_lock lock(mutex_);
  if (runs_.contains(id)) {
    // In this order, a job that has ended never comes with the figures of one that runs.
    JobRecord record = runs_.at(id)->record();
    return std::pair(std::move(record), runs_.at(id)->details());
  }
  if (!records_.contains(id)) return no_job("not-found", id);
  JobRecord record = records_.at(id);
  lock.unlock();
  return std::pair(std::move(record), JobDetails::load(folder(id)));
}

Result<std::shared_ptr<JobTaps>> JobService::taps(int64_t id) const {
  const std::scoped_lock lock(mutex_);
  if (!runs_.contains(id) && !records_.contains(id)) return no_job("not-found", id);
  if (std::shared_ptr<JobTaps> taps = runs_.contains(id) ? runs_.at(id)->taps() : nullptr) return taps;
  return error("conflict", "the job {} is not running", id).with_help("only a running job has rows to sample");
}

std::vector<JobRecord> JobService::list(const std::function<bool(JobState)>& is_wanted) const {
  std::vector<JobRecord> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, run] : runs_) {
    if (JobRecord record = run->record(); is_wanted(record.state)) all.push_back(std::move(record));
  }
  for (const auto& [id, record] : records_) {
    if (is_wanted(record.state)) all.push_back(record);
  }
  std::ranges::sort(all, std::greater(),
                    [](const JobRecord& job) { return std::tuple(job.ended == 0, job.ended, job.created, job.id); });
  return all;
}

std::map<JobState, size_t> JobService::counts() const {
  std::map<JobState, size_t> counts;
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, run] : runs_) ++counts[run->record().state];
  for (const auto& [id, record] : records_) ++counts[record.state];
  return counts;
}

void JobService::tend() {
  const std::scoped_lock lock(mutex_);
  collect();
  for (const auto& [id, run] : runs_) run->press();
  const int64_t horizon =
      wall_milliseconds() - Milliseconds(std::chrono::minutes(around_.settings.server.history_minutes)).count();
  std::erase_if(records_, [&](const auto& entry) {
    const auto& [id, record] = entry;
    return is_final(record.state) && record.ended < horizon && !record.awaits_restore() && !reserved_.contains(id) &&
           folder(id).remove();
  });
}

void JobService::suspend() {
  const std::scoped_lock lock(mutex_);
  is_suspended_ = true;
  for (const auto& [id, run] : runs_) run->suspend();
}

bool JobService::is_idle() const {
  const std::scoped_lock lock(mutex_);
  return runs_.empty();
}

}  // namespace erne::server
