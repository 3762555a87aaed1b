#include "expr/kernel.h"

#include <algorithm>

#include "data/nested.h"

namespace erne::expr {
namespace {

bool is_constant(const Expr& value) { return value->op == Op::Constant; }

Expr made(Node node) {
  node.pure = node.pure && std::ranges::all_of(node.arguments, &Node::pure);
  return std::make_shared<const Node>(std::move(node));
}

}  // namespace

Value Cells::fail(Error reason) const {
  frame_.work->faults.push_back({static_cast<uint32_t>(row_), std::move(reason)});
  return {};
}

Value Cells::too_long() const {
  return fail(error("bad-row", "this value would be longer than the limit of {} MiB", kMostValueBytes >> 20U));
}

void Cells::give_up(std::span<Value> out) const {
  frame_.work->too_large = true;
  std::ranges::fill(out, Value());
}

Expr apply(std::string name, Type type, std::vector<Expr> arguments, Kernel kernel, bool pure) {
  if (pure && std::ranges::all_of(arguments, is_constant)) {
    std::vector<Operand> operands;
    operands.reserve(arguments.size());
    for (const Expr& argument : arguments) operands.push_back({&argument->constant, 0});
    Arena arena;
    Work work;
    Value result;
    kernel(operands, {&result, 1}, {.arena = &arena, .work = &work});
    // What fails is left for the rows, since none may reach it. What is large would be kept for each mention.
    constexpr size_t kLargestConstant = size_t{64} << 10U;
    if (work.faults.empty() && arena.used() <= kLargestConstant) return constant(std::move(type), result);
  }
  return made({.op = Op::Apply,
               .pure = pure,
               .arguments = std::move(arguments),
               .type = std::move(type),
               .name = std::move(name),
               .kernel = std::move(kernel)});
}

Expr choose(std::vector<Expr> parts) {
  if (parts.size() == 1) return parts[0];
  const Type type = parts.back()->type;
  return made({.op = Op::Choose, .arguments = std::move(parts), .type = type, .name = "CASE"});
}

Expr member(Expr row, size_t field) {
  const Type type = row->type;
  return made({.op = Op::Member,
               .index = static_cast<uint32_t>(field),
               .arguments = {std::move(row)},
               .type = type.fields()[field].type,
               .name = type.fields()[field].name,
               .kernel = strict_kernel([type, field](const Cells& cells) { return parts_of(type, cells[0])[field]; })});
}

Result<Expr> sharing(const Expr& value, const std::function<Result<Expr>(const Expr&)>& use) {
  if (value->arguments.empty() && value->pure) return use(value);
  const Expr stand_in = made({.op = Op::Shared, .type = value->type, .name = "it"});
  ERNE_ASSIGN(const Expr body, use(stand_in));
  return made({.op = Op::Share, .arguments = {value, stand_in, body}, .type = body->type, .name = "with"});
}

Expr repeated(const Expr& value, uint32_t repetition) {
  if (repetition == 0 || !value->pure) return value;
  Node node = *value;
  node.repetition = repetition;
  return std::make_shared<const Node>(std::move(node));
}

Expr placed(const Expr& value, const Span& span) {
  if (value->span.source || (value->arguments.empty() && value->op != Op::Apply)) return value;
  Node node = *value;
  node.span = span;
  for (Expr& argument : node.arguments) argument = placed(argument, span);
  return std::make_shared<const Node>(std::move(node));
}

}  // namespace erne::expr
