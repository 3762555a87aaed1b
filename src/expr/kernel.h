#pragma once

#include "data/batch.h"
#include "expr/expression.h"

/// A function is written for one row, and compiled into a loop over all.
namespace erne::expr {

inline constexpr size_t kMostValueBytes = size_t{64} << 20U;
inline constexpr size_t kMostBatchBytes = size_t{256} << 20U;

/// What kernels share while one batch is evaluated.
struct Work {
  /// By the position among the rows that the kernel was given.
  std::vector<RowFault> faults;
  /// The batch makes more than kMostBatchBytes, and all results are void.
  bool too_large = false;
  std::string scratch;
};

/// The arguments of one row, and what a function's body may do.
class Cells {
 public:
  Cells(std::span<const Operand> operands, const Frame& frame) : operands_(operands), frame_(frame) {}

  [[nodiscard]] size_t size() const { return operands_.size(); }
  Value operator[](size_t index) const { return operands_[index][row_]; }
  [[nodiscard]] std::string_view text(size_t index) const { return (*this)[index].text(); }
  [[nodiscard]] int64_t whole(size_t index) const { return (*this)[index].integer(); }
  [[nodiscard]] double real(size_t index) const { return (*this)[index].real(); }
  /// Whether an argument is given, and is not null.
  [[nodiscard]] bool has(size_t index) const { return index < size() && !(*this)[index].is_null(); }

  /// In microseconds. It is the same for a whole batch.
  [[nodiscard]] int64_t now() const { return frame_.timestamp; }
  [[nodiscard]] Arena& arena() const { return *frame_.arena; }
  /// Empty, and good until the next call.
  [[nodiscard]] std::string& scratch() const {
    frame_.work->scratch.clear();
    return frame_.work->scratch;
  }

  /// A copy of the text, as the result.
  [[nodiscard]] Value keep(std::string_view text) const {
    return text.size() > kMostValueBytes ? too_long() : Value::of_text(arena().copy(text));
  }
  /// These make the row a bad one, and give what the body is to return.
  [[nodiscard]] Value fail(Error reason) const;
  [[nodiscard]] Value too_long() const;

  template <bool kSeesNulls, class Body>
  ERNE_ALWAYS_INLINE void apply(const Body& body, std::span<Value> out) {
    for (row_ = 0; row_ < out.size(); ++row_) {
      if (arena().used() > kMostBatchBytes) [[unlikely]] {
        give_up(out);
        return;
      }
      bool skips = false;
      for (const Operand& operand : kSeesNulls ? std::span<const Operand>() : operands_)
        skips |= operand[row_].is_null();
      out[row_] = skips ? Value() : body(std::as_const(*this));
    }
  }

 private:
  void give_up(std::span<Value> out) const;

  std::span<const Operand> operands_;
  const Frame& frame_;
  size_t row_ = 0;
};

/// The result is null if any argument is. `body` takes `const Cells&`.
template <class Body>
Kernel strict_kernel(Body body) {
  return [body = std::move(body)](std::span<const Operand> operands, std::span<Value> out, const Frame& frame) {
    Cells(operands, frame).apply<false>(body, out);
  };
}

template <class Body>
Kernel kernel_with_nulls(Body body) {
  return [body = std::move(body)](std::span<const Operand> operands, std::span<Value> out, const Frame& frame) {
    Cells(operands, frame).apply<true>(body, out);
  };
}

/// These nodes are evaluated by column only, and may fail a row.
Expr apply(std::string name, Type type, std::vector<Expr> arguments, Kernel kernel, bool pure = true);
/// `parts` are conditions, each followed by its value, and then the value for all other rows. Each is evaluated only on
/// the rows that reach it.
Expr choose(std::vector<Expr> parts);
/// A field of a row.
Expr member(Expr row, size_t field);
/// `use` may refer to its argument any number of times, and `value` is computed once.
Result<Expr> sharing(const Expr& value, const std::function<Result<Expr>(const Expr&)>& use);
/// The same, with that number of a repetition if it is pure.
Expr repeated(const Expr& value, uint32_t repetition);
/// The same, where the parts that may fail and have no place yet have this one.
Expr placed(const Expr& value, const Span& span);

}  // namespace erne::expr
