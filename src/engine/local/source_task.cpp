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
      demand.filter && batch.kinds.empty() ? std::optional(demand.filter(batch)) : std::nullopt;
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
    for (size_t split = 0; split < latest_.size(); ++split) open_.insert(rank(split));
  }

  [[nodiscard]] Urge urge() const override {
    if (polling_) return Urge::None;
    if (!has_passed_barrier()) return fetches_.empty() ? Urge::Ready : Urge::None;
    const bool has_capacity = busy_ < threads_ && fetches_.size() < (limit_.is_set() ? 1 : 2 * threads_);
    return !has_closed() && !open_.empty() && !wait_ && has_capacity && has_room() ? Urge::Ready : Urge::None;
  }

  void run(Lock& lock) override {
    if (const std::optional<Barrier> barrier = board().barrier; barrier && !has_passed_barrier()) {
      polling_ = true;
      std::string state = unlocked(lock, [&] { return snapshot(); });
      polling_ = false;
      pass_barrier(*barrier, std::move(state));
      return;
    }
    const size_t split = std::get<2>(*open_.begin());
    const size_t most_rows = rows_to_ask_for(split);
    polling_ = true;
    auto [poll, share] =
        unlocked(lock, [&] { return std::pair{reader_->poll(split, most_rows), reader_->progress()}; });
    polling_ = false;
    share_ = share;
    InFlight& flight = fetches_.emplace_back(split);
    if (const Wait* wait = poll ? std::get_if<Wait>(&*poll) : nullptr) {
      pause(*wait);
      flight = {split, CaughtUp{split}, Prepared()};
    } else if (Fetch* fetch = poll ? std::get_if<Fetch>(&*poll) : nullptr) {
      rerank(split, [&] { ++unfinished_[split]; });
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

  [[nodiscard]] std::optional<Wait> waiting() const override { return wait_; }
  void wake() override { wait_.reset(); }
  [[nodiscard]] bool exhausted() const override { return open_.empty() && fetches_.empty(); }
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
    return reads_by_time() ? Rank(latest_[split], unfinished_[split], split) : Rank(0, 0, split);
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
    if (limit_.is_set())
      pause({.until = limit_.spend(rows + prepared.decoded.rejected.size(), batch.bytes(), board().host.now())});
    // Rows that may be late must all be seen, to be counted.
    if (prepared.screened && prepared.earliest >= latest_[split]) batch = std::move(*prepared.screened);
    rerank(split, [&] {
      --unfinished_[split];
      latest_[split] = std::max(latest_[split], prepared.latest);
    });
    const size_t screened_out = rows - batch.rows;
    if (rows > 0 || batch.change) send(0, {std::move(batch), split, screened_out});
    reject(*stage().tables[0], prepared.decoded.rejected, split);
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
  std::optional<Wait> wait_;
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
                        {stage.dead_letters.has_value(), stage.demand.needs_places}};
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
