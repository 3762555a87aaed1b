#include "engine/hosted/conductor.h"

#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"
#include "engine/hosted/sink_owner.h"

namespace erne::hosted {

using event::JobState;

namespace {

/// A note such as "1,200 rows still waited" as its number, and what follows the noun.
std::optional<std::pair<int64_t, std::string_view>> rows_in_note(std::string_view note) {
  const size_t noun = note.find(" row");
  const size_t rest = noun == std::string_view::npos ? noun : note.find(' ', noun + 1);
  if (rest == std::string_view::npos) return std::nullopt;
  return parse_integer(replace_all(note.substr(0, noun), ",", "")).transform([&](int64_t rows) {
    return std::pair{rows, note.substr(rest)};
  });
}

/// Each subtask counts its own rows, and the summary has their sum.
void add_note(std::vector<std::string>& notes, const std::string& note) {
  const auto more = rows_in_note(note);
  for (std::string& earlier : notes) {
    if (const auto own = rows_in_note(earlier); more && own && own->second == more->second) {
      earlier = counted(own->first + more->first, "row") + std::string(more->second);
      return;
    }
  }
  notes.push_back(note);
}

}  // namespace

Conductor::Conductor(Setup setup)
    : setup_(std::move(setup)),
      host_({nullptr, [this](const Error& warning) { say(setup_.deployment.worded(warning, Severity::Warning)); },
             setup_.observer}),
      job_id_(setup_.deployment.job_id),
      roll_call_(topology()),
      audience_(setup_.is_followed, host_.now()),
      accounts_(setup_.deployment.job.stages.size()) {}

Status check_not_passed(uint64_t restored, uint64_t reached) {
  if (restored >= reached) return {};
  return error("state-mismatch", "this savepoint is checkpoint {}, and the job has since committed checkpoint {}",
               restored, reached)
      .with_help("name its last savepoint; to write the rows since this one again, give it another output and state");
}

Result<std::unique_ptr<Conductor>> Conductor::open(Setup setup, std::string_view saved) {
  auto conductor = std::make_unique<Conductor>(std::move(setup));
  uint64_t& run_number = conductor->setup_.run_number;
  if (!saved.empty()) {
    constexpr std::string_view kName = "the conductor's state";
    Deserializer in(saved);
    ERNE_TRY(in.expect_version(kStepStateVersion, kName));
    conductor->job_id_ = in.count();
    run_number = std::max(run_number, in.count() + 1);
    conductor->is_drained_ = conductor->is_exhausted_ = in.flag();
    const uint64_t restored = in.count();
    ERNE_TRY(in.finish(kName));
    ERNE_TRY(check_not_passed(restored, conductor->setup_.reached));
    // It may be a savepoint that this is restored from.
    conductor->has_savepoint_ = true;
  }
  if (JobObserver* observer = conductor->setup_.observer)
    observer->begin({conductor->job_id_, run_number, conductor->setup_.state_directory}, conductor->host_);
  conductor->enter(JobState::Created);
  conductor->tell_of_enumerators(false);
  return conductor;
}

Reply Conductor::hear(const Report& report) {
  const std::scoped_lock lock(mutex_);
  if (has_left_) return {.printing = Reply::Printing::NobodyListens};
  for (const event::Event& event : report.events) host_.listener(event.plugin_id).report(event.body);
  for (const std::string& warning : report.warnings) say(warning);
  if (!roll_call_.hear(report)) return {.printing = Reply::Printing::NobodyListens};
  has_savepoint_ = has_savepoint_ || report.has_savepoint;
  if (first_failure_.empty()) first_failure_ = report.failure;
  if (report.contribution) add(report.node, report.standing, *report.contribution);
  for (const Receipt& receipt : report.receipts) remember(report.node, receipt);
  const Node& node = topology().nodes[report.node];
  if (node.role == Node::Role::Committer) follow_commits();

  Reply reply;
  if (report.asks_for) reply.barrier = barrier_for(report.node, *report.asks_for);
  for (const size_t link : node.role == Node::Role::Source ? node.outputs : std::span<const size_t>()) {
    const Link& own = topology().links[link];
    if (const auto floor = own.kind == Link::Kind::Keyed ? roll_call_.time_at(own.to) : std::nullopt)
      reply.floors[link] = *floor;
  }
  if (node.role == Node::Role::Committer && report.standing.committed == 0)
    reply.receipts.assign(receipts_[report.node].begin(), receipts_[report.node].end());
  const std::scoped_lock audience_lock(audience_mutex_);
  if (!report.printed.empty()) reply.printing = audience_.print(report.printed, host_.now());
  reply.is_finished = has_finished() && !audience_.is_waiting(host_.now());
  return reply;
}

Bulletin Conductor::answer(const Inquiry& inquiry) {
  const std::scoped_lock lock(mutex_);
  if (inquiry.asks_to_stop) request_stop();
  Bulletin bulletin{.checkpoint = latest_, .stages = accounts_, .is_exhausted = is_exhausted_};
  for (size_t node = 0; node < topology().nodes.size(); ++node) {
    if (topology().nodes[node].role == Node::Role::Source) bulletin.rows_read += roll_call_.rows_of(node);
    if (topology().nodes[node].role == Node::Role::Writer) bulletin.rows_written += roll_call_.rows_of(node);
  }
  const std::scoped_lock audience_lock(audience_mutex_);
  bulletin.is_drained = audience_.answer(inquiry, host_.now(), bulletin) && is_drained_;
  return bulletin;
}

void Conductor::add(size_t node, const Standing& standing, const Contribution& contribution) {
  Plan& plan = begun_[contribution.checkpoint];
  for (const auto& [stage, counts] : contribution.counts) {
    if (stage < accounts_.size()) plan.counts[stage].add(counts);
  }
  for (const std::string& note : contribution.notes) add_note(plan.notes[topology().nodes[node].stage], note);
  plan.rows[node] += standing.rows;
  plan.state_bytes += contribution.state_bytes;
  if (contribution.is_closed && !topology().nodes[node].closes_each_round &&
      setup_.deployment.stage_of(node).notice_depth <= level_)
    ++plan.closed_writers;
}

bool Conductor::is_closing_due() const { return has_started_ && (is_stopping_ || roll_call_.is_exhausted()); }

bool Conductor::wants_checkpoint() const {
  const std::scoped_lock lock(mutex_);
  // The host need not tell each committer of each checkpoint, and tasks that have finished wait for a last one.
  const bool is_overdue = host_.now() - latest_time_ > std::chrono::seconds(1);
  if (is_drained_) return is_exhausted_ && is_overdue;
  if (!roll_call_.is_complete()) return false;
  if (level_) return completed_.empty() || is_overdue;
  return !has_started_ || is_closing_due() || roll_call_.wants_checkpoint();
}

std::string Conductor::begin_checkpoint(uint64_t number) {
  const std::scoped_lock lock(mutex_);
  if (!level_ && roll_call_.is_complete() && is_closing_due()) {
    level_ = 0;
    is_exhausted_ = is_exhausted_ || roll_call_.is_exhausted();
  }
  Plan& plan = begun_[number];
  plan.begun = host_.now();
  plan.level = level_;
  for (size_t node = 0; node < topology().nodes.size(); ++node) {
    if (topology().nodes[node].role == Node::Role::Writer) plan.event_times[node] = event_time_at(node);
  }
  return Serializer()
      .count(kStepStateVersion)
      .count(job_id_)
      .count(setup_.run_number)
      .flag(has_finished())
      .count(number)
      .take();
}

int64_t Conductor::event_time_at(size_t node) const {
  const std::scoped_lock lock(mutex_);
  return roll_call_.is_complete() ? roll_call_.time_at(node).value_or(kStartOfTime) : kStartOfTime;
}

Barrier Conductor::barrier_for(size_t node, uint64_t number) const {
  const auto found = begun_.find(number);
  if (found == begun_.end()) return {.checkpoint = number, .begun = latest_time_};
  const Plan& plan = found->second;
  const bool is_writer = topology().nodes[node].role == Node::Role::Writer;
  const bool closes = plan.level >= (is_writer ? setup_.deployment.stage_of(node).notice_depth : 0);
  const auto time = plan.event_times.find(node);
  return {number, closes && is_exhausted_, closes, plan.begun,
          time != plan.event_times.end() ? time->second : kStartOfTime};
}

void Conductor::complete_checkpoint(uint64_t number) {
  const std::scoped_lock lock(mutex_);
  if (!begun_.contains(number)) return;
  // The rows of one that failed, or of a savepoint, are in this one.
  while (!begun_.empty() && begun_.begin()->first <= number) {
    auto next = begun_.extract(begun_.begin());
    for (const auto& [stage, counts] : next.mapped().counts) accounts_[stage].committed.add(counts);
    if (next.key() < number) continue;
    for (auto& [stage, notes] : next.mapped().notes) accounts_[stage].notes = std::move(notes);
    rows_saved_ = next.mapped().rows;
    completed_.insert(std::move(next));
  }
  latest_ = number;
  latest_time_ = host_.now();
  has_started_ = true;
  if (state_ == JobState::Created) enter(JobState::Running);
  follow_commits();
}

size_t Conductor::writers_up_to(size_t level) const {
  size_t writers = 0;
  for (const Node& node : topology().nodes) {
    if (node.role == Node::Role::Writer && !node.closes_each_round &&
        setup_.deployment.job.stages[node.stage].notice_depth <= level)
      writers += node.parallelism;
  }
  return writers;
}

void Conductor::follow_commits() {
  while (!completed_.empty() && completed_.begin()->first <= roll_call_.committed()) {
    const auto next = completed_.extract(completed_.begin());
    const Plan& plan = next.mapped();
    if (is_drained_) continue;
    tell_of_checkpoint(next.key(), plan);
    if (!level_ || plan.level != level_ || plan.closed_writers < writers_up_to(*level_)) continue;
    // A job that stops takes one more, which has nothing left to commit, and resumes from that.
    is_drained_ = ++*level_ > topology().notice_depth + (is_exhausted_ ? 0 : 1);
  }
}

void Conductor::tell_of_checkpoint(uint64_t number, const Plan& plan) {
  event::CheckpointCompleted facts{number, std::chrono::floor<Milliseconds>(host_.now() - plan.begun).count(),
                                   plan.state_bytes};
  for (size_t node = 0; node < topology().nodes.size(); ++node) {
    const Node& own = topology().nodes[node];
    const Counts& counts = accounts_[own.stage].committed;
    const std::string& block = setup_.deployment.stage_of(node).id;
    for (const auto& [name, value] : roll_call_.gauges_of(node)) facts.metrics[block][name] += value;
    if (own.role == Node::Role::Source) {
      facts.rows_read += counts.rows_read();
      facts.metrics[block]["rowsRead"] += static_cast<int64_t>(counts.rows_read());
    } else if (own.role == Node::Role::Writer) {
      facts.rows_written += counts.rows_in;
      facts.metrics[block]["rowsWritten"] += static_cast<int64_t>(counts.rows_in);
    }
  }
  host_.listener().report(facts);
}

void Conductor::remember(size_t node, Receipt receipt) {
  // A state holds the commits of the checkpoints that were under way together, and those are few.
  constexpr size_t kMostKept = 4;
  const std::scoped_lock lock(mutex_);
  std::deque<Receipt>& own = receipts_[node];
  own.push_back(std::move(receipt));
  if (own.size() > kMostKept) own.pop_front();
}

std::optional<Receipt> Conductor::receipt_of(size_t node, uint64_t checkpoint) const {
  const std::scoped_lock lock(mutex_);
  const auto own = receipts_.find(node);
  if (own == receipts_.end() || own->second.empty() || own->second.back().checkpoint != checkpoint) return std::nullopt;
  return own->second.back();
}

void Conductor::count_uncommitted() {
  for (size_t node = 0; node < topology().nodes.size(); ++node) {
    const uint64_t rows = roll_call_.rows_of(node);
    if (const std::optional<std::string_view> fate = fate_after_failure(setup_.deployment.stage_of(node)))
      accounts_[topology().nodes[node].stage].committed.tally.add(*fate, rows - std::min(rows, rows_saved_[node]));
  }
  rows_saved_.clear();
  roll_call_.clear();
}

void Conductor::restart(const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  if (const std::string own = std::exchange(first_failure_, {}); !cause.empty())
    host_.warn(error("retrying", "{}; the job starts again from checkpoint {}", own.empty() ? cause : own, latest_));
  count_uncommitted();
  begun_.clear();
  has_started_ = false;
  // All output of a job that has finished is committed, so its tasks may end at once.
  if (has_finished()) return;
  level_.reset();
  is_exhausted_ = is_drained_ = false;
}

void Conductor::request_stop() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(is_stopping_, true) && !is_exhausted_) enter(JobState::Canceling);
}

void Conductor::end(End how, const std::optional<std::string>& failure, bool keeps_checkpoints) {
  const std::scoped_lock lock(mutex_);
  if (has_left_) return;
  if (!is_drained_ && how != End::Finished) count_uncommitted();
  const bool is_given_up = !is_drained_ && how != End::Finished && !keeps_checkpoints && !has_savepoint_;
  for (const Node& node : is_given_up ? topology().nodes : std::span<const Node>()) {
    const Stage& stage = setup_.deployment.job.stages[node.stage];
    if (node.role != Node::Role::Committer) continue;
    const Status cleared =
        stage.sink()->discard_uncommitted(SinkOwner{job_id_, node.stage}.context(stage, host_, latest_, {}));
    if (!cleared && how != End::Failed) host_.warn(cleared.error());
  }
  tell_of_enumerators(true);
  if (how != End::Finished) enter(how == End::Failed ? JobState::Failing : JobState::Canceling, failure);
  enter(how == End::Failed     ? JobState::Failed
        : how == End::Canceled ? JobState::Canceled
        : has_finished()       ? JobState::Finished
                               : JobState::SavepointDone,
        failure);
  leave();
  const std::scoped_lock audience_lock(audience_mutex_);
  if (const std::string text = audience_.take_unprinted(); !text.empty())
    setup_.log("No follower took this output:\n" + text);
}

void Conductor::leave() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_left_, true) && setup_.observer != nullptr) setup_.observer->end();
}

bool Conductor::is_drained() const {
  const std::scoped_lock lock(mutex_);
  return is_drained_;
}

bool Conductor::has_finished() const {
  const std::scoped_lock lock(mutex_);
  return is_drained_ && is_exhausted_;
}

RunResult Conductor::result() const {
  const std::scoped_lock lock(mutex_);
  return {.end = has_finished()               ? RunResult::End::Finished
                 : state_ == JobState::Failed ? RunResult::End::Failed
                                              : RunResult::End::Stopped,
          .stages = accounts_,
          .checkpoint = latest_};
}

void Conductor::tell_of_enumerators(bool closes) {
  for (const Node& node : topology().nodes) {
    if (node.role == Node::Role::Source)
      host_.listener(setup_.deployment.job.stages[node.stage].id)
          .report(event::Lifecycle{event::Lifecycle::Part::Enumerator, closes, node.parallelism});
  }
}

void Conductor::enter(JobState state, std::optional<std::string> failure) {
  if (std::exchange(state_, state) != state) host_.listener().report(event::JobStatus{state, std::move(failure)});
}

void Conductor::say(const std::string& text) {
  if (text.empty()) return;
  setup_.log(text);
  const std::scoped_lock lock(audience_mutex_);
  audience_.say(text);
}

}  // namespace erne::hosted
