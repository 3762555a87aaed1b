#pragma once

#include "engine/plan/job.h"

/// A job as Flink and Spark run it: nodes that each have subtasks, and links that carry parcels between them.
namespace erne::hosted {

/// An output of a node's own stage, or of one of its limbs.
struct Tap {
  std::optional<size_t> limb;
  size_t output = 0;

  bool operator==(const Tap& other) const = default;
};

/// A transform without state. It runs in the node whose rows it reads.
struct Limb {
  size_t stage = 0;
  Tap from;
};

struct Node {
  enum class Role : uint8_t { Source, Operator, Writer, Committer };
  static constexpr std::array<std::string_view, 4> kRoleNames{"source", "operator", "writer", "committer"};

  Role role = Role::Source;
  size_t stage = 0;
  /// It stays the same when other blocks are edited, so saved state is found by it.
  std::string id;
  std::string name;
  size_t parallelism = 1;
  /// Of an operator: what its keys are cut into.
  size_t parts = 1;
  /// On Spark, what cannot be repeated without harm runs in the driver.
  bool is_on_driver = false;
  /// On Spark, all else does.
  bool closes_each_round = false;
  std::vector<Limb> limbs;
  /// Links. The inputs of an operator are in the order that decides ties in event time.
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
};

struct Link {
  enum class Kind : uint8_t {
    /// To the subtask of the same number, which may be in the same thread.
    Forward,
    /// To the subtask that has the parcel's keys.
    Keyed,
    /// To the subtask that the parcel names.
    Dealt,
  };
  static constexpr std::array<std::string_view, 3> kKindNames{"forward", "keyed", "dealt"};

  size_t from = 0;
  size_t to = 0;
  /// Nothing from a writer to its committer.
  std::optional<Tap> tap;
  TablePtr table;
  /// Of the stage that it leads to.
  size_t input = 0;
  Kind kind = Kind::Dealt;
  /// Whether the batches of one subtask go to all writers in turn.
  bool spreads = false;
};

struct Layout {
  Engine engine = Engine::Flink;
  /// For a job that names none.
  size_t parallelism = 1;
  /// 0 gives each subtask of an operator one part.
  size_t key_groups = 0;
};

/// Each node comes after those that it reads.
struct Topology {
  std::vector<Node> nodes;
  std::vector<Link> links;
  /// The checkpoints that the end of a run takes beyond the first.
  size_t notice_depth = 0;
};

/// Also gives each sink of the job the number of its writers.
Topology lay_out(Job& job, const Layout& layout);

std::string explain(const Topology& topology);

}  // namespace erne::hosted
