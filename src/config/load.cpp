#include "config/load.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/text.h"
#include "config/variables.h"

namespace erne::config {
namespace {

using MaybeNode = std::optional<Node>;

/// Puts `newer` over `older`: objects merge key by key, and anything else replaces.
void merge(Node& older, Node newer) {
  if (!older.is_object() || !newer.is_object()) {
    older = std::move(newer);
    return;
  }
  absl::flat_hash_map<std::string, size_t> positions;
  for (size_t index = 0; index < older.members.size(); ++index) positions[older.members[index].key] = index;
  for (Member& member : newer.members) {
    if (const auto found = positions.find(member.key); found != positions.end()) {
      merge(older.members[found->second].value, std::move(member.value));
    } else {
      older.members.push_back(std::move(member));
    }
  }
}

/// A path may be assigned many times. Its value is those assignments, called layers here, merged from the last one
/// back to the first that is no object. A layer that is being evaluated is hidden from substitutions, with all later
/// layers of its path, which is how `a = ${a} [1]` sees the earlier `a` and how a cycle comes to an end.
class Resolver {
 public:
  Resolver(const Syntax& root, Dialect dialect, const Surroundings& surroundings, Diagnostics& diagnostics)
      : root_(root), dialect_(dialect), surroundings_(surroundings), diagnostics_(diagnostics) {}

  Node resolve() { return evaluate(root_).value_or(Node()); }

 private:
  using Layers = std::vector<const Syntax*>;
  static constexpr size_t kMostWork = size_t{64} << 20U;
  static constexpr size_t kWorkPerValue = 64;
  static constexpr size_t kMostDepth = 8 * kMostNesting;

  /// Substitutions can double a value at each step, so the work is capped.
  bool spend(size_t work, const Span& span) {
    if (work_ > kMostWork) return false;
    work_ += depth_ > kMostDepth ? kMostWork + 1 : work;
    if (work_ <= kMostWork) return true;
    diagnostics_.fail(
        error("too-large", "this file expands to too many values, or through too many substitutions").at(span));
    return false;
  }

  MaybeNode evaluate(const Syntax& syntax) {
    if (!spend(kWorkPerValue + syntax.node.text.size(), syntax.node.span)) return Node();
    ++depth_;
    const bool indirect = syntax.form == Syntax::Form::Substitution || syntax.form == Syntax::Form::Concatenation;
    if (indirect || syntax.form == Syntax::Form::List) in_progress_.insert(&syntax);
    MaybeNode value = evaluate_form(syntax);
    in_progress_.erase(&syntax);
    --depth_;
    return value;
  }

  MaybeNode evaluate_form(const Syntax& syntax) {
    switch (syntax.form) {
      case Syntax::Form::Substitution: return substitute(syntax);
      case Syntax::Form::Concatenation: return concatenate(syntax);
      case Syntax::Form::Object: return object(syntax);
      case Syntax::Form::List: {
        Node list{.form = Node::Form::List, .span = syntax.node.span};
        for (const Syntax& part : syntax.parts) {
          if (MaybeNode item = evaluate(part)) list.items.push_back(std::move(*item));
        }
        return list;
      }
      default: return syntax.node;
    }
  }

  Node object(const Syntax& syntax) {
    Node result{.form = Node::Form::Object, .span = syntax.node.span};
    absl::flat_hash_map<std::string_view, Layers> layers;
    for (const Assignment& assignment : syntax.assignments) layers[assignment.key].push_back(&assignment.value);
    for (const Assignment& assignment : syntax.assignments) {
      const Layers& own = layers[assignment.key];
      if (own.front() != &assignment.value) continue;
      const bool plugins = dialect_ == Dialect::SeaTunnel && &syntax == &root_ &&
                           (assignment.key == "source" || assignment.key == "transform" || assignment.key == "sink");
      if (MaybeNode value = plugins ? plugin_list(own) : value_at(own, {})) {
        result.members.push_back({assignment.key, assignment.key_span, std::move(*value)});
      }
    }
    return result;
  }

  /// `sink { A {} A {} }` is two plugins, so here repeated names are not merged. Nor is a second `sink` dropped.
  MaybeNode plugin_list(const Layers& sections) {
    Node list{.form = Node::Form::List, .span = sections[0]->node.span};
    const auto add = [&](const std::string& name, const Span& name_span, Node plugin) {
      plugin.span = name_span;
      if (const Node* inner = plugin.find("plugin_name"); inner != nullptr && !equals_ignoring_case(inner->text, name))
        diagnostics_.warn(
            error("unused-option", "`plugin_name` has no effect: this block is {}", name).at(inner->span));
      std::erase_if(plugin.members, [](const Member& member) { return member.key == "plugin_name"; });
      if (plugin.is_object()) plugin.members.push_back({"plugin_name", name_span, Node::string(name, name_span)});
      list.items.push_back(std::move(plugin));
    };
    for (const Syntax* section : sections) {
      for (const Assignment& plugin : section->assignments) {
        if (MaybeNode value = evaluate(plugin.value)) add(plugin.key, plugin.key_span, std::move(*value));
      }
      if (section->form == Syntax::Form::Object) continue;
      MaybeNode value = evaluate(*section);
      if (!value) continue;
      if (!value->is_list() && !value->is_object()) return value;
      for (Member& plugin : value->members) add(plugin.key, plugin.key_span, std::move(plugin.value));
      std::ranges::move(value->items, std::back_inserter(list.items));
    }
    return list;
  }

  /// The value at `path` below the merge of `layers`. Objects on the way are entered and not evaluated, so that one
  /// field may refer to its neighbour. `replaced` tells that something other than an object hides all older layers.
  MaybeNode value_at(const Layers& layers, std::span<const std::string> path, bool* replaced = nullptr) {
    size_t end = std::ranges::find_if(layers, [&](const Syntax* layer) { return in_progress_.contains(layer); }) -
                 layers.begin();
    std::vector<Node> newest_first;
    bool stop = false;
    while (end > 0 && !stop) {
      MaybeNode value;
      if (!path.empty() && layers[end - 1]->form == Syntax::Form::Object) {
        size_t start = end;
        while (start > 0 && layers[start - 1]->form == Syntax::Form::Object) --start;
        value = value_at(layers_of(std::span(layers).subspan(start, end - start), path[0]), path.subspan(1), &stop);
        end = start;
      } else if ((value = evaluate(*layers[--end]))) {
        value = descend(std::move(*value), path, stop);
      }
      if (value && (newest_first.empty() || value->is_object())) newest_first.push_back(std::move(*value));
    }
    if (replaced != nullptr) *replaced = stop;
    if (newest_first.empty()) return std::nullopt;
    for (size_t index = newest_first.size() - 1; index-- > 0;)
      merge(newest_first.back(), std::move(newest_first[index]));
    return std::move(newest_first.back());
  }

  Layers layers_of(std::span<const Syntax* const> objects, std::string_view key) {
    Layers found;
    for (const Syntax* object : objects) {
      const auto [entry, fresh] = layers_by_key_.try_emplace(object);
      if (fresh) {
        for (const Assignment& assignment : object->assignments)
          entry->second[assignment.key].push_back(&assignment.value);
      }
      if (const auto own = entry->second.find(key); own != entry->second.end()) {
        found.insert(found.end(), own->second.begin(), own->second.end());
      }
    }
    spend(objects.size() + found.size(), objects[0]->node.span);
    return found;
  }

  static MaybeNode descend(Node value, std::span<const std::string> path, bool& replaced) {
    replaced = !value.is_object();
    if (path.empty()) return value;
    const auto found = std::ranges::find(value.members, path[0], &Member::key);
    return found == value.members.end() ? std::nullopt : descend(std::move(found->value), path.subspan(1), replaced);
  }

  MaybeNode substitute(const Syntax& syntax) {
    const Layers root{&root_};
    MaybeNode value = syntax.included_path.empty() ? std::nullopt : value_at(root, syntax.included_path);
    if (!value) value = value_at(root, syntax.path);
    if (value) return value;

    const Span& span = syntax.node.span;
    const std::string name = join(syntax.path, dialect_ == Dialect::Hocon ? "." : "->");
    // What comes from outside is final. A `$` in it must not look like a variable to the pass over strings.
    if (const auto text = surroundings_.environment ? surroundings_.environment(name) : std::nullopt) {
      if (find_invalid_utf8(*text) == std::string::npos) return Node::string(protect_dollars(*text), span);
      if (reported_.insert(&syntax).second) {
        diagnostics_.fail(error("encoding", "the environment variable {} is not UTF-8", quote(name))
                              .at(span)
                              .with_help("set it from a terminal or a file in UTF-8"));
      }
      return Node{.span = span};
    }
    if (const auto given = surroundings_.variables.find(name); given != surroundings_.variables.end()) {
      return variable_value(protect_dollars(given->second), span);
    }
    if (syntax.optional) return std::nullopt;
    if (is_table_placeholder(name)) return Node::string("${" + name + "}", span);
    if (reported_.insert(&syntax).second) diagnostics_.fail(missing_variable(name, surroundings_.variables).at(span));
    return Node{.span = span};
  }

  MaybeNode concatenate(const Syntax& syntax) {
    std::vector<Node> values;
    std::string text;
    for (const Syntax& part : syntax.parts) {
      MaybeNode value = evaluate(part);
      if (!value) continue;
      text += value->text;
      if (part.form != Syntax::Form::Space) values.push_back(std::move(*value));
    }
    if (values.empty()) return std::nullopt;
    Node result = std::move(values[0]);
    const auto is_scalar = [](const Node& node) { return !node.is_list() && !node.is_object(); };
    for (Node& value : std::span(values).subspan(1)) {
      if (is_scalar(result) && is_scalar(value)) continue;
      if (result.form != value.form) {
        if (reported_.insert(&syntax).second) {
          diagnostics_.fail(error("syntax", "text, lists and objects cannot be joined into one value")
                                .at(syntax.node.span)
                                .with_help("put the value in double quotes, or separate its parts with a comma"));
        }
        return Node{.span = syntax.node.span};
      }
      std::ranges::move(value.items, std::back_inserter(result.items));
      if (value.is_object()) merge(result, std::move(value));
    }
    if (!is_scalar(result) || text == result.text) return result;
    return Node::string(std::move(text), syntax.node.span);
  }

  const Syntax& root_;
  Dialect dialect_;
  const Surroundings& surroundings_;
  Diagnostics& diagnostics_;
  absl::flat_hash_map<const Syntax*, absl::flat_hash_map<std::string_view, Layers>> layers_by_key_;
  absl::flat_hash_set<const Syntax*> in_progress_;
  absl::flat_hash_set<const Syntax*> reported_;
  size_t work_ = 0;
  size_t depth_ = 0;
};

void move_to(Node& node, const Span& span) {
  node.span = span;
  for (Node& item : node.items) move_to(item, span);
  for (Member& member : node.members) {
    member.key_span = span;
    move_to(member.value, span);
  }
}

}  // namespace

std::optional<Node> load(const SourcePtr& source, Dialect dialect, const Surroundings& surroundings,
                         Diagnostics& diagnostics) {
  const Result<Syntax> syntax = parse_syntax(source, dialect, surroundings.includer);
  if (!diagnostics.accept(syntax)) return std::nullopt;
  return Resolver(*syntax, dialect, surroundings, diagnostics).resolve();
}

std::optional<Node> parse_embedded(const Node& text, Dialect dialect) {
  const auto no_file = [](const std::string& /*path*/) -> Result<SourcePtr> {
    return error("syntax", "a value cannot include a file");
  };
  Diagnostics diagnostics;
  std::optional<Node> parsed =
      load(std::make_shared<SourceText>("", text.text), dialect, {.includer = no_file}, diagnostics);
  if (!parsed || diagnostics.errors() > 0) return std::nullopt;
  move_to(*parsed, text.span);
  return parsed;
}

}  // namespace erne::config
