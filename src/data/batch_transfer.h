#pragma once

#include "data/batch.h"

struct ArrowArray;
struct ArrowSchema;

/// Batches on their way to another process, or to other code in this one.
namespace erne {

/// The columns go as an Arrow IPC message. Both ends know `planned`, so a table goes along only if it is another. The
/// places of the rows are left behind.
Status save_batch(const Batch& batch, const TablePtr& planned, Serializer& out);
Result<Batch> load_batch(Deserializer& in, const TablePtr& planned);

/// As a struct array, by Arrow's C data interface and without a copy. A column that nobody reads has the null type.
Status export_batch(const Batch& batch, ArrowArray* array, ArrowSchema* schema);
/// Takes over both, even if it fails. The columns must be those of `table`.
Result<Batch> import_batch(ArrowArray* array, ArrowSchema* schema, const TablePtr& table);

}  // namespace erne
