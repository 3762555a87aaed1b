#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/type.h"
#include "data/value.h"

/// The typed tree that query languages bind to. Each operation is written once, for one row, and compiled into two
/// loops: one over whole columns (columnar.h), and one for the single events that stateful operators take.
namespace erne::expr {

struct Frame;
struct Node;
struct Work;
using Expr = std::shared_ptr<const Node>;

/// State outside the rows that an expression may ask about, such as a table.
class Environment {
 public:
  virtual ~Environment() = default;
  [[nodiscard]] virtual int64_t now() const = 0;
  virtual bool lookup(size_t which, const Frame& frame) = 0;
};

/// What an expression is evaluated on.
struct Frame {
  /// The rows that inputs refer to. A row that is nullptr has only nulls.
  const Value** slots = nullptr;
  int64_t timestamp = 0;
  /// Holds the text that evaluation makes.
  Arena* arena = nullptr;
  Environment* environment = nullptr;
  Work* work = nullptr;
};

enum class Op : uint8_t {
  Input,
  Constant,
  Present,
  Cast,
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  Equal,
  Less,
  LessOrEqual,
  And,
  Or,
  Not,
  IsNull,
  Call,
  // kernel.h makes the rest.
  Apply,
  Choose,
  Member,
  Share,
  Shared
};

/// The values of one argument for many rows. A stride of 0 repeats one value.
struct Operand {
  const Value* values = nullptr;
  size_t stride = 1;

  const Value& operator[](size_t row) const { return values[row * stride]; }
};

using Function = std::function<Value(std::span<const Value> arguments, const Frame& frame)>;

using Kernel = std::function<void(std::span<const Operand> arguments, std::span<Value> out, const Frame& frame)>;

struct Node {
  Op op = Op::Constant;
  /// False if the value can change while the inputs stay the same.
  bool pure = true;
  uint32_t slot = 0;
  uint32_t index = 0;
  /// If not 0, all nodes of a step that have this number give the same, so columns compute it once.
  uint32_t repetition = 0;
  Value constant;
  Value (*on_row)(const Node& self, const Frame& frame) = nullptr;
  void (*on_columns)(const Node& self, std::span<const Operand> arguments, std::span<Value> out,
                     const Frame& frame) = nullptr;
  std::vector<Expr> arguments;
  Type type;
  /// Of an input or a function, or a constant's text.
  std::string name;
  Function function;
  Kernel kernel;
  /// Where it is written, if it may fail a row.
  Span span;
};

ERNE_ALWAYS_INLINE Value evaluate(const Node& node, const Frame& frame) {
  if (node.op == Op::Input) return frame.slots[node.slot] != nullptr ? frame.slots[node.slot][node.index] : Value();
  return node.op == Op::Constant ? node.constant : node.on_row(node, frame);
}

/// No condition at all holds too.
ERNE_ALWAYS_INLINE bool holds(const Expr& condition, const Frame& frame) {
  return !condition || evaluate(*condition, frame).is_true();
}

/// Whether two expressions are written alike, and so always give the same value.
bool is_same(const Expr& left, const Expr& right);

/// These make nodes, and compute at once those whose arguments are all constant.
Expr input(uint32_t slot, uint32_t index, const Field& field);
Expr constant(Type type, Value value);
/// Whether the slot holds a row.
Expr present(uint32_t slot, std::string name);
/// Between Int, BigInt, Float and Double, as Java casts: integers wrap, and reals are truncated and saturate.
Expr cast(Expr value, Kind to);
/// Both sides have one of those four types. Integers wrap, and dividing by zero gives null.
Expr arithmetic(Op op, Expr left, Expr right);
/// Both sides have the same type. A comparison with null is false.
Expr compare(Op op, Expr left, Expr right);
/// These take null for false. Parts that are nullptr always hold, and so does a result that is nullptr.
Expr all_of(std::vector<Expr> parts);
Expr any_of(std::vector<Expr> parts);
Expr negate(Expr condition);
Expr is_null(Expr value);
Expr call(std::string name, Type type, std::vector<Expr> arguments, Function function, bool pure = true);

}  // namespace erne::expr
