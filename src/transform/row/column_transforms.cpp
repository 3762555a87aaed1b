#include "transform/row/lowering.h"
#include "transform/row/plugins.h"

namespace erne {
namespace {

using expr::Program;
using expr::Step;

struct FilterOptions {
  std::optional<std::vector<std::string>> included;
  std::vector<std::string> excluded;
};

void lower_filter(const FilterOptions& options, const Setup& setup, Program& program) {
  const std::string_view including = setup.has("fields") ? "fields" : "include_fields";
  row::expect_either(setup, including, "exclude_fields");
  const std::vector<Field>& fields = program.input->fields;
  const std::vector<size_t> named = setup.columns(options.included ? including : "exclude_fields",
                                                  options.included.value_or(options.excluded), fields);
  const Step all = Step::copying(fields);
  Step& step = program.steps.emplace_back();
  for (const size_t column : options.included ? named : std::vector<size_t>())
    step.outputs.push_back(all.outputs[column]);
  for (size_t column = 0; column < fields.size() && !options.included; ++column) {
    if (!std::ranges::contains(named, column)) step.outputs.push_back(all.outputs[column]);
  }
}

/// With all that the schema says of the column.
void add_copy(Step& step, const expr::Expr& column, const std::string& name, const Program& program) {
  if (!column) return;
  Field& field = step.outputs[step.set(name, column)].field;
  field = program.input->fields[column->index];
  field.name = name;
}

struct MapperOptions {
  config::Node pairs;
};

void lower_mapper(const MapperOptions& options, const Setup& setup, Program& program) {
  Step& step = program.steps.emplace_back();
  for (const config::Member& pair : row::pairs_in(options.pairs, setup)) {
    if (find_field(step.fields(), pair.value.to_text()))
      setup.diagnostics.fail(
          error("duplicate", "two columns are called `{}`", pair.value.to_text()).at(pair.value.span));
    add_copy(step, row::named_column(pair.key, pair.key_span, setup, program), pair.value.to_text(), program);
  }
}

struct CopyOptions {
  std::optional<config::Node> pairs;
  std::string source;
  std::string destination;
};

void lower_copy(const CopyOptions& options, const Setup& setup, Program& program) {
  row::expect_either(setup, "fields", "src_field");
  row::expect_either(setup, "fields", "dest_field");
  Step& step = program.steps.emplace_back(Step::copying(program.input->fields));
  if (setup.has("src_field"))
    add_copy(step, row::named_column(options.source, setup.span_of("src_field"), setup, program), options.destination,
             program);
  for (const config::Member& pair :
       options.pairs ? row::pairs_in(*options.pairs, setup) : std::span<const config::Member>())
    add_copy(step, row::named_column(pair.value.to_text(), pair.value.span, setup, program), pair.key, program);
}

}  // namespace

Plugin filter_transform() {
  Declaration<FilterOptions> declaration(Role::Transform, "Filter", "Picks columns. Sql picks rows.");
  declaration.optional("include_fields", &FilterOptions::included, "The columns to keep, in this order.")
      .formerly("fields")
      .optional("exclude_fields", &FilterOptions::excluded, "Or else the columns to leave out.")
      .example("include_fields = [name]");
  return row::lowered_by(declaration, lower_filter);
}

Plugin field_mapper_transform() {
  Declaration<MapperOptions> declaration(Role::Transform, "FieldMapper", "Picks columns, and orders and renames them.");
  declaration.required("field_mapper", &MapperOptions::pairs, "`{ old = new }` for each column that stays.")
      .example("field_mapper { age = years, name = name }");
  return row::lowered_by(declaration, lower_mapper);
}

Plugin copy_transform() {
  Declaration<CopyOptions> declaration(Role::Transform, "Copy", "Adds copies of columns.");
  declaration.optional("fields", &CopyOptions::pairs, "`{ new = existing }` for each copy.")
      .optional("src_field", &CopyOptions::source, "Or else the one column to copy.")
      .optional("dest_field", &CopyOptions::destination, "The name of that copy.")
      .example("fields { nickname = name }");
  return row::lowered_by(declaration, lower_copy);
}

}  // namespace erne
