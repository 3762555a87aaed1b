#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "api/options.h"
#include "api/sink.h"
#include "api/source.h"
#include "api/transform.h"
#include "base/confinement.h"
#include "config/workplace.h"

namespace erne {

enum class Role : uint8_t { Source, Transform, Sink, Env, Settings };
inline constexpr std::array<std::string_view, 5> kRoleNames{"source", "transform", "sink", "env", "settings"};

using Component = std::variant<std::unique_ptr<Source>, std::unique_ptr<Transform>, std::unique_ptr<Sink>>;

struct Input {
  std::string label;
  /// Null, for a transform only, if a mistake upstream left it unknown. The transform then checks what it can.
  TablePtr table;
  /// The sink whose notices these are, if they are.
  const Sink* announcer = nullptr;
};

/// What a plugin is made from, beside its options. It reports mistakes to `diagnostics`, as many as it can find; a
/// component made with any error is thrown away, and may be null.
struct Setup {
  const config::Node& block;
  Diagnostics& diagnostics;
  bool streaming = false;
  bool periodic_checkpoints = false;
  /// The job will not run now, so its input need not exist yet.
  bool only_checking = false;
  /// A sink's inputs all have the same columns.
  std::vector<Input> inputs;
  std::vector<std::string> output_labels;
  /// The paths of all tables that the block is given. It is made once for each.
  std::vector<std::string> tables;
  Severity unknown_option = Severity::Warning;
  /// Empty if a source may not ask another system for its columns. It is then made as null, without a mistake.
  /// Otherwise it runs such work, and may try it again.
  std::function<Status(const std::function<Status()>&)> connecting;
  /// Of a source.
  size_t parallelism = 1;
  /// Of the first reader of the block with this title, at the checkpoint to resume from. Both may be empty.
  std::function<std::string(const std::string& title)> saved_state;
  /// A plugin asks it about each path, and about each login that the job does not spell out.
  ConfinementPtr confinement;
  /// Whether a source may not even list the files of another system. It is then made as null too.
  bool is_offline = false;
  config::Workplace workplace;

  [[nodiscard]] bool has(std::string_view option) const { return find_option(block, option) != nullptr; }
  /// Where the option's value is written, or else the plugin's name.
  [[nodiscard]] Span span_of(std::string_view option) const;
  void fail(std::string_view option, Error mistake) const { diagnostics.fail(std::move(mistake).at(span_of(option))); }
  /// Reports it unless the job may use this path.
  [[nodiscard]] bool admits(std::string_view option, const fs::path& path) const;
  /// Notes, if the option is given, that the other options leave it without effect.
  void note_unused(std::string_view option, std::string_view reason) const;
  /// The column that `event_time` names, if it names a fit one.
  [[nodiscard]] std::optional<size_t> time_column(const std::optional<std::string>& name,
                                                  std::span<const Field> fields) const;
  /// The positions of the columns that an option names.
  [[nodiscard]] std::vector<size_t> columns(std::string_view option, std::span<const std::string> names,
                                            std::span<const Field> fields) const;
};

/// What a checkpoint holds of one block.
struct SavedBlock {
  std::string_view identity;
  /// Of each reader, operator or writer.
  std::span<const std::string> states;
  /// Only those that are yet to be committed.
  std::span<const Committable> committables;
};

inline constexpr std::string_view kTableListOption = "tables_configs";
inline constexpr std::string_view kTablePatternOption = "table_match_regex";
inline constexpr std::string_view kTableEntriesOption = "table_transform";
inline constexpr std::string_view kDeadLetterOption = "dead_letter_output";

struct Plugin {
  Role role;
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  /// Whether the host reads kTableListOption, or the other two, and makes the plugin once for each table.
  bool lists_tables = false;
  bool entries_inherit = false;
  bool chooses_tables = false;
  /// Whether it is made for each table even where its inputs could be one union.
  bool heeds_tables = false;
  /// Whether it may find a row bad.
  bool rejects_rows = false;
  std::function<std::shared_ptr<void>()> default_options;
  std::function<Component(const void* options, const Setup& setup)> create;
  /// Lines for `erne state`.
  std::function<Result<std::vector<std::string>>(const SavedBlock&)> inspect;
};

/// Declares a plugin's options by binding each to a member of `Options`, whose initial value is its default.
/// Modifiers such as `between` apply to the option declared last.
template <class Options>
class Declaration {
 public:
  Declaration(Role role, std::string_view name, std::string_view summary)
      : plugin_{.role = role, .name = std::string(name), .summary = std::string(summary), .default_options = [] {
                  return std::make_shared<Options>();
                }} {}

  template <class Access>
  Declaration& optional(std::string_view name, Access access, std::string_view doc) {
    using Stored = std::remove_reference_t<std::invoke_result_t<Access, Options&>>;
    Option& option = add(name, Option::Use::Optional, doc);
    option.type = OptionType<Stored>::name();
    option.default_text = OptionType<Stored>::show(std::invoke(access, defaults_));
    option.bind = [access](void* options, const Option& /*self*/, const config::Node& node, Diagnostics& diagnostics) {
      auto value = read<Stored>(node, diagnostics);
      if (value) std::invoke(access, *static_cast<Options*>(options)) = std::move(*value);
    };
    return *this;
  }

  template <class Access>
  Declaration& required(std::string_view name, Access access, std::string_view doc) {
    return optional(name, access, doc).mandatory();
  }

  /// `names` are in the order of the enumeration's values.
  template <class Access>
  Declaration& choice(std::string_view name, Access access, std::vector<std::string> names, std::string_view doc) {
    using Enum = std::remove_reference_t<std::invoke_result_t<Access, Options&>>;
    Option& option = add(name, Option::Use::Optional, doc);
    option.type = "choice";
    option.default_text = names[static_cast<size_t>(std::invoke(access, defaults_))];
    option.choices = std::move(names);
    option.bind = [access](void* options, const Option& self, const config::Node& node, Diagnostics& diagnostics) {
      const Result<size_t> position = read_choice(self, node);
      if (diagnostics.accept(position))
        std::invoke(access, *static_cast<Options*>(options)) = static_cast<Enum>(*position);
    };
    return *this;
  }

  Declaration& ignored(std::string_view name, std::string_view reason) {
    add(name, Option::Use::Ignored, reason);
    return *this;
  }
  Declaration& refused(std::string_view name, std::string_view advice, std::vector<std::string> unless = {}) {
    add(name, Option::Use::Refused, advice).choices = std::move(unless);
    return *this;
  }

  Declaration& mandatory() {
    last().use = Option::Use::Required;
    last().default_text.clear();
    return *this;
  }
  Declaration& formerly(std::string_view name) {
    last().former_names.emplace_back(name);
    return *this;
  }
  Declaration& between(int64_t least, int64_t most) {
    last().range = {least, most};
    return *this;
  }
  Declaration& at_least(int64_t least) { return between(least, INT64_MAX); }
  Declaration& refusing(std::vector<std::string> choices) {
    last().refused_choices = std::move(choices);
    return *this;
  }
  Declaration& with_placeholders(std::string_view pattern) {
    last().placeholders = pattern;
    return *this;
  }
  Declaration& labelling_output() {
    last().labels_output = true;
    return *this;
  }
  Declaration& heeding_tables() {
    plugin_.heeds_tables = true;
    return *this;
  }
  Declaration& rejecting_rows() {
    plugin_.rejects_rows = true;
    return *this;
  }
  /// With `inherits`, an entry has the block's options where it has none of its own.
  Declaration& listing_tables(bool inherits = false) {
    plugin_.lists_tables = true;
    plugin_.entries_inherit = inherits;
    for_host(kTableListOption, "list of value",
             inherits ? "Several tables. Each entry has any of the options above, and the block's for the rest."
                      : "Several tables. Each entry has all the options above, and inherits none.");
    return inherits ? formerly("table_list") : *this;
  }
  Declaration& choosing_tables() {
    plugin_.chooses_tables = plugin_.heeds_tables = true;
    return for_host(kTablePatternOption, "string",
                    "The options apply to tables whose whole path this matches, and the others pass unchanged.")
        .for_host(kTableEntriesOption, "list of value",
                  "Each entry has a `table_path`, and the options for that table.");
  }
  /// The inside of the plugin's block. Tests check every example.
  Declaration& example(std::string_view text) {
    plugin_.example = text;
    return *this;
  }

  Declaration& inspected_by(decltype(Plugin::inspect) inspect) {
    plugin_.inspect = std::move(inspect);
    return *this;
  }

  /// `create` takes the options and the Setup, and returns a unique_ptr to a Source, Transform or Sink.
  template <class Create>
  Plugin made_by(Create create) {
    plugin_.create = [create](const void* options, const Setup& setup) -> Component {
      return create(*static_cast<const Options*>(options), setup);
    };
    return done();
  }
  Plugin done() { return std::move(plugin_); }

  /// For the objects inside an option, which this declares. It gives those without a mistake.
  [[nodiscard]] std::vector<std::pair<const config::Node*, Options>> read_each(std::span<const config::Node> objects,
                                                                               const Setup& setup) const {
    std::vector<std::pair<const config::Node*, Options>> all;
    for (const config::Node& object : objects) {
      if (Options options; bind_options(plugin_.options, object, {plugin_.name, {}, setup.unknown_option, true},
                                        &options, setup.diagnostics))
        all.emplace_back(&object, std::move(options));
    }
    return all;
  }

 private:
  /// A type with several parts, such as a schema, reports its mistakes itself.
  template <class Stored>
  static auto read(const config::Node& node, Diagnostics& diagnostics) {
    if constexpr (requires { OptionType<Stored>::read(node, diagnostics); }) {
      return OptionType<Stored>::read(node, diagnostics);
    } else {
      auto value = OptionType<Stored>::read(node);
      diagnostics.accept(value);
      return value;
    }
  }

  Option& add(std::string_view name, Option::Use use, std::string_view doc) {
    return plugin_.options.emplace_back(std::string(name), use, std::string(doc));
  }
  Declaration& for_host(std::string_view name, std::string_view type, std::string_view doc) {
    Option& option = add(name, Option::Use::Optional, doc);
    option.type = type;
    option.bind = [](void* /*options*/, const Option& self, const config::Node& node, Diagnostics& diagnostics) {
      diagnostics.fail(error("bad-value", "`{}` cannot stand inside an entry", self.name).at(node.span));
    };
    return *this;
  }
  Option& last() { return plugin_.options.back(); }

  Plugin plugin_;
  Options defaults_;
};

const Plugin* find_plugin(std::span<const Plugin> plugins, Role role, std::string_view name);

}  // namespace erne
