#include <re2/re2.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/query_string.h"
#include "base/text.h"
#include "cli/columns.h"
#include "cli/server_commands.h"
#include "data/event_time.h"
#include "data/number_text.h"

namespace erne::cli {
namespace {

/// An answer of any shape as rows. A column appears once a row has it.
class Sheet {
 public:
  void add(const config::Node& reply) {
    const config::Node meta = reply.find("meta") != nullptr ? *reply.find("meta") : config::Node();
    std::span<const config::Node> elements = items_in(reply, "obj");
    int number = 0;
    for (const config::Node& part : items_in(meta, "union")) {
      const size_t count = std::min<size_t>(parse_integer(text_in(part, "results")).value_or(0), elements.size());
      const Cells label{{"part", std::to_string(++number), false, -1}};
      for (const config::Node& group : elements.first(count)) add_group({&part, 1}, group, label);
      elements = elements.subspan(count);
    }
    for (const config::Node& element : elements) {
      if (meta.find("valueNames") == nullptr)
        add_entities(element, {}, 1);
      else if (element.find("children") != nullptr)
        add_tree(meta, element, {}, 0);
      else
        add_group(meta.find("join") != nullptr ? items_in(meta, "join") : std::span(&meta, 1), element, {});
    }
  }

  [[nodiscard]] std::string as_table() const {
    const auto shown = [](const Cell& cell) {
      const std::optional<int64_t> time =
          cell.column == "timestamp" || cell.column.ends_with(".timestamp") ? parse_integer(cell.text) : std::nullopt;
      return time ? time_text(*time) : printable(cell.text);
    };
    return rows_.empty() ? "(no rows)\n" : aligned(lines(shown));
  }

  [[nodiscard]] std::string as_csv(bool escapes_formulas) const {
    const auto field = [&](const Cell& cell) {
      const bool is_formula =
          escapes_formulas && cell.is_text && !cell.text.empty() && std::string_view("=+-@\t\r").contains(cell.text[0]);
      const std::string text = is_formula ? "'" + cell.text : cell.text;
      // Empty text is quoted, so that it differs from a value that is absent.
      return text.empty() || text.find_first_of(",\"\r\n") != std::string::npos
                 ? "\"" + replace_all(text, "\"", "\"\"") + "\""
                 : text;
    };
    std::string out;
    for (const std::vector<std::string>& cells : lines(field)) out += join(cells, ",") + "\n";
    return rows_.empty() ? "" : out;
  }

 private:
  struct Cell {
    std::string column;
    std::string text;
    bool is_text = true;
    /// Lower ones stand further left.
    int rank = 0;
    /// It still gives its column a heading.
    bool is_absent = false;
  };
  using Cells = std::vector<Cell>;

  static void put(Cells& row, std::string column, const config::Node& value, int rank = 0) {
    row.push_back(
        {std::move(column), value.to_text(), value.form != config::Node::Form::Number, rank, value.is_null()});
  }

  static void put_entity(Cells& row, const config::Node& entity, const std::string& part, int rank) {
    for (const auto& [name, place, value] : entity.members) {
      const bool holds_columns = name == "tags" || name == "exp";
      for (const config::Member& inner : holds_columns ? value.members : std::span<const config::Member>())
        put(row, part + (name == "exp" && entity.find(inner.key) != nullptr ? "exp." : "") + inner.key, inner.value,
            rank + (name == "tags" ? 1 : 3));
      if (holds_columns || (name == "prefix" && !part.empty()) || name == "encodedRowkey") continue;
      const bool is_point =
          name == "value" && value.items.size() == 1 && value.items[0].form == config::Node::Form::Number;
      put(row, part + name, is_point ? value.items[0] : value,
          rank + (name == "timestamp" || name == "prefix" ? 0 : 2));
    }
  }

  /// A bucket may be called `tags` too, and then holds objects or lists.
  static bool is_entity(const config::Node& node) {
    const config::Node* tags = node.find("tags");
    return tags != nullptr && tags->is_object() &&
           (tags->members.empty() || tags->members[0].value.form == config::Node::Form::String);
  }

  /// An entity, a joined row of them, or buckets down to lists of them.
  void add_entities(const config::Node& node, const Cells& path, size_t level) {
    Cells row = path;
    if (is_entity(node)) {
      put_entity(row, node, "", 1);
      rows_.push_back(std::move(row));
    } else if (node.is_list() && level == 1) {
      for (int part = 1; part <= std::ssize(node.items); ++part)
        put_entity(row, node.items[part - 1], fmt::format("{}.", part), 4 * part);
      rows_.push_back(std::move(row));
    } else if (node.is_list()) {
      for (const config::Node& item : node.items) add_entities(item, path, level);
    } else {
      for (const config::Member& bucket : node.members) {
        row.resize(path.size());
        row.push_back({fmt::format("bucket {}", level), bucket.key});
        add_entities(bucket.value, row, level + 1);
      }
    }
  }

  static void put_named(Cells& row, std::span<const config::Node> names, std::span<const config::Node> values,
                        int rank) {
    for (size_t index = 0; index < std::min(names.size(), values.size()); ++index) {
      const bool is_repeated = std::ranges::contains(names.first(index), names[index].text, &config::Node::text);
      put(row, is_repeated ? fmt::format("{} {}", names[index].text, index + 1) : names[index].text, values[index],
          rank + static_cast<int>(index));
    }
  }

  /// Several parts are those of a join, whose series may each have their own steps.
  void add_group(std::span<const config::Node> parts, const config::Node& group, Cells key) {
    constexpr int kValues = 10'000;
    put_named(key, items_in(parts[0], "keyNames"), items_in(group, "key"), 0);
    const std::span<const config::Node> values = items_in(group, "value");
    std::vector<config::Node> names;
    std::vector<config::Node> plain(values.size());
    std::map<int64_t, std::vector<config::Node>> by_time;
    for (const config::Node& part : parts) {
      const int64_t start = parse_integer(text_in(part, "seriesStart")).value_or(0);
      const int64_t interval = parse_integer(text_in(part, "seriesInterval")).value_or(0);
      for (const config::Node& name : items_in(part, "valueNames")) {
        const size_t place = names.size();
        if (place == values.size()) break;
        names.push_back(name);
        if (!values[place].is_list()) plain[place] = values[place];
        for (int64_t step = 0; step < std::ssize(values[place].items); ++step)
          by_time.try_emplace(start + step * interval, values.size()).first->second[place] = values[place].items[step];
      }
    }
    if (by_time.empty()) put_named(rows_.emplace_back(key), names, plain, kValues);
    for (auto& [time, points] : by_time) {
      for (size_t place = 0; place < values.size(); ++place) {
        if (!values[place].is_list()) points[place] = plain[place];
      }
      rows_.emplace_back(key).push_back({"timestamp", std::to_string(time), false, kValues - 1});
      put_named(rows_.back(), names, points, kValues);
    }
  }

  void add_tree(const config::Node& meta, const config::Node& node, const Cells& path, size_t depth) {
    const std::span<const config::Node> names = items_in(meta, "keyNames");
    put_named(rows_.emplace_back(path), items_in(meta, "valueNames"), items_in(node, "values"),
              static_cast<int>(names.size()));
    if (depth == names.size() || node.find("children") == nullptr) return;
    for (const config::Member& child : node.find("children")->members) {
      Cells longer = path;
      longer.push_back({names[depth].text, child.key, true, static_cast<int>(depth)});
      add_tree(meta, child.value, longer, depth + 1);
    }
  }

  [[nodiscard]] std::vector<std::vector<std::string>> lines(
      const std::function<std::string(const Cell&)>& written) const {
    std::map<std::string_view, size_t> places;
    std::vector<const Cell*> columns;
    std::set<std::string_view> prefixes;
    for (const Cell& cell : std::views::join(rows_)) {
      if (places.emplace(cell.column, SIZE_MAX).second) columns.push_back(&cell);
      if (cell.column == "prefix") prefixes.insert(cell.text);
    }
    // It only says something where it tells rows apart.
    std::erase_if(columns, [&](const Cell* first) { return first->column == "prefix" && prefixes.size() == 1; });
    std::ranges::stable_sort(columns, {}, &Cell::rank);
    std::vector<std::vector<std::string>> all(1);
    for (const Cell* column : columns) {
      places[column->column] = all[0].size();
      all[0].push_back(written({"", column->column}));
    }
    for (const Cells& row : rows_) {
      all.emplace_back(columns.size());
      for (const Cell& cell : row) {
        if (!cell.is_absent && places[cell.column] != SIZE_MAX) all.back()[places[cell.column]] = written(cell);
      }
    }
    return all;
  }

  std::vector<Cells> rows_;
};

/// Each part of a query in the parameter grammar, with the sign before it. Nothing for the bracket grammar.
std::vector<std::string> parts_of(std::string_view query) {
  static const RE2 kNextPart(R"((?s)(.*?)((?:\+|\^|%5[Ee])/\w+\?))", RE2::Latin1);
  if (!RE2::FullMatch(query, R"((?s)(?:/rest)?/?(\w+(?:\?.*)?))", &query)) return {};
  std::vector<std::string> parts(1);
  // It is part of a URL already, apart from what a shell makes awkward to encode. A plus stays a plus.
  const auto append = [&](std::string_view text) {
    for (const char byte : text)
      parts.back() += std::string_view("?&=%/").contains(byte) ? std::string(1, byte) : url_encoded({&byte, 1});
  };
  for (std::string_view before, opening; RE2::Consume(&query, kNextPart, &before, &opening);
       parts.emplace_back(opening))
    append(before);
  append(query);
  if (!parts[0].contains('?')) parts[0] += '?';
  return parts;
}

/// The flags apply to every part that does not say otherwise.
std::string target_of(const QueryArguments& arguments, const std::string& after) {
  std::vector<std::string> parts = parts_of(arguments.query);
  if (parts.empty()) parts.push_back("entities?query=" + url_encoded(arguments.query));
  std::map<std::string, std::string> all = arguments.parameters;
  if (!all["intervalmin"].empty()) all["timeSeries"] = "true";
  if (arguments.is_tree) all["treeAgg"] = "true";
  if (arguments.drops_absent) all["filterIfMissing"] = "true";
  if (!after.empty()) all["startRowkey"] = after;
  for (std::string& part : parts) {
    for (const auto& [name, value] : all) {
      const bool has_own = parts.size() > 1 && RE2::PartialMatch(part, "[?&]" + name + "=");
      if (!value.empty() && !has_own) part += fmt::format("&{}={}", name, url_encoded(value));
    }
  }
  return "/rest/" + join(parts, "");
}

}  // namespace

ExitStatus query_command(const ServerAddress& server, const QueryArguments& arguments) {
  ServerClient client(server);
  Sheet sheet;
  std::vector<std::string> elements;
  std::string next;
  do {
    const Result<config::Node> reply = client.ask({.target = target_of(arguments, next)});
    if (!reply) return report_reply(reply.error());
    if (reply->find("meta") != nullptr && reply->find("meta")->find("cutShort") != nullptr) {
      const Error cut =
          error("too-large", "a part of this query has more rows than its page, and only that is combined")
              .with_help("raise --page-size, up to 100000, or narrow the part");
      if (arguments.reads_all_pages) return report(cut, kFailed);
      fmt::print(stderr, "{}", render(cut, Severity::Warning));
    }
    if (arguments.format != "json") sheet.add(*reply);
    for (const config::Node& element :
         arguments.format == "json" ? items_in(*reply, "obj") : std::span<const config::Node>())
      elements.push_back(element.to_json());
    next = reply->find("meta") != nullptr ? text_in(*reply->find("meta"), "nextRowkey") : "";
  } while (arguments.reads_all_pages && !next.empty());
  const ExitStatus status = print(arguments.format == "json"  ? "[" + join(elements, ",\n") + "]\n"
                                  : arguments.format == "csv" ? sheet.as_csv(arguments.escapes_formulas)
                                                              : sheet.as_table());
  if (!next.empty()) fmt::print(stderr, "More rows follow: add --all, or go on with --after {}\n", next);
  return status;
}

}  // namespace erne::cli
