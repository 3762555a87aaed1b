#include <absl/container/btree_set.h>

#include <algorithm>

#include "data/event_time.h"
#include "engine/local/read_limit.h"
#include "engine/local/task.h"

namespace erne {
namespace {

/// What the decoding thread makes of a fetch.
struct Prepared {
  Decoded decoded;
  /// Only the rows that the demand's filter needs, where that is fewer.
  std::optional<Batch> screened;
  int64_t earliest = kEndOfTime;
  int64_t latest = kStartOfTime;
};

/// Of rows in the order of time, one that no query wants matters only if it moves the clock.
std::optional<Selection> add_clock_rows(Rows wanted, std::span<const int64_t> times) {
  Selection ticks;
  for (uint32_t row = 0; row < times.size(); ++row) {
    if (row > 0 && times[row] == times[row - 1]) [[likely]]
      continue;
    if (row > 0 && times[row] < times[row - 1]) return std::nullopt;
    ticks.push_back(row);
  }
  Selection rows;
  std::ranges::set_union(wanted, ticks, std::back_inserter(rows));
  return rows;
}

Prepared prepare(Decoded decoded, const Demand& demand) {
  Prepared prepared{std::move(decoded)};
  const Batch& batch = prepared.decoded.batch;
  std::optional<Selection> rows =
      demand.filter && batch.rows > 0 && batch.kinds.empty() ? std::optional(demand.filter(batch)) : std::nullopt;
  if (demand.event_time && batch.rows > 0) {
    const Column& column = batch.columns[*demand.event_time];
    const std::vector<int64_t> times = event_times(column);
    rows = rows && column.validity == nullptr ? add_clock_rows(*rows, times) : std::nullopt;
    prepared.earliest = times.front();
    prepared.latest = rows ? times.back() : std::ranges::max(times);
  }
  if (rows && rows->size() <= batch.rows / 2) prepared.screened = batch.take(*rows);
  return prepared;
}

/// Polls its reader on one thread at a time, decodes on many, and sends the results on in the order of the polls.
class SourceTask final : public Task {
 public:
  SourceTask(const TaskSetup& setup, std::unique_ptr<Reader> reader, std::vector<int64_t> latest)
      : Task(setup.board, setup.job.stages[setup.stage], setup.stage, setup.index),
        reader_(std::move(reader)),
        limit_(setup.job.settings),
        threads_(std::max<size_t>(stage().parallelism / stage().subtasks, 1)),
        latest_(std::move(latest)),
        share_(reader_->progress()) {
    latest_.resize(reader_->splits(), kStartOfTime);
    unfinished_.resize(latest_.size());
    turns_.resize(latest_.size());
    is_caught_up_.resize(latest_.size());
    for (size_t split = 0; split < latest_.size(); ++split) open_.insert(rank(split));
  }

  [[nodiscard]] Urge urge() const override {
    if (polling_) return Urge::None;
    if (confirmable_ || gauge_round_ != board().gauge_round) return Urge::Ready;
    if (!has_passed_barrier()) return fetches_.empty() ? Urge::Ready : Urge::None;
    const bool has_capacity = busy_ < threads_ && fetches_.size() < (limit_.is_set() ? 1 : 2 * threads_);
    return !has_closed() && !open_.empty() && !wait_ && has_capacity && has_room() ? Urge::Ready : Urge::None;
  }

  void confirm(Lock& lock) override {
    confirmable_ = last_position_;
    if (!polling_) tell_reader(lock);
  }

  [[nodiscard]] event::Gauges gauges() const override { return gauges_; }

  /// That of the split furthest behind among those that have rows to give, or else of the one furthest ahead.
  [[nodiscard]] std::optional<int64_t> watermark() const override {
    if (!reads_by_time() || latest_.empty()) return std::nullopt;
    for (const auto& [latest, unfinished, split] : open_) {
      if (latest > kStartOfTime + 1 && !is_caught_up_[split]) return latest;
    }
    return std::ranges::max(latest_);
  }

  void run(Lock& lock) override {
    if (confirmable_) {
      tell_reader(lock);
      return;
    }
    if (std::exchange(gauge_round_, board().gauge_round) != board().gauge_round) {
      read_gauges(lock);
      return;
    }
    if (const std::optional<Barrier> barrier = board().barrier; barrier && !has_passed_barrier()) {
      polling_ = true;
      std::tie(last_position_, gauges_) =
          unlocked(lock, [&] { return std::pair{reader_->snapshot(), reader_->gauges()}; });
      polling_ = false;
      pass_barrier(*barrier, ReaderState{last_position_, latest_}.encode());
      return;
    }
    const size_t split = std::get<2>(*open_.begin());
    const size_t most_rows = rows_to_ask_for(split);
    polling_ = true;
    auto [poll, share] =
        unlocked(lock, [&] { return std::pair{reader_->poll(split, most_rows), reader_->progress()}; });
    polling_ = false;
    share_ = share;
    if (const Wait* wait = poll ? std::get_if<Wait>(&*poll) : nullptr) {
      rest(split, *wait);
      return;
    }
    InFlight& flight = fetches_.emplace_back(split);
    if (Fetch* fetch = poll ? std::get_if<Fetch>(&*poll) : nullptr) {
      is_caught_up_[split] = false;
      rerank(split, [&] {
        ++unfinished_[split];
        if (stage().source()->interleaves()) turns_[split] = ++polls_;
      });
      ++busy_;
      board().work.notify_one();
      flight.result = unlocked(lock, [&] {
        return std::exchange(fetch->decode, nullptr)().transform(
            [&](Decoded decoded) { return prepare(std::move(decoded), stage().demand); });
      });
      --busy_;
    } else {
      open_.erase(rank(split));
      flight.news = SplitEnd{split};
      flight.result = poll.transform([](const Poll&) { return Prepared(); });
    }
    release();
  }

  [[nodiscard]] std::optional<Wait> waiting() const override { return wait_ ? wait_ : rest_; }
  void wake() override {
    wait_.reset();
    rest_.reset();
    for (const size_t split : std::exchange(resting_, {})) open_.insert(rank(split));
  }
  [[nodiscard]] bool exhausted() const override {
    return open_.empty() && resting_.empty() && fetches_.empty() && !polling_;
  }
  [[nodiscard]] std::optional<Share> share() const override { return share_; }
  [[nodiscard]] std::vector<std::string> report() const override { return reader_->report(counts().rows_read()); }
  [[nodiscard]] size_t splits() const override { return latest_.size(); }
  void hear_time(size_t split, int64_t latest) override {
    if (!stage().demand.event_time) rerank(split, [&] { latest_[split] = std::max(latest_[split], latest); });
  }

  [[nodiscard]] std::string snapshot() const override { return ReaderState{reader_->snapshot(), latest_}.encode(); }

 private:
  struct InFlight {
    size_t split = 0;
    /// In place of rows.
    std::optional<Message> news;
    std::optional<Result<Prepared>> result;
  };
  using Rank = std::tuple<int64_t, size_t, size_t>;

  [[nodiscard]] bool reads_by_time() const { return stage().demand.event_time || stage().demand.is_told_time; }

  /// In event time the split furthest behind is read next. Otherwise they are read one after another.
  [[nodiscard]] Rank rank(size_t split) const {
    return reads_by_time() ? Rank(latest_[split], unfinished_[split], split) : Rank(turns_[split], 0, split);
  }

  template <class Change>
  void rerank(size_t split, Change change) {
    const bool is_open = open_.erase(rank(split)) > 0;
    change();
    if (is_open) open_.insert(rank(split));
  }

  /// A batch of every split may be held while they are merged, so many splits mean small batches.
  [[nodiscard]] size_t rows_to_ask_for(size_t split) const {
    constexpr size_t kFewRows = 64;
    constexpr size_t kRowsOfAllSplits = size_t{1} << 19U;
    if (!reads_by_time() || open_.size() == 1) return limit_.most_rows();
    return std::min(limit_.most_rows(),
                    latest_[split] == kStartOfTime ? kFewRows : std::max(kFewRows, kRowsOfAllSplits / open_.size()));
  }

  void read_gauges(Lock& lock) {
    polling_ = true;
    gauges_ = unlocked(lock, [&] { return reader_->gauges(); });
    polling_ = false;
    if (exhausted()) board().news.notify_all();
  }

  void tell_reader(Lock& lock) {
    polling_ = true;
    const std::string position = std::exchange(confirmable_, std::nullopt).value_or("");
    const Status told = board().host.confirms() ? unlocked(lock, [&] { return reader_->confirm(position); }) : Status();
    polling_ = false;
    if (!told) board().fail(told.error());
    if (std::exchange(awaits_checkpoint_, false)) wake();
    board().work.notify_all();
    board().news.notify_all();
  }

  /// Other splits go on meanwhile.
  void rest(size_t split, const Wait& wait) {
    open_.erase(rank(split));
    resting_.push_back(split);
    const bool is_sooner = !rest_ || wait.until.value_or(Instant::max()) < rest_->until.value_or(Instant::max());
    if (is_sooner) {
      rest_ = wait;
      board().watch.raise();
    }
    if (wait.request != Wait::Request::None) {
      awaits_checkpoint_ = true;
      board().ask_for(wait.request);
    }
    if (!wait.is_caught_up || is_caught_up_[split]) return;
    is_caught_up_[split] = true;
    fetches_.push_back({split, CaughtUp{split}, Prepared()});
    release();
  }

  void pause(const Wait& wait) {
    wait_ = wait;
    board().watch.raise();
  }

  /// In order, so that the first bad row of a file is the one that is reported.
  void release() {
    while (!fetches_.empty() && fetches_.front().result) {
      InFlight flight = std::move(fetches_.front());
      fetches_.pop_front();
      if (!flight.result->has_value()) {
        board().fail(std::move(flight.result->error()));
        return;
      }
      if (flight.news) {
        send_to_all(*flight.news);
      } else {
        send_rows(flight.split, **flight.result);
      }
    }
    if (exhausted()) board().news.notify_all();
  }

  void send_rows(size_t split, Prepared& prepared) {
    Batch& batch = prepared.decoded.batch;
    const size_t rows = batch.rows;
    own_counts().tally.add(prepared.decoded.tally);
    if (limit_.is_set()) {
      size_t all_rows = rows + prepared.decoded.rejected.size();
      size_t bytes = batch.bytes();
      for (const Decoded& other : prepared.decoded.others) {
        all_rows += other.batch.rows + other.rejected.size();
        bytes += other.batch.bytes();
      }
      pause({.until = limit_.spend(all_rows, bytes, board().host.now())});
    }
    // Rows that may be late must all be seen, to be counted.
    if (prepared.screened && prepared.earliest >= latest_[split]) batch = std::move(*prepared.screened);
    rerank(split, [&] {
      --unfinished_[split];
      latest_[split] = std::max(latest_[split], prepared.latest);
    });
    const size_t screened_out = rows - batch.rows;
    send_table(prepared.decoded, split, screened_out);
    for (Decoded& other : prepared.decoded.others) {
      own_counts().tally.add(other.tally);
      send_table(other, split, 0);
    }
  }

  void send_table(Decoded& decoded, size_t split, size_t screened_out) {
    if (const Batch& batch = decoded.batch; batch.change) {
      std::vector<event::ColumnChange> changes = event::changes_between(
          event::columns_of(*batch.change->before), event::columns_of(*batch.table), batch.change->former_columns);
      if (!changes.empty())
        board().host.listener(stage().id).report(event::SchemaChange{batch.table->path, std::move(changes)});
    }
    if (decoded.batch.rows + screened_out > 0 || decoded.batch.change)
      send(decoded.output, {std::move(decoded.batch), split, screened_out});
    if (!decoded.rejected.empty()) reject(*stage().tables[decoded.output], decoded.rejected, split);
  }

  std::unique_ptr<Reader> reader_;
  ReadLimit limit_;
  size_t threads_;
  /// For each split: its latest event time, and its fetches that are not yet sent on.
  std::vector<int64_t> latest_;
  std::vector<size_t> unfinished_;
  absl::btree_set<Rank> open_;
  std::deque<InFlight> fetches_;
  bool polling_ = false;
  size_t busy_ = 0;
  /// The first holds all splits back, and the second those that are resting.
  std::optional<Wait> wait_;
  std::optional<Wait> rest_;
  std::vector<size_t> resting_;
  std::vector<bool> is_caught_up_;
  std::vector<int64_t> turns_;
  int64_t polls_ = 0;
  bool awaits_checkpoint_ = false;
  /// At the last barrier, and the same once that is committed and until the reader knows.
  std::string last_position_;
  std::optional<std::string> confirmable_;
  event::Gauges gauges_;
  uint64_t gauge_round_ = 0;
  std::optional<Share> share_;
};

}  // namespace

Result<std::unique_ptr<Task>> open_source_task(const TaskSetup& setup) {
  const Stage& stage = setup.job.stages[setup.stage];
  ReaderContext context{setup.board.host,
                        setup.index,
                        stage.demand.columns,
                        std::nullopt,
                        setup.board.host.listener(stage.id),
                        {stage.dead_letters.has_value(), stage.demand.needs_places},
                        setup.is_partial};
  std::vector<int64_t> latest;
  if (setup.state) {
    ERNE_ASSIGN(ReaderState saved, ReaderState::decode(*setup.state));
    context.state = std::move(saved.position);
    latest = std::move(saved.latest);
  }
  ERNE_ASSIGN(std::unique_ptr<Reader> reader, stage.source()->open(context));
  return std::make_unique<SourceTask>(setup, std::move(reader), std::move(latest));
}

}  // namespace erne
