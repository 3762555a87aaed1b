#include <absl/strings/ascii.h>
#include <re2/re2.h>
#include <simdjson.h>

#include <set>

#include "format/inference.h"
#include "format/json_document.h"
#include "targets.h"

namespace erne::fuzz {
namespace {

/// What the column holds for this member, if its type is the column's own.
std::optional<Value> plain_value(const Type& type, simdjson::dom::element member) {
  if (member.is_null()) return Value();
  if (type.kind() == Kind::String && member.is_string()) return Value::of_text(member.get_string().value());
  if (type.kind() == Kind::BigInt && member.is_int64()) return Value::of_integer(member.get_int64().value());
  if (type.kind() == Kind::Boolean && member.is_bool()) return Value::of_bool(member.get_bool().value());
  // simdjson takes -0 for an integer, and so loses its sign.
  if (type.kind() == Kind::Double && member.is_number() && member.get_double().value() != 0)
    return Value::of_real(member.get_double().value());
  return std::nullopt;
}

/// The row, unless some member needs one of Erne's own rules: for another type, letter case or a repeated key.
std::optional<std::vector<Value>> plain_row(const Table& table, simdjson::dom::object object) {
  std::vector<Value> row(table.fields.size());
  std::set<size_t> seen;
  for (const auto [key, member] : object) {
    const std::optional<size_t> column = find_field(table.fields, absl::AsciiStrToLower(key));
    if (!column) continue;
    const std::optional<Value> value = plain_value(table.fields[*column].type, member);
    if (!value || key != table.fields[*column].name || !seen.insert(*column).second) return std::nullopt;
    row[*column] = *value;
  }
  return row;
}

/// Erne takes several rows on a line, so simdjson gets only the first.
std::string first_object(const std::string& line) {
  static simdjson::dom::parser parser;
  static const RE2 kMore(R"([\s\v]*(?:$|[{[]|\xEF\xBB\xBF))", RE2::Latin1);
  for (size_t end = line.find('}'); end != std::string::npos; end = line.find('}', end + 1)) {
    std::string object = line.substr(0, end + 1);
    if (std::string_view rest = std::string_view(line).substr(end + 1);
        RE2::Consume(&rest, kMore) && parser.parse(object).error() == simdjson::SUCCESS)
      return object;
  }
  return line;
}

/// `row` is the one that Erne made of the line, if any.
void compare_line(const std::string& line, const Batch& batch, std::optional<size_t> row) {
  static simdjson::dom::parser parser;
  // simdjson refuses numbers beyond 64 bits and half a surrogate pair. Erne takes 256 levels.
  static const RE2 kBeyondOne(R"(\d{19}|\d[eE]\+?\d{3}|\\u[dD][89a-fA-F])", RE2::Latin1);
  simdjson::dom::object object;
  if (parser.parse(line).get(object) != simdjson::SUCCESS) {
    ERNE_CHECK(!row || RE2::PartialMatch(line, kBeyondOne));
    return;
  }
  const std::optional<std::vector<Value>> wanted = plain_row(*batch.table, object);
  if (!wanted || std::ranges::count(line, '[') + std::ranges::count(line, '{') > 250) return;
  ERNE_CHECK(row.has_value());
  for (size_t column = 0; column < wanted->size(); ++column)
    ERNE_CHECK(batch.columns[column].scalar(*row) == (*wanted)[column]);
}

}  // namespace

/// Erne and simdjson agree on which objects are JSON, and on their values.
void json_lines(std::string_view input) {
  static const TablePtr kPlain =
      table_with("s string; i bigint; d double; b boolean; a_longer_name_than_sixteen string");
  static const TablePtr kRich =
      table_with("s bytes; i decimal(20, 2); d array<float>; b map<string, int>; t timestamp");
  Buffer bytes(input);
  RowTrace trace{{.sets_aside = true, .keeps_places = true}};
  const Batch batch = make_json_decoder({.table = kPlain})->decode(bytes, trace).value().batch;
  for (size_t start = 0, end = 0; start < input.size(); start = end + 1) {
    end = std::min(input.find('\n', start), input.size());
    const std::string line(input.substr(start, end - start));
    if (!line.starts_with('{')) continue;
    const auto found = std::ranges::find(trace.starts, start);
    const bool is_row = found != trace.starts.end();
    compare_line(is_row ? first_object(line) : line, batch,
                 is_row ? std::optional<size_t>(found - trace.starts.begin()) : std::nullopt);
  }

  bytes = Buffer(input);
  trace = {{.sets_aside = true}};
  json_rows(make_json_decoder({.table = kRich})->decode(bytes, trace).value().batch);
  const Sample sample{std::string(input), true};
  infer_json({&sample, 1}, {});
  json::Document lenient;
  std::string strict;
  if (lenient.parse(input)) lenient.append_json(strict, 0);
}

}  // namespace erne::fuzz
