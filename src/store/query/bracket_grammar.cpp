#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"
#include "store/query/parse.h"
#include "store/query/syntax.h"

namespace erne::store {
namespace {

class BracketParser {
 public:
  BracketParser(std::string_view text, bool drops_absent) : in_(text), drops_absent_(drops_absent) {}

  Result<Query> parse(const ParseContext& context) {
    const std::string_view service = in_.name();
    if (service.empty()) return in_.expected("the name of a service");
    const Result<TypePtr> type = context.find_type(service);
    if (!type) return error("unknown-service", "{}", type.error().message).with_help(type.error().help);
    in_.use(*type);
    Query query{{*type}};
    ERNE_TRY(in_.expect("["));
    if (!in_.is_at("]")) {
      ERNE_ASSIGN(query.scan.filter, chain(Filter::Form::Any));
    }
    if (!in_.take("]")) return in_.expected("AND, OR or `]`");
    if (in_.take("<")) {
      ERNE_TRY(groups(query.shape.emplace<GroupQuery>()));
    } else {
      ERNE_TRY(outputs(query));
    }
    ERNE_TRY(in_.expect_end());
    return query;
  }

 private:
  enum class Test : uint8_t { Compare, In, Matches, Contains };
  struct Operator {
    Test test = Test::Compare;
    Comparison comparison = Comparison::Equal;
    bool negated = false;
  };

  template <class Item>
  Status list_until(std::string_view closing, Item item) {
    do {
      ERNE_TRY(in_.grow());
      ERNE_TRY(item());
    } while (in_.take(","));
    return in_.take(closing) ? Status() : in_.expected(fmt::format("`,` or `{}`", closing));
  }

  Status outputs(Query& query) {
    if (!in_.take("{")) return in_.expected("outputs such as {*}, or groups such as <@host>{count}");
    bool shows_all = false;
    std::vector<Attribute> columns;
    ERNE_TRY(list_until("}", [&]() -> Status {
      if (in_.take("*")) {
        shows_all = true;
        return {};
      }
      if (in_.take("@")) return in_.column().transform([&](Attribute column) { columns.push_back(std::move(column)); });
      if (!in_.opens_formula()) return in_.expected("`*`, @name or EXP{...}");
      return computed_output(query);
    }));
    if (!shows_all) query.shown.columns = std::move(columns);
    return {};
  }

  Status computed_output(Query& query) {
    const size_t start = in_.position();
    ERNE_ASSIGN(Formula formula, in_.formula());
    const std::string_view written = in_.text_since(start);
    const std::string label = in_.take_word("AS") ? std::string(in_.name())
                                                  : replace_all(trim(written.substr(0, written.size() - 1)), "@", "");
    if (label.empty()) return in_.expected("a name");
    if (std::ranges::contains(query.computed, label, [](const auto& output) { return output.first; }))
      return error("bad-value", "two expressions are called {}", quote(label)).at(in_.span_since(start));
    query.computed.emplace_back(label, std::move(formula));
    return {};
  }

  Status groups(GroupQuery& query) {
    Grouping& grouping = query.grouping;
    if (!in_.take(">")) {
      ERNE_TRY(list_until(">", [&]() -> Status {
        ERNE_TRY(in_.expect("@"));
        ERNE_ASSIGN(grouping.columns.emplace_back(), in_.column());
        return check_groupable(grouping.columns.back());
      }));
    }
    ERNE_TRY(in_.expect("{"));
    ERNE_TRY(list_until("}", [&] {
      const size_t start = in_.position();
      return in_.function().transform([&](const Function& function) {
        query.outputs.push_back(grouping.place_of(function));
        query.labels.emplace_back(in_.text_since(start));
      });
    }));
    if (!in_.take(".")) return {};
    ERNE_TRY(in_.expect("{"));
    return list_until("}", [&] { return sort_term(grouping, query.order.emplace_back()); });
  }

  Status sort_term(Grouping& grouping, GroupQuery::Order& term) {
    const size_t start = in_.position();
    term.is_function = !in_.take("@");
    if (term.is_function) {
      ERNE_ASSIGN(const Function function, in_.function());
      term.index = grouping.place_of(function);
    } else {
      ERNE_ASSIGN(const Attribute column, in_.column());
      term.index = std::ranges::find(grouping.columns, column) - grouping.columns.begin();
      if (term.index == grouping.columns.size())
        return error("bad-value", "groups cannot be sorted by {}, which they are not made by", column.title())
            .at(in_.span_since(start));
    }
    term.descending = in_.take_word("desc");
    return term.descending || in_.take_word("asc") ? Status() : in_.expected("asc or desc");
  }

  Result<Filter> chain(Filter::Form form) {
    Filter whole{form};
    do {
      ERNE_ASSIGN(whole.parts.emplace_back(), form == Filter::Form::Any ? chain(Filter::Form::All) : atom());
    } while (in_.take_word(form == Filter::Form::Any ? "OR" : "AND"));
    return whole.parts.size() == 1 ? std::move(whole.parts[0]) : std::move(whole);
  }

  Result<Filter> atom() {
    ERNE_TRY(in_.grow());
    const size_t start = in_.position();
    if (!in_.take("("))
      return condition().transform_error([&](Error cause) { return std::move(cause).at(in_.span_since(start)); });
    ERNE_TRY(in_.nest());
    ERNE_ASSIGN(Filter inner, chain(Filter::Form::Any));
    in_.unnest();
    if (!in_.take(")")) return in_.expected("AND, OR or `)`");
    return inner;
  }

  Result<Operator> read_operator() {
    if (in_.take("=~")) return Operator{Test::Matches};
    if (in_.take("!=~")) return Operator{.test = Test::Matches, .negated = true};
    std::optional<Comparison> comparison = in_.comparison();
    if (!comparison && in_.take_word("IS")) comparison = in_.take_word("NOT") ? Comparison::Unequal : Comparison::Equal;
    if (comparison) return Operator{Test::Compare, *comparison, comparison == Comparison::Unequal};
    const bool negated = in_.take_word("NOT");
    if (in_.take_word("IN")) return Operator{Test::In, negated ? Comparison::Unequal : Comparison::Equal, negated};
    if (in_.take_word("CONTAINS")) return Operator{.test = Test::Contains, .negated = negated};
    return in_.expected("one of = != < <= > >= =~ !=~ IN CONTAINS IS NOT");
  }

  Result<std::vector<std::string>> literals(Test test) {
    std::vector<std::string> all;
    if (test == Test::In) ERNE_TRY(in_.expect("("));
    if (test == Test::In && in_.take(")")) return all;
    do {
      ERNE_ASSIGN(all.emplace_back(), in_.literal());
    } while (test == Test::In && in_.take(","));
    if (test == Test::In) ERNE_TRY(in_.expect(")"));
    return all;
  }

  static Result<Formula> constant(std::string_view text) {
    return parse_value({"EXP", Attribute::Place::Field, FieldType::Double}, text)
        .transform([](const OwnedValue& value) { return Formula{.number = value.get().real()}; })
        .transform_error([&](const Error& /*cause*/) { return error("bad-value", "{} is not a number", quote(text)); });
  }

  Result<Filter> condition() {
    std::optional<Attribute> column;
    Formula left;
    if (in_.take("@")) {
      ERNE_ASSIGN(column, in_.column());
    } else if (const std::optional<std::string> digits = in_.number()) {
      ERNE_ASSIGN(left, constant(*digits));
    } else {
      if (!in_.opens_formula()) return in_.expected("a condition such as @host=\"web-1\"");
      ERNE_ASSIGN(left, in_.formula());
    }
    ERNE_ASSIGN(const Operator op, read_operator());
    if (in_.take_word("NULL")) {
      if (op.test != Test::Compare || op.comparison > Comparison::Unequal)
        return error("bad-value", "NULL goes only with =, !=, IS and IS NOT");
      if (column) return Filter{.form = Filter::Form::Absent, .column = *column, .negated = op.negated};
      return Filter{.form = Filter::Form::Undefined, .sides = {left}, .negated = op.negated};
    }
    if (op.test == Test::Compare && in_.opens_formula()) {
      ERNE_ASSIGN(const Formula right, in_.formula());
      ERNE_ASSIGN(const Formula compared, column ? formula_of(*column) : left);
      return Filter{.form = Filter::Form::Computed, .comparison = op.comparison, .sides = {compared, right}};
    }
    ERNE_ASSIGN(const std::vector<std::string> values, literals(op.test));
    return column ? column_test(*column, op, values) : formula_test(left, op, values);
  }

  Result<Filter> column_test(const Attribute& column, Operator op, std::span<const std::string> values) const {
    ERNE_ASSIGN(Filter test, op.test == Test::Matches              ? Filter::matching(column, values[0])
                             : op.test == Test::Contains           ? Filter::containing(column, values[0])
                             : op.comparison > Comparison::Unequal ? Filter::ordered(column, op.comparison, values[0])
                                                                   : Filter::among(column, values));
    test.negated = op.negated;
    test.admits_absent = !drops_absent_ && (!column.is_tag() || test.form != Filter::Form::In || op.negated);
    return test;
  }

  Result<Filter> formula_test(const Formula& left, Operator op, std::span<const std::string> values) {
    if (op.test > Test::In) return error("bad-value", "an expression is a number, and cannot be searched");
    Filter whole{op.negated ? Filter::Form::All : Filter::Form::Any};
    if (op.negated) whole.parts.push_back({.form = Filter::Form::Undefined, .sides = {left}, .negated = true});
    for (const std::string& value : values) {
      ERNE_TRY(in_.grow());
      ERNE_ASSIGN(const Formula right, constant(value));
      whole.parts.push_back({.form = Filter::Form::Computed, .comparison = op.comparison, .sides = {left, right}});
    }
    return whole;
  }

  Syntax in_;
  bool drops_absent_;
};

/// Eagle's clients send every parameter with every query, so those that do not apply are only checked.
Status read_bracket_groups(QueryString& parameters, const Scan& scan, GroupQuery& groups) {
  ERNE_TRY(parameters.take_number("pageSize", 1, 1, INT64_MAX));
  parameters.take("startRowkey");
  ERNE_TRY(read_series(parameters, scan, groups));
  ERNE_ASSIGN(groups.is_tree, parameters.take_flag("treeAgg", false));
  if (groups.is_tree && (groups.grouping.interval > 0 || !groups.order.empty() || groups.top > 0))
    return error("bad-value", "`treeAgg` goes neither with `timeSeries`, nor with `top`, nor with a sort");
  return {};
}

}  // namespace

Result<Plan> parse_bracket_query(QueryString& parameters, const ParseContext& context, bool deletes) {
  const std::optional<std::string> text = parameters.take("query");
  if (!text)
    return error("missing-option", "`query` is missing")
        .with_help("write query=Service[@tag=\"value\"]{*}, URL-encoded");
  ERNE_ASSIGN(const bool drops_absent, parameters.take_flag("filterIfMissing", false));
  Plan plan;
  ERNE_ASSIGN(plan.parts.emplace_back(), BracketParser(*text, drops_absent).parse(context));
  Query& query = plan.parts[0];
  ERNE_TRY(read_range(parameters, context.now, query.scan));
  ERNE_ASSIGN(query.shown.verbose, parameters.take_flag("verbose", true));
  parameters.take("parallel");
  if (auto* groups = std::get_if<GroupQuery>(&query.shape)) {
    if (deletes) return error("bad-value", "only a list query can say what to delete").with_help("end it with {*}");
    ERNE_TRY(read_bracket_groups(parameters, query.scan, *groups));
  } else {
    ERNE_TRY(read_page(parameters, *query.scan.type, deletes, std::get<ListQuery>(query.shape)));
    GroupQuery idle;
    ERNE_TRY(read_bracket_groups(parameters, query.scan, idle));
    if (idle.is_tree || idle.grouping.interval > 0 || idle.top > 0)
      return error("bad-value", "`timeSeries`, `treeAgg` and `top` are for an aggregate query")
          .with_help("write one such as Service[]<@host>{count}, or limit a list with `pageSize`");
  }
  ERNE_TRY(parameters.finish());
  return plan;
}

}  // namespace erne::store
