#pragma once

#include <compare>

#include "database/core/connection.h"

namespace erne::db {

/// A place between two transactions. PostgreSQL's log has no files.
struct LogPosition {
  std::string file;
  uint64_t offset = 0;

  std::strong_ordering operator<=>(const LogPosition& other) const {
    return std::tuple(file.size(), std::string_view(file), offset) <=>
           std::tuple(other.file.size(), std::string_view(other.file), other.offset);
  }
  bool operator==(const LogPosition& other) const = default;
};

struct LogEvent {
  enum class Form : uint8_t {
    /// Nothing has come for a moment.
    Silence,
    /// All before `position` has been given.
    Progress,
    Insert,
    Update,
    Delete,
    /// The table now is `altered`.
    Alter,
    /// Something that changed rows, and gives none. It is told in `remark`.
    Remark,
    /// One of the last five, which an earlier run has dealt with.
    Repeated,
  };

  Form form = Form::Silence;
  LogPosition position;
  size_t table = 0;
  /// In milliseconds.
  int64_t time = 0;
  /// Good until the next event.
  Row before;
  Row after;
  NativeTable altered;
  /// An `Alter` may have one too.
  std::string remark;
  /// Whether an `Alter` is only inferred from the next row, and so has no place of its own in the log.
  bool is_implied = false;
};

/// The committed changes of some tables, in their order.
class ChangeLog {
 public:
  virtual ~ChangeLog() = default;

  /// It waits for a fraction of a second at most. With `repeats`, a change is not decoded, and is `Repeated`.
  virtual Status next(LogEvent& event, bool repeats, Tally& tally) = 0;
  /// Whether `next` would not have to wait.
  [[nodiscard]] virtual bool has_more() = 0;
  /// Nothing before it will be asked for again.
  virtual Status confirm(const LogPosition& /*position*/) { return {}; }
};

/// All tables as they were at one position of the log.
struct View {
  ConnectionPtr connection;
  LogPosition position;
  std::vector<NativeTable> tables;
};

/// What a database offers for change capture.
class Capture {
 public:
  virtual ~Capture() = default;

  /// Fails, with the remedy, unless the server and these tables are set up for it. It changes nothing.
  [[nodiscard]] virtual Status check(Connection& connection, std::span<const NativeTable> tables) const = 0;
  /// Makes the server keep its log for a new job.
  [[nodiscard]] virtual Status enlist(Connection& /*connection*/, std::span<const NativeTable> /*tables*/) const {
    return {};
  }
  [[nodiscard]] virtual Result<View> view(std::span<const NativeTable> tables) const = 0;
  [[nodiscard]] virtual Result<LogPosition> earliest(Connection& connection) const = 0;
  /// `tables` are as at `from`, and outlive it. The caller applies each `Alter` to them before the next event. It fails
  /// if the server no longer has that position.
  [[nodiscard]] virtual Result<std::unique_ptr<ChangeLog>> follow(const LogPosition& from,
                                                                  std::span<const NativeTable> tables,
                                                                  Host& host) const = 0;
};

}  // namespace erne::db
