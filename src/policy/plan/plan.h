#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "data/batch.h"
#include "expr/predicate_index.h"
#include "policy/syntax/syntax.h"

/// A policy whose names are resolved and whose types are checked. It never changes, and holds no state.
namespace erne::policy {

using expr::Expr;
using syntax::RowKinds;

/// The slots of a frame. A join has its left side in kEvent and its right side in kPartner, and so has a change to a
/// table for the event and the table's row. A pattern has the event under test in kEvent, and earlier ones in views.
enum Slot : uint32_t { kEvent, kPartner, kAggregates, kOutput, kLookedUp, kFirstView };

/// For each attribute, whether anything reads it. Rows that are held keep only those.
using Used = std::vector<uint8_t>;

struct Ordering {
  Expr value;
  bool descending = false;
};

struct WindowPlan {
  enum class Form : uint8_t {
    Sliding,
    External,
    LengthBatch,
    TimeBatch,
    ExternalBatch,
    Session,
    Sort,
    Delay,
    Unique,
    FirstUnique
  };

  Form form = Form::Sliding;
  std::optional<int64_t> length;
  std::optional<int64_t> duration;
  std::optional<int64_t> timeout;
  Expr time;
  Expr start;
  std::vector<Expr> key;
  std::vector<Ordering> order;
  /// Of a batch: whether events pass at once.
  bool streams = false;
  /// If not, its expired events have no row. See SelectPlan::keeps_ledger.
  bool holds_rows = true;
  std::string text;
};

/// A hash index over held rows. Without keys, it lists them all.
struct IndexPlan {
  /// Where the keys expect the row.
  uint32_t slot = kEvent;
  std::vector<Expr> keys;
};

/// A way to find the rows that meet a condition.
struct Search {
  /// Among the indexes of a table or a named window.
  size_t index = 0;
  /// The values to look for, one for each key of the index.
  std::vector<Expr> probe;
  Expr condition;
};

/// Who reads a stream, and how to tell quickly which of them an event may concern.
struct Readers {
  /// In the order written. A partition goes by its first query.
  std::vector<size_t> queries;
  /// Where there are many: it gives positions in `queries`.
  std::shared_ptr<const expr::PredicateIndex> index;
  /// Otherwise: what an event must meet to concern any of them, or nullptr.
  Expr guard;
};

struct StreamPlan {
  using Form = syntax::Definition::Form;

  std::string name;
  Form form = Form::Stream;
  std::vector<Field> fields;
  Used used;
  /// Events from outside may come on it. If they come from a job, `columns` says where each attribute is.
  bool is_input = false;
  std::vector<size_t> columns;
  bool is_written = false;
  /// Its events may be older than the clock, such as those that a batch releases.
  bool lags = false;
  /// The partition whose inner stream this is.
  std::optional<size_t> partition;
  std::optional<WindowPlan> window;
  RowKinds kinds;
  std::vector<IndexPlan> indexes;
  /// Of a table: the index whose keys are unique.
  std::optional<size_t> primary_key;
  std::optional<int64_t> period;
  std::optional<syntax::Cron> schedule;
  /// Saved state is used only by a definition with the same hash.
  uint64_t hash = 0;
  Readers readers;

  /// Those rows of a job's batch that may concern some reader.
  [[nodiscard]] Selection screen(const Batch& batch, Selection rows) const;
};

struct SourcePlan {
  size_t stream = 0;
  Used used;
  Expr filter;
  std::optional<WindowPlan> window;
  Expr later_filter;
};

struct JoinPlan {
  struct Side {
    SourcePlan source;
    bool triggers = true;
    bool outer = false;
    /// Over its own window.
    IndexPlan index;
    /// How the other side finds its partners here.
    Search search;
  };

  std::array<Side, 2> sides;
  std::optional<int64_t> within;
};

struct PatternPlan {
  struct Leaf {
    size_t step = 0;
    SourcePlan source;
    /// The part of the filter that needs no earlier event, with what follows from earlier filters.
    Expr guard;
    /// Waiting matches are hashed by `match_keys`, and an event finds them by `event_keys`.
    std::vector<Expr> event_keys;
    std::vector<Expr> match_keys;
    /// What is left of the filter once the guard and the keys are known to fit.
    Expr test;
    /// What the test reads of a match, if that cannot change. Matches that agree in it are tested as one.
    std::optional<std::vector<Expr>> match_inputs;
    std::string name;
    bool absent = false;
    std::optional<int64_t> wait;
  };
  struct Step {
    std::vector<size_t> leaves;
    bool either = false;
    uint32_t least = 1;
    uint32_t most = 1;
  };
  /// One of the events that a leaf took. The position is as in syntax::Expression.
  struct View {
    size_t leaf = 0;
    int32_t position = 0;

    bool operator==(const View& other) const = default;
  };

  std::vector<Leaf> leaves;
  std::vector<Step> steps;
  std::vector<View> views;
  std::vector<syntax::StepRange> repeats;
  std::vector<syntax::Pattern::Limit> limits;
  bool sequence = false;
  /// Whether the clock ends a `within`. Where an input lags, only that input's events do.
  bool expires_by_clock = true;
  /// Whether a match puts the address of its Causes in kPartner.
  bool with_causes = false;
};

/// The events of a match. Their JSON is made only for a result that passes `having`.
struct Causes {
  struct Event {
    const PatternPlan::Leaf* leaf = nullptr;
    const StreamPlan* stream = nullptr;
    const Value* row = nullptr;
    int64_t timestamp = 0;
  };

  std::span<const Event> events;
  std::string (*to_json)(std::span<const Event> events) = nullptr;
};

struct AggregatePlan {
  enum class Form : uint8_t {
    Count,
    DistinctCount,
    Sum,
    Average,
    Deviation,
    Min,
    Max,
    MinForever,
    MaxForever,
    All,
    Any,
    Collect,
    CollectDistinct
  };

  Form form = Form::Count;
  Expr argument;
};

/// Such an aggregate may be of text.
inline bool takes_any_value(AggregatePlan::Form form) {
  return form == AggregatePlan::Form::DistinctCount || form >= AggregatePlan::Form::Collect;
}

/// Whether rows leave aggregates again, and if so, in which order.
enum class Removal : uint8_t { Never, OldestFirst, AnyOrder };

struct SelectPlan {
  std::vector<Field> fields;
  std::vector<Expr> values;
  std::vector<AggregatePlan> aggregates;
  std::vector<Expr> groups;
  Expr having;
  /// The values that `having` reads. The others are computed only for the rows that meet it.
  std::vector<uint32_t> tested_values;
  std::vector<uint32_t> other_values;
  std::vector<Ordering> order;
  size_t offset = 0;
  size_t limit = SIZE_MAX;
  RowKinds kinds;
  Removal removal = Removal::Never;
  /// Whether it notes what each row added to which group. Rows leave oldest first, so the window need not hold them.
  bool keeps_ledger = false;

  [[nodiscard]] bool collapses() const { return !aggregates.empty() || !groups.empty(); }
};

struct ActionPlan {
  syntax::Action::Form form = syntax::Action::Form::Insert;
  size_t query = 0;
  size_t target = 0;
  /// Whether each row has one more value than the target has attributes: the JSON of the events that caused it.
  bool has_causes = false;
  Search search;
  /// For each attribute of the table, its new value or nullptr.
  std::vector<Expr> assignments;
};

struct QueryPlan {
  std::string name;
  std::variant<SourcePlan, JoinPlan, PatternPlan> input;
  SelectPlan select;
  std::optional<syntax::Rate> rate;
  ActionPlan action;
  std::optional<size_t> partition;
  uint64_t hash = 0;

  [[nodiscard]] std::vector<const SourcePlan*> sources() const;
};

struct PartitionPlan {
  struct Key {
    size_t stream = 0;
    /// One value, or a condition for each label.
    std::vector<Expr> values;
    std::vector<std::string> labels;
  };

  std::vector<Key> keys;
  std::vector<size_t> queries;
  uint64_t hash = 0;
};

struct Plan {
  struct Lookup {
    size_t table = 0;
    Search search;
    size_t query = 0;
  };

  std::vector<StreamPlan> streams;
  /// In the order written.
  std::vector<QueryPlan> queries;
  std::vector<PartitionPlan> partitions;
  /// One for each `in`, whose call has its position as `index`.
  std::vector<Lookup> lookups;
};

/// A stream that a job gives to the policy.
struct GivenStream {
  /// Empty stands for the stream that the first query reads.
  std::string name;
  /// Nothing if a mistake elsewhere left them unknown.
  std::optional<std::vector<Field>> fields;
};

struct CompileOptions {
  /// Without it, every stream that the policy defines is an input.
  std::optional<std::vector<GivenStream>> given;
  /// Whether each result of a pattern comes with the events of its match.
  bool with_causes = false;
};

/// Parses and checks a policy, and reports all its mistakes.
std::optional<Plan> compile(const SourcePtr& source, CompileOptions options, Diagnostics& diagnostics);

std::optional<size_t> find_stream(const Plan& plan, std::string_view name);

/// For each attribute of each stream, whether it always holds the time that the clock shows when its event is sent.
/// `given` says so for the events that come from outside.
std::vector<Used> attributes_on_the_clock(const Plan& plan, std::vector<Used> given);

struct Spreading;
/// A few lines about each query.
std::vector<std::string> explain(const Plan& plan, const Spreading& spreading);

}  // namespace erne::policy
