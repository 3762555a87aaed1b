#include <algorithm>

#include "data/batch_transfer.h"
#include "engine/hosted/sink_owner.h"

namespace erne::hosted {
namespace {

/// Phase one of a sink. While it may not write, it holds its rows, and saves them if a barrier comes.
class WriterStep final : public Step {
 public:
  explicit WriterStep(const StepSetup& setup)
      : Step(setup), owner_{deployment().job_id, node().stage}, is_released_(setup.released_by.has_value()) {}

  Status take(const Parcel& parcel) override {
    const auto* batch = std::get_if<Batch>(&parcel.content);
    if (batch == nullptr) return error("usage", "this parcel is for another node");
    if (is_closed_) return error("internal", "rows came to {} after its last checkpoint", stage().title());
    if (!is_holding()) return write(*batch);
    held_bytes_ += batch->bytes();
    held_.push_back(*batch);
    return {};
  }

  Result<SpreadState> save(bool /*is_savepoint*/) override {
    Serializer out;
    owner_.save(stage(), out);
    out.count(subtask()).texts(own_states_).count(held_.size());
    for (const Batch& batch : held_) ERNE_TRY(save_batch(batch, nullptr, out));
    return SpreadState{{out.take()}};
  }

 private:
  [[nodiscard]] bool is_holding() const { return pipelines().empty() || uncommitted_; }
  Pipeline& pipeline() { return *pipelines()[0]; }

  Status start(const SpreadState& saved) override {
    std::map<size_t, std::vector<std::string>> by_writer;
    for (const std::string& bytes : saved.shared) {
      Deserializer in(bytes);
      ERNE_TRY(owner_.load(stage(), in));
      const size_t former = in.count();
      by_writer[former] = in.texts();
      for (size_t left = in.length(); left > 0; --left) {
        ERNE_ASSIGN(Batch batch, load_batch(in, nullptr));
        if (former % node().parallelism == subtask()) held_.push_back(std::move(batch));
      }
      ERNE_TRY(in.finish("a sink's state"));
    }
    for (auto& [former, states] : by_writer) std::ranges::move(states, std::back_inserter(inherited_));
    for (size_t index = subtask(); index < inherited_.size(); index += node().parallelism)
      own_states_.push_back(inherited_[index]);
    if (saved.shared.empty() || is_released_) return open_writer();
    // The committer may still be removing what the last attempt had staged.
    want_checkpoint();
    return {};
  }

  Status open_writer() {
    auto opened = std::make_unique<Pipeline>(station(), Splits{{subtask()}, {}, node().parallelism});
    const TaskSetup setup = opened->setup(subtask(), std::array{Channel()});
    Result<std::unique_ptr<Task>> task =
        open_sink_task(setup, owner_.context(stage(), host(), last_barrier(), inherited_));
    if (!task) return std::move(task.error()).at(stage().span);
    opened->start(std::move(*task));
    pipelines().push_back(std::move(opened));
    inherited_.clear();
    announce(event::Lifecycle::Part::Writer, false);
    return write_held();
  }

  Status write(const Batch& batch) {
    ERNE_TRY(pipeline().push(0, RowsMessage{batch}));
    if (pipeline().take_request() != Wait::Request::None) want_checkpoint();
    return {};
  }

  Status write_held() {
    held_bytes_ = 0;
    for (; !held_.empty(); held_.pop_front()) ERNE_TRY(write(held_.front()));
    return {};
  }

  Status pass(const Occasion& occasion, Contribution& contribution) override {
    Handover handover{subtask()};
    if (!is_holding()) {
      ERNE_ASSIGN(const Reply* reply, exchange({.asks_for = occasion.checkpoint}));
      Barrier barrier = reply->barrier;
      barrier.closing = barrier.closing || occasion.is_final;
      ERNE_ASSIGN(Checkpoint::Part part, pipeline().pass(barrier));
      pipeline().take_request();
      own_states_ = {std::move(part.states[subtask()])};
      handover.committables = std::move(part.committables);
      if (stage().sink()->awaits_commit() && !handover.committables.empty()) {
        uncommitted_ = occasion.checkpoint;
        want_checkpoint();
      }
      is_closed_ = barrier.closing;
    }
    if (is_closed_) {
      // The committer clears up after the last commit, and may need what the writer has locked.
      pipelines().clear();
      announce(event::Lifecycle::Part::Writer, true);
    }
    handover.states = own_states_;
    handover.is_closed = contribution.is_closed = is_closed_;
    for (const std::string& state : own_states_) contribution.state_bytes += state.size();
    const auto to_committer =
        std::ranges::find_if(node().outputs, [&](size_t link) { return !deployment().topology.links[link].tap; });
    station().parcels.push_back({.link = *to_committer, .content = std::move(handover)});
    return {};
  }

  Status complete(uint64_t checkpoint) override {
    if (uncommitted_ <= checkpoint) uncommitted_.reset();
    if (is_closed_ || uncommitted_) return {};
    return pipelines().empty() ? open_writer() : write_held();
  }

  void adjust(Pause& pause) const override {
    constexpr size_t kMostHeldGladly = size_t{32} << 20U;
    pause.is_overfull = uncommitted_ && held_bytes_ > kMostHeldGladly;
  }

  SinkOwner owner_;
  bool is_released_;
  std::vector<std::string> inherited_;
  std::vector<std::string> own_states_;
  /// The checkpoint whose commit the writer would wait for.
  std::optional<uint64_t> uncommitted_;
  std::deque<Batch> held_;
  size_t held_bytes_ = 0;
  bool is_closed_ = false;
};

}  // namespace

std::unique_ptr<Step> make_writer_step(const StepSetup& setup) { return std::make_unique<WriterStep>(setup); }

}  // namespace erne::hosted
