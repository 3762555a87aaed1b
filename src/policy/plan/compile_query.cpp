#include <algorithm>

#include "base/text.h"
#include "policy/functions/types.h"
#include "policy/plan/compile.h"

namespace erne::policy {
namespace {

using Action = syntax::Action::Form;

/// Returns whether all values are known.
bool compile_items(const syntax::Select& written, Scope scope, SelectPlan& plan, Catalog& catalog) {
  absl::flat_hash_set<std::string> names;
  const auto add = [&](const syntax::Name& name, Expr value) {
    if (!names.insert(name.text).second)
      value = catalog.fail(name.span, error("duplicate", "two attributes would be called `{}`", name.text)
                                          .with_help("list the attributes, and rename one with `as`"));
    plan.fields.push_back({name.text, value ? value->type : Type()});
    plan.values.push_back(std::move(value));
  };
  scope.aggregates = &plan.aggregates;
  for (const syntax::Item& item : written.items) add(item.name, bind_value(item.value, scope, catalog));
  for (const Participant& source : scope.participants) {
    if (!written.items.empty() || source.rank == Participant::kQualifiedOnly) continue;
    for (size_t index = 0; index < source.fields.size(); ++index)
      add({source.fields[index].name, written.span}, source.attribute(index));
  }
  return !std::ranges::contains(plan.values, nullptr);
}

/// A column that was only selected becomes the type that a definition gives it.
Expr fit(const Expr& value, const Type& type) {
  return value->type == type ? value : operand_type(value->type) == type ? as_operand(value) : nullptr;
}

/// Done before `having` and the action are bound, since they see the types that come out.
void adopt_target_types(SelectPlan& select, const syntax::Action& action, const Catalog& catalog) {
  const std::optional<size_t> target = catalog.find(action.target.text);
  for (size_t index = 0; target && index < select.fields.size(); ++index) {
    const std::vector<Field>& fields = catalog.plan.streams[*target].fields;
    const std::optional<size_t> same_name = find_field(fields, select.fields[index].name);
    if (Expr fitted = same_name ? fit(select.values[index], fields[*same_name].type) : nullptr) {
      select.fields[index].type = fitted->type;
      select.values[index] = std::move(fitted);
    }
  }
}

bool compile_select(const syntax::Query& query, const Scope& input, SelectPlan& plan, Catalog& catalog) {
  const syntax::Select& written = query.select;
  for (const syntax::Expression& group : written.groups) plan.groups.push_back(bind_value(group, input, catalog));
  if (!compile_items(written, input, plan, catalog)) return false;
  adopt_target_types(plan, query.action, catalog);

  Scope output{.participants = {{.fields = plan.fields, .slot = kOutput}},
               .advice = "only selected attributes count here; add it to `select`"};
  for (const syntax::Ordering& key : written.order) {
    plan.order.push_back({bind_operand(key.value, output, catalog), key.descending});
    if (plan.order.back().value && plan.order.back().value->type.is_nested())
      catalog.fail(key.value.span, error("type-mismatch", "nested values have no order"));
  }
  for (const Participant& source : input.participants)
    output.participants.emplace_back(source).rank = Participant::kQualifiedOnly;
  output.aggregates = &plan.aggregates;
  output.of_arguments = &input;
  Used tested(plan.values.size());
  output.participants[0].used = &tested;
  if (written.having) plan.having = bind_condition(*written.having, output, catalog);
  for (uint32_t index = 0; index < tested.size(); ++index)
    (tested[index] != 0 ? plan.tested_values : plan.other_values).push_back(index);
  plan.offset = written.offset;
  plan.limit = written.limit.value_or(INT64_MAX);
  return true;
}

void check_rows(const SelectPlan& select, const StreamPlan& target, const Span& span, Catalog& catalog) {
  if (select.fields == target.fields) return;
  catalog.fail(span, error("type-mismatch", "`{}` has {}, and this query gives {}", target.name,
                           describe_attributes(target.fields), describe_attributes(select.fields))
                         .with_help("names, types and their order must agree; use `as` and `convert`"));
}

void compile_insert(const syntax::Name& name, QueryPlan& plan, bool lags, Catalog& catalog) {
  if (name.text.starts_with('#') && !catalog.partition)
    catalog.fail(name.span, error("bad-output", "a name that starts with `#` belongs inside a partition"));
  const std::optional<size_t> existing = catalog.find(name.text);
  plan.action.target = existing ? *existing : catalog.add({.name = name.text, .fields = plan.select.fields});
  StreamPlan& target = catalog.plan.streams[plan.action.target];
  if (target.form == StreamPlan::Form::Trigger)
    catalog.fail(name.span, error("bad-output", "a trigger takes no events"));
  check_rows(plan.select, target, name.span, catalog);
  target.is_written = true;
  target.lags = target.lags || lags;
}

void compile_assignments(const syntax::Action& written, const Scope& scope, ActionPlan& plan, Catalog& catalog) {
  const Participant& event = scope.participants[0];
  const Participant& table = scope.participants[1];
  plan.assignments.resize(table.fields.size());
  const auto assign = [&](size_t index, const Expr& value, const Span& span) {
    plan.assignments[index] = fit(value, table.fields[index].type);
    if (plan.assignments[index]) return;
    catalog.fail(span, error("type-mismatch", "`{}.{}` is {}, and this value is {}", table.stream,
                             table.fields[index].name, type_name(table.fields[index].type), type_name(value->type))
                           .with_help("use `convert`"));
  };
  for (const syntax::Action::Assignment& assignment : written.assignments) {
    const Expr target = bind_value(assignment.target, {{table}}, catalog);
    const Expr value = bind_value(assignment.value, scope, catalog);
    if (target && value) assign(target->index, value, assignment.value.span);
  }
  for (size_t index = 0; written.assignments.empty() && index < event.fields.size(); ++index) {
    if (const std::optional<size_t> same_name = find_field(table.fields, event.fields[index].name))
      assign(*same_name, event.attribute(index), written.target.span);
  }
}

void compile_change(const syntax::Action& written, const Scope& input, QueryPlan& plan, Catalog& catalog) {
  const std::optional<size_t> table = catalog.require_table(written.target);
  if (!table || !written.condition) return;
  Scope scope{{{.stream = input.participants[0].stream, .fields = plan.select.fields},
               participant(catalog, *table, std::nullopt, nullptr, kPartner)}};
  if (scope.participants[0].stream == scope.participants[1].stream) scope.participants[0].stream.clear();
  scope.participants[1].rank = 1;
  plan.action.target = *table;
  plan.action.search = catalog.search(*table, kPartner, bind_condition(*written.condition, scope, catalog));
  if (written.form != Action::Delete) compile_assignments(written, scope, plan.action, catalog);
  if (written.form == Action::UpdateOrInsert)
    check_rows(plan.select, catalog.plan.streams[*table], written.target.span, catalog);
}

/// The commonest stateful query needs nothing of an expired row but its share in the aggregates.
void plan_ledger(QueryPlan& plan) {
  auto* source = std::get_if<SourcePlan>(&plan.input);
  if (source == nullptr || !source->window || source->later_filter || source->window->length == 0) return;
  const bool slides =
      source->window->form == WindowPlan::Form::Sliding || source->window->form == WindowPlan::Form::External;
  const bool shows_expired =
      plan.select.kinds.expired || (plan.rate && plan.rate->form == syntax::Rate::Form::Snapshot);
  const bool needs_text = std::ranges::any_of(plan.select.aggregates, takes_any_value, &AggregatePlan::form);
  plan.select.keeps_ledger = slides && !plan.select.aggregates.empty() && !shows_expired && !needs_text;
  source->window->holds_rows = !plan.select.keeps_ledger;
}

std::optional<Offer> compile_any_input(const syntax::Query& written, QueryPlan& plan, Catalog& catalog) {
  if (const auto* join = std::get_if<syntax::Join>(&written.input))
    return compile_input(*join, plan.input.emplace<JoinPlan>(), catalog);
  if (const auto* pattern = std::get_if<syntax::Pattern>(&written.input))
    return compile_input(*pattern, plan.input.emplace<PatternPlan>(), catalog);
  return compile_input(std::get<syntax::Source>(written.input), plan.input.emplace<SourcePlan>(), catalog);
}

}  // namespace

void compile_query(const syntax::Query& written, std::string name, Catalog& catalog) {
  QueryPlan plan{.name = std::move(name),
                 .select = {.kinds = written.action.kinds},
                 .rate = written.rate,
                 .action = {written.action.form, catalog.plan.queries.size()},
                 .partition = catalog.partition};
  catalog.take_dependencies_hash();
  const std::optional<Offer> offer = compile_any_input(written, plan, catalog);
  if (!offer || !compile_select(written, offer->scope, plan.select, catalog)) {
    catalog.give_up_on(written.action.target.text);
    return;
  }
  plan.select.removal = offer->removal;
  plan_ledger(plan);
  if (written.action.form == Action::Insert) {
    compile_insert(written.action.target, plan, offer->lags || written.rate, catalog);
  } else {
    compile_change(written.action, offer->scope, plan, catalog);
  }
  if (catalog.with_causes && std::holds_alternative<PatternPlan>(plan.input)) {
    plan.action.has_causes = true;
    plan.select.other_values.push_back(static_cast<uint32_t>(plan.select.values.size()));
    plan.select.values.push_back(expr::call(
        "causes", Kind::String, {expr::input(kPartner, 0, {"causes", Kind::BigInt})},
        [](std::span<const Value> address, const expr::Frame& frame) {
          const auto* causes = std::bit_cast<const Causes*>(address[0].integer());
          return causes != nullptr ? Value::of_text(frame.arena->copy(causes->to_json(causes->events))) : Value();
        }));
  }
  for (const SourcePlan* source : plan.sources()) {
    Used& used = catalog.plan.streams[source->stream].used;
    std::ranges::transform(used, source->used, used.begin(), std::logical_or());
  }
  plan.hash = stable_hash(fmt::format("{} {} {} {} {}", plan.action.has_causes, plan.name, written.hash,
                                      catalog.take_dependencies_hash(), describe_fields(plan.select.fields)));
  catalog.plan.queries.push_back(std::move(plan));
}

std::vector<const SourcePlan*> QueryPlan::sources() const {
  if (const auto* only = std::get_if<SourcePlan>(&input)) return {only};
  if (const auto* join = std::get_if<JoinPlan>(&input)) return {&join->sides[0].source, &join->sides[1].source};
  std::vector<const SourcePlan*> all;
  for (const PatternPlan::Leaf& leaf : std::get<PatternPlan>(input).leaves) all.push_back(&leaf.source);
  return all;
}

}  // namespace erne::policy
