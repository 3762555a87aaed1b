#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "engine/hosted/steps.h"

namespace erne::hosted {
namespace {

constexpr Milliseconds kBetweenReports{100};
/// A host need not tell of every checkpoint that completes, nor of one that fails.
constexpr Milliseconds kPatienceForCheckpoint{2000};

}  // namespace

Result<std::unique_ptr<Step>> Step::open(StepSetup setup) {
  constexpr std::array kMakers{make_source_step, make_operator_step, make_writer_step, make_committer_step};
  const std::vector<Node>& nodes = setup.deployment.topology.nodes;
  if (setup.node >= nodes.size() || setup.subtask >= nodes[setup.node].parallelism)
    return error("usage", "this job has no subtask {} of node {}", setup.subtask, setup.node);
  std::unique_ptr<Step> step = kMakers[static_cast<size_t>(nodes[setup.node].role)](setup);
  if (Status started = step->start(setup.state); !started) {
    step->tell_of(started.error());
    return std::move(started.error()).at(step->stage().span);
  }
  ERNE_TRY(step->exchange());
  return step;
}

Step::Step(const StepSetup& setup)
    : attempt_(setup.attempt),
      exchange_(setup.exchange),
      host_({std::bind_front(&Step::print, this),
             [this](const Error& warning) {
               const std::scoped_lock lock(news_mutex_);
               warnings_.push_back(deployment().worded(warning, Severity::Warning));
             },
             this}),
      station_{setup.deployment, setup.node, setup.subtask, host_},
      last_barrier_(setup.released_by.value_or(0)) {}

void Step::report(const event::Event& event) {
  const std::scoped_lock lock(news_mutex_);
  events_.push_back(event);
}

Status Step::print(std::string_view text) {
  // Flink's messages between processes may have 10 MiB.
  constexpr size_t kLongest = size_t{1} << 20U;
  while (!text.empty()) {
    ERNE_ASSIGN(const Reply* reply, exchange({.printed = std::string(text.substr(0, kLongest))}));
    if (reply->printing == Reply::Printing::NobodyListens) return write_all(STDOUT_FILENO, text, "standard output");
    if (reply->printing == Reply::Printing::Done) text.remove_prefix(std::min(text.size(), kLongest));
    if (reply->printing == Reply::Printing::TryAgain) ERNE_TRY(host_.wait(-1, 0, Milliseconds(20)));
  }
  return {};
}

Result<const Reply*> Step::exchange(Report report) {
  const Instant now = host_.now();
  std::tie(report.node, report.subtask, report.attempt) = std::tuple(station_.node, station_.subtask, attempt_);
  Standing& standing = report.standing;
  standing.wants_checkpoint = wanted_checkpoint_ && now >= asks_from_;
  standing.rows = rows_moved();
  for (const std::unique_ptr<Pipeline>& pipeline : pipelines_) {
    for (const auto& [name, value] : pipeline->head().gauges()) standing.gauges[name] += value;
    for (const Outlet& outlet : pipeline->outlets()) {
      const std::optional<int64_t> time = outlet.time(now);
      if (!time) continue;
      int64_t& least = standing.times.try_emplace(outlet.link(), *time).first->second;
      least = std::min(least, *time);
    }
  }
  describe(standing);
  {
    const std::scoped_lock lock(news_mutex_);
    report.events = std::exchange(events_, {});
    report.warnings = std::exchange(warnings_, {});
  }
  // A commit may tell of any number of files.
  constexpr size_t kMostEvents = 4096;
  for (; report.events.size() > kMostEvents;
       report.events.erase(report.events.begin(), report.events.begin() + kMostEvents)) {
    Report first{report.node,
                 report.subtask,
                 report.attempt,
                 standing,
                 {report.events.begin(), report.events.begin() + kMostEvents}};
    first.standing.committed = 0;
    ERNE_TRY(exchange_(first));
  }
  ERNE_ASSIGN(last_reply_, exchange_(report));
  report_due_ = host_.now() + kBetweenReports;
  return &last_reply_;
}

Status Step::report_if_due() {
  if (host_.now() >= report_due_) ERNE_TRY(exchange());
  return {};
}

void Step::want_checkpoint() {
  if (std::exchange(wanted_checkpoint_, last_barrier_ + 1) == last_barrier_ + 1) return;
  asks_from_ = {};
  hurry_report();
}

Result<bool> Step::work() {
  for (const std::unique_ptr<Pipeline>& pipeline : pipelines_) {
    pipeline->wake_if_due();
    ERNE_TRY(pipeline->run());
  }
  return false;
}

Result<Pause> Step::poll() {
  // Before the work, since the host has by now sent on all that the report speaks of.
  ERNE_TRY(report_if_due());
  ERNE_ASSIGN(const bool has_more, work());
  const Instant now = host_.now();
  Instant until = has_more ? now : report_due_;
  std::vector<int> awaited;
  for (const std::unique_ptr<Pipeline>& pipeline : has_more ? std::span<std::unique_ptr<Pipeline>>() : pipelines_) {
    const Wait wait = pipeline->head().waiting().value_or(Wait());
    until = std::min(until, wait.until.value_or(until));
    awaited.push_back(wait.descriptor);
  }
  Pause pause{std::max(until - now, Instant::duration())};
  adjust(pause);
  const std::scoped_lock lock(wait_mutex_);
  awaited_ = pause.heeds_input ? std::move(awaited) : std::vector<int>();
  awaited_until_ = now + pause.length;
  return pause;
}

void Step::wait() {
  std::vector<pollfd> watched{{nudge_.descriptor(), POLLIN, 0}, {host_.abandon_signal().descriptor(), POLLIN, 0}};
  Milliseconds left{};
  {
    const std::scoped_lock lock(wait_mutex_);
    for (const int descriptor : awaited_) watched.push_back({descriptor, POLLIN, 0});
    left = std::chrono::ceil<Milliseconds>(awaited_until_ - host_.now());
  }
  ::poll(watched.data(), watched.size(), static_cast<int>(std::max<int64_t>(left.count(), 0)));
  nudge_.clear();
}

Status Step::prepare(const Occasion& occasion) {
  Contribution contribution{occasion.checkpoint};
  ERNE_TRY(pass(occasion, contribution));
  last_barrier_ = occasion.checkpoint;
  asks_from_ = host_.now() + kPatienceForCheckpoint;
  contribution.counts = std::exchange(station_.counts, {});
  for (const auto& [index, counts] : contribution.counts) earlier_counts_[index].add(counts);
  ERNE_ASSIGN(const Reply* reply, exchange({.asks_for = occasion.checkpoint, .contribution = std::move(contribution)}));
  if (reply->barrier.closing) stop_giving();
  if (occasion.is_final && !reply->barrier.closing && !reply->is_finished && node().role == Node::Role::Committer)
    host_.warn(error("drained",
                     "the job was stopped with --drain, so this sink's last notices are not sent, and rows that it "
                     "still holds are only in the savepoint")
                   .at(stage().span)
                   .with_help("stop it without --drain, or with SIGINT to `erne run`"));
  return {};
}

Status Step::confirm(uint64_t checkpoint) {
  if (wanted_checkpoint_ <= checkpoint) wanted_checkpoint_.reset();
  ERNE_TRY(complete(checkpoint));
  nudge_.raise();
  return {};
}

void Step::announce(event::Lifecycle::Part part, bool closes) {
  if (closes != open_part_.has_value()) return;
  open_part_ = closes ? std::nullopt : std::optional(part);
  host_.listener(stage().id)
      .report(event::Lifecycle{part, closes, node().parallelism, subtask(), closes ? rows_moved() : 0});
}

void Step::tell_of(const Error& failure) {
  if (failure.code != "abandoned" && failure.code != "cluster") std::ignore = exchange({.failure = failure.message});
}

void Step::close() {
  if (open_part_) {
    announce(*open_part_, true);
    std::ignore = exchange();
  }
  pipelines_.clear();
}

std::optional<Parcel> Step::next_parcel() {
  if (station_.parcels.empty()) return std::nullopt;
  Parcel parcel = std::move(station_.parcels.front());
  station_.parcels.pop_front();
  return parcel;
}

bool Step::has_caught_up() const { return std::ranges::all_of(pipelines_, &Pipeline::has_caught_up); }

bool Step::is_exhausted() const {
  return std::ranges::all_of(pipelines_,
                             [](const std::unique_ptr<Pipeline>& pipeline) { return pipeline->head().exhausted(); });
}

std::map<size_t, Counts> Step::all_counts() const {
  std::map<size_t, Counts> all = earlier_counts_;
  for (const auto& [index, counts] : station_.counts) all[index].add(counts);
  for (const std::unique_ptr<Pipeline>& pipeline : pipelines_) pipeline->add_counts(all);
  return all;
}

uint64_t Step::rows_moved() const {
  const Counts own = all_counts()[node().stage];
  return node().role == Node::Role::Source ? own.rows_read() : own.rows_in;
}

std::vector<Figure> Step::figures() const {
  std::map<size_t, Counts> all = all_counts();
  all.try_emplace(node().stage);
  for (const Limb& limb : node().limbs) all.try_emplace(limb.stage);
  std::vector<Figure> figures;
  const auto add = [&](const std::string& block, std::string name, uint64_t value) {
    figures.push_back({block, std::move(name), static_cast<int64_t>(value)});
  };
  for (const auto& [index, counts] : all) {
    const Stage& own = deployment().job.stages[index];
    if (own.stateful() != nullptr && index != node().stage) continue;
    if (own.source() == nullptr && own.stateful() == nullptr) add(own.id, "rowsIn", counts.rows_in);
    add(own.id, "rowsOut", counts.rows_out);
    add(own.id, "rowsRejected", counts.rejected);
    if (own.row_transform() != nullptr) add(own.id, "rowsFiltered", counts.filtered);
  }
  for (const std::unique_ptr<Pipeline>& pipeline : pipelines_) {
    for (const auto& [name, value] : pipeline->head().gauges()) figures.push_back({stage().id, name, value});
    if (const std::optional<int64_t> time = pipeline->head().watermark();
        time > kStartOfTime + 1 && pipeline->head().is_operator())
      figures.push_back({stage().id, "watermark", time.value_or(0)});
  }
  return figures;
}

}  // namespace erne::hosted
