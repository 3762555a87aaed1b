#include <algorithm>
#include <mutex>

#include "base/random.h"
#include "base/serial.h"
#include "connector/fake/fake_source.h"
#include "engine/local/checkpoint.h"
#include "engine/local/runner.h"
#include "support.h"

namespace erne::testing {
namespace {

/// A transactional store that fails at a chosen call, before or after doing its work.
struct FlakyStore {
  std::mutex mutex;
  std::map<std::string, std::vector<int64_t>> staged;
  std::map<std::string, std::vector<int64_t>> committed;
  int calls_until_failure = 0;
  bool transient = true;

  Status maybe_fail() {
    if (--calls_until_failure != 0) return {};
    Error failure = error("injected", "the store failed");
    failure.transient = transient;
    return std::unexpected(failure);
  }
};

class FlakyWriter final : public Writer {
 public:
  FlakyWriter(FlakyStore& store, size_t index) : store_(store), index_(index) {}

  Status write(const Batch& batch, Tally& /*tally*/) override {
    for (size_t row = 0; row < batch.rows; ++row) rows_.push_back(batch.columns[0].scalar(row).integer());
    const std::scoped_lock lock(store_.mutex);
    return store_.maybe_fail();
  }
  Result<PreparedOutput> prepare(const Barrier& barrier, Tally& /*tally*/) override {
    const std::scoped_lock lock(store_.mutex);
    const std::string name = fmt::format("{} {}", index_, barrier.checkpoint);
    store_.staged[name] = std::exchange(rows_, {});
    ERNE_TRY(store_.maybe_fail());
    return PreparedOutput{{name}};
  }

 private:
  FlakyStore& store_;
  size_t index_;
  std::vector<int64_t> rows_;
};

class FlakySink final : public Sink {
 public:
  explicit FlakySink(FlakyStore& store) : store_(store) {}

  [[nodiscard]] std::string identity() const override { return "store"; }
  [[nodiscard]] bool exactly_once() const override { return true; }
  [[nodiscard]] Result<std::unique_ptr<Writer>> open(const SinkContext& /*context*/, size_t index) const override {
    return std::make_unique<FlakyWriter>(store_, index);
  }
  [[nodiscard]] Result<Batch> commit(const SinkContext& /*context*/,
                                     std::span<const Committable> names) const override {
    const std::scoped_lock lock(store_.mutex);
    for (const Committable& name : names) {
      ERNE_TRY(store_.maybe_fail());
      store_.committed.insert(store_.staged.extract(name));
      ERNE_TRY(store_.maybe_fail());
    }
    return {};
  }
  [[nodiscard]] Status discard_uncommitted(const SinkContext& /*context*/) const override {
    store_.staged.clear();
    return store_.maybe_fail();
  }

 private:
  FlakyStore& store_;
};

TEST(Engine, AFailureAtAnyCallLeavesEveryRowOnce) {
  struct NoOptions {};
  std::vector<int64_t> expected(24);
  std::ranges::iota(expected, 1);
  for (int round = 0; round < 80; ++round) {
    // Failures that may pass are retried from memory. After the others, a new run resumes from the disk.
    FlakyStore store{.calls_until_failure = 1 + round / 2, .transient = round % 2 == 0};
    const std::vector plugins{
        fake_source(),
        Declaration<NoOptions>(Role::Sink, "Flaky", "").made_by([&](const NoOptions&, const erne::Setup&) {
          return std::make_unique<FlakySink>(store);
        })};
    Diagnostics diagnostics;
    const std::optional<Job> job = plan_job({source_of(R"(
        env { parallelism = 2, checkpoint.interval = 1, job.retry.interval.seconds = 0 }
        source { FakeSource { row.num = 12, split.num = 6, auto.increment.enabled = true
                              schema { fields { id = bigint }, primaryKey { name = id, columnNames = [id] } } } }
        sink { Flaky {} })")},
                                            plugins, diagnostics);
    if (!job) FAIL() << diagnostics.render();
    const fs::path directory = fs::temp_directory_path() / ("erne-" + random_uuid());
    const std::optional<fs::path> state = store.transient ? std::nullopt : std::optional(directory);
    LocalHost host({[](std::string_view) { return Status(); }, [](const Error&) {}});
    RunResult result = run_job(*job, state, host);
    if (state) result = run_job(*job, state, host);
    fs::remove_all(directory);

    std::vector<int64_t> rows;
    for (const auto& [name, part] : store.committed) rows.insert(rows.end(), part.begin(), part.end());
    std::ranges::sort(rows);
    ASSERT_FALSE(result.failure) << round;
    ASSERT_EQ(rows, expected) << round;
    ASSERT_EQ(result.stages[1].committed.rows_in, expected.size()) << round;
  }
}

TEST(Engine, ACheckpointWithAnyByteChangedIsRefused) {
  const Checkpoint checkpoint{7, 9, true, {{"a", "b", {"state"}, {"commit"}, {1, 2}}}};
  const std::string bytes = checkpoint.encode();
  EXPECT_EQ(unwrap(Checkpoint::decode(bytes)).encode(), bytes);
  for (size_t index = 0; index < bytes.size(); ++index) {
    std::string changed = bytes;
    changed[index] ^= 1;
    EXPECT_FALSE(Checkpoint::decode(changed)) << index;
    EXPECT_FALSE(Checkpoint::decode(bytes.substr(0, index))) << index;
  }
}

TEST(Checkpoint, ReadsVersionOneAndRefusesALaterOne) {
  const auto stored = [](uint64_t version) {
    Serializer out;
    out.count(version).count(7).count(1).count(0).count(1).text("sink").text("").count(1).text("state").count(0);
    const std::string body = out.count(5).count(4).count(1).text("were late").count(1).count(0).take();
    const auto checksum = std::bit_cast<std::array<char, sizeof(uint64_t)>>(stable_hash(body));
    return "ERNECKPT" + std::string(checksum.begin(), checksum.end()) + body;
  };
  const Checkpoint::Part part = unwrap(Checkpoint::decode(stored(1))).parts.at(0);
  EXPECT_EQ(std::tuple(part.states.at(0), part.counts.rows_out, part.counts.rejected), std::tuple("state", 4, 0));
  EXPECT_EQ(Checkpoint::decode(stored(3)).error().code, "state-version");
}

}  // namespace
}  // namespace erne::testing
