#include "sql/query/compile.h"

#include <map>

#include "data/nested.h"
#include "sql/functions/function.h"

namespace erne::sql {
namespace {

using expr::Step;

Error unknown_name(std::string_view what, std::string_view name, std::span<const Field> fields) {
  return error("unknown-column", "there is no {} `{}`", what, name).with_help(suggest(name, field_names(fields)));
}

Result<Expr> inside(const Expr& outer, const std::string& name) {
  const Type& type = outer->type;
  if (type.kind() == Kind::Row) {
    const std::optional<size_t> field = find_field(type.fields(), name);
    if (!field) return unknown_name("field", name, type.fields());
    return expr::member(outer, *field);
  }
  if (type.kind() != Kind::Map)
    return error("type-mismatch", "`{}` is {}, so it has no `{}`", outer->name, type.name(), name);
  ERNE_ASSIGN(const Expr key, cast_to(expr::constant(Kind::String, Value::of_text(name)), part_type(type, 0)));
  return expr::apply("ELEMENT", part_type(type, 1), {outer, key}, expr::strict_kernel([type](const Cells& cells) {
                       const std::vector<Value> parts = parts_of(type, cells[0]);
                       // The last of two equal keys counts.
                       for (size_t end = parts.size(); end > 0; end -= 2) {
                         if (parts[end - 2] == cells[1]) return parts[end - 1];
                       }
                       return Value();
                     }));
}

/// Finds the terms that a query writes more than once.
class Repetitions {
 public:
  explicit Repetitions(const Query& query) {
    for (const Query::Item& item : query.items) {
      if (item.value) ++uses_[identify(*item.value)];
    }
    if (query.condition) ++uses_[identify(*query.condition)];
  }

  /// The same for terms that are written alike, and 0 for one that stands alone.
  [[nodiscard]] uint32_t number_of(const Term& term) const {
    const auto found = numbers_.find(&term);
    return found != numbers_.end() && uses_.at(found->second) > 1 ? found->second : 0;
  }

 private:
  uint32_t identify(const Term& term) {
    std::vector<uint32_t> arguments;
    arguments.reserve(term.arguments.size());
    for (const Term& argument : term.arguments) arguments.push_back(identify(argument));
    const auto [found, is_new] =
        shapes_.try_emplace({term.form, term.text, term.path, term.type.name(), arguments}, shapes_.size() + 1);
    // What lies only inside a repetition is computed once with it.
    for (const uint32_t argument : is_new ? arguments : std::span<const uint32_t>()) ++uses_[argument];
    return numbers_[&term] = found->second;
  }

  std::map<std::tuple<Term::Form, std::string, std::vector<std::string>, std::string, std::vector<uint32_t>>, uint32_t>
      shapes_;
  std::map<const Term*, uint32_t> numbers_;
  std::map<uint32_t, size_t> uses_;
};

class Compiler {
 public:
  Compiler(const Query& query, const config::Node& source, std::span<const Field> input, Diagnostics& diagnostics)
      : query_(query), source_(source), fields_(input.begin(), input.end()), diagnostics_(diagnostics) {}

  std::optional<std::vector<Step>> compile(bool explodes_first) {
    const size_t errors_before = diagnostics_.errors();
    const auto is_sound = [&] { return diagnostics_.errors() == errors_before; };
    if (!explodes_first) select();
    for (const Query::LateralView& view : query_.views) {
      if (is_sound()) explode(view);
    }
    if (explodes_first && is_sound()) select();
    return is_sound() ? std::optional(std::move(steps_)) : std::nullopt;
  }

 private:
  void add(Step step) {
    fields_ = step.fields();
    steps_.push_back(std::move(step));
  }

  void select() {
    Step step;
    if (query_.condition) {
      step.condition = bind(*query_.condition);
      if (step.condition && step.condition->type.kind() > Kind::Boolean)
        fail(*query_.condition,
             error("type-mismatch", "expected a condition, and this is {}", step.condition->type.name()));
    }
    std::set<std::string> names;
    for (const Query::Item& item : query_.items) {
      if (!item.value) {
        for (Step::Output& output : Step::copying(fields_).outputs) {
          if (names.contains(output.field.name)) continue;
          const size_t position = step.set(output.field.name, output.value);
          step.outputs[position] = std::move(output);
        }
      } else if (!names.insert(item.name).second) {
        fail(*item.value, error("duplicate", "two columns are called `{}`", item.name).with_help("name one with AS"));
      } else if (const Expr value = bind(*item.value)) {
        Field& field = step.outputs[step.set(item.name, value)].field;
        if (value->op == expr::Op::Input)
          std::tie(field.nullable, field.notes) = std::tie(fields_[value->index].nullable, fields_[value->index].notes);
      }
    }
    add(std::move(step));
  }

  void explode(const Query::LateralView& view) {
    const Expr array = bind(view.array);
    if (!array) return;
    if (array->type.kind() != Kind::Array) {
      fail(view.array, error("type-mismatch", "EXPLODE takes an array, and this is {}", array->type.name())
                           .with_help("SPLIT makes one of a string"));
      return;
    }
    Step step = Step::copying(fields_);
    step.explosion = {step.set(view.name, array), view.is_outer};
    add(std::move(step));
  }

  void fail(const Term& term, Error mistake) {
    diagnostics_.fail(std::move(mistake).at(span_of(source_, term.extent)));
  }

  /// Gives nullptr after a mistake.
  Expr bind(const Term& term) {
    std::vector<Expr> arguments;
    arguments.reserve(term.arguments.size());
    for (const Term& argument : term.arguments) arguments.push_back(bind(argument));
    if (std::ranges::contains(arguments, nullptr)) return nullptr;
    std::vector<Error> warnings;
    if (term.text == "=" && std::ranges::contains(term.arguments, Term::Form::Null, &Term::form))
      warnings.push_back(error("always-false", "nothing equals NULL").with_help("write IS NULL"));
    Result<Expr> value = bind_with(term, std::move(arguments), warnings);
    if (!warnings.empty()) diagnostics_.warn(std::move(warnings[0]).at(span_of(source_, term.extent)));
    if (!value) fail(term, std::move(value.error()));
    if (!value || (*value)->op == expr::Op::Constant || (*value)->op == expr::Op::Input) return value.value_or(nullptr);
    return expr::repeated(expr::placed(*value, span_of(source_, term.extent)), repetitions_.number_of(term));
  }

  Result<Expr> bind_with(const Term& term, std::vector<Expr> arguments, std::vector<Error>& warnings) const {
    switch (term.form) {
      case Term::Form::Null: return expr::constant(Kind::Null, Value());
      case Term::Form::Boolean:
        return expr::constant(Kind::Boolean, Value::of_bool(equals_ignoring_case(term.text, "true")));
      case Term::Form::Text: return expr::constant(Kind::String, Value::of_text(term.text));
      case Term::Form::Number:
        if (std::optional<Expr> number = number_literal(term.text)) return *number;
        return error("bad-value", "this number is too large");
      case Term::Form::Column: return column(term.path);
      case Term::Form::Cast:
      case Term::Form::TryCast:
        return apply_function(term.form == Term::Form::Cast ? "CAST" : "TRY_CAST",
                              {arguments[0], expr::constant(term.type, Value())}, warnings);
      default: return apply_function(term.text, std::move(arguments), warnings);
    }
  }

  [[nodiscard]] Result<Expr> column(std::span<const std::string> path) const {
    if (path.size() > 1 && path[0] == query_.table && !find_field(fields_, path[0])) path = path.subspan(1);
    const std::optional<size_t> position = find_field(fields_, path[0]);
    if (!position) return unknown_name("column", path[0], fields_);
    Expr value = expr::input(0, static_cast<uint32_t>(*position), fields_[*position]);
    for (const std::string& name : path.subspan(1)) {
      ERNE_ASSIGN(value, inside(value, name));
    }
    return value;
  }

  const Query& query_;
  Repetitions repetitions_{query_};
  const config::Node& source_;
  /// Of the last step.
  std::vector<Field> fields_;
  Diagnostics& diagnostics_;
  std::vector<Step> steps_;
};

}  // namespace

std::optional<std::vector<Step>> compile(const Query& query, const config::Node& source, std::span<const Field> input,
                                         Diagnostics& diagnostics) {
  // SeaTunnel explodes what the select list gives. A query that cannot be meant so has the order of Hive and Spark.
  const auto mistakes = [&](bool explodes_first) {
    Diagnostics unheard;
    Compiler(query, source, input, unheard).compile(explodes_first);
    return unheard.errors();
  };
  return Compiler(query, source, input, diagnostics).compile(!query.views.empty() && mistakes(true) < mistakes(false));
}

}  // namespace erne::sql
