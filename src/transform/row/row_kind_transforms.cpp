#include "base/text.h"
#include "expr/kernel.h"
#include "transform/row/lowering.h"
#include "transform/row/plugins.h"

namespace erne {
namespace {

expr::Expr text_constant(std::string_view text) { return expr::constant(Kind::String, Value::of_text(text)); }

void add_new_column(expr::Step& step, const std::string& name, const expr::Expr& value, const Span& place,
                    const Setup& setup) {
  if (find_field(step.fields(), name))
    setup.diagnostics.fail(error("duplicate", "there is a column `{}` already", name).at(place));
  step.set(name, value);
}

struct KindFilterOptions {
  std::vector<config::Node> included;
  std::vector<config::Node> excluded;
};

void lower_kind_filter(const KindFilterOptions& options, const Setup& setup, expr::Program& program) {
  row::expect_either(setup, "include_kinds", "exclude_kinds");
  const bool includes = setup.has("include_kinds");
  const Option option{.name = includes ? "include_kinds" : "exclude_kinds",
                      .choices = {kRowKindNames.begin(), kRowKindNames.end()}};
  std::vector<expr::Expr> tests;
  for (const config::Node& name : includes ? options.included : options.excluded) {
    if (const Result<size_t> kind = read_choice(option, name); setup.diagnostics.accept(kind))
      tests.push_back(expr::compare(expr::Op::Equal, expr::row_kind_input(program.input->fields),
                                    text_constant(kShortRowKindNames[*kind])));
  }
  const expr::Expr named = expr::any_of(std::move(tests));
  program.steps.emplace_back(expr::Step::copying(program.input->fields)).condition =
      includes ? named : expr::negate(named);
}

struct ExtractorOptions {
  enum class Spelling : uint8_t { Short, Full };

  std::string name = "row_kind";
  Spelling spelling = Spelling::Short;
};

void lower_extractor(const ExtractorOptions& options, const Setup& setup, expr::Program& program) {
  expr::Expr kind = expr::row_kind_input(program.input->fields);
  if (options.spelling == ExtractorOptions::Spelling::Full) {
    kind = expr::apply(
        "FULL_NAME", Kind::String, {kind}, expr::strict_kernel([](const expr::Cells& cells) {
          return Value::of_text(
              kRowKindNames[std::ranges::find(kShortRowKindNames, cells.text(0)) - kShortRowKindNames.begin()]);
        }));
  }
  add_new_column(program.steps.emplace_back(expr::Step::copying(program.input->fields)), options.name, kind,
                 setup.span_of("custom_field_name"), setup);
  program.clears_kinds = true;
}

struct MetadataOptions {
  config::Node pairs;
};

void lower_metadata(const MetadataOptions& options, const Setup& setup, expr::Program& program) {
  const Table& table = *program.input;
  std::map<std::string, expr::Expr> facts{
      {"Database", table.database().empty() ? expr::constant(Kind::String, Value()) : text_constant(table.database())},
      {"Table", text_constant(table.name())},
      {"RowKind", expr::row_kind_input(table.fields)}};
  if (table.has_event_times) {
    facts["EventTime"] = expr::event_time_input(table.fields);
    const auto delay = [](const expr::Cells& cells) { return Value::of_integer(cells.now() / 1000 - cells.whole(0)); };
    facts["Delay"] = expr::apply("DELAY", Kind::BigInt, {facts["EventTime"]}, expr::strict_kernel(delay), false);
  }
  expr::Step& step = program.steps.emplace_back(expr::Step::copying(table.fields));
  for (const config::Member& pair : row::pairs_in(options.pairs, setup)) {
    if (const auto found = facts.find(pair.key); found != facts.end()) {
      add_new_column(step, pair.value.to_text(), found->second, pair.value.span, setup);
    } else {
      std::vector<std::string> names;
      for (const auto& fact : facts) names.push_back(fact.first);
      setup.diagnostics.fail(error("bad-value", "the source of these rows gives no `{}`", pair.key)
                                 .at(pair.key_span)
                                 .with_help(suggest(pair.key, names)));
    }
  }
}

}  // namespace

Plugin filter_row_kind_transform() {
  Declaration<KindFilterOptions> declaration(Role::Transform, "FilterRowKind", "Picks rows by their kind.");
  declaration
      .optional("include_kinds", &KindFilterOptions::included,
                "The kinds to keep: INSERT, UPDATE_BEFORE, UPDATE_AFTER or DELETE.")
      .optional("exclude_kinds", &KindFilterOptions::excluded, "Or else the kinds to filter out.")
      .example("exclude_kinds = [UPDATE_BEFORE, DELETE]");
  return row::lowered_by(declaration, lower_kind_filter);
}

Plugin row_kind_extractor_transform() {
  Declaration<ExtractorOptions> declaration(Role::Transform, "RowKindExtractor",
                                            "Puts each row's kind in a column, and makes the row an insert.");
  declaration.optional("custom_field_name", &ExtractorOptions::name, "The new column.")
      .choice("transform_type", &ExtractorOptions::spelling, {"SHORT", "FULL"},
              "`+I`, `-U`, `+U` and `-D`, or `INSERT` and the like.")
      .example("transform_type = FULL");
  return row::lowered_by(declaration, lower_extractor);
}

Plugin metadata_transform() {
  Declaration<MetadataOptions> declaration(Role::Transform, "Metadata", "Adds facts about each row as columns.");
  declaration
      .required("metadata_fields", &MetadataOptions::pairs,
                "`{ Fact = new_column }`, for the facts `Database`, `Table` and `RowKind`, and from Kafka and change "
                "capture `EventTime` and `Delay` in milliseconds.")
      .example("metadata_fields { Table = origin }");
  return row::lowered_by(declaration, lower_metadata);
}

}  // namespace erne
