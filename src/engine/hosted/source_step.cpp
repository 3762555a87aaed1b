#include <algorithm>

#include "engine/hosted/splits.h"
#include "engine/hosted/steps.h"

namespace erne::hosted {
namespace {

/// It has a pipeline for each strand.
class SourceStep final : public Step {
 public:
  explicit SourceStep(const StepSetup& setup)
      : Step(setup), enumerator_(stage().source()->enumerator()), is_released_(setup.released_by.has_value()) {}

  Status add_splits(std::span<const std::string> splits) override {
    std::vector<SavedSplit> shared;
    for (const std::string& bytes : splits) {
      ERNE_ASSIGN(SavedSplit split, SavedSplit::decode(stage(), bytes));
      all_splits_ = std::max(all_splits_, split.all);
      if (enumerator_ != nullptr && split.position) {
        shared.push_back(std::move(split));
      } else {
        ERNE_TRY(open_strand(add_strand({std::move(split)})));
      }
    }
    if (!shared.empty()) ERNE_TRY(widen(std::move(shared)));
    if (!is_released_ && !splits.empty()) {
      dealt_after_ = last_barrier();
      want_checkpoint();
    }
    return splits.empty() ? Status() : exchange().transform([](const Reply*) {});
  }

  Result<SpreadState> save(bool /*is_savepoint*/) override {
    SpreadState state;
    for (size_t index = 0; index < strands_.size(); ++index) {
      state.shared.push_back(pipelines()[index]->save_outlets());
      for (const SavedSplit& split : strands_[index]) state.parts.push_back(split.encode());
    }
    return state;
  }

 private:
  /// The splits of one reader.
  using Strand = std::vector<SavedSplit>;

  Status start(const SpreadState& state) override {
    announce(event::Lifecycle::Part::Reader, false);
    ERNE_TRY(add_splits(state.parts));
    for (size_t index = 0; index < std::min(state.shared.size(), strands_.size()); ++index)
      pipelines()[index]->load_outlets(state.shared[index]);
    if (!is_released_) return {};
    // No earlier reader was there to hear that these positions are committed.
    for (const std::unique_ptr<Pipeline>& pipeline : pipelines())
      ERNE_TRY(freeze(*pipeline).and_then([&](const auto&) { return pipeline->confirm(); }));
    return {};
  }

  size_t add_strand(Strand splits) {
    strands_.push_back(std::move(splits));
    pipelines().emplace_back();
    return strands_.size() - 1;
  }

  [[nodiscard]] bool is_stand_in(const Strand& strand) const { return enumerator_ != nullptr && !strand[0].position; }
  [[nodiscard]] bool may_find_more() const { return enumerator_ != nullptr && enumerator_->discovery_interval(); }

  /// One reader has all splits of an enumerator.
  Status widen(Strand more) {
    std::ranges::sort(more, {}, &SavedSplit::number);
    const size_t index =
        std::ranges::find_if_not(strands_, std::bind_front(&SourceStep::is_stand_in, this)) - strands_.begin();
    if (index == strands_.size()) return open_strand(add_strand(std::move(more)));
    return reopen(index, std::move(more));
  }

  Status reopen(size_t index, Strand more = {}) {
    ERNE_TRY(freeze(*pipelines()[index]).and_then(std::bind_front(&SourceStep::note_positions, this, index)));
    const std::string outlets = pipelines()[index]->save_outlets();
    std::ranges::move(more, std::back_inserter(strands_[index]));
    ERNE_TRY(open_strand(index));
    pipelines()[index]->load_outlets(outlets);
    return {};
  }

  Status open_strand(size_t index) {
    const Strand& strand = strands_[index];
    Splits splits{{}, {}, all_splits_};
    std::vector<std::string> positions;
    for (const SavedSplit& split : strand) {
      splits.numbers.push_back(split.number);
      splits.latest.push_back(split.latest);
      if (split.position) positions.push_back(*split.position);
    }
    std::unique_ptr<Pipeline>& place = pipelines()[index];
    // Should the reader not open, a pipeline without one stands here.
    place = std::make_unique<Pipeline>(station(), splits);
    Relay& stand_in = place->start_with_relay();
    if (is_stand_in(strand)) {
      stand_in.tell(may_find_more() ? Message(CaughtUp()) : SplitEnd());
      return {};
    }
    auto pipeline = std::make_unique<Pipeline>(station(), splits);
    TaskSetup setup = pipeline->setup(reader_index(strand));
    setup.is_partial = enumerator_ != nullptr;
    if (!positions.empty()) {
      ERNE_ASSIGN(std::string position, enumerator_ != nullptr ? enumerator_->unite(positions) : positions[0]);
      setup.state = ReaderState{std::move(position), splits.latest}.encode();
    }
    Result<std::unique_ptr<Task>> task = open_source_task(setup);
    if (!task) return std::move(task.error()).at(stage().span);
    pipeline->start(std::move(*task));
    place = std::move(pipeline);
    return {};
  }

  [[nodiscard]] size_t reader_index(const Strand& strand) const {
    return enumerator_ != nullptr ? 0 : strand[0].number;
  }

  Status note_positions(size_t index, const Checkpoint::Part& part) {
    Strand& strand = strands_[index];
    if (is_stand_in(strand)) return {};
    ERNE_ASSIGN(const ReaderState state, ReaderState::decode(part.states[reader_index(strand)]));
    ERNE_ASSIGN(std::vector<std::string> positions,
                enumerator_ != nullptr ? enumerator_->divide(state.position) : std::vector{state.position});
    ERNE_CHECK(positions.size() == strand.size() && state.latest.size() == strand.size());
    for (size_t split = 0; split < strand.size(); ++split) {
      strand[split].position = std::move(positions[split]);
      strand[split].latest = state.latest[split];
    }
    return {};
  }

  Result<bool> work() override {
    // The end of the job is near, and the conductor is asked often.
    if (is_closed_) hurry_report();
    if (!is_released_ || is_closed_) return false;
    ERNE_ASSIGN(is_held_back_, must_hold_back());
    if (is_held_back_) return false;
    bool has_run = false;
    for (size_t index = 0; index < strands_.size(); ++index) {
      Pipeline& pipeline = *pipelines()[index];
      const bool had_ended = pipeline.head().exhausted();
      pipeline.wake_if_due();
      ERNE_ASSIGN(const bool ran, pipeline.run());
      has_run = has_run || ran;
      if (pipeline.head().exhausted() != had_ended) hurry_report();
      const Wait::Request request = pipeline.take_request();
      if (request == Wait::Request::Checkpoint) want_checkpoint();
      if (request == Wait::Request::Reopen) ERNE_TRY(reopen(index));
    }
    has_worked_ = true;
    return has_run;
  }

  /// An operator holds rows until the slowest split has come as far, so readers that lead wait for it.
  Result<bool> must_hold_back() {
    const auto is_ahead = [&] {
      bool any = false;
      for (const std::unique_ptr<Pipeline>& pipeline : pipelines()) {
        for (Outlet& outlet : pipeline->outlets()) {
          const auto floor = last_reply().floors.find(outlet.link());
          any = outlet.is_ahead_of(floor != last_reply().floors.end() ? floor->second : kEndOfTime) || any;
        }
      }
      return any;
    };
    if (!is_ahead()) return false;
    ERNE_TRY(exchange());
    // Sources that two operators read by different times could wait for each other, so none waits for ever.
    if (!is_held_back_) held_since_ = host().now();
    return is_ahead() && host().now() - held_since_ < std::chrono::seconds(1);
  }

  Status pass(const Occasion& occasion, Contribution& contribution) override {
    for (size_t index = 0; index < strands_.size(); ++index) {
      ERNE_ASSIGN(const Checkpoint::Part part, pipelines()[index]->pass({occasion.checkpoint}));
      ERNE_TRY(note_positions(index, part));
      for (const std::string& state : part.states) contribution.state_bytes += state.size();
    }
    return {};
  }

  void stop_giving() override { is_closed_ = true; }

  Status complete(uint64_t checkpoint) override {
    is_released_ = is_released_ || (dealt_after_ && checkpoint > *dealt_after_);
    // A reader knows only the position at its last barrier.
    if (checkpoint != last_barrier()) return {};
    for (const std::unique_ptr<Pipeline>& pipeline : pipelines()) ERNE_TRY(pipeline->confirm());
    return {};
  }

  void describe(Standing& standing) const override {
    standing.all_splits = all_splits_;
    for (size_t index = 0; index < strands_.size(); ++index) {
      standing.splits += strands_[index].size();
      if (has_worked_ && !may_find_more() && pipelines()[index]->head().exhausted())
        standing.ended_splits += strands_[index].size();
    }
  }

  void adjust(Pause& pause) const override {
    constexpr Milliseconds kShort{10};
    pause.is_finished = last_reply().is_finished;
    // What its readers wait for has come, and must not wake it again and again.
    pause.heeds_input = is_released_ && !is_closed_ && !is_held_back_;
    if (!pause.heeds_input) pause.length = is_released_ ? kShort : 10 * kShort;
  }

  const Enumerator* enumerator_;
  std::vector<Strand> strands_;
  size_t all_splits_ = 0;
  bool is_released_;
  std::optional<uint64_t> dealt_after_;
  bool has_worked_ = false;
  bool is_closed_ = false;
  bool is_held_back_ = false;
  Instant held_since_;
};

}  // namespace

std::unique_ptr<Step> make_source_step(const StepSetup& setup) { return std::make_unique<SourceStep>(setup); }

}  // namespace erne::hosted
