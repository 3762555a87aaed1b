#pragma once

#include "api/plugin.h"
#include "expr/program.h"

/// Each of these transforms only says which expressions it stands for.
namespace erne::row {

/// Adds steps to a program that has its input. Mistakes go to the setup.
using Lowering = std::function<void(const Setup& setup, expr::Program& program)>;

std::unique_ptr<Transform> lowered_transform(Lowering lower, const Setup& setup);

template <class Options>
Plugin lowered_by(Declaration<Options>& declaration, void (*lower)(const Options&, const Setup&, expr::Program&)) {
  return declaration.choosing_tables().made_by([lower](const Options& options, const Setup& setup) {
    return lowered_transform(std::bind_front(lower, options), setup);
  });
}

/// Adds the fields of these rows as columns, and computes each row once. A field without a name is a condition that
/// filters the row out.
void add_fields_of(const std::vector<expr::Expr>& rows, expr::Program& program);

/// The column of the program's input that `name` names, or nullptr after a mistake at `place`.
expr::Expr named_column(const std::string& name, const Span& place, const Setup& setup, const expr::Program& program);
/// Reports it unless just one of the options is given.
void expect_either(const Setup& setup, std::string_view one, std::string_view other);
/// The members of an option such as `{ old = new }`.
std::span<const config::Member> pairs_in(const config::Node& option, const Setup& setup);

}  // namespace erne::row
