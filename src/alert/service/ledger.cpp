#include "alert/service/ledger.h"

#include "alert/publish/queue.h"
#include "base/random.h"
#include "base/text.h"

namespace erne::alert {

Ledger::Ledger(const fs::path& directory, size_t state_cap, Outlets& outlets, std::function<void(const Error&)> warn)
    : warn_(std::move(warn)), journal_(directory), machine_(random_bits(), state_cap, outlets) {}

Status Ledger::open() {
  ERNE_ASSIGN(const std::optional<std::string> state, journal_.read_checkpoint());
  ERNE_TRY(state ? machine_.restore(*state) : journal_.save_checkpoint(1, machine_.snapshot(), {}, 0));
  ERNE_TRY(journal_.replay(machine_.next_number(), [&](Record record) {
    machine_.apply(std::move(record));
    return Status();
  }));
  ERNE_TRY(journal_.begin_log(machine_.next_number()));
  catalog_ = machine_.catalog();
  next_number_ = machine_.next_number();
  last_time_ = machine_.policies().now();
  ERNE_TRY(commit({.is_start = true}));
  clock_ = std::jthread(std::bind_front(&Ledger::keep_time, this));
  return {};
}

Catalog Ledger::catalog() const {
  const std::scoped_lock lock(brief_mutex_);
  return catalog_;
}

Result<bool> Ledger::admit(const Waiting& waiting, std::map<std::string, std::string>& positions) const {
  constexpr size_t kMostProducers = 100'000;
  const Record& record = waiting.record;
  for (const EventBlock& block : record.events) {
    if (const auto stream = catalog_.stream(block.stream); !stream || stream->shape != block.shape)
      return error(kOutdated, "the stream {} has just changed", block.stream).retryable();
  }
  if (!waiting.check) return true;
  const std::scoped_lock lock(machine_mutex_);
  std::string& position = positions.try_emplace(record.producer, machine_.position_of(record.producer)).first->second;
  if (position.empty() && machine_.producers() >= kMostProducers)
    return error("busy", "the server knows {} producers already", with_commas(kMostProducers))
        .with_help("keep one name for each sender");
  ERNE_ASSIGN(const bool is_new, waiting.check(position));
  if (is_new) position = record.position;
  return is_new;
}

Status Ledger::log(std::span<Record* const> records) {
  if (records.empty()) return {};
  last_time_ = std::max(wall_milliseconds(), last_time_);
  uint64_t number = next_number_;
  for (Record* record : records) {
    record->number = number++;
    record->time = last_time_;
  }
  ERNE_TRY(journal_.append(std::vector<const Record*>(records.begin(), records.end())));
  next_number_ = number;
  logged_bytes_ = journal_.logged_bytes();
  return {};
}

void Ledger::note_deadline() {
  const std::scoped_lock lock(brief_mutex_);
  const int64_t former = std::exchange(deadline_, machine_.policies().next_deadline());
  if (deadline_ < former) deadline_changed_.notify_all();
}

Result<bool> Ledger::commit(Record record, Check check) {
  Waiting own{std::move(record), std::move(check)};
  std::unique_lock brief(brief_mutex_);
  waiting_.push_back(&own);
  while (true) {
    turn_changed_.wait(brief, [&] { return own.is_done || (!has_leader_ && !own.is_taken); });
    if (own.is_done) return std::move(own.outcome);
    has_leader_ = true;
    brief.unlock();
    lead();
    brief.lock();
  }
}

void Ledger::lead() noexcept {
  constexpr size_t kLargestFrame = size_t{64} << 20U;
  std::unique_lock logging(log_mutex_);
  std::unique_lock brief(brief_mutex_);
  std::vector<Waiting*> group;
  for (size_t bytes = 0; !waiting_.empty() && bytes < kLargestFrame;) {
    group.emplace_back(waiting_.pop_front())->is_taken = true;
    for (const EventBlock& block : group.back()->record.events) bytes += block.rows.size();
  }
  brief.unlock();
  std::map<std::string, std::string> positions;
  std::vector<Record*> admitted;
  for (Waiting* waiting : group) {
    waiting->outcome = admit(*waiting, positions);
    if (waiting->outcome.value_or(false)) admitted.push_back(&waiting->record);
  }
  if (const Status logged = log(admitted); !logged) {
    for (Waiting* waiting : group) waiting->outcome = std::unexpected(logged.error());
    admitted.clear();
  }
  // The next group waits for the disk while this one is in the machine.
  const std::scoped_lock running(machine_mutex_);
  logging.unlock();
  brief.lock();
  has_leader_ = false;
  turn_changed_.notify_all();
  brief.unlock();
  for (Record* one : admitted) machine_.apply(std::move(*one));
  note_deadline();
  brief.lock();
  for (Waiting* waiting : group) waiting->is_done = true;
  turn_changed_.notify_all();
}

Status Ledger::commit(Catalog edited, std::vector<Change> changes) {
  Record record;
  for (const auto& [section, id, before, after] : changes)
    record.edits.push_back({section, after ? after->json : Json(), id, after ? after->created : 0});
  const std::scoped_lock logging(log_mutex_);
  ERNE_TRY(log(std::array{&record}));
  const std::scoped_lock running(machine_mutex_);
  machine_.apply(std::move(record), std::pair(edited, std::move(changes)));
  note_deadline();
  const std::scoped_lock brief(brief_mutex_);
  std::swap(catalog_, edited);
  return {};
}

Result<Ledger::Snapshot> Ledger::snapshot(const std::function<void()>& beside) {
  const std::scoped_lock logging(log_mutex_);
  ERNE_TRY(journal_.begin_log(next_number_));
  logged_bytes_ = 0;
  const std::scoped_lock running(machine_mutex_);
  beside();
  return Snapshot{next_number_, machine_.snapshot()};
}

void Ledger::keep_time(const std::stop_token& stop) {
  // Timers of many keys that fall close together share a record.
  constexpr int64_t kShortestPause = 2;
  constexpr int64_t kLongestPause = 1000;
  bool has_failed = false;
  for (std::unique_lock brief(brief_mutex_); !stop.stop_requested();) {
    const int64_t deadline = deadline_;
    const int64_t pause =
        has_failed ? kLongestPause
                   : std::clamp(saturating_add(deadline, -wall_milliseconds()), kShortestPause, kLongestPause);
    deadline_changed_.wait_for(brief, stop, Milliseconds(pause), [&] { return deadline_ < deadline; });
    if (deadline_ > wall_milliseconds() || stop.stop_requested()) continue;
    brief.unlock();
    const Result<bool> moved = commit({});
    if (!moved && !has_failed) warn_(error("storage", "the timers of policies stand still: {}", moved.error().message));
    has_failed = !moved;
    brief.lock();
  }
}

}  // namespace erne::alert
