#include "base/text.h"
#include "format/byte_stream.h"
#include "format/json_path.h"
#include "sql/types/decimal.h"
#include "support.h"
#include "transform/row/plugins.h"

namespace erne::testing {
namespace {

/// Null if the block has a mistake.
std::unique_ptr<RowTransform> row_transform(const Plugin& plugin, const std::string& block, const TablePtr& input) {
  const config::Node node = parse_config(block);
  Diagnostics diagnostics;
  const std::shared_ptr<void> options = plugin.default_options();
  bind_options(plugin.options, node, {}, options.get(), diagnostics);
  auto made = plugin.create(options.get(), {.block = node, .diagnostics = diagnostics, .inputs = {{"in", input}}});
  auto& transform = std::get<std::unique_ptr<Transform>>(made);
  EXPECT_EQ(transform == nullptr, diagnostics.errors() > 0) << block;
  return std::unique_ptr<RowTransform>(dynamic_cast<RowTransform*>(transform.release()));
}

TEST(RowTransform, PassesASchemaChangeOn) {
  // `note` is dropped, `qty` becomes `amount` and wider, and `tier` is new.
  const TablePtr before = table_of({{"id", "int"}, {"note", "string"}, {"qty", "int"}});
  const TablePtr after = table_of({{"id", "int"}, {"amount", "bigint"}, {"tier", "string"}});
  const SchemaChange change{{0, 2, std::nullopt}};
  const std::vector<std::tuple<Plugin, std::string, std::string>> cases{
      {sql_transform(), "query = \"select id + 1 as next, * from t\"", "next<0 id<1 amount<3 tier"},
      {sql_transform(), "query = \"select id from t\"", "id<0"},
      {field_rename_transform(), "convert_case = UPPER", "ID<0 AMOUNT<2 TIER"},
      {table_rename_transform(), "prefix = x", "id<0 amount<2 tier"},
      {filter_transform(), "exclude_fields = [id]", "amount<1 tier"},
      {copy_transform(), "fields { twin = id }", "id<0 amount<2 tier twin<3"},
      {row_kind_extractor_transform(), "", "id<0 amount<2 tier row_kind<3"},
      {sql_transform(), "query = \"select note from t\"", "there is no column `note`"},
  };
  for (const auto& [plugin, block, expected] : cases) {
    const Result<RowTransform::Changed> changed = row_transform(plugin, block, before)->after(change, after);
    if (!changed) {
      EXPECT_TRUE(changed.error().message.ends_with(expected)) << block << changed.error().message;
      continue;
    }
    std::vector<std::string> columns;
    for (const Field& field : changed->transform->outputs()[0]->fields) {
      const std::optional<size_t> former = changed->change.former_columns[columns.size()];
      columns.push_back(former ? fmt::format("{}<{}", field.name, *former) : field.name);
    }
    EXPECT_EQ(join(columns, " "), expected) << block;
  }
}

std::string random_term(Dice& dice, int depth) {
  if (depth == 0 || dice.below(4) == 0)
    return std::string(dice.pick({"i", "b", "x", "d", "s", "t", "a", "0", "-1", "2.5", "''", "'é%'", "NULL", "true"}));
  std::string text(dice.pick({"(# + #)",
                              "(# * #)",
                              "(# / #)",
                              "(# % #)",
                              "(# < #)",
                              "(# IN (#, #))",
                              "(# OR NOT #)",
                              "(# || #)",
                              "(# LIKE #)",
                              "CASE WHEN # = # THEN # ELSE # END",
                              "COALESCE(#, #)",
                              "CAST(# AS INT)",
                              "CAST(# AS DECIMAL(5, 2))",
                              "TRY_CAST(# AS TIMESTAMP)",
                              "SUBSTRING(#, #, #)",
                              "LEFT(#, #)",
                              "ROUND(#, #)",
                              "DATEADD(#, #, 'MONTH')",
                              "ARRAY_MAX(ARRAY(#, #))",
                              "SPLIT(#, #)",
                              "MAP(#, #)"}));
  for (size_t gap = text.find('#'); gap != std::string::npos; gap = text.find('#'))
    text.replace(gap, 1, random_term(dice, depth - 1));
  return text;
}

TEST(Sql, GivesTheSameForARowAloneAndInABatch) {
  const TablePtr table = table_of({{"i", "int"},
                                   {"b", "bigint"},
                                   {"x", "double"},
                                   {"d", "decimal(38, 3)"},
                                   {"s", "string"},
                                   {"t", "timestamp"},
                                   {"a", "array<int>"}});
  const std::vector<std::string> rows{
      R"({"i":3,"b":-2,"x":0.5,"d":1.25,"s":"12","t":"2031-01-31T10:00:00","a":[1,null]})", "{}",
      R"({"i":-2147483648,"b":-9223372036854775808,"x":-1e308,"d":-99999999999999999999999999999999999.999,"s":"𝄞é("})",
      R"({"i":2147483647,"b":9223372036854775807,"x":0,"d":0,"s":"","t":"9999-12-31T23:59:59","a":[]})"};
  const auto outcome = [&](const RowTransform& transform, const std::string& lines) {
    const Mapped mapped = transform.map(batch_of(table, lines + "\n"), {}).value_or(Mapped());
    return std::pair(json_of(mapped.batch), mapped.faults.size());
  };
  Dice dice(6);
  size_t valid = 0;
  for (int round = 0; round < 6000; ++round) {
    const std::string query = "select " + random_term(dice, 3) + " as v from t" +
                              (round % 3 == 0 ? " where " + random_term(dice, 2) + " is not null" : "");
    const auto transform = row_transform(sql_transform(), "query = " + json_string(query), table);
    if (!transform) continue;
    ++valid;
    std::pair<std::string, size_t> alone;
    for (const std::string& row : rows) {
      const auto [text, faults] = outcome(*transform, row);
      alone = {alone.first + text, alone.second + faults};
    }
    ASSERT_EQ(outcome(*transform, join(rows, "\n")), alone) << query;
  }
  EXPECT_GT(valid, 1000);
}

TEST(Sql, ADamagedQueryIsCompiledOrRefusedWithAReason) {
  const TablePtr table = table_of({{"i", "int"}, {"s", "string"}});
  Dice dice(7);
  size_t refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string query =
        "select *, case i when 1 then 'it''s' end `a b`, extract(year from cast(s as date)) y /* c */ from t "
        "lateral view outer explode(split(s, ',')) as p where s not like '_!%' escape '!' and i between -1 and 2e3";
    for (size_t edits = 1 + dice.below(3); edits > 0; --edits)
      query.replace(dice.below(query.size()), dice.below(12), dice.pick({"", "(", ")", "'", "`", ",", ".", " not "}));
    refused += row_transform(sql_transform(), "query = " + json_string(query), table) ? 0 : 1;
  }
  EXPECT_GT(refused, 4000);
  EXPECT_LT(refused, 5000);
}

TEST(Decimal, ArithmeticUndoesItself) {
  Dice dice(8);
  const auto number = [&] {
    return sql::Decimal{static_cast<int64_t>(dice.bits()) >> (4 + dice.below(56)) | 1, static_cast<int>(dice.below(9))};
  };
  for (int round = 0; round < 20'000; ++round) {
    const sql::Decimal left = number();
    const sql::Decimal right = number();
    const int both = left.scale + right.scale;
    const sql::Decimal product{sql::decimal_product(left, right, both).value_or(0), both};
    ASSERT_TRUE(sql::decimal_quotient(product, right, left.scale) == left.units);
    ASSERT_TRUE(sql::decimal_remainder(product, {right.units, both}, both) == 0);
    const sql::Decimal sum{sql::decimal_sum(left, right, both).value_or(0), both};
    ASSERT_EQ(sql::order_of({sql::decimal_sum(sum, {-right.units, right.scale}, both).value_or(0), both}, left), 0);
    ASSERT_EQ(sql::order_of(sql::Decimal::parse(left.shortest_text()).value_or(sql::Decimal()), left), 0);
  }
}

TEST(JsonPath, FindsWhatItsDialectSays) {
  json::Document document;
  unwrap(document.parse(R"({"o": [{"id": 1, "t": 5}, {"id": 2, "t": 50, "s": "x"}], "a.b": null})"));
  const std::vector<std::pair<std::string_view, std::string_view>> cases{{"$.o[0].id", "1"},
                                                                         {"$['a.b']", "null"},
                                                                         {"$.o[-1].s", "x"},
                                                                         {"$.o[*].id", "[1,2]"},
                                                                         {"$..t", "[5,50]"},
                                                                         {"$.o[1:].id", "[2]"},
                                                                         {"$.o[?(@.t > 10 && @.s == 'x')].id", "[2]"},
                                                                         {"$.o[?(@.none)]", "[]"},
                                                                         {"$.o.length()", "2"},
                                                                         {"$.o[2]", "nothing"}};
  Dice dice(9);
  for (const auto& [text, expected] : cases) {
    const std::optional<json::Path::Found> found = unwrap(json::Path::parse(text)).find(document);
    EXPECT_EQ(found ? found->text : "nothing", expected) << text;
    for (int round = 0; round < 500; ++round) {
      std::string damaged(text);
      damaged.replace(dice.below(text.size()), dice.below(3), dice.pick({"", "[", "]", "'", "..", "(", "-9", ":"}));
      const Result<json::Path> path = json::Path::parse(damaged);
      const std::optional<json::Path::Found> other = path ? path->find(document) : std::nullopt;
      json::Document again;
      EXPECT_TRUE(!other || other->form < json::Document::Form::Array || again.parse(other->text)) << damaged;
    }
  }
}

TEST(Reflow, GivesTheSameRowsWhereverItsInputIsCut) {
  const std::string text = "[\r\n {\"s\": \"]},\\\"\\\\\",\r\n  \"n\": [1,\n2]}, {\"s\": \"{\"}\n]\n";
  const TablePtr table = table_of({{"s", "string"}, {"n", "array<int>"}});
  for (size_t step = 1; step <= text.size(); ++step) {
    ByteStream stream = reflowed(
        [rest = std::string_view(text), step](Buffer& into) mutable -> Result<bool> {
          const std::string_view piece = rest.substr(0, step);
          std::ranges::copy(piece, into.room(piece.size()));
          into.advance(piece.size());
          rest.remove_prefix(piece.size());
          return !piece.empty();
        },
        "test");
    ASSERT_EQ(json_of(batch_of(table, unwrap(peek(stream, 1000)))),
              "{\"s\":\"]},\\\"\\\\\",\"n\":[1,2]}\n{\"s\":\"{\",\"n\":null}\n");
  }
}

}  // namespace
}  // namespace erne::testing
