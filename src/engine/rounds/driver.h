#pragma once

#include "engine/hosted/conductor.h"
#include "engine/local/state_directory.h"
#include "engine/rounds/errand.h"

/// A job on Spark. In a round, executors run the nodes that may be repeated without harm: once in BATCH, and once for
/// each micro-batch in STREAMING. The driver runs all other nodes itself, and takes a checkpoint after each round.
namespace erne::rounds {

/// The tasks of one node.
struct Gang {
  size_t node = 0;
  /// The earlier gangs whose shipments it reads.
  std::vector<size_t> inputs;
  /// For each subtask.
  std::vector<std::string> assignments;
};

class Driver {
 public:
  static Result<std::unique_ptr<Driver>> open(hosted::Conductor::Setup setup, std::optional<StateDirectory> state);
  Driver(const hosted::Deployment& deployment, std::optional<StateDirectory> state);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  /// Runs until the executors are needed, and gives their round. It gives none once the job has ended.
  std::vector<Gang> next_round();
  /// What the round gave to the driver, in order, or else why it failed. Then `next_round` follows.
  void take(std::string_view shipment);
  void fail(Error cause);
  /// For asking it to stop.
  LocalHost& host() { return host_; }
  /// A job that has not ended by now has failed.
  RunResult close();

 private:
  struct Member {
    /// Only if it runs here.
    std::unique_ptr<hosted::Step> step;
    /// By subtask.
    std::vector<SpreadState> states;
    /// Of a source: all splits that were ever found, as they began.
    std::vector<std::string> splits;
  };

  [[nodiscard]] const hosted::Topology& topology() const { return deployment_.topology; }
  Status start_attempt();
  Status start_member(size_t node);
  Status deal_splits(size_t node);
  Result<std::vector<Gang>> advance();
  Status pump(Instant until);
  Status pass_on();
  Status take_account(std::string_view bytes);
  Status take_checkpoint();
  Result<std::vector<Gang>> plan_round();
  [[nodiscard]] Errand errand_for(size_t node, size_t subtask) const;
  [[nodiscard]] bool is_round_due() const;
  bool may_retry(const Error& cause);
  void confirm_last_positions();
  void close_steps();
  void end(std::optional<Error> failure);

  const hosted::Deployment& deployment_;
  std::optional<StateDirectory> state_;
  std::unique_ptr<hosted::Conductor> conductor_;
  std::function<void(const std::string&)> log_;
  LocalHost host_;
  /// It has a part for each node, and one for the conductor.
  Checkpoint latest_;
  std::vector<Member> members_;
  uint64_t attempt_ = 0;
  bool has_ended_ = false;
  bool is_in_round_ = false;
  bool has_had_round_ = false;
  bool is_behind_ = false;
  Instant checkpoint_due_;
  Instant attempt_begun_;
  int64_t retries_ = 0;
  std::optional<Error> failure_;
};

}  // namespace erne::rounds
