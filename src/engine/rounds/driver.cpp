#include "engine/rounds/driver.h"

#include <poll.h>

#include <algorithm>

#include "base/crash_point.h"
#include "engine/hosted/splits.h"

namespace erne::rounds {
namespace {

using hosted::Node;

std::string identity_of(const Node& node) { return "Spark's " + node.id; }

}  // namespace

Driver::Driver(const hosted::Deployment& deployment, std::optional<StateDirectory> state)
    : deployment_(deployment),
      state_(std::move(state)),
      host_({nullptr, [this](const Error& warning) { log_(deployment_.worded(warning, Severity::Warning)); }}) {
  latest_.job_id = deployment.job_id;
  for (const Node& node : topology().nodes) latest_.parts.push_back({identity_of(node)});
  latest_.parts.push_back({"Spark's driver"});
}

Driver::~Driver() { close_steps(); }

Result<std::unique_ptr<Driver>> Driver::open(hosted::Conductor::Setup setup, std::optional<StateDirectory> state) {
  auto driver = std::make_unique<Driver>(setup.deployment, std::move(state));
  driver->log_ = setup.log;
  ERNE_ASSIGN(std::optional<StateDirectory::Stored> stored, driver->state_ ? driver->state_->load() : std::nullopt);
  if (stored && !std::ranges::equal(stored->checkpoint.parts, driver->latest_.parts, {}, &Checkpoint::Part::identity,
                                    &Checkpoint::Part::identity)) {
    return error("state-mismatch", "{} holds the state of another job, or of another engine",
                 stored->file.parent_path().string())
        .with_help("undo the change, or give this job a state directory of its own");
  }
  if (stored) driver->latest_ = std::move(stored->checkpoint);
  const Checkpoint& latest = driver->latest_;
  if (latest.finished) return driver;
  ERNE_ASSIGN(driver->conductor_,
              hosted::Conductor::open(std::move(setup), stored ? latest.parts.back().states[0] : ""));
  for (size_t node = 0; stored && stored->committed && node + 1 < latest.parts.size(); ++node)
    driver->conductor_->remember(node, {latest.number, latest.parts[node].notices});
  return driver;
}

Status Driver::start_attempt() {
  attempt_begun_ = host_.now();
  has_had_round_ = is_in_round_ = false;
  members_.resize(topology().nodes.size());
  // A committer clears up before its writers open.
  for (size_t node = members_.size(); node-- > 0;) ERNE_TRY(start_member(node));
  return take_checkpoint();
}

/// A part's first state has the splits that were found, and each other is that of a subtask.
Status Driver::start_member(size_t node) {
  const Node& own = topology().nodes[node];
  Member& member = members_[node];
  member.states.resize(own.parallelism);
  const std::span<const std::string> saved = latest_.parts[node].states;
  if (!saved.empty()) member.splits = Deserializer(saved[0]).texts();
  size_t splits = 0;
  for (size_t former = 1; former < saved.size(); ++former) {
    ERNE_ASSIGN(SpreadState state, SpreadState::decode(saved[former]));
    if (own.is_on_driver || saved.size() == own.parallelism + 1) {
      member.states[(former - 1) % own.parallelism] = std::move(state);
    } else if (own.role == Node::Role::Source) {
      for (std::string& split : state.parts)
        member.states[splits++ % own.parallelism].parts.push_back(std::move(split));
    } else {
      std::ranges::move(state.shared, std::back_inserter(member.states[0].shared));
    }
  }
  if (own.role == Node::Role::Source) ERNE_TRY(deal_splits(node));
  const auto exchange = [this](const hosted::Report& report) -> Result<hosted::Reply> {
    return conductor_->hear(report);
  };
  if (own.is_on_driver) {
    ERNE_ASSIGN(member.step, hosted::Step::open({deployment_, node, 0, attempt_, member.states[0], exchange}));
  }
  for (size_t subtask = 0; !own.is_on_driver && subtask < own.parallelism; ++subtask) {
    hosted::Standing standing{.splits = member.states[subtask].parts.size(), .all_splits = member.splits.size()};
    conductor_->hear({node, subtask, attempt_, std::move(standing)});
  }
  return {};
}

Status Driver::deal_splits(size_t node) {
  Member& member = members_[node];
  ERNE_ASSIGN(std::vector<std::string> found, hosted::find_splits(deployment_.stage_of(node), host_, member.splits));
  for (std::string& split : found) {
    member.states[member.splits.size() % member.states.size()].parts.push_back(split);
    member.splits.push_back(std::move(split));
  }
  return {};
}

std::vector<Gang> Driver::next_round() {
  while (conductor_ && !has_ended_) {
    Result<std::vector<Gang>> round = failure_ ? Error(*std::exchange(failure_, std::nullopt)) : advance();
    if (round && !round->empty()) return std::move(*round);
    close_steps();
    if (!round && may_retry(round.error())) continue;
    if (round) confirm_last_positions();
    end(round ? std::nullopt : std::optional(round.error()));
  }
  return {};
}

void Driver::end(std::optional<Error> failure) {
  using End = hosted::Conductor::End;
  has_ended_ = true;
  failure_ = std::move(failure);
  conductor_->end(failure_                     ? End::Failed
                  : conductor_->has_finished() ? End::Finished
                                               : End::Canceled,
                  failure_.transform([](const Error& cause) { return cause.message; }), state_.has_value());
}

bool Driver::may_retry(const Error& cause) {
  const JobSettings& settings = deployment_.job.settings;
  if (host_.now() - attempt_begun_ > std::chrono::minutes(1) && settings.mode == JobMode::Streaming) retries_ = 0;
  if (!cause.transient || ++retries_ > settings.retries || host_.stopping()) return false;
  const auto [pause, warning] = back_off(cause, retries_, settings);
  host_.warn(warning);
  conductor_->restart("");
  ++attempt_;
  return !host_.wait(host_.stop_signal().descriptor(), POLLIN, pause).value_or(true);
}

Result<std::vector<Gang>> Driver::advance() {
  if (members_.empty()) ERNE_TRY(start_attempt());
  if (std::exchange(is_in_round_, false)) ERNE_TRY(pump(host_.now()).and_then([&] { return take_checkpoint(); }));
  while (!conductor_->is_drained()) {
    if (host_.stopping()) conductor_->request_stop();
    if (is_round_due()) return plan_round();
    if (conductor_->wants_checkpoint() || host_.now() >= checkpoint_due_) {
      ERNE_TRY(take_checkpoint());
    } else {
      ERNE_TRY(pump(std::min(checkpoint_due_, host_.now() + Milliseconds(50))));
    }
  }
  if (!conductor_->has_finished()) return std::vector<Gang>();
  latest_.finished = true;
  ++latest_.number;
  if (state_) ERNE_TRY(state_->decide(latest_).and_then([&] { return state_->mark_committed(latest_); }));
  return std::vector<Gang>();
}

bool Driver::is_round_due() const {
  if (host_.stopping() || std::ranges::all_of(topology().nodes, &Node::is_on_driver)) return false;
  return !has_had_round_ ||
         (deployment_.job.settings.mode == JobMode::Streaming && (is_behind_ || host_.now() >= checkpoint_due_));
}

/// Lets the steps here do their own work, at least once.
Status Driver::pump(Instant until) {
  do {
    Instant::duration shortest = std::max(until - host_.now(), Instant::duration());
    for (const Member& member : members_) {
      ERNE_ASSIGN(const hosted::Pause pause, member.step ? member.step->poll() : hosted::Pause{shortest});
      ERNE_TRY(pass_on());
      shortest = std::min(shortest, pause.length);
    }
    // No one wait covers the inputs of all steps.
    constexpr Milliseconds kLongestNap{5};
    if (shortest.count() > 0)
      ERNE_TRY(host_.wait(-1, 0, std::min(std::chrono::ceil<Milliseconds>(shortest), kLongestNap)));
  } while (host_.now() < until && !conductor_->wants_checkpoint());
  return {};
}

Status Driver::pass_on() {
  for (const Member& member : members_) {
    while (const std::optional<hosted::Parcel> parcel = member.step ? member.step->next_parcel() : std::nullopt)
      ERNE_TRY(members_[topology().links[parcel->link].to].step->take(*parcel));
  }
  return {};
}

Errand Driver::errand_for(size_t node, size_t subtask) const {
  const bool is_last = deployment_.job.settings.mode == JobMode::Batch;
  // No file stays open, since two tasks must never go on with the same one.
  Errand errand{node, subtask, {}, {latest_.number + 1, is_last, true, host_.now(), conductor_->event_time_at(node)}};
  if (topology().nodes[node].role == Node::Role::Source) errand.state = members_[node].states[subtask];
  for (const SpreadState& state :
       topology().nodes[node].role == Node::Role::Writer ? members_[node].states : std::span<const SpreadState>())
    std::ranges::copy(state.shared, std::back_inserter(errand.state.shared));
  return errand;
}

Result<std::vector<Gang>> Driver::plan_round() {
  const JobSettings& settings = deployment_.job.settings;
  std::vector<Gang> gangs;
  std::vector<std::vector<size_t>> crews;
  std::vector<size_t> gang_of(members_.size());
  for (size_t node = 0; node < members_.size(); ++node) {
    const Node& own = topology().nodes[node];
    if (own.is_on_driver) continue;
    const Source* source = deployment_.stage_of(node).source();
    if (source != nullptr && source->enumerator() != nullptr && source->enumerator()->discovery_interval())
      ERNE_TRY(deal_splits(node));
    const bool joins = own.inputs.size() == 1 && topology().links[own.inputs[0]].kind == hosted::Link::Kind::Forward;
    gang_of[node] = joins ? gang_of[topology().links[own.inputs[0]].from] : gangs.size();
    if (!joins) {
      std::set<size_t> inputs;
      for (const size_t link : own.inputs) inputs.insert(gang_of[topology().links[link].from]);
      gangs.push_back({node, {inputs.begin(), inputs.end()}});
      crews.emplace_back();
    }
    crews[gang_of[node]].push_back(node);
  }
  for (size_t gang = 0; gang < gangs.size(); ++gang) {
    for (size_t subtask = 0; subtask < topology().nodes[gangs[gang].node].parallelism; ++subtask) {
      Assignment assignment{{}, latest_.number, attempt_};
      for (const size_t node : crews[gang]) assignment.errands.push_back(errand_for(node, subtask));
      if (settings.mode == JobMode::Streaming)
        assignment.milliseconds = settings.checkpoint_interval.value_or(Milliseconds()).count();
      gangs[gang].assignments.push_back(assignment.encode());
    }
  }
  has_had_round_ = is_in_round_ = true;
  is_behind_ = false;
  return gangs;
}

void Driver::take(std::string_view shipment) {
  if (failure_ || shipment.empty()) return;
  const Status taken =
      shipment[0] == kAccountMark
          ? take_account(shipment.substr(1))
          : hosted::Parcel::decode(topology(), shipment.substr(1)).and_then([&](const hosted::Parcel& parcel) {
              return members_[topology().links[parcel.link].to].step->take(parcel).and_then([&] { return pass_on(); });
            });
  if (!taken) fail(taken.error());
}

Status Driver::take_account(std::string_view bytes) {
  ERNE_ASSIGN(Account account, Account::decode(bytes));
  for (const std::string& encoded : account.reports) {
    ERNE_ASSIGN(hosted::Report report, hosted::Report::decode(encoded));
    report.standing.wants_checkpoint = false;
    conductor_->hear(report);
  }
  members_[account.node].states[account.subtask] = std::move(account.state);
  is_behind_ = is_behind_ || !account.has_caught_up;
  return {};
}

void Driver::fail(Error cause) {
  if (!failure_) failure_ = std::move(cause);
}

Status Driver::take_checkpoint() {
  const Instant begun = host_.now();
  Checkpoint next{latest_.number + 1, latest_.job_id};
  const std::string of_conductor = conductor_->begin_checkpoint(next.number);
  for (size_t node = 0; node < members_.size(); ++node) {
    Member& member = members_[node];
    if (member.step) {
      ERNE_TRY(pass_on().and_then([&] { return member.step->prepare({next.number}); }));
      ERNE_ASSIGN(member.states[0], member.step->save(false));
    }
    Checkpoint::Part& part = next.parts.emplace_back(identity_of(topology().nodes[node]));
    part.states.push_back(Serializer().texts(member.splits).take());
    for (const SpreadState& state : member.states) part.states.push_back(state.encode());
  }
  next.parts.push_back({.identity = latest_.parts.back().identity, .states = {of_conductor}});
  crash_point("prepared");
  if (state_) ERNE_TRY(state_->decide(next));
  latest_ = std::move(next);
  conductor_->complete_checkpoint(latest_.number);
  // Committers come after their writers, which may wait for them.
  for (size_t node = members_.size(); node-- > 0;) {
    if (members_[node].step) ERNE_TRY(members_[node].step->confirm(latest_.number));
    latest_.parts[node].notices = conductor_->receipt_of(node, latest_.number).value_or(hosted::Receipt()).notices;
  }
  if (state_) ERNE_TRY(state_->mark_committed(latest_));
  checkpoint_due_ =
      deployment_.job.settings.checkpoint_interval.transform([&](Milliseconds interval) { return begun + interval; })
          .value_or(Instant::max());
  return pass_on();
}

/// Readers on executors hear of a commit when the next round opens them, and after the last there is none.
void Driver::confirm_last_positions() {
  const auto ignore = [](const hosted::Report& /*report*/) -> Result<hosted::Reply> { return {}; };
  for (size_t node = 0; node < topology().nodes.size(); ++node) {
    const Source* source = deployment_.stage_of(node).source();
    if (source == nullptr || topology().nodes[node].is_on_driver || !source->fixes_start()) continue;
    SpreadState all;
    for (const std::string& saved : std::span(latest_.parts[node].states).subspan(1))
      std::ranges::move(SpreadState::decode(saved).value_or(SpreadState()).parts, std::back_inserter(all.parts));
    const auto step = hosted::Step::open({deployment_, node, 0, attempt_, std::move(all), ignore, latest_.number});
    step ? (*step)->close() : host_.warn(step.error());
  }
}

void Driver::close_steps() {
  for (const Member& member : members_) {
    if (member.step) member.step->close();
  }
  members_.clear();
}

RunResult Driver::close() {
  if (!conductor_) return {.end = RunResult::End::FinishedBefore};
  close_steps();
  if (!has_ended_) end(failure_.value_or(error("cluster", "the driver has ended before the job did")));
  RunResult result = conductor_->result();
  result.failure = failure_;
  return result;
}

}  // namespace erne::rounds
