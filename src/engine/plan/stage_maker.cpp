#include "engine/plan/stage_maker.h"

#include <algorithm>
#include <set>

#include "api/schema.h"
#include "base/regex.h"
#include "base/text.h"
#include "engine/plan/substitution.h"

namespace erne {
namespace {

using config::Node;

constexpr size_t kMostStages = 5000;

/// Those that any block may have, and that no entry of a list of tables has.
std::vector<std::string> wiring_options() {
  return {"plugin_name",       "plugin_input", "source_table_name",           "plugin_output",
          "result_table_name", "parallelism",  std::string(kDeadLetterOption)};
}

Node without_member(Node object, std::string_view key) {
  std::erase_if(object.members, [&](const config::Member& member) { return member.key == key; });
  return object;
}

/// It keeps copies of all that it needs, with the placeholders not yet filled in.
decltype(Stage::remake) remaker(const Plugin* plugin, const Setup& first,
                                std::shared_ptr<const std::vector<std::string>> tables,
                                const config::Variables& variables, const JobSettings& settings) {
  return [plugin, block = first.block, inputs = first.inputs, labels = first.output_labels, tables = std::move(tables),
          variables, settings, confinement = first.confinement,
          workplace = first.workplace](const TablePtr& table) -> Result<std::unique_ptr<Sink>> {
    Diagnostics diagnostics;
    Node options = block;
    substitute(options, Role::Sink, plugin, table.get(), variables, diagnostics);
    unshade(options, settings, diagnostics);
    Setup setup{options,
                diagnostics,
                settings.mode == JobMode::Streaming,
                settings.checkpoint_interval.has_value(),
                false,
                inputs,
                labels,
                *tables};
    setup.confinement = confinement;
    setup.workplace = workplace;
    for (Input& input : setup.inputs) input.table = table;
    const std::shared_ptr<void> values = plugin->default_options();
    bind_options(plugin->options, options, {plugin->name}, values.get(), diagnostics);
    Component made = plugin->create(values.get(), setup);
    for (const auto& [severity, mistake] : diagnostics.all()) {
      if (severity == Severity::Error)
        return error("schema-change", "the columns of {} have changed, and now {}", table->path, mistake.message)
            .at(mistake.span);
    }
    return std::get<std::unique_ptr<Sink>>(std::move(made));
  };
}

}  // namespace

TablePtr StageMaker::table_of(const Feed& feed) const {
  return feed.edge ? job_.stages[feed.edge->stage].tables[feed.edge->output] : nullptr;
}

std::vector<StageMaker::Feed> StageMaker::feeds_of(const Block& block) const {
  std::vector<Feed> feeds;
  for (size_t index = 0; index < block.inputs.size(); ++index) {
    const std::optional<Stage::Edge>& input = block.inputs[index];
    const size_t before = feeds.size();
    for (const Stage::Edge& edge : input ? outputs_.at(input->stage)[input->output] : std::vector<Stage::Edge>())
      feeds.push_back({block.wanted[index], edge});
    if (feeds.size() == before) feeds.push_back({block.wanted[index]});
  }
  return feeds;
}

/// Otherwise its inputs are one union.
bool StageMaker::takes_tables_apart(const Block& block, std::span<const Feed> feeds) const {
  if (block.plugin == nullptr || (block.role == Role::Transform && !block.plugin->chooses_tables)) return false;
  if (block.node.find(kTableEntriesOption) != nullptr || block.node.find(kTablePatternOption) != nullptr) return true;
  std::map<std::string, std::string> path_by_label;
  std::set<std::string> fillings;
  for (const Feed& feed : feeds) {
    const TablePtr table = table_of(feed);
    if (!table) continue;
    if (path_by_label.try_emplace(block.plugin->heeds_tables ? "" : feed.label.text, table->path).first->second !=
        table->path)
      return true;
    Node filled = block.node;
    Diagnostics later;
    if (feeds.size() > 1) substitute(filled, block.role, block.plugin, table.get(), request_.variables, later);
    fillings.insert(filled.to_json());
  }
  return fillings.size() > 1;
}

std::vector<StageMaker::Part> StageMaker::parts_of_source(const Block& block, const Node& filled) {
  const config::Member* list =
      block.plugin != nullptr && block.plugin->lists_tables ? find_option(filled, kTableListOption) : nullptr;
  if (list == nullptr && block.plugin != nullptr && block.plugin->entries_inherit)
    list = find_option(filled, "table_list");
  if (list == nullptr) return {{filled}};
  std::vector<config::Member> shared;
  for (const config::Member& member : filled.members) {
    if (&member == list || std::ranges::contains(wiring_options(), member.key)) continue;
    if (block.plugin->entries_inherit) shared.push_back(member);
    if (!block.plugin->entries_inherit)
      diagnostics_.warn(
          error("ignored-option", "`{}` has no effect: the entries of `{}` inherit nothing", member.key, list->key)
              .at(member.key_span)
              .with_help("write it in each entry"));
  }
  std::vector<Part> parts;
  for (Node& entry : list_items(list->value)) {
    std::ranges::copy_if(shared, std::back_inserter(entry.members),
                         [&](const config::Member& member) { return entry.member(member.key) == nullptr; });
    if (entry.is_object()) parts.push_back({entry});
    if (!entry.is_object())
      diagnostics_.fail(error("bad-value", "expected the options of one table, in braces").at(entry.span));
  }
  if (list_items(list->value).empty())
    diagnostics_.fail(error("bad-value", "`{}` cannot be empty", list->key).at(list->value.span));
  return parts;
}

std::vector<StageMaker::Part> StageMaker::parts_by_table(const Block& block, const Node& filled) {
  const std::vector<Feed> feeds = feeds_of(block);
  if (!takes_tables_apart(block, feeds)) return {{filled, feeds}};
  std::vector<Part> parts;
  std::map<std::string, size_t> part_by_path;
  for (const Feed& feed : feeds) {
    const TablePtr table = table_of(feed);
    const auto [found, is_new] = part_by_path.try_emplace(table ? table->path : "", parts.size());
    if (is_new) parts.push_back({filled});
    parts[found->second].feeds.push_back(feed);
  }
  if (block.plugin->chooses_tables) choose_options(filled, parts);
  return parts;
}

/// A table gets its own entry, or else the block's options if the pattern matches, or else passes.
void StageMaker::choose_options(const Node& filled, std::span<Part> parts) {
  const Node* written = filled.find(kTablePatternOption);
  const Result<Regex> pattern = Regex::compile(written != nullptr ? written->to_text() : "(?s).*");
  if (written != nullptr && !pattern) diagnostics_.fail(Error(pattern.error()).at(written->span));
  const Node* list = filled.find(kTableEntriesOption);
  const Node own = without_member(without_member(filled, kTablePatternOption), kTableEntriesOption);
  const bool has_own = list == nullptr || !std::ranges::all_of(own.members, [](const config::Member& member) {
                         return std::ranges::contains(wiring_options(), member.key);
                       });
  std::vector<std::string> paths;
  for (Part& part : parts) {
    const TablePtr table = table_of(part.feeds[0]);
    paths.push_back(table ? table->full_name() : "");
    part.options = own;
    part.passes = !has_own || (table && pattern && !pattern->matches(paths.back()));
  }
  const bool are_known = !std::ranges::contains(paths, "");
  if (written != nullptr && has_own && are_known && std::ranges::all_of(parts, &Part::passes))
    diagnostics_.warn(error("ignored-option", "this matches the whole path of no table")
                          .at(written->span)
                          .with_help("the tables are " + join(paths)));
  std::set<std::string> named;
  for (const Node& entry : list != nullptr ? list_items(*list) : std::vector<Node>()) {
    const Node* path = entry.find("table_path");
    if (path == nullptr || !named.insert(path->to_text()).second) {
      diagnostics_.fail(error("bad-value", "each entry needs a `table_path` of its own").at(entry.span));
    } else if (const auto found = std::ranges::find(paths, path->to_text()); found != paths.end()) {
      Part& part = parts[found - paths.begin()];
      part = {without_member(entry, "table_path"), part.feeds};
    } else if (are_known) {
      diagnostics_.add(request_.unknown_option(), error("unknown-table", "no table {} comes here", path->to_text())
                                                      .at(path->span)
                                                      .with_help(suggest(path->text, paths)));
    }
  }
}

std::vector<std::string> StageMaker::tables_of(std::span<const Part> parts) const {
  std::vector<std::string> tables;
  for (const Part& part : parts) {
    if (const TablePtr table = part.feeds.empty() ? nullptr : table_of(part.feeds[0]))
      tables.push_back(table->full_name());
  }
  return tables;
}

void StageMaker::add(const Block& block, size_t position, const std::string& id) {
  std::vector<std::vector<Stage::Edge>>& outputs = outputs_[position];
  outputs.resize(block.offered.size());
  const size_t errors_before = diagnostics_.errors();
  Node filled = block.node;
  // A sink's options are filled in for each of its tables.
  if (block.plugin != nullptr && block.role != Role::Sink)
    substitute(filled, block.role, block.plugin, nullptr, request_.variables, diagnostics_);
  const bool is_filled = diagnostics_.errors() == errors_before;
  const std::vector<Part> parts =
      block.role == Role::Source ? parts_of_source(block, filled) : parts_by_table(block, filled);
  if (job_.stages.size() + parts.size() > kMostStages) {
    diagnostics_.fail(error("too-large", "the blocks of a job, each counted for each of its tables, are at most {}",
                            with_commas(kMostStages))
                          .at(block.node.span));
    return;
  }
  const auto tables = std::make_shared<const std::vector<std::string>>(tables_of(parts));
  std::set<std::string> paths;
  for (const Part& part : parts) {
    for (const Feed& feed : part.passes ? part.feeds : std::span<const Feed>()) {
      if (feed.edge) outputs[0].push_back(*feed.edge);
    }
    if (part.passes) continue;
    Stage stage = make_stage(block, part, tables, is_filled);
    stage.id = id;
    if (block.plugin != nullptr) read_common_options(block, {filled, diagnostics_}, stage);
    const TablePtr table = block.role == Role::Source ? (stage.source() != nullptr ? stage.source()->table() : nullptr)
                           : part.feeds.empty()       ? nullptr
                                                      : table_of(part.feeds[0]);
    if (table && parts.size() > 1) stage.table_path = table->full_name();
    if (table && !paths.insert(table->path).second)
      diagnostics_.fail(error("duplicate", "two tables are called {}", table->path)
                            .at(part.options.span)
                            .with_help("name each with schema { table = \"db.name\" }"));
    describe_outputs(stage, {.block = part.options, .diagnostics = diagnostics_, .output_labels = block.main_labels()},
                     parts.size() > 1);
    // The tables of one source all leave under its first label.
    const size_t more = stage.tables.size() - outputs.size();
    for (size_t output = 0; output < stage.tables.size(); ++output)
      outputs[output - std::min(output, more)].push_back({job_.stages.size(), output});
    job_.stages.push_back(std::move(stage));
  }
  if (block.has_dead_letters && outputs.back().empty() && diagnostics_.errors() == 0)
    diagnostics_.fail(error("bad-value", "every table passes this block unchanged, so it has no bad rows")
                          .at(block.offered.back().span));
}

std::vector<Input> StageMaker::connect(const Block& block, const Part& part, Stage& stage) {
  const bool is_union = block.role == Role::Sink || (block.plugin != nullptr && block.plugin->chooses_tables);
  std::vector<Input> inputs;
  for (const Feed& feed : part.feeds) {
    const TablePtr table = table_of(feed);
    // A table that has only the label of its source for a name is no stream of its own.
    const bool has_siblings = !is_union && table && std::ranges::none_of(job_.stages, [&](const Stage& earlier) {
      return std::ranges::contains(earlier.labels, table->path);
    }) && std::ranges::any_of(part.feeds, [&](const Feed& other) {
      return other.label.text == feed.label.text && table_of(other) && table_of(other)->path != table->path;
    });
    inputs.push_back({has_siblings ? std::string(table->name()) : feed.label.text, table});
    if (!feed.edge) continue;
    const Stage& from = job_.stages[feed.edge->stage];
    const bool is_notice = from.has_notices() && feed.edge->output == 0;
    if (is_notice) inputs.back().announcer = from.sink();
    stage.notice_depth = std::max(stage.notice_depth, from.notice_depth + (is_notice ? 1 : 0));
    stage.inputs.push_back(*feed.edge);
    stage.parallelism = std::max(stage.parallelism, from.parallelism);
    stage.names_parallelism = stage.names_parallelism || from.names_parallelism;
    if (is_union && table && inputs[0].table && table->fields != inputs[0].table->fields) {
      diagnostics_.fail(
          error("type-mismatch", "`{}` and `{}` have different columns, so one {} cannot take both", inputs[0].label,
                feed.label.text, kRoleNames[static_cast<size_t>(block.role)])
              .at(feed.label.span)
              .with_help(fmt::format("one has ({}) and the other ({})", describe_fields(inputs[0].table->fields),
                                     describe_fields(table->fields))));
    }
  }
  return inputs;
}

int64_t StageMaker::parallelism_of(const Block& block) const {
  // This is asked for each table, and the rest of the block may list thousands.
  Node filled{.form = Node::Form::Object};
  if (const config::Member* written = block.node.member("parallelism")) filled.members.push_back(*written);
  Diagnostics later;
  substitute(filled, block.role, nullptr, nullptr, request_.variables, later);
  const Node* given = filled.find("parallelism");
  const int64_t count = given != nullptr ? OptionType<int64_t>::read(*given).value_or(1) : job_.settings.parallelism;
  return std::clamp<int64_t>(count, 1, kMostParallelism);
}

Status StageMaker::with_retries(const std::function<Status()>& work) const {
  for (int64_t retry = 1;; ++retry) {
    Status outcome = work();
    if (outcome || !outcome.error().transient || !request_.before_retry || retry > job_.settings.retries)
      return outcome;
    const auto [pause, warning] = back_off(outcome.error(), retry, job_.settings);
    request_.before_retry(warning, pause);
  }
}

Stage StageMaker::make_stage(const Block& block, const Part& part, const TableNames& tables, bool is_filled) {
  Stage stage{.plugin = block.plugin, .span = part.options.span};
  for (const Block::Label& label : block.offered) stage.labels.push_back(label.text);
  stage.tables.resize(stage.labels.size());
  if (block.has_dead_letters) stage.dead_letters = stage.labels.size() - 1;
  Node options = part.options;
  const Setup setup{
      options,
      diagnostics_,
      job_.settings.mode == JobMode::Streaming,
      job_.settings.checkpoint_interval.has_value(),
      request_.only_checking,
      connect(block, part, stage),
      block.main_labels(),
      *tables,
      request_.unknown_option(),
      request_.connects ? std::bind_front(&StageMaker::with_retries, this) : decltype(Setup::connecting)(),
      static_cast<size_t>(block.role == Role::Source ? parallelism_of(block) : 1),
      request_.saved_state,
      request_.confinement,
      request_.is_offline,
      request_.workplace};
  if (block.plugin == nullptr) return stage;
  if (block.role == Role::Sink) stage.remake = remaker(block.plugin, setup, tables, request_.variables, job_.settings);

  const size_t errors_before = diagnostics_.errors();
  const Table* first_input = setup.inputs.empty() ? nullptr : setup.inputs[0].table.get();
  if (block.role == Role::Sink)
    substitute(options, block.role, block.plugin, first_input, request_.variables, diagnostics_);
  unshade(options, job_.settings, diagnostics_);
  is_filled = is_filled && diagnostics_.errors() == errors_before;
  const bool is_entry = options.find("plugin_name") == nullptr;
  const std::vector<std::string> others = is_entry ? std::vector<std::string>() : wiring_options();
  const std::shared_ptr<void> values = block.plugin->default_options();
  const bool bound = bind_options(block.plugin->options, options, {block.plugin->name, others, setup.unknown_option},
                                  values.get(), diagnostics_);
  const bool has_inputs =
      block.role == Role::Source || (block.role == Role::Sink ? first_input != nullptr : !setup.inputs.empty());
  const size_t errors_before_making = diagnostics_.errors();
  if (setup.tables.size() > 1 && first_input != nullptr) diagnostics_.subject = first_input->full_name();
  if (is_filled && bound && has_inputs) stage.component = block.plugin->create(values.get(), setup);
  diagnostics_.subject.clear();
  if (diagnostics_.errors() > errors_before_making && stage.source() == nullptr) stage.component = {};
  return stage;
}

void StageMaker::read_common_options(const Block& block, const Setup& setup, Stage& stage) {
  if (!block.plugin->rejects_rows)
    setup.note_unused(kDeadLetterOption, fmt::format("{} finds no row bad", block.plugin->name));
  if (block.role == Role::Source) {
    stage.parallelism = job_.settings.parallelism;
    for (const char* name : {"plugin_input", "source_table_name"}) setup.note_unused(name, "a source has no input");
  }
  if (block.main_outputs > 1 && (block.role == Role::Source || block.plugin->chooses_tables))
    diagnostics_.fail(error("bad-value", "{} has one output", block.plugin->name)
                          .at(block.offered[1].span)
                          .with_help("any number of blocks may read it"));
  if (block.role == Role::Sink) {
    for (const char* name : {"plugin_output", "result_table_name"})
      setup.note_unused(name, "a sink has no output but `committed_output`");
    setup.note_unused("parallelism", "a sink takes that of its input");
  } else if (const Node* given = setup.block.find("parallelism")) {
    const int64_t count = OptionType<int64_t>::read(*given).value_or(0);
    if (count < 1 || count > kMostParallelism)
      setup.fail("parallelism", error("bad-value", "`parallelism` must be from 1 to {}", kMostParallelism));
    stage.parallelism = std::clamp<int64_t>(count, 1, kMostParallelism);
    stage.names_parallelism = true;
  }
}

void StageMaker::describe_outputs(Stage& stage, const Setup& setup, bool is_one_of_several) {
  const auto any_input = [&](bool Stage::* property) {
    return std::ranges::any_of(stage.inputs, [&](const Stage::Edge& edge) {
      return job_.stages[edge.stage].is_main(edge.output) && job_.stages[edge.stage].*property;
    });
  };
  if (const Source* source = stage.source()) {
    const std::vector<TablePtr> tables = source->tables();
    stage.tables.insert(stage.tables.erase(stage.tables.begin()), tables.begin(), tables.end());
    stage.labels.insert(stage.labels.begin(), tables.size() - 1, std::string(stage.labels[0]));
    if (stage.dead_letters) stage.dead_letters = stage.labels.size() - 1;
    stage.subtasks = source->readers(stage.parallelism);
    stage.is_spread = !source->keeps_order();
    stage.watches = source->watches();
  } else if (const Transform* transform = stage.transform()) {
    std::ranges::copy(transform->outputs(), stage.tables.begin());
    if (stage.stateful() != nullptr && stage.labels[0].empty()) stage.labels[0] = stage.tables[0]->path;
    if (stage.row_transform() != nullptr) {
      stage.subtasks = 0;
      for (const Stage::Edge& edge : stage.inputs) stage.subtasks += job_.stages[edge.stage].subtasks;
      stage.is_spread = any_input(&Stage::is_spread);
      stage.watches = any_input(&Stage::watches);
    }
  } else if (const Sink* sink = stage.sink()) {
    if (stage.has_notices())
      stage.tables[0] = name_table(*sink->notices(), is_one_of_several ? std::vector{stage.table_path} : stage.labels);
    // One operator gives its rows in an order that means something, so they all go to one writer.
    stage.subtasks =
        !any_input(&Stage::is_spread) || stage.notice_depth > 0 || sink->has_one_writer() ? 1 : stage.parallelism;
  } else if (const Node* schema =
                 stage.inputs.empty() && !stage.tables.empty() ? setup.block.find("schema") : nullptr) {
    // With the columns of a source that has a mistake, those of later blocks can still be found.
    Diagnostics already_reported;
    if (auto read = OptionType<Schema>::read(*schema, already_reported); read && !read->table.fields.empty())
      stage.tables[0] = name_table(std::move(read->table), setup.output_labels);
  }
  if (stage.dead_letters)
    stage.tables.back() = std::make_shared<const Table>(stage.labels.back(), dead_letter_fields());
}

}  // namespace erne
