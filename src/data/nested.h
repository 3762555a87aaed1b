#pragma once

#include <span>
#include <vector>

#include "data/column.h"

/// Arrays, maps and rows as single Values, in the form that `pack` writes.
namespace erne {

/// The elements of an array, the fields of a row, or each key of a map followed by its value. They borrow from
/// `nested`, which is not null.
std::vector<Value> parts_of(const Type& type, Value nested);
/// The type of the part at this position.
const Type& part_type(const Type& type, size_t position);
Value nest(const Type& type, std::span<const Value> parts, Arena& arena);

/// A column of one row.
Column column_of(const Type& type, Value value);
/// Of any type. It may borrow from the column and from the arena.
Value value_at(const Column& column, uint32_t row, Arena& arena);

}  // namespace erne
