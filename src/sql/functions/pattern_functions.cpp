#include "base/regex.h"
#include "base/unicode.h"
#include "data/nested.h"
#include "sql/functions/function.h"

namespace erne::sql {
namespace {

template <size_t kFlags>
Result<Regex> pattern_of(const Cells& cells) {
  return Regex::compile(cells.size() > 1 ? cells.text(1) : "", cells.size() > kFlags ? cells.text(kFlags) : "");
}

/// NULL stands for no flags.
void allow_null_flags(Call& call, size_t index) {
  if (index < call.arguments.size() && call.arguments[index]->op == expr::Op::Constant &&
      call.arguments[index]->constant.is_null())
    call.arguments[index] = expr::constant(Kind::String, Value::of_text(""));
}

Value unless_given_up(const Regex::Search& search, const Cells& cells, Value result) {
  Status status = search.status();
  return status ? result : cells.fail(std::move(status.error()));
}

Result<Expr> regexp_like(Call& call) {
  allow_null_flags(call, 2);
  return call.prepared(Kind::Boolean, {1, 2}, pattern_of<2>, [](const Regex& regex, const Cells& cells) {
    Regex::Search search(regex, cells.text(0));
    const bool found = search.find();
    return unless_given_up(search, cells, Value::of_bool(found));
  });
}

Result<Expr> regexp_replace(Call& call) {
  using Rewrite = std::pair<Regex, Regex::Replacement>;
  allow_null_flags(call, 3);
  const auto prepare = [](const Cells& cells) -> Result<Rewrite> {
    ERNE_ASSIGN(const Regex regex, pattern_of<3>(cells));
    ERNE_ASSIGN(Regex::Replacement replacement, regex.replacement(cells.text(2)));
    return Rewrite(regex, std::move(replacement));
  };
  return call.prepared(Kind::String, {1, 2, 3}, prepare, [](const Rewrite& rewrite, const Cells& cells) {
    std::string& out = cells.scratch();
    Status done = rewrite.first.replace(cells.text(0), rewrite.second, false, expr::kMostValueBytes, out);
    return done ? cells.keep(out) : cells.fail(std::move(done.error()));
  });
}

Result<Expr> regexp_substr(Call& call) {
  allow_null_flags(call, 4);
  return call.prepared(Kind::String, {1, 4}, pattern_of<4>, [](const Regex& regex, const Cells& cells) {
    const auto number = [&](size_t index, int64_t least) {
      return static_cast<size_t>(cells.size() > index ? std::max(cells.whole(index), least) : least);
    };
    if (number(5, 0) > regex.groups()) return cells.fail(error("bad-row", "the pattern has no group {}", number(5, 0)));
    Regex::Search search(regex, cells.text(0), utf16_offset(cells.text(0), number(2, 1) - 1));
    for (size_t left = number(3, 1); left > 0; --left) {
      if (!search.find()) return unless_given_up(search, cells, Value());
    }
    return search.group(number(5, 0)).transform(Value::of_text).value_or(Value());
  });
}

Result<Expr> split_to_array(Call& call) {
  const Type type = Type::array(Kind::String);
  return call.prepared(type, {1}, pattern_of<2>, [type](const Regex& regex, const Cells& cells) {
    if (cells.text(0).empty()) return Value();
    Result<std::vector<std::string_view>> pieces = regex.split(cells.text(0), std::nullopt);
    if (!pieces) return cells.fail(std::move(pieces.error()));
    std::vector<Value> values(pieces->size());
    std::ranges::transform(*pieces, values.begin(), Value::of_text);
    return nest(type, values, cells.arena());
  });
}

}  // namespace

std::vector<Function> pattern_functions() {
  return {
      {"REGEXP_LIKE",
       "text s, text pattern[, text flags]",
       "Whether the pattern is found anywhere. The flag `i` ignores case and `c` heeds it, `n` lets a dot match a line "
       "break, and `m` makes `^` and `$` match at one.",
       {{"REGEXP_LIKE('Erne', '^e', 'i')", "true"}, {R"(REGEXP_LIKE('aa', '(\p{Alpha})\1'))", "true"}},
       regexp_like},
      {"REGEXP_REPLACE",
       "text s, text pattern, text new[, text flags]",
       "Replaces every match. `$1` is its first group.",
       {{R"(REGEXP_REPLACE('2031-05', '(\d+)-(\d+)', '$2/$1'))", "05/2031"},
        {R"(REGEXP_REPLACE('5551234', '\d(?=\d{3})', '*'))", "****234"}},
       regexp_replace},
      {"REGEXP_SUBSTR",
       "text s, text pattern[, whole from[, whole occurrence[, text flags[, whole group]]]]",
       "A match, or one of its groups, or null.",
       {{R"(REGEXP_SUBSTR('a1b22', '\d+'))", "1"}, {R"(REGEXP_SUBSTR('a1b22', '(\w)(\d+)', 1, 2, NULL, 1))", "b"}},
       regexp_substr},
      {"SPLIT",
       "text s[, text pattern]",
       "An array of the pieces, without empty ones at its end. It is null for an empty string.",
       {{"SPLIT('a,,b,,', ',')", R"(["a","","b"])"}, {"SPLIT('ab', '')", R"(["a","b"])"}},
       split_to_array},
  };
}

}  // namespace erne::sql
