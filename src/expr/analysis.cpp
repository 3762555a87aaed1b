#include "expr/analysis.h"

#include <algorithm>

#include "base/text.h"
#include "data/scalar_text.h"

namespace erne::expr {
namespace {

/// Adding zero turns -0.0 into 0.0, which it equals.
Expr as_key(const Expr& value) {
  return value->type.is_floating() ? arithmetic(Op::Add, value, constant(value->type, Value::of_real(0))) : value;
}

std::string_view symbol(Op op, bool mirrored) {
  switch (op) {
    case Op::Add: return " + ";
    case Op::Subtract: return " - ";
    case Op::Multiply: return " * ";
    case Op::Divide: return " / ";
    case Op::Remainder: return " % ";
    case Op::Equal: return " == ";
    case Op::Less: return mirrored ? " > " : " < ";
    case Op::LessOrEqual: return mirrored ? " >= " : " <= ";
    case Op::And: return " and ";
    default: return " or ";
  }
}

std::string constant_text(const Node& node) {
  if (node.constant.is_null()) return "null";
  if (node.type.kind() == Kind::String) return quote(node.constant.text());
  if (node.type.is_nested()) return node.type.name();
  std::string text;
  append_scalar(text, node.type, node.constant);
  return text;
}

std::string infix_text(const Node& node) {
  const auto strength = [](Op op) {
    return op == Op::Or                               ? 0
           : op == Op::And                            ? 1
           : op >= Op::Equal && op <= Op::LessOrEqual ? 2
           : op >= Op::Add && op <= Op::Remainder     ? 3
                                                      : 4;
  };
  std::vector<std::string> parts;
  for (const Expr& argument : node.arguments) {
    const Op inner = argument->op == Op::Cast ? argument->arguments[0]->op : argument->op;
    parts.push_back(strength(inner) > strength(node.op) ? to_text(*argument) : "(" + to_text(*argument) + ")");
  }
  const bool mirrored = strength(node.op) == 2 && node.arguments[0]->op == Op::Constant;
  if (mirrored) std::swap(parts[0], parts[1]);
  return join(parts, symbol(node.op, mirrored));
}

}  // namespace

std::vector<Expr> conjuncts(const Expr& condition) {
  if (!condition) return {};
  return condition->op == Op::And ? condition->arguments : std::vector{condition};
}

bool reads_only(const Node& node, const SlotTest& allowed) {
  if (node.op == Op::Input || node.op == Op::Present) return allowed(node.slot);
  return node.pure &&
         std::ranges::all_of(node.arguments, [&](const Expr& argument) { return reads_only(*argument, allowed); });
}

void collect_inputs(const Expr& value, std::vector<Expr>& inputs) {
  for (const Expr& argument : value->arguments) collect_inputs(argument, inputs);
  if ((value->op == Op::Input || value->op == Op::Present) &&
      std::ranges::none_of(inputs, std::bind_front(is_same, value)))
    inputs.push_back(value);
}

Expr part_on_slot(const Expr& condition, uint32_t slot) {
  if (!condition || reads_only(*condition, [&](uint32_t read) { return read == slot; })) return condition;
  if (condition->op != Op::And && condition->op != Op::Or) return nullptr;
  std::vector<Expr> parts;
  for (const Expr& part : condition->arguments) parts.push_back(part_on_slot(part, slot));
  return condition->op == Op::And ? all_of(std::move(parts)) : any_of(std::move(parts));
}

Equalities find_equalities(const Expr& condition, uint32_t slot, const SlotTest& allowed) {
  Equalities found;
  for (const Expr& part : conjuncts(condition)) {
    for (size_t side = 0; part->op == Op::Equal && side < 2; ++side) {
      const Expr& here = part->arguments[side];
      const Expr& there = part->arguments[1 - side];
      if (here->op == Op::Constant || !reads_only(*here, [&](uint32_t read) { return read == slot; })) continue;
      if (!reads_only(*there, [&](uint32_t read) { return read != slot && allowed(read); })) continue;
      found.on_slot.push_back(as_key(here));
      found.elsewhere.push_back(as_key(there));
      found.parts.push_back(part);
    }
  }
  return found;
}

std::string to_text(const Node& node) {
  switch (node.op) {
    case Op::Input: return node.name;
    case Op::Constant: return constant_text(node);
    case Op::Present: return fmt::format("not ({} is null)", node.name);
    case Op::Cast: return to_text(*node.arguments[0]);
    case Op::Not: return fmt::format("not ({})", to_text(*node.arguments[0]));
    case Op::IsNull: return to_text(*node.arguments[0]) + " is null";
    case Op::Member: return fmt::format("{}.{}", to_text(*node.arguments[0]), node.name);
    case Op::Shared: return node.name;
    case Op::Share: return fmt::format("({}, with it = {})", to_text(*node.arguments[2]), to_text(*node.arguments[0]));
    case Op::Apply:
    case Op::Choose:
    case Op::Call: return fmt::format("{}({})", node.name, to_text(node.arguments));
    default: return infix_text(node);
  }
}

std::string to_text(std::span<const Expr> list) {
  std::vector<std::string> parts;
  for (const Expr& item : list) parts.push_back(to_text(*item));
  return join(parts);
}

}  // namespace erne::expr
