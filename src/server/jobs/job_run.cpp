#include "server/jobs/job_run.h"

#include <poll.h>

#include "base/text.h"
#include "engine/local/state_directory.h"
#include "engine/local/summary.h"
#include "server/jobs/job_json.h"
#include "server/jobs/job_request.h"

namespace erne::server {
namespace {

constexpr std::chrono::seconds kPatienceWhenCanceled{5};
constexpr std::chrono::seconds kPatienceWhenSuspended{20};
constexpr std::chrono::seconds kBetweenSavesOfDetails{15};

}  // namespace

JobRun::JobRun(const JobSurroundings& around, JobRecord record, Submission submission)
    : around_(around),
      submission_(std::move(submission)),
      id_(record.id),
      folder_(around.jobs, id_),
      log_(folder_.log()),
      host_({[this](std::string_view data) { return log_.write(secrets_.masked(data)); },
             [this](const Error& warning) { warn(warning, secrets_); }, this, std::bind_front(&JobRun::tap, this),
             true}),
      secrets_(around.secrets),
      watch_(JobDetails::load(folder_)),
      record_(std::move(record)) {}

Status JobRun::plan() {
  ERNE_TRY(plan(false));
  if (!record_.is_restored) return {};
  ERNE_ASSIGN(const std::optional<StateDirectory::Stored> stored, StateDirectory::read(folder_.state()));
  Status fits = stored ? check_fit(*job_, stored->checkpoint) : Status();
  if (fits) return {};
  fits.error().message.insert(0, fmt::format("the state of the job {} is that of another job: ", id_));
  return error(
      kStateOfAnotherJob, "{}",
      trim(secrets_.masked(render(std::move(fits.error()).with_help("undo the change, or submit this as a new job")))));
}

Status JobRun::plan(bool retries) {
  Diagnostics diagnostics;
  JobRequest request = confined_request(submission_, around_, diagnostics);
  request.state_directory = folder_.state();
  request.saved_state = std::bind_front(StateDirectory::position_of, folder_.state());
  if (retries) {
    request.before_retry = [&](const Error& warning, Milliseconds pause) {
      warn(warning, diagnostics.secrets);
      std::ignore = host_.wait(host_.stop_signal().descriptor(), POLLIN, pause);
    };
  }
  if (std::optional<Job> planned = plan_job(request, around_.plugins, diagnostics)) {
    job_ = std::make_unique<Job>(std::move(*planned));
    job_->settings.name = submission_.name.value_or(job_->settings.name);
    reporter_ = std::make_unique<JobReporter>(*job_, around_.settings, around_.plugin_directories, Severity::Warning,
                                              diagnostics);
    reporter_->tap([this](const event::Message& message) {
      watch_.see(message);
      around_.events.post(id_, message.json);
      around_.told(message.json, job_->settings.name);
    });
  }
  secrets_ = diagnostics.secrets;
  remarks_ = secrets_.masked(diagnostics.render());
  if (!job_) {
    Error mistakes = error("bad-job", "{}", trim(remarks_));
    mistakes.transient = diagnostics.may_pass();
    return mistakes;
  }
  watch_.describe(*job_, secrets_, around_.settings.naming, submission_.text);
  const std::scoped_lock lock(mutex_);
  taps_ = std::make_shared<JobTaps>(*job_, secrets_);
  describe_job(*job_, secrets_, record_);
  return {};
}

Status JobRun::save() {
  ERNE_TRY(folder_.save(submission_));
  ERNE_TRY(watch_.details(false).save(folder_));
  return folder_.save(record());
}

void JobRun::start() {
  if (record().state == JobState::Canceling || record().state == JobState::DoingSavepoint) {
    const std::scoped_lock lock(mutex_);
    if (record_.state == JobState::Canceling) patient_until_ = Clock::now() + kPatienceWhenCanceled;
    host_.request_stop();
  }
  const auto give_up = [this](const std::exception& failure) {
    conclude({.failure = error("internal", "the job cannot go on: {}", failure.what())});
  };
  const auto end = [this] {
    if (taps_) taps_->close();
    is_done_ = true;
  };
  try {
    thread_ = std::jthread([this, give_up, end] {
      try {
        run();
      } catch (const std::exception& failure) {
        give_up(failure);
      }
      end();
    });
  } catch (const std::system_error& no_thread) {
    give_up(no_thread);
    end();
  }
}

void JobRun::run() {
  if (const Status planned = job_ ? Status() : plan(true); !planned) {
    conclude({.failure = planned.error()});
    return;
  }
  say(remarks_);
  begun_ = Clock::now();
  Clock::time_point saved = begun_;
  const RunResult result = run_job(*job_, folder_.state(), host_, [&](const Progress& progress) {
    measure(progress);
    watch_.measure(progress);
    if (Clock::now() - saved < kBetweenSavesOfDetails) return;
    keep_details();
    saved = Clock::now();
  });
  watch_.settle(result);
  keep_details();
  if (result.failure) say(render(*result.failure));
  if (!result.stages.empty()) {
    say(summarize(*job_, result, Clock::now() - begun_));
    measure(result.progress);
  }
  conclude(result);
}

void JobRun::measure(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  measure_job(*job_, progress, std::max(std::chrono::duration<double>(Clock::now() - begun_).count(), 0.001), record_);
}

void JobRun::tap(size_t stage, size_t output, const Batch& batch) {
  taps_->offer(stage, output, batch);
  if (output == job_->stages[stage].dead_letters) watch_.see_dead_letters(batch);
}

void JobRun::warn(const Error& warning, const Secrets& secrets) {
  log_.say(secrets.masked(render(warning, Severity::Warning)));
  if (warning.code == "retrying") watch_.see_retry(mask_secrets(secrets.masked(warning.message)));
}

void JobRun::keep_details() {
  if (const Status saved = watch_.details(false).save(folder_); !saved)
    log_.say(render(saved.error(), Severity::Warning));
}

void JobRun::conclude(const RunResult& result) {
  const bool is_finished = result.end == RunResult::End::Finished || result.end == RunResult::End::FinishedBefore;
  std::unique_lock lock(mutex_);
  const JobState asked = record_.state;
  record_.has_progress = record_.has_progress || result.checkpoint > 0;
  if (is_suspended_ && !is_finished && asked != JobState::Canceling &&
      (result.failure || asked != JobState::DoingSavepoint)) {
    keep();
    return;
  }
  record_.state = is_finished                    ? JobState::Finished
                  : asked == JobState::Canceling ? JobState::Canceled
                  : result.failure               ? JobState::Failed
                                                 : JobState::SavepointDone;
  record_.ended = wall_milliseconds();
  if (record_.state == JobState::Failed)
    record_.failure = result.failure->code == "bad-job" ? result.failure->message
                                                        : mask_secrets(secrets_.masked(trim(render(*result.failure))));
  // Relative paths now lead elsewhere. That is no end of the job, so its folder does not learn of it.
  const bool is_misplaced =
      record_.state == JobState::Failed && result.stages.empty() && submission_.directory != current_directory();
  if (is_misplaced)
    record_.failure +=
        fmt::format("\n  help: it was submitted while the server ran in {}, and goes on once it does so again",
                    submission_.directory);
  log_.say(result.stages.empty() ? record_.failure : "");
  if (is_misplaced) return;
  // Whoever sees the end also finds it in the history.
  around_.ended(record_);
  keep();
}

void JobRun::keep() {
  if (const Status saved = folder_.save(record_); !saved) log_.say(render(saved.error(), Severity::Warning));
}

Status JobRun::stop(JobState wanted) {
  const std::scoped_lock lock(mutex_);
  if (is_final(record_.state) || record_.state == JobState::Canceling) return {};
  JobRecord changed = record_;
  changed.state = wanted;
  ERNE_TRY(folder_.save(changed));
  record_.state = wanted;
  if (wanted == JobState::Canceling) patient_until_ = Clock::now() + kPatienceWhenCanceled;
  host_.request_stop();
  return {};
}

void JobRun::suspend() {
  const std::scoped_lock lock(mutex_);
  is_suspended_ = true;
  if (!patient_until_) patient_until_ = Clock::now() + kPatienceWhenSuspended;
  host_.request_stop();
}

void JobRun::press() {
  const std::scoped_lock lock(mutex_);
  if (patient_until_ && Clock::now() >= *patient_until_) host_.abandon_signal().raise();
}

JobRecord JobRun::record() const {
  const std::scoped_lock lock(mutex_);
  JobRecord record = record_;
  record.vitals = watch_.vitals();
  return record;
}

std::shared_ptr<JobTaps> JobRun::taps() const {
  const std::scoped_lock lock(mutex_);
  return is_final(record_.state) ? nullptr : taps_;
}

void JobRun::begin(const Start& start, Host& host) {
  Start own = start;
  own.job_id = id_;
  reporter_->begin(own, host);
}

void JobRun::report(const event::Event& event) {
  watch_.see(event);
  event::Event told = event;
  std::unique_lock lock(mutex_);
  if (const auto* checkpoint = std::get_if<event::CheckpointCompleted>(&event.body)) {
    record_.checkpoint = *checkpoint;
    if (!std::exchange(record_.has_progress, true)) keep();
  }
  if (auto* status = std::get_if<event::JobStatus>(&told.body)) {
    using enum JobState;
    // The engine knows only that it was stopped.
    const bool is_stop = status->state == Canceling || status->state == Canceled;
    const bool ends = is_final(status->state);
    if (record_.state == DoingSavepoint && is_stop) *status = {ends ? SavepointDone : DoingSavepoint};
    if (record_.state == Canceling && status->error) *status = {ends ? Canceled : Canceling};
    if (status->state == Running) {
      if (record_.state == Created) record_.state = Running;
      if (record_.started == 0) record_.started = wall_milliseconds();
      keep();
    }
    log_.say(name_of(status->state));
  }
  lock.unlock();
  reporter_->report(told);
}

}  // namespace erne::server
