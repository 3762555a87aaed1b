#include "base/regex.h"
#include "base/unicode.h"
#include "transform/row/lowering.h"
#include "transform/row/plugins.h"

namespace erne {
namespace {

struct RenameOptions {
  enum class Case : uint8_t { Unchanged, Lower, Upper };

  Case letter_case = Case::Unchanged;
  std::string prefix;
  std::string suffix;
  std::vector<config::Node> replacements;
  std::vector<config::Node> specific;
};

class Renamer {
 public:
  Renamer(const RenameOptions& options, const Setup& setup, bool patterns_by_default) : options_(options) {
    struct Entry {
      std::string from;
      std::string to;
      std::optional<bool> is_pattern;
    };
    Declaration<Entry> entry(Role::Transform, "a replacement", "");
    entry.required("replace_from", &Entry::from, "What to look for.")
        .required("replace_to", &Entry::to, "What to put there.")
        .optional("is_regex", &Entry::is_pattern, "");
    for (const auto& [node, read] : entry.read_each(options.replacements, setup)) {
      Rule& rule = rules_.emplace_back(read.from, read.to);
      if (!read.is_pattern.value_or(patterns_by_default)) continue;
      Result<Regex> pattern = Regex::compile(read.from);
      pattern ? void(rule.pattern = std::move(*pattern))
              : setup.diagnostics.fail(std::move(pattern.error()).at(node->span));
    }
  }

  [[nodiscard]] std::string in_its_case(std::string_view text) const {
    if (options_.letter_case == RenameOptions::Case::Unchanged) return std::string(text);
    return in_case(text, options_.letter_case == RenameOptions::Case::Upper ? LetterCase::Upper : LetterCase::Lower);
  }

  [[nodiscard]] std::string rename(std::string_view name) const {
    std::optional<std::string> replaced;
    for (auto rule = rules_.rbegin(); rule != rules_.rend() && !replaced; ++rule) replaced = apply(*rule, name);
    return options_.prefix + replaced.value_or(in_its_case(name)) + options_.suffix;
  }

 private:
  struct Rule {
    std::string from;
    std::string to;
    std::optional<Regex> pattern;
  };

  [[nodiscard]] std::optional<std::string> apply(const Rule& rule, std::string_view name) const {
    if (!rule.pattern) return name == rule.from ? std::optional(rule.to) : std::nullopt;
    std::optional<std::string> out;
    size_t done = 0;
    for (Regex::Search search(*rule.pattern, name); search.find(); done = search.end())
      out = out.value_or("") + in_its_case(name.substr(done, search.begin() - done)) + rule.to;
    return out.transform([&](const std::string& start) { return start + in_its_case(name.substr(done)); });
  }

  const RenameOptions& options_;
  std::vector<Rule> rules_;
};

void lower_field_rename(const RenameOptions& options, const Setup& setup, expr::Program& program) {
  struct Entry {
    std::string from;
    std::string to;
  };
  const Renamer renamer(options, setup, false);
  expr::Step& step = program.steps.emplace_back(expr::Step::copying(program.input->fields));
  for (expr::Step::Output& output : step.outputs) output.field.name = renamer.rename(output.field.name);
  Declaration<Entry> entry(Role::Transform, "an entry of `specific`", "");
  entry.required("field_name", &Entry::from, "The column.").required("target_name", &Entry::to, "Its new name.");
  for (const auto& [node, read] : entry.read_each(options.specific, setup)) {
    // One list may serve tables with different columns.
    if (setup.tables.size() != 1 && !find_field(program.input->fields, read.from)) {
      setup.diagnostics.note(error("unknown-column", "there is no column `{}` to rename", read.from).at(node->span));
      continue;
    }
    if (const expr::Expr column = row::named_column(read.from, node->span, setup, program))
      step.outputs[column->index].field.name = read.to;
  }
}

void lower_table_rename(const RenameOptions& options, const Setup& setup, expr::Program& program) {
  const Renamer renamer(options, setup, true);
  const std::string_view path = program.input->path;
  const std::string_view name = program.input->name();
  program.path = renamer.in_its_case(path.substr(0, path.size() - name.size())) + renamer.rename(name);
}

Declaration<RenameOptions> declare_rename(std::string_view plugin, std::string_view summary,
                                          std::string_view patterns) {
  Declaration<RenameOptions> declaration(Role::Transform, plugin, summary);
  declaration
      .choice("convert_case", &RenameOptions::letter_case, {"UNCHANGED", "LOWER", "UPPER"},
              "The letter case of the name.")
      .optional("replacements_with_regex", &RenameOptions::replacements,
                fmt::format("Each is `{{ replace_from, replace_to, is_regex }}`, and the last that matches applies. {}",
                            patterns))
      .optional("prefix", &RenameOptions::prefix, "What is then put before the name.")
      .optional("suffix", &RenameOptions::suffix, "What is put after it.");
  return declaration;
}

}  // namespace

Plugin field_rename_transform() {
  Declaration<RenameOptions> declaration = declare_rename("FieldRename", "Renames columns by rules.",
                                                          "Without `is_regex = true`, it must equal the whole name.");
  declaration
      .optional("specific", &RenameOptions::specific, "Each is `{ field_name, target_name }`, and wins over the rules.")
      .example("convert_case = UPPER\nspecific = [{ field_name = age, target_name = years }]");
  return row::lowered_by(declaration, lower_field_rename);
}

Plugin table_rename_transform() {
  Declaration<RenameOptions> declaration = declare_rename(
      "TableRename", "Renames tables by rules. The letter case also applies to the database and the schema.",
      "With `is_regex = false`, it must equal the whole name.");
  declaration.example("prefix = raw_");
  return row::lowered_by(declaration, lower_table_rename);
}

}  // namespace erne
