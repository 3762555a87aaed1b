#pragma once

#include "alert/live/record.h"
#include "api/host.h"
#include "base/file.h"

namespace erne::alert {

/// The files of the alert service: `checkpoint-N` is its state before the record N, and `log-N` has the records from N
/// on. Logs from before the checkpoint stay for a while, for backtests.
class Journal {
 public:
  using Visitor = std::function<Status(Record)>;

  explicit Journal(fs::path directory) : directory_(std::move(directory)) {}

  /// Nothing for a new directory.
  Result<std::optional<std::string>> read_checkpoint() const;
  /// Gives the records from `first` on, and cuts off what a crash has torn, which was never acknowledged.
  Status replay(uint64_t first, const Visitor& visit) const;
  /// Later records go to a new file. The first of them has this number.
  Status begin_log(uint64_t first);
  /// All or none. They are durable once it returns.
  Status append(std::span<const Record* const> records);
  /// Since `begin_log`.
  [[nodiscard]] uint64_t logged_bytes() const { return size_; }

  /// Any thread may call these beside the others. The first also removes what is older than `history`, or beyond
  /// `most_bytes`.
  Status save_checkpoint(uint64_t next, std::string_view state, Milliseconds history, uint64_t most_bytes) const;
  /// All that are kept, perhaps with some from before `time`.
  Status read_since(int64_t time, const Visitor& visit) const;
  /// `time`, or that of the oldest record if it is later. Nothing, if there is none.
  [[nodiscard]] Result<std::optional<int64_t>> kept_from(int64_t time) const;

 private:
  [[nodiscard]] Result<std::map<uint64_t, fs::path>> files(std::string_view prefix) const;

  fs::path directory_;
  std::optional<File> log_;
  uint64_t size_ = 0;
  /// After a failure that leaves the file's content unknown.
  std::optional<Error> broken_;
};

}  // namespace erne::alert
