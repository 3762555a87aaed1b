#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "data/batch.h"

/// What a job tells about itself. docs/events.md has the JSON of each.
namespace erne::event {

enum class JobState : uint8_t {
  Created,
  Running,
  Failing,
  Canceling,
  DoingSavepoint,
  Finished,
  Failed,
  Canceled,
  SavepointDone
};
inline constexpr std::array<std::string_view, 9> kJobStateNames{"CREATED",   "RUNNING",         "FAILING",
                                                                "CANCELING", "DOING_SAVEPOINT", "FINISHED",
                                                                "FAILED",    "CANCELED",        "SAVEPOINT_DONE"};
inline std::string_view name_of(JobState state) { return kJobStateNames[static_cast<size_t>(state)]; }

inline bool is_final(JobState state) { return state >= JobState::Finished; }

struct JobStatus {
  JobState state = JobState::Created;
  std::optional<std::string> error;
};

struct Lifecycle {
  enum class Part : uint8_t { Enumerator, Reader, Writer };

  Part part = Part::Reader;
  bool closes = false;
  size_t parallelism = 1;
  size_t subtask = 0;
  /// Rows since it opened.
  uint64_t records = 0;
};

struct ColumnChange {
  enum class Form : uint8_t { Add, Drop, Modify, Rename };

  Form form = Form::Add;
  std::string name;
  /// As a job file spells them. The first is empty for a column that is added, and the second for one that is dropped.
  std::string old_type;
  std::string new_type;
  /// Nothing for the first column.
  std::optional<std::string> after;
  std::string old_name;
};

/// It is told as one event for all changes, and then one for each.
struct SchemaChange {
  std::string table;
  std::vector<ColumnChange> changes;
};

using Gauges = std::map<std::string, int64_t>;

struct CheckpointCompleted {
  uint64_t number = 0;
  int64_t milliseconds = 0;
  uint64_t state_bytes = 0;
  /// Since the job began.
  uint64_t rows_read = 0;
  uint64_t rows_written = 0;
  /// By block.
  std::map<std::string, Gauges> metrics;
};

struct FileCommitted {
  std::string id;
  std::string path;
  uint64_t rows = 0;
  uint64_t bytes = 0;
  uint64_t checkpoint = 0;
};

/// One that a connector defines.
struct Custom {
  std::string type;
  std::vector<std::pair<std::string, std::variant<int64_t, std::string>>> fields;
};

struct Event {
  using Body = std::variant<JobStatus, Lifecycle, SchemaChange, CheckpointCompleted, FileCommitted, Custom>;

  /// Such as `Source[0]-LocalFile`. It is empty for the job itself.
  std::string plugin_id;
  Body body;
};

/// What one block reports to. Any thread may call it, and it neither waits nor fails.
class Listener {
 public:
  Listener() = default;
  Listener(std::function<void(const Event&)> receiver, std::string plugin_id)
      : receiver_(std::move(receiver)), plugin_id_(std::move(plugin_id)) {}

  void report(Event::Body body) const {
    if (receiver_) receiver_({plugin_id_, std::move(body)});
  }

 private:
  std::function<void(const Event&)> receiver_;
  std::string plugin_id_;
};

/// The name and the type of each column.
using Columns = std::vector<std::pair<std::string, std::string>>;
Columns columns_of(const Table& table);
/// `former` has the place in `before` of each column of `after`. Without it, they go by their names.
std::vector<ColumnChange> changes_between(const Columns& before, const Columns& after,
                                          std::vector<std::optional<size_t>> former = {});

}  // namespace erne::event
