#include <algorithm>

#include "engine/hosted/steps.h"

namespace erne::hosted {
namespace {

/// It learns from its parcels how many splits each link has, and opens its operator anew when there are more.
class OperatorStep final : public Step {
 public:
  explicit OperatorStep(const StepSetup& setup) : Step(setup), feeds_(node().inputs.size()) {}

  Status take(const Parcel& parcel) override {
    const size_t channel = std::ranges::find(node().inputs, parcel.link) - node().inputs.begin();
    if (channel == feeds_.size() || parcel.split >= parcel.splits)
      return error("usage", "this parcel is for another node");
    Feed& feed = feeds_[channel];
    if (parcel.splits > feed.splits) {
      feed.splits = parcel.splits;
      ERNE_ASSIGN(Checkpoint::Part frozen, freeze(pipeline()));
      const std::string outlets = pipeline().save_outlets();
      ERNE_TRY(open_operator(std::move(frozen.states[0])));
      pipeline().load_outlets(outlets);
    }
    // A reader that was opened anew says again which splits have ended.
    if (feed.ended.contains(parcel.split)) return {};
    feed.resting.erase(parcel.split);
    if (const auto* batch = std::get_if<Batch>(&parcel.content))
      return pipeline().push(channel, RowsMessage{*batch, parcel.split});
    const bool ends = std::holds_alternative<SplitEnd>(parcel.content);
    (ends ? feed.ended : feed.resting).insert(parcel.split);
    return pipeline().push(channel, ends ? Message(SplitEnd{parcel.split}) : CaughtUp{parcel.split});
  }

  Result<SpreadState> save(bool /*is_savepoint*/) override {
    ERNE_ASSIGN(SpreadState state, SpreadState::decode(std::exchange(snapshot_, {})));
    Serializer out;
    out.count(kStepStateVersion).count(feeds_.size());
    for (const Feed& feed : feeds_) out.count(feed.splits);
    state.shared = {out.texts(state.shared).take()};
    return state;
  }

 private:
  struct Feed {
    /// Until it has heard of any, it waits for one.
    size_t splits = 1;
    std::set<size_t> ended;
    std::set<size_t> resting;
  };

  Pipeline& pipeline() { return *pipelines()[0]; }

  Status start(const SpreadState& saved) override {
    constexpr std::string_view kName = "an operator's state";
    SpreadState state{{}, saved.parts};
    for (const std::string& bytes : saved.shared) {
      Deserializer in(bytes);
      ERNE_TRY(in.expect_version(kStepStateVersion, kName));
      for (size_t channel = 0, channels = in.length(); channel < channels; ++channel) {
        const size_t splits = in.count();
        if (channel < feeds_.size()) feeds_[channel].splits = std::max(feeds_[channel].splits, splits);
      }
      std::ranges::move(in.texts(), std::back_inserter(state.shared));
      ERNE_TRY(in.finish(kName));
    }
    return open_operator(saved.shared.empty() ? std::nullopt : std::optional(state.encode()));
  }

  Status open_operator(std::optional<std::string> state) {
    std::vector<Channel> channels;
    for (size_t channel = 0; channel < feeds_.size(); ++channel)
      channels.push_back({deployment().topology.links[node().inputs[channel]].input, feeds_[channel].splits});
    pipelines().clear();
    auto opened = std::make_unique<Pipeline>(station(), Splits{{subtask()}, {}, node().parallelism});
    TaskSetup setup = opened->setup(0, channels);
    setup.state = std::move(state);
    setup.range = PartRange::of_subtask(subtask(), node().parallelism, node().parts);
    ERNE_ASSIGN(std::unique_ptr<Task> task, open_transform_task(setup));
    opened->start(std::move(task));
    pipelines().push_back(std::move(opened));
    for (size_t channel = 0; channel < feeds_.size(); ++channel) {
      for (const size_t split : feeds_[channel].ended) ERNE_TRY(pipeline().push(channel, SplitEnd{split}));
      for (const size_t split : feeds_[channel].resting) ERNE_TRY(pipeline().push(channel, CaughtUp{split}));
    }
    return {};
  }

  Status pass(const Occasion& occasion, Contribution& contribution) override {
    ERNE_ASSIGN(Checkpoint::Part part, pipeline().pass({occasion.checkpoint}));
    snapshot_ = std::move(part.states[0]);
    contribution.state_bytes = snapshot_.size();
    contribution.notes = pipeline().head().report();
    return {};
  }

  void stop_giving() override { pipeline().close(); }

  std::vector<Feed> feeds_;
  std::string snapshot_;
};

}  // namespace

std::unique_ptr<Step> make_operator_step(const StepSetup& setup) { return std::make_unique<OperatorStep>(setup); }

}  // namespace erne::hosted
