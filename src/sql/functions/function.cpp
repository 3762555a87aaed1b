#include "sql/functions/function.h"

#include <algorithm>

namespace erne::sql {
namespace {

Result<Expr> fit_argument(std::string_view kind, const Expr& argument) {
  const Type& type = argument->type;
  const bool is_null = is_null_literal(argument);
  if (kind == "any" || (kind == "array" && type.kind() == Kind::Array)) return argument;
  if (kind == "text" && (is_null || type.kind() == Kind::String)) return cast_to(argument, Kind::String);
  if (kind == "condition" && (is_null || type.kind() == Kind::Boolean)) return cast_to(argument, Kind::Boolean);
  if (kind == "moment" && (is_null || type.is_temporal()))
    return is_null ? cast_to(argument, Kind::Timestamp) : argument;
  if (is_null || type.is_number()) {
    if (kind == "real") return cast_to(argument, Kind::Double);
    if (kind == "whole") return type.is_integer() ? argument : cast_to(argument, Kind::BigInt);
    if (kind == "number") return is_null ? cast_to(argument, Kind::Int) : argument;
  }
  const std::string_view wanted = kind == "text"        ? "a string"
                                  : kind == "moment"    ? "a date, a time or a timestamp"
                                  : kind == "condition" ? "a condition"
                                  : kind == "array"     ? "an array"
                                                        : "a number";
  return error("type-mismatch", "must be {}, and it is {}", wanted, type.name())
      .with_help(kind == "moment" ? "CAST or PARSEDATETIME makes one of a string" : "CAST changes a type");
}

Status fit_arguments(const Function& function, Call& call) {
  const std::string plain = replace_all(replace_all(replace_all(function.parameters, "[", ""), "]", ""), "...", "");
  const std::vector<std::string_view> parameters = plain.empty() ? std::vector<std::string_view>() : split(plain, ", ");
  const size_t count = call.arguments.size();
  if (count + std::ranges::count(function.parameters, '[') < parameters.size() ||
      (count > parameters.size() && !function.parameters.contains("...")))
    return error("bad-arguments", "{} takes ({}), and is given {}", call.name, function.parameters,
                 counted(count, "argument"));
  for (size_t index = 0; index < count; ++index) {
    const std::vector<std::string_view> words = split(parameters[std::min(index, parameters.size() - 1)], " ");
    Result<Expr> fitted = fit_argument(words[0], call.arguments[index]);
    if (!fitted) fitted.error().message = fmt::format("`{}` of {} {}", words[1], call.name, fitted.error().message);
    ERNE_ASSIGN(call.arguments[index], std::move(fitted));
  }
  return {};
}

}  // namespace

Result<std::string_view> Call::constant(size_t index, std::string_view what) const {
  if (arguments[index]->op != expr::Op::Constant || arguments[index]->constant.is_null())
    return error("bad-arguments", "the {} of {} must be a constant", what, name);
  return arguments[index]->constant.text();
}

std::span<const FunctionFamily> function_families() {
  static const std::vector<FunctionFamily> kFamilies{{"Arithmetic", true, arithmetic_operators()},
                                                     {"Conditions", true, condition_operators()},
                                                     {"Conversions", true, conversion_operators()},
                                                     {"Text", false, text_functions()},
                                                     {"Patterns", false, pattern_functions()},
                                                     {"Codes", false, code_functions()},
                                                     {"Numbers", false, number_functions()},
                                                     {"Dates and times", false, time_functions()},
                                                     {"Nulls, choices and containers", false, general_functions()},
                                                     {"Vectors", false, vector_functions()}};
  return kFamilies;
}

Result<Expr> apply_function(std::string_view name, std::vector<Expr> arguments, std::vector<Error>& warnings) {
  static const auto kByName = [] {
    std::map<std::string, const Function*> all;
    for (const FunctionFamily& family : function_families()) {
      for (const Function& function : family.functions) {
        for (const std::string_view known : split(function.names, ", ")) all.emplace(known, &function);
      }
    }
    return all;
  }();
  Call call{to_upper(name), std::move(arguments), warnings};
  if (const auto found = kByName.find(call.name); found != kByName.end()) {
    ERNE_TRY(fit_arguments(*found->second, call));
    return found->second->bind(call);
  }
  if (std::ranges::contains(split("COUNT SUM AVG MIN MAX", " "), call.name)) {
    return error("unsupported", "Sql takes one row at a time, so it has no {}", call.name)
        .with_help("the Policy transform has windows and aggregates");
  }
  std::vector<std::string> names;
  for (const auto& known : kByName) names.push_back(known.first);
  return error("unknown-function", "there is no function `{}`", name)
      .with_help("`erne describe functions` lists them")
      .with_help(did_you_mean(call.name, names));
}

}  // namespace erne::sql
