#include "engine/hosted/report.h"

#include "engine/hosted/wire.h"

ERNE_WIRE_MEMBERS(erne::event::JobStatus, state, error);
ERNE_WIRE_MEMBERS(erne::event::Lifecycle, part, closes, parallelism, subtask, records);
ERNE_WIRE_MEMBERS(erne::event::ColumnChange, form, name, old_type, new_type, after, old_name);
ERNE_WIRE_MEMBERS(erne::event::SchemaChange, table, changes);
ERNE_WIRE_MEMBERS(erne::event::CheckpointCompleted, number, milliseconds, state_bytes, rows_read, rows_written,
                  metrics);
ERNE_WIRE_MEMBERS(erne::event::FileCommitted, id, path, rows, bytes, checkpoint);
ERNE_WIRE_MEMBERS(erne::event::Custom, type, fields);
ERNE_WIRE_MEMBERS(erne::event::Event, plugin_id, body);
ERNE_WIRE_MEMBERS(erne::hosted::Receipt, checkpoint, notices);
ERNE_WIRE_MEMBERS(erne::hosted::Standing, wants_checkpoint, splits, ended_splits, all_splits, times, gauges, rows,
                  committed);
ERNE_WIRE_MEMBERS(erne::hosted::Contribution, checkpoint, counts, notes, state_bytes, is_closed);
ERNE_WIRE_MEMBERS(erne::hosted::Report, node, subtask, attempt, standing, events, warnings, printed, asks_for,
                  contribution, receipts, has_savepoint, failure);
ERNE_WIRE_MEMBERS(erne::hosted::Reply, barrier, is_finished, printing, floors, receipts);

namespace erne::hosted {

std::string Report::encode() const { return wire::encode(*this); }
Result<Report> Report::decode(std::string_view bytes) { return wire::decode<Report>(bytes, "a subtask's report"); }

std::string Reply::encode() const { return wire::encode(*this); }
Result<Reply> Reply::decode(std::string_view bytes) { return wire::decode<Reply>(bytes, "the conductor's reply"); }

}  // namespace erne::hosted
