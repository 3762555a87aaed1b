#include "expr/expression.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace erne::expr {
namespace {

template <class T>
T get(Value value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return value.text();
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(value.integer());
  } else {
    return static_cast<T>(value.real());
  }
}

template <class T>
Value make(T number) {
  if constexpr (std::is_integral_v<T>) {
    return Value::of_integer(number);
  } else {
    return Value::of_real(number);
  }
}

template <class From, class To>
Value cast_number(Value value) {
  if (value.is_null()) return value;
  const From number = get<From>(value);
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (std::isnan(number)) return make(To{0});
    if (number >= static_cast<From>(std::numeric_limits<To>::max())) return make(std::numeric_limits<To>::max());
    if (number <= static_cast<From>(std::numeric_limits<To>::min())) return make(std::numeric_limits<To>::min());
  }
  return make(static_cast<To>(number));
}

template <class T, Op kOp>
Value compute(Value left, Value right) {
  if (left.is_null() || right.is_null()) return {};
  // Unsigned arithmetic wraps.
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  const T first = get<T>(left);
  const T second = get<T>(right);
  if constexpr (kOp == Op::Add) return make(static_cast<T>(static_cast<Wide>(first) + static_cast<Wide>(second)));
  if constexpr (kOp == Op::Subtract) return make(static_cast<T>(static_cast<Wide>(first) - static_cast<Wide>(second)));
  if constexpr (kOp == Op::Multiply) return make(static_cast<T>(static_cast<Wide>(first) * static_cast<Wide>(second)));
  if (second == 0) return {};
  if constexpr (std::is_integral_v<T>) {
    // The least integer divided by -1 traps.
    if (second == -1) return make(static_cast<T>(kOp == Op::Divide ? Wide{0} - static_cast<Wide>(first) : 0));
    return make<T>(kOp == Op::Divide ? first / second : first % second);
  } else {
    return make<T>(kOp == Op::Divide ? first / second : std::fmod(first, second));
  }
}

template <class T, class Relation>
Value relate(Value left, Value right) {
  return Value::of_bool(!left.is_null() && !right.is_null() && Relation()(get<T>(left), get<T>(right)));
}

Value logical_not(Value value) { return Value::of_bool(!value.is_true()); }
Value test_null(Value value) { return Value::of_bool(value.is_null()); }

template <Value (*kApply)(Value)>
void bind_unary(Node& node) {
  node.on_row = [](const Node& self, const Frame& frame) { return kApply(evaluate(*self.arguments[0], frame)); };
  node.on_columns = [](const Node& /*self*/, std::span<const Operand> arguments, std::span<Value> out,
                       const Frame& /*frame*/) {
    const Operand only = arguments[0];
    for (size_t row = 0; row < out.size(); ++row) out[row] = kApply(only[row]);
  };
}

template <Value (*kApply)(Value, Value)>
void bind_binary(Node& node) {
  node.on_row = [](const Node& self, const Frame& frame) {
    return kApply(evaluate(*self.arguments[0], frame), evaluate(*self.arguments[1], frame));
  };
  node.on_columns = [](const Node& /*self*/, std::span<const Operand> arguments, std::span<Value> out,
                       const Frame& /*frame*/) {
    const Operand left = arguments[0];
    const Operand right = arguments[1];
    for (size_t row = 0; row < out.size(); ++row) out[row] = kApply(left[row], right[row]);
  };
}

/// Calls `use` with a zero of the C++ type.
template <class Use>
void with_number(Kind kind, Use use) {
  ERNE_CHECK(kind >= Kind::TinyInt && kind <= Kind::Double);
  if (kind <= Kind::Int) use(int32_t{});
  if (kind == Kind::BigInt) use(int64_t{});
  if (kind == Kind::Float) use(float{});
  if (kind == Kind::Double) use(double{});
}

template <class T>
void bind_comparison(Node& node) {
  if (node.op == Op::Equal) bind_binary<relate<T, std::equal_to<>>>(node);
  if (node.op == Op::Less) bind_binary<relate<T, std::less<>>>(node);
  if (node.op == Op::LessOrEqual) bind_binary<relate<T, std::less_equal<>>>(node);
}

Expr finish(Node node) {
  node.pure = node.pure && std::ranges::all_of(node.arguments, &Node::pure);
  if (!node.pure ||
      !std::ranges::all_of(node.arguments, [](const Expr& argument) { return argument->op == Op::Constant; })) {
    return std::make_shared<const Node>(std::move(node));
  }
  Arena arena;
  return constant(node.type, node.on_row(node, {.arena = &arena}));
}

/// `kDecisive` is the value of a part that settles the whole.
template <bool kDecisive>
Expr junction(Op op, std::vector<Expr> parts) {
  Node node{.op = op, .type = Kind::Boolean};
  for (Expr& part : parts) {
    if (!part && kDecisive) return nullptr;
    if (part && part->op == op) {
      node.arguments.insert(node.arguments.end(), part->arguments.begin(), part->arguments.end());
    } else if (part) {
      node.arguments.push_back(std::move(part));
    }
  }
  node.arguments.erase(std::ranges::unique(node.arguments, is_same).begin(), node.arguments.end());
  if (node.arguments.empty() && !kDecisive) return nullptr;
  if (node.arguments.size() == 1) return node.arguments[0];
  node.on_row = [](const Node& self, const Frame& frame) {
    for (const Expr& part : self.arguments) {
      if (evaluate(*part, frame).is_true() == kDecisive) return Value::of_bool(kDecisive);
    }
    return Value::of_bool(!kDecisive);
  };
  return finish(std::move(node));
}

}  // namespace

bool is_same(const Expr& left, const Expr& right) {
  return left->op == right->op && left->slot == right->slot && left->index == right->index &&
         left->constant == right->constant && left->pure && left->type == right->type &&
         (left->op != Op::Call || left->name == right->name) && (left->op < Op::Apply || left == right) &&
         std::ranges::equal(left->arguments, right->arguments, is_same);
}

Expr input(uint32_t slot, uint32_t index, const Field& field) {
  return std::make_shared<const Node>(
      Node{.op = Op::Input, .slot = slot, .index = index, .type = field.type, .name = field.name});
}

Expr constant(Type type, Value value) {
  auto node = std::make_shared<Node>(Node{.constant = value, .type = std::move(type)});
  if (value.borrows()) {
    node->name = value.text();
    node->constant = Value::of_text(node->name);
  }
  return node;
}

Expr present(uint32_t slot, std::string name) {
  const auto on_row = [](const Node& self, const Frame& frame) {
    return Value::of_bool(frame.slots[self.slot] != nullptr);
  };
  return std::make_shared<const Node>(
      Node{.op = Op::Present, .slot = slot, .on_row = on_row, .type = Kind::Boolean, .name = std::move(name)});
}

Expr cast(Expr value, Kind to) {
  const Kind from = value->type.kind();
  if (from == to) return value;
  Node node{.op = Op::Cast, .arguments = {std::move(value)}, .type = to};
  with_number(
      from, [&]<class From>(From) { with_number(to, [&]<class To>(To) { bind_unary<cast_number<From, To>>(node); }); });
  return finish(std::move(node));
}

Expr arithmetic(Op op, Expr left, Expr right) {
  ERNE_CHECK(left->type == right->type);
  const Kind kind = left->type.kind();
  Node node{.op = op, .arguments = {std::move(left), std::move(right)}, .type = kind};
  with_number(kind, [&]<class T>(T) {
    if (op == Op::Add) bind_binary<compute<T, Op::Add>>(node);
    if (op == Op::Subtract) bind_binary<compute<T, Op::Subtract>>(node);
    if (op == Op::Multiply) bind_binary<compute<T, Op::Multiply>>(node);
    if (op == Op::Divide) bind_binary<compute<T, Op::Divide>>(node);
    if (op == Op::Remainder) bind_binary<compute<T, Op::Remainder>>(node);
  });
  return finish(std::move(node));
}

Expr compare(Op op, Expr left, Expr right) {
  ERNE_CHECK(left->type == right->type);
  const Type type = left->type;
  Node node{.op = op, .arguments = {std::move(left), std::move(right)}, .type = Kind::Boolean};
  if (type.is_floating()) {
    bind_comparison<double>(node);
  } else if (type.layout() == Layout::Binary) {
    bind_comparison<std::string_view>(node);
  } else {
    bind_comparison<int64_t>(node);
  }
  return finish(std::move(node));
}

Expr all_of(std::vector<Expr> parts) { return junction<false>(Op::And, std::move(parts)); }
Expr any_of(std::vector<Expr> parts) { return junction<true>(Op::Or, std::move(parts)); }

Expr negate(Expr condition) {
  Node node{.op = Op::Not, .arguments = {std::move(condition)}, .type = Kind::Boolean};
  bind_unary<logical_not>(node);
  return finish(std::move(node));
}

Expr is_null(Expr value) {
  Node node{.op = Op::IsNull, .arguments = {std::move(value)}, .type = Kind::Boolean};
  bind_unary<test_null>(node);
  return finish(std::move(node));
}

Expr call(std::string name, Type type, std::vector<Expr> arguments, Function function, bool pure) {
  using Values = absl::InlinedVector<Value, 4>;
  Node node{.op = Op::Call,
            .pure = pure,
            .arguments = std::move(arguments),
            .type = std::move(type),
            .name = std::move(name),
            .function = std::move(function)};
  node.on_row = [](const Node& self, const Frame& frame) {
    Values values;
    for (const Expr& argument : self.arguments) values.push_back(evaluate(*argument, frame));
    return self.function(values, frame);
  };
  node.on_columns = [](const Node& self, std::span<const Operand> operands, std::span<Value> out, const Frame& frame) {
    Values values(operands.size());
    for (size_t row = 0; row < out.size(); ++row) {
      for (size_t index = 0; index < operands.size(); ++index) values[index] = operands[index][row];
      out[row] = self.function(values, frame);
    }
  };
  return finish(std::move(node));
}

}  // namespace erne::expr
