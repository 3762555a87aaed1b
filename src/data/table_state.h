#pragma once

#include "data/batch.h"

namespace erne {

/// All that a table says, as plain data.
void save_table(const Table& table, Serializer& out);
TablePtr load_table(Deserializer& in);

}  // namespace erne
