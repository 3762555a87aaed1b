#include <algorithm>

#include "base/crash_point.h"
#include "engine/hosted/sink_owner.h"

namespace erne::hosted {
namespace {

/// Phase two of a sink. The notices of a commit go out ahead of the next barrier, and until that barrier the commit
/// stays in the state. So after a failure they are either sent again or part of a checkpoint.
class CommitterStep final : public Step {
 public:
  explicit CommitterStep(const StepSetup& setup) : Step(setup), owner_{deployment().job_id, node().stage} {}

  Status take(const Parcel& parcel) override {
    const auto* handover = std::get_if<Handover>(&parcel.content);
    if (handover == nullptr) return error("usage", "this parcel is for another node");
    writer_states_[handover->writer] = handover->states;
    std::ranges::copy(handover->committables, std::back_inserter(arrived_));
    if (handover->is_closed) closed_writers_.insert(handover->writer);
    return {};
  }

  Result<SpreadState> save(bool is_savepoint) override {
    if (is_savepoint) ERNE_TRY(exchange({.has_savepoint = true}));
    Serializer out;
    owner_.save(stage(), out);
    out.texts(states()).count(pending_.size());
    for (const auto& [checkpoint, commit] : pending_) out.count(checkpoint).texts(commit.committables);
    return SpreadState{{out.take()}};
  }

 private:
  struct Commit {
    std::vector<Committable> committables;
    /// Of the writers at that checkpoint.
    std::vector<std::string> states;
    bool is_last = false;
    bool is_restored = false;
  };

  [[nodiscard]] std::vector<std::string> states() const {
    std::vector<std::string> all;
    for (const auto& [writer, own] : writer_states_) all.insert(all.end(), own.begin(), own.end());
    return all;
  }

  Status start(const SpreadState& saved) override {
    relay_ = &pipelines().emplace_back(std::make_unique<Pipeline>(station(), Splits()))->start_with_relay();
    is_new_ = saved.shared.empty();
    if (is_new_) return {};
    Deserializer in(saved.shared[0]);
    ERNE_TRY(owner_.load(stage(), in));
    const std::vector<std::string> states = in.texts();
    for (size_t left = in.length(); left > 0; --left) {
      const uint64_t checkpoint = in.count();
      pending_[checkpoint] = {.committables = in.texts(), .states = states, .is_restored = true};
    }
    ERNE_TRY(in.finish("a sink's state"));
    // What is known to be committed is not committed again, since a reader may have moved it away by now.
    ERNE_ASSIGN(const Reply* reply, exchange());
    for (const Receipt& receipt : reply->receipts) {
      if (pending_.erase(receipt.checkpoint) > 0) ERNE_TRY(give_notices(receipt.notices));
    }
    ERNE_TRY(complete(UINT64_MAX));
    return stage().sink()->discard_uncommitted(owner_.context(stage(), host(), committed_, states));
  }

  Status pass(const Occasion& occasion, Contribution& /*contribution*/) override {
    // By now all sources and writers have opened, so a job that cannot start does no harm.
    if (std::exchange(is_new_, false))
      ERNE_TRY(stage().sink()->apply_save_mode().transform_error(std::bind_front(&CommitterStep::placed, this)));
    pending_[occasion.checkpoint] = {std::exchange(arrived_, {}), states(), closed_writers_.size() == stage().subtasks};
    ERNE_TRY(pipelines()[0]->pass({occasion.checkpoint}));
    return {};
  }

  /// On Spark, writers close with each micro-batch, and a later one may leave something too.
  void stop_giving() override {
    if (!std::exchange(is_closing_, true)) has_cleared_up_ = false;
  }

  Status complete(uint64_t checkpoint) override {
    while (!pending_.empty() && pending_.begin()->first <= checkpoint) {
      const auto next = pending_.extract(pending_.begin());
      ERNE_TRY(commit(next.key(), next.mapped()).transform_error(std::bind_front(&CommitterStep::placed, this)));
    }
    return {};
  }

  Status commit(uint64_t checkpoint, const Commit& commit) {
    SinkContext context = owner_.context(stage(), host(), checkpoint, commit.states);
    context.may_be_repeat = commit.is_restored;
    if (!commit.committables.empty()) crash_point("decided");
    ERNE_ASSIGN(const Batch notices, stage().sink()->commit(context, commit.committables));
    if (!commit.committables.empty()) crash_point("committed");
    Receipt receipt{checkpoint, notices.rows > 0 && stage().has_notices() ? pack_rows(notices) : ""};
    ERNE_TRY(give_notices(receipt.notices));
    if (commit.is_last && !std::exchange(has_cleared_up_, true)) {
      if (const Status cleared = stage().sink()->discard_uncommitted(context); !cleared) host().warn(cleared.error());
    }
    committed_ = checkpoint;
    // Without a receipt the commit is only repeated.
    constexpr size_t kLargestReceipt = size_t{4} << 20U;
    Report report;
    if (!commit.committables.empty() && receipt.notices.size() <= kLargestReceipt)
      report.receipts.push_back(std::move(receipt));
    ERNE_TRY(exchange(std::move(report)));
    return {};
  }

  Status give_notices(std::string_view packed) {
    if (packed.empty() || !stage().has_notices()) return {};
    ERNE_ASSIGN(const Batch notices, unpack_rows(stage().tables[0], packed));
    relay_->give(0, notices);
    ERNE_TRY(pipelines()[0]->run());
    return {};
  }

  void describe(Standing& standing) const override { standing.committed = committed_; }

  [[nodiscard]] Error placed(Error failure) const { return std::move(failure).at(stage().span); }

  SinkOwner owner_;
  Relay* relay_ = nullptr;
  bool is_new_ = true;
  std::map<size_t, std::vector<std::string>> writer_states_;
  std::set<size_t> closed_writers_;
  /// Since the last barrier, and by the checkpoint that first had them. They are always committed in these groups.
  std::vector<Committable> arrived_;
  std::map<uint64_t, Commit> pending_;
  uint64_t committed_ = 0;
  bool is_closing_ = false;
  bool has_cleared_up_ = false;
};

}  // namespace

std::unique_ptr<Step> make_committer_step(const StepSetup& setup) { return std::make_unique<CommitterStep>(setup); }

}  // namespace erne::hosted
