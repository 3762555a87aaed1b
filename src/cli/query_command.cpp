#include <re2/re2.h>

#include <algorithm>
#include <ranges>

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
    for (const config::Node& element : items_in(reply, "obj")) {
      if (meta.find("valueNames") == nullptr)
        add_entities(element, {}, 1);
      else if (element.find("children") != nullptr)
        add_tree(meta, element, {}, 0);
      else
        add_group(meta, element);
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
  };
  using Cells = std::vector<Cell>;

  static void put(Cells& row, std::string column, const config::Node& value, int rank = 0) {
    if (!value.is_null())
      row.push_back({std::move(column), value.to_text(), value.form != config::Node::Form::Number, rank});
  }

  static void put_entity(Cells& row, const config::Node& entity, const std::string& part, int rank) {
    for (const auto& [name, place, value] : entity.members) {
      const bool holds_columns = name == "tags" || name == "exp";
      for (const config::Member& inner : holds_columns ? value.members : std::span<const config::Member>())
        put(row, part + (name == "exp" && entity.find(inner.key) != nullptr ? "exp." : "") + inner.key, inner.value,
            rank + (name == "tags" ? 1 : 3));
      if (holds_columns || name == "prefix" || name == "encodedRowkey") continue;
      const bool is_point =
          name == "value" && value.items.size() == 1 && value.items[0].form == config::Node::Form::Number;
      put(row, part + name, is_point ? value.items[0] : value, rank + (name == "timestamp" ? 0 : 2));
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

  void add_group(const config::Node& meta, const config::Node& group) {
    constexpr int kValues = 10'000;
    Cells key;
    put_named(key, items_in(meta, "keyNames"), items_in(group, "key"), 0);
    const std::span<const config::Node> values = items_in(group, "value");
    const int64_t interval = parse_integer(text_in(meta, "seriesInterval")).value_or(0);
    if (interval == 0 || values.empty() || !values[0].is_list()) {
      put_named(rows_.emplace_back(key), items_in(meta, "valueNames"), values, kValues);
      return;
    }
    const int64_t start = parse_integer(text_in(meta, "seriesStart")).value_or(0);
    for (size_t step = 0; step < values[0].items.size(); ++step) {
      std::vector<config::Node> points;
      for (const config::Node& series : values)
        points.push_back(step < series.items.size() ? series.items[step] : config::Node());
      rows_.emplace_back(key).push_back(
          {"timestamp", std::to_string(start + static_cast<int64_t>(step) * interval), false, kValues - 1});
      put_named(rows_.back(), items_in(meta, "valueNames"), points, kValues);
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
    for (const Cell& cell : std::views::join(rows_)) {
      if (places.emplace(cell.column, 0).second) columns.push_back(&cell);
    }
    std::ranges::stable_sort(columns, {}, &Cell::rank);
    std::vector<std::vector<std::string>> all(1);
    for (const Cell* column : columns) {
      places[column->column] = all[0].size();
      all[0].push_back(written({"", column->column}));
    }
    for (const Cells& row : rows_) {
      all.emplace_back(columns.size());
      for (const Cell& cell : row) all.back()[places[cell.column]] = written(cell);
    }
    return all;
  }

  std::vector<Cells> rows_;
};

/// A query in the parameter grammar is part of a URL already, apart from what a shell makes awkward to encode.
std::string target_of(const QueryArguments& arguments, const std::string& after) {
  std::string target = "/rest/entities?query=" + url_encoded(arguments.query);
  if (std::string rest; RE2::FullMatch(arguments.query, R"((?s)(?:/rest)?/?(\w+(?:\?.*)?))", &rest)) {
    target = "/rest/";
    for (const char byte : rest)
      target += std::string_view("?&=+^%/").contains(byte) ? std::string(1, byte) : url_encoded({&byte, 1});
    if (!rest.contains('?')) target += '?';
  }
  std::map<std::string, std::string> all = arguments.parameters;
  if (!all["intervalmin"].empty()) all["timeSeries"] = "true";
  if (arguments.is_tree) all["treeAgg"] = "true";
  if (arguments.drops_absent) all["filterIfMissing"] = "true";
  if (!after.empty()) all["startRowkey"] = after;
  for (const auto& [name, value] : all) target += value.empty() ? "" : fmt::format("&{}={}", name, url_encoded(value));
  return target;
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
