#pragma once

#include <absl/time/time.h>

#include <set>

#include "database/core/change_log.h"

namespace erne::cdc {

enum class Startup : uint8_t { Initial, Earliest, Latest, Specific, Timestamp };
enum class Stop : uint8_t { Never, Latest, Specific };

struct CapturePlan {
  db::Address address;
  std::string plugin;
  std::unique_ptr<db::Capture> capture;
  /// As they were when the job was planned.
  std::vector<db::NativeTable> tables;
  /// Those whose key the job names.
  std::set<size_t> given_keys;
  bool follows_ddl = false;
  Startup startup = Startup::Initial;
  db::LogPosition start;
  int64_t start_time = 0;
  Stop stop = Stop::Never;
  db::LogPosition end;
  /// In which MySQL's `timestamp` columns are shown.
  std::optional<absl::TimeZone> zone;

  [[nodiscard]] TablePtr table_of(const db::NativeTable& native) const {
    Table table = db::table_of(native, address, plugin);
    table.has_event_times = true;
    return std::make_shared<const Table>(std::move(table));
  }
};

/// Of a reader's snapshot, as later blocks last saw them.
std::vector<db::NativeTable> tables_in(std::string_view state);
Result<std::unique_ptr<Reader>> open_capture_reader(const CapturePlan& plan, const ReaderContext& context);

}  // namespace erne::cdc
