#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "alert/live/machine.h"
#include "alert/service/journal.h"
#include "base/fifo.h"

namespace erne::alert {

/// The code of the failure to log events that were read for a stream, or from a position, that has changed since.
inline constexpr std::string_view kOutdated = "outdated";

/// Runs the machine on the wall clock, and logs each record before the machine sees it. Any thread may call it.
class Ledger {
 public:
  /// Decides about a record from its producer's last position: whether it is new, or else a repeat.
  using Check = std::function<Result<bool>(const std::string& position)>;

  Ledger(const fs::path& directory, size_t state_cap, Outlets& outlets, std::function<void(const Error&)> warn);

  /// Loads the checkpoint, replays the log, and starts the clock.
  Status open();
  /// Returns once it is durable and its alerts are queued, with whether it was new. Those that come together share a
  /// flush.
  Result<bool> commit(Record record, Check check = {});
  /// `edited` was made from `catalog()`, and no other edit has come since.
  Status commit(Catalog edited, std::vector<Change> changes);

  [[nodiscard]] Catalog catalog() const;
  template <class Look>
  auto look(Look at) const {
    const std::scoped_lock lock(machine_mutex_);
    return at(machine_);
  }

  struct Snapshot {
    uint64_t next = 0;
    std::string state;
  };
  /// Also begins a new log. `beside` runs while nothing changes.
  Result<Snapshot> snapshot(const std::function<void()>& beside);
  [[nodiscard]] uint64_t logged_bytes() const { return logged_bytes_; }
  [[nodiscard]] const Journal& journal() const { return journal_; }
  void stop_clock() { clock_ = {}; }

 private:
  struct Waiting {
    Record record;
    Check check;
    Result<bool> outcome;
    bool is_taken = false;
    bool is_done = false;
  };

  /// Logs the records that wait, with one flush, and runs them. If that fails half way, only a new start from the log
  /// is safe.
  void lead() noexcept;
  /// These two with the lock of the log.
  [[nodiscard]] Result<bool> admit(const Waiting& waiting, std::map<std::string, std::string>& positions) const;
  Status log(std::span<Record* const> records);
  /// With that of the machine.
  void note_deadline();
  void keep_time(const std::stop_token& stop);

  std::function<void(const Error&)> warn_;
  /// The three locks are taken in this order. Whoever has logged takes the second before letting go of the first.
  std::mutex log_mutex_;
  Journal journal_;
  uint64_t next_number_ = 0;
  int64_t last_time_ = 0;
  std::atomic<uint64_t> logged_bytes_ = 0;

  mutable std::mutex machine_mutex_;
  Machine machine_;

  /// It is never held for long.
  mutable std::mutex brief_mutex_;
  Fifo<Waiting*> waiting_;
  bool has_leader_ = false;
  std::condition_variable turn_changed_;
  /// It changes with all three held.
  Catalog catalog_;
  int64_t deadline_ = kEndOfTime;
  std::condition_variable_any deadline_changed_;
  std::jthread clock_;
};

}  // namespace erne::alert
