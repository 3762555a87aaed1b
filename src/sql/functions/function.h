#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/text.h"
#include "sql/types/conversion.h"

namespace erne::sql {

/// A use of a function, whose arguments have the types that it declares.
struct Call {
  std::string name;
  std::vector<Expr> arguments;
  std::vector<Error>& warnings;

  [[nodiscard]] const Type& type(size_t index) const { return arguments[index]->type; }
  /// The text of an argument that must be a constant.
  [[nodiscard]] Result<std::string_view> constant(size_t index, std::string_view what) const;

  /// `body` takes `const Cells&`, and computes one row. The first is null if any argument is.
  template <class Body>
  [[nodiscard]] Expr strict(Type result, Body body) const {
    return expr::apply(name, std::move(result), arguments, expr::strict_kernel(std::move(body)));
  }
  template <class Body>
  [[nodiscard]] Expr with_nulls(Type result, Body body, bool pure = true) const {
    return expr::apply(name, std::move(result), arguments, expr::kernel_with_nulls(std::move(body)), pure);
  }

  /// As `strict`, for a body that also takes what `prepare` makes of some arguments, such as a compiled pattern. If
  /// those are constants, that is done once, and a mistake in them is one of the query.
  template <class Prepare, class Body>
  Result<Expr> prepared(Type result, std::initializer_list<size_t> some, const Prepare& prepare,
                        const Body& body) const {
    const auto varies = [&](size_t index) {
      return index < arguments.size() &&
             (arguments[index]->op != expr::Op::Constant || arguments[index]->constant.is_null());
    };
    if (std::ranges::any_of(some, varies)) {
      return strict(std::move(result), [prepare, body](const Cells& cells) {
        auto made = prepare(cells);
        return made ? body(*made, cells) : cells.fail(std::move(made.error()));
      });
    }
    std::vector<expr::Operand> constants;
    constants.reserve(arguments.size());
    for (const Expr& argument : arguments) constants.push_back({&argument->constant, 0});
    ERNE_ASSIGN(auto made, prepare(Cells(constants, {})));
    return strict(std::move(result), [made = std::move(made), body](const Cells& cells) { return body(made, cells); });
  }
};

/// All that there is to say of a function or an operator. It gives the checks of a call, and the entry in the manual.
struct Function {
  /// An expression, and its value as text. Tests run each.
  struct Example {
    std::string_view sql;
    std::string_view result;
  };
  using Bind = std::function<Result<Expr>(Call& call)>;

  /// Separated by commas.
  std::string_view names;
  /// Such as `text s, whole count[, text pad]` or `any value...`. An argument may be `text`, `whole`, `number`, `real`
  /// (a number as a double), `moment` (a date, time or timestamp), `condition`, `array` or `any`.
  std::string_view parameters;
  std::string_view doc;
  std::vector<Example> examples;
  Bind bind;
};

/// For a function that always has the same type.
template <class Body>
Function::Bind strict(Kind kind, Body body) {
  return [kind, body](const Call& call) { return call.strict(kind, body); };
}
template <class Body>
Function::Bind with_nulls(Kind kind, Body body) {
  return [kind, body](const Call& call) { return call.with_nulls(kind, body); };
}

struct FunctionFamily {
  std::string_view title;
  /// Whether they are written in ways of their own, and not as calls.
  bool are_operators = false;
  std::vector<Function> functions;
};
std::span<const FunctionFamily> function_families();

/// `name` is in any letter case.
Result<Expr> apply_function(std::string_view name, std::vector<Expr> arguments, std::vector<Error>& warnings);

std::vector<Function> arithmetic_operators();
std::vector<Function> condition_operators();
std::vector<Function> conversion_operators();
std::vector<Function> text_functions();
std::vector<Function> pattern_functions();
std::vector<Function> code_functions();
std::vector<Function> number_functions();
std::vector<Function> time_functions();
std::vector<Function> general_functions();
std::vector<Function> vector_functions();

/// `op` is Equal, Less or LessOrEqual. It is false with a null.
Result<Expr> comparison(expr::Op op, Expr left, Expr right, std::vector<Error>& warnings);
/// `parts` are as for expr::choose, with values of any types that have one in common.
Result<Expr> choice(std::vector<Expr> parts);
/// The text with each `from` replaced. `from` may be empty, and then matches around each character.
Value replaced_text(const Cells& cells, std::string_view text, std::string_view from, std::string_view to);

}  // namespace erne::sql
