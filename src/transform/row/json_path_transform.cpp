#include "api/schema.h"
#include "base/text.h"
#include "data/nested.h"
#include "format/json_path.h"
#include "format/row_decoder.h"
#include "format/row_encoder.h"
#include "sql/types/conversion.h"
#include "transform/row/lowering.h"
#include "transform/row/plugins.h"

namespace erne {
namespace {

enum class OnMiss : uint8_t { Fail, Skip, SkipRow };

struct JsonPathOptions {
  std::vector<config::Node> columns;
  OnMiss on_miss = OnMiss::Fail;
};

struct Extraction {
  std::string written;
  json::Path path;
  Field field;
  /// Skip gives null.
  OnMiss on_miss = OnMiss::Fail;
  /// For a nested type.
  DecoderPtr decoder;
};

/// A row counts as an array of its fields.
expr::Expr json_text_of(const expr::Expr& column) {
  if (column->type.kind() != Kind::Row) return sql::as_text(column);
  return expr::apply("JSON", Kind::String, {column},
                     expr::strict_kernel([type = column->type](const expr::Cells& cells) {
                       std::string& out = cells.scratch();
                       for (const Column& field : column_of(type, cells[0]).children)
                         append_json(out += out.empty() ? '[' : ',', field, 0);
                       return cells.keep(out += ']');
                     }));
}

Result<Value> converted_find(const json::Path::Found& found, const Extraction& wanted, Arena& arena) {
  const Type& type = wanted.field.type;
  if (found.form == json::Document::Form::Null) return Value();
  if (!wanted.decoder) {
    if (const std::optional<Value> value = parse_scalar(type, found.text, arena)) return value->kept_in(arena);
  } else if (found.form >= json::Document::Form::Array) {
    Buffer bytes(R"({"":)" + found.text + "}");
    if (const auto decoded = wanted.decoder->decode(bytes)) return value_at(decoded->batch.columns[0], 0, arena);
  }
  return error("bad-row", "{}", BadRow::mismatch(0, 0, wanted.field, type, found.text, {}).message)
      .with_help("expected " + describe_values(type));
}

/// A row of all that is taken from one column, and last whether the row is to be dropped.
expr::Expr extracted(const expr::Expr& text, std::vector<Extraction> all) {
  std::vector<Field> fields;
  std::ranges::transform(all, std::back_inserter(fields), &Extraction::field);
  fields.push_back({"", Kind::Boolean});
  const Type type = Type::row(std::move(fields));
  return expr::apply(
      "JSON_PATH", type, {text}, expr::kernel_with_nulls([type, all = std::move(all)](const expr::Cells& cells) {
        thread_local json::Document document;
        std::vector<Value> values(all.size() + 1);
        const Status parsed = cells.has(0) ? document.parse(cells.text(0)) : Status();
        for (size_t index = 0; index < all.size() && cells.has(0); ++index) {
          const Extraction& wanted = all[index];
          const std::optional<json::Path::Found> found = parsed ? wanted.path.find(document) : std::nullopt;
          if (!found && wanted.on_miss == OnMiss::Fail) {
            return cells.fail(
                (parsed ? error("bad-row", "the path {} finds nothing", wanted.written) : Error(parsed.error()))
                    .with_help("with column_error_handle_way = SKIP it gives null, and with SKIP_ROW no row"));
          }
          if (!found && wanted.on_miss == OnMiss::SkipRow) {
            values.back() = Value::of_bool(true);
            break;
          }
          Result<Value> value = found ? converted_find(*found, wanted, cells.arena()) : Value();
          if (!value) return cells.fail(std::move(value.error()));
          values[index] = *value;
        }
        return nest(type, values, cells.arena());
      }));
}

struct ColumnEntry {
  std::string source;
  config::Node paths;
  config::Node names;
  std::optional<config::Node> types;
  OnMiss on_miss = OnMiss::Fail;
};

/// A single value may hold commas.
std::vector<config::Node> one_or_list(const config::Node& node) {
  return node.is_list() ? node.items : std::vector{node};
}

std::vector<Extraction> extractions_of(const ColumnEntry& entry, OnMiss on_miss, const Setup& setup) {
  const std::vector<config::Node> paths = one_or_list(entry.paths);
  const std::vector<config::Node> names = one_or_list(entry.names);
  const std::vector<config::Node> types =
      entry.types ? one_or_list(*entry.types) : std::vector(paths.size(), config::Node::string("string"));
  if (names.size() != paths.size() || types.size() != paths.size()) {
    setup.diagnostics.fail(
        error("bad-value", "`path`, `dest_field` and `dest_type` must be equally many").at(entry.paths.span));
    return {};
  }
  std::vector<Extraction> all;
  for (size_t index = 0; index < paths.size(); ++index) {
    Result<json::Path> path = json::Path::parse(paths[index].text);
    if (!path) setup.diagnostics.fail(std::move(path.error()).at(paths[index].span));
    const Type type = read_type(types[index], setup.diagnostics);
    if (!path) continue;
    all.push_back({paths[index].text, std::move(*path), {names[index].to_text(), type}, on_miss});
    if (type.is_nested())
      all.back().decoder =
          make_json_decoder({.table = std::make_shared<const Table>("", std::vector<Field>{{"", type}})});
  }
  return all;
}

void lower_json_path(const JsonPathOptions& options, const Setup& setup, expr::Program& program) {
  Declaration<ColumnEntry> entry(Role::Transform, "a column of JsonPath", "");
  entry.required("src_field", &ColumnEntry::source, "The column that holds JSON.")
      .required("path", &ColumnEntry::paths, "Such as $.a.b.")
      .required("dest_field", &ColumnEntry::names, "The new column.")
      .optional("dest_type", &ColumnEntry::types, "")
      .choice("column_error_handle_way", &ColumnEntry::on_miss, {"FAIL", "SKIP", "SKIP_ROW"}, "");
  // Neighbours that read one column parse it once.
  std::vector<std::pair<expr::Expr, std::vector<Extraction>>> runs;
  std::set<std::string> names;
  for (const auto& [node, read] : entry.read_each(options.columns, setup)) {
    const expr::Expr column = row::named_column(read.source, node->find("src_field")->span, setup, program);
    const OnMiss usual = options.on_miss == OnMiss::Fail ? OnMiss::Fail : OnMiss::SkipRow;
    if (column && (runs.empty() || runs.back().first->index != column->index))
      runs.emplace_back(column, std::vector<Extraction>());
    for (Extraction& one :
         extractions_of(read, node->find("column_error_handle_way") != nullptr ? read.on_miss : usual, setup)) {
      if (one.field.name.empty() || !names.insert(one.field.name).second)
        setup.diagnostics.fail(error("duplicate", "each new column needs a name of its own").at(read.names.span));
      if (column) runs.back().second.push_back(std::move(one));
    }
  }
  if (options.columns.empty()) setup.fail("columns", error("bad-value", "`columns` cannot be empty"));
  std::vector<expr::Expr> rows;
  rows.reserve(runs.size());
  for (auto& [column, all] : runs)
    rows.push_back(expr::placed(extracted(json_text_of(column), std::move(all)), setup.span_of("columns")));
  row::add_fields_of(rows, program);
}

}  // namespace

Plugin json_path_transform() {
  Declaration<JsonPathOptions> declaration(Role::Transform, "JsonPath",
                                           "Makes columns of what paths find in JSON, or in an array, a map or a row.");
  declaration
      .required(
          "columns", &JsonPathOptions::columns,
          "Each is `{ src_field, path, dest_field, dest_type, column_error_handle_way }`, and the middle three may be "
          "lists. "
          "Where the path finds nothing, FAIL makes a bad row, SKIP gives null, and SKIP_ROW filters the row out.")
      .choice("row_error_handle_way", &JsonPathOptions::on_miss, {"FAIL", "SKIP"},
              "For columns that do not say. SKIP filters the row out.")
      .refusing({"ROUTE_TO_TABLE"})
      .rejecting_rows()
      .example(
          R"(columns = [{ src_field = name, path = "$.first", dest_field = first, column_error_handle_way = SKIP }])");
  return row::lowered_by(declaration, lower_json_path);
}

}  // namespace erne
