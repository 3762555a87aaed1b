#include "base/regex.h"
#include "data/nested.h"
#include "sql/functions/function.h"
#include "transform/row/lowering.h"
#include "transform/row/plugins.h"

namespace erne {
namespace {

using expr::Cells;
using expr::Expr;

Expr text_column(std::string_view option, const std::string& name, const Setup& setup, const expr::Program& program) {
  const Expr column = row::named_column(name, setup.span_of(option), setup, program);
  return column ? sql::as_text(column) : nullptr;
}

std::optional<Regex> pattern_in(std::string_view option, const std::string& text, const Setup& setup) {
  Result<Regex> pattern = Regex::compile(text);
  if (!pattern) setup.fail(option, pattern.error());
  return pattern ? std::optional(std::move(*pattern)) : std::nullopt;
}

struct ReplaceOptions {
  std::string column;
  std::string pattern;
  std::string replacement;
  bool is_pattern = false;
  bool only_first = false;
};

std::optional<expr::Kernel> replacing(const ReplaceOptions& options, const Setup& setup) {
  if (!options.is_pattern) {
    setup.note_unused("replace_first", "it is for `is_regex = true`");
    return expr::strict_kernel([options](const Cells& cells) {
      return sql::replaced_text(cells, cells.text(0), options.pattern, options.replacement);
    });
  }
  const std::optional<Regex> pattern = pattern_in("pattern", options.pattern, setup);
  if (!pattern) return std::nullopt;
  const Result<Regex::Replacement> replacement = pattern->replacement(options.replacement);
  if (!replacement) {
    setup.fail("replacement", replacement.error());
    return std::nullopt;
  }
  return expr::strict_kernel(
      [pattern = *pattern, replacement = *replacement, only_first = options.only_first](const Cells& cells) {
        std::string& out = cells.scratch();
        Status done = pattern.replace(cells.text(0), replacement, only_first, expr::kMostValueBytes, out);
        return done ? cells.keep(out) : cells.fail(std::move(done.error()));
      });
}

void lower_replace(const ReplaceOptions& options, const Setup& setup, expr::Program& program) {
  const Expr text = text_column("replace_field", options.column, setup, program);
  const std::optional<expr::Kernel> kernel = replacing(options, setup);
  if (!text || !kernel) return;
  program.steps.emplace_back(expr::Step::copying(program.input->fields))
      .set(options.column,
           expr::placed(expr::apply("REPLACE", Kind::String, {text}, *kernel), setup.span_of("pattern")));
}

/// `cut` fills a value for each name, from the text or from null.
template <class Cut>
void add_pieces(std::string_view function, const Expr& text, std::span<const std::string> names, const Setup& setup,
                expr::Program& program, const Cut& cut) {
  std::vector<Field> fields;
  for (const std::string& name : names) {
    if (find_field(fields, name)) setup.fail("output_fields", error("duplicate", "two columns are called `{}`", name));
    fields.push_back({name, Kind::String});
  }
  if (names.empty()) setup.fail("output_fields", error("bad-value", "`output_fields` cannot be empty"));
  const Type type = Type::row(fields);
  const Expr pieces =
      expr::apply(std::string(function), type, {text}, expr::kernel_with_nulls([type, cut](const Cells& cells) {
                    std::vector<Value> values(type.fields().size());
                    Status done = cut(cells[0], values);
                    return done ? nest(type, values, cells.arena()) : cells.fail(std::move(done.error()));
                  }));
  row::add_fields_of({expr::placed(pieces, setup.block.span)}, program);
}

struct SplitOptions {
  std::string column;
  std::string separator;
  std::vector<std::string> names;
};

void lower_split(const SplitOptions& options, const Setup& setup, expr::Program& program) {
  const Expr text = text_column("split_field", options.column, setup, program);
  const std::optional<Regex> separator = pattern_in("separator", options.separator, setup);
  if (!text || !separator) return;
  if (options.separator == "|" || options.separator == ".") {
    setup.diagnostics.warn(
        error("bad-value", "`separator` is a regular expression, so this one matches at every character")
            .at(setup.span_of("separator"))
            .with_help(fmt::format("write \"[{}]\" for the sign itself", options.separator)));
  }
  add_pieces("SPLIT", text, options.names, setup, program,
             [separator = *separator](Value value, std::span<Value> out) -> Status {
               if (value.is_null()) return {};
               ERNE_ASSIGN(const std::vector<std::string_view> pieces, separator.split(value.text(), out.size()));
               std::ranges::transform(pieces, out.begin(), Value::of_text);
               return {};
             });
}

struct ExtractOptions {
  std::string column;
  std::string pattern;
  std::vector<std::string> names;
  std::vector<config::Node> defaults;
};

void lower_extract(const ExtractOptions& options, const Setup& setup, expr::Program& program) {
  const Expr text = text_column("source_field", options.column, setup, program);
  const std::optional<Regex> pattern = pattern_in("regex_pattern", options.pattern, setup);
  if (!text || !pattern) return;
  if (pattern->groups() != options.names.size())
    setup.fail("output_fields", error("bad-value", "the pattern has {}, and each needs one name here",
                                      counted(pattern->groups(), "group")));
  if (!options.defaults.empty() && options.defaults.size() != options.names.size())
    setup.fail("default_values", error("bad-value", "expected one value for each of `output_fields`"));
  std::vector<OwnedValue> defaults(options.names.size());
  for (size_t index = 0; index < std::min(defaults.size(), options.defaults.size()); ++index) {
    if (!options.defaults[index].is_null())
      defaults[index] = OwnedValue(Value::of_text(options.defaults[index].to_text()));
  }
  add_pieces("EXTRACT", text, options.names, setup, program,
             [pattern = *pattern, defaults](Value value, std::span<Value> out) {
               Regex::Search search(pattern, value.is_null() ? "" : value.text());
               const bool found = !value.is_null() && search.find();
               for (size_t index = 0; index < out.size(); ++index) {
                 if (found) out[index] = search.group(index + 1).transform(Value::of_text).value_or(Value());
                 if (!found) out[index] = defaults[index].get();
               }
               return search.status();
             });
}

}  // namespace

Plugin replace_transform() {
  Declaration<ReplaceOptions> declaration(Role::Transform, "Replace", "Replaces text in one column.");
  declaration.required("replace_field", &ReplaceOptions::column, "The column. It becomes a string.")
      .required("pattern", &ReplaceOptions::pattern, "What to look for.")
      .required("replacement", &ReplaceOptions::replacement,
                "What to put there. With `is_regex`, `$1` is the first group.")
      .optional("is_regex", &ReplaceOptions::is_pattern, "Whether `pattern` is a regular expression.")
      .optional("replace_first", &ReplaceOptions::only_first, "Whether only its first match is replaced.")
      .rejecting_rows()
      .example("replace_field = name\npattern = \" \"\nreplacement = \"_\"");
  return row::lowered_by(declaration, lower_replace);
}

Plugin split_transform() {
  Declaration<SplitOptions> declaration(Role::Transform, "Split", "Cuts one column into several of strings.");
  declaration.required("split_field", &SplitOptions::column, "The column.")
      .required("separator", &SplitOptions::separator, "A regular expression for what stands between the pieces.")
      .required("output_fields", &SplitOptions::names,
                "The new columns. The last takes the rest, and those without a piece are null.")
      .rejecting_rows()
      .example("split_field = name\nseparator = \" \"\noutput_fields = [first, last]");
  return row::lowered_by(declaration, lower_split);
}

Plugin regex_extract_transform() {
  Declaration<ExtractOptions> declaration(Role::Transform, "RegexExtract",
                                          "Makes columns of the groups of a pattern's first match.");
  declaration.required("source_field", &ExtractOptions::column, "The column.")
      .required("regex_pattern", &ExtractOptions::pattern, "The regular expression.")
      .required("output_fields", &ExtractOptions::names, "A new column for each group.")
      .optional("default_values", &ExtractOptions::defaults, "Their values where there is no match; null if not given.")
      .rejecting_rows()
      .example("source_field = name\nregex_pattern = \"(.)(.*)\"\noutput_fields = [initial, rest]");
  return row::lowered_by(declaration, lower_extract);
}

}  // namespace erne
