#include "base/text.h"
#include "database/mysql/binlog_values.h"
#include "database/mysql/ddl.h"
#include "support.h"

namespace erne::testing {
namespace {

std::vector<db::NativeTable> shop_tables() {
  return {{{"shop", "", "t"},
           {{"id", "int", false, 0}, {"a", "int", true, 1}, {"b", "text", true, 2, "latin1"}},
           {},
           {},
           0,
           "latin1"}};
}

/// Each column as its name, its number, its type, and what else is known of it.
std::string columns_after(std::string_view statement) {
  const std::vector<db::DdlEffect> effects = unwrap(db::effects_of(statement, "shop", shop_tables()));
  if (effects.empty()) return "untouched";
  std::vector<std::string> parts;
  const db::NativeTable table = effects[0].altered.value_or(shop_tables()[0]);
  for (const db::NativeColumn& column : table.columns)
    parts.push_back(fmt::format("{}#{} {}{}{}", column.name, column.id, column.type,
                                column.charset.empty() ? "" : " " + column.charset,
                                column.filling ? "=" + *column.filling : ""));
  return join(parts) + (effects[0].remark.empty() ? "" : "!");
}

constexpr auto kStatements = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ALTER TABLE other.t DROP a", "untouched"},
    {"alter table `shop`.`t` drop column A, add index (b(5), id), algorithm=copy", "id#0 int, b#2 text latin1"},
    {"/* x */ ALTER TABLE t ADD `c``d` INTEGER UNSIGNED NOT NULL FIRST -- y",
     "c`d#3 int unsigned=0, id#0 int, a#1 int, b#2 text latin1"},
    {"ALTER TABLE t CHANGE a b bigint AFTER id, CHANGE b a tinytext COLLATE utf8mb4_bin",
     "id#0 int, b#1 bigint, a#2 tinytext utf8mb4"},
    {"ALTER TABLE t ADD (c enum('x,', 'it''s') DEFAULT 'x,', KEY (c), d bool DEFAULT true), DROP a, DROP b",
     "id#0 int, c#3 enum('x,','it''s')=x,, d#4 tinyint(1)=1"},
    {"ALTER TABLE t DROP a, DROP b, ADD a numeric(5,2) DEFAULT -1.5 COMMENT 'AFTER id, x'",
     "id#0 int, a#3 decimal(5,2)=-1.5"},
    {"ALTER TABLE t DROP a, CONVERT TO CHARACTER SET utf8mb4", "id#0 int, b#2 text utf8mb4"},
    {"ALTER TABLE t DROP a, DROP b, ADD c timestamp(3) DEFAULT CURRENT_TIMESTAMP(3)", "id#0 int, c#3 timestamp(3)!"},
    {"ALTER TABLE t /*!80000 RENAME COLUMN a TO c */, DROP b, DROP gone, ADD id int", "id#0 int, c#1 int"},
    {"RENAME TABLE x TO y, t TO z", "!"},
});

TEST(MySqlDdl, ReadsWhatAStatementDoesToColumns) {
  for (const auto& [statement, expected] : kStatements) EXPECT_EQ(columns_after(statement), expected) << statement;
}

TEST(MySqlDdl, GivesEachColumnItsOwnNumberWhateverTheStatement) {
  Dice dice(11);
  for (int round = 0; round < 20'000; ++round) {
    std::string statement(kStatements[dice.below(kStatements.size())].first);
    statement.replace(dice.below(statement.size()), dice.below(40),
                      dice.pick({"", "(", ")", "'", "`", ",", "/*", "#", " DROP id, "}));
    for (const db::DdlEffect& effect :
         db::effects_of(statement, "shop", shop_tables()).value_or(std::vector<db::DdlEffect>())) {
      std::set<int64_t> numbers;
      const db::NativeTable table = effect.altered.value_or(shop_tables()[0]);
      for (const db::NativeColumn& column : table.columns) ASSERT_TRUE(numbers.insert(column.id).second) << statement;
    }
  }
}

TEST(Binlog, DamagedJsonIsRefusedOrIsText) {
  const std::string document(
      "\x00\x01\x00\x18\x00\x0B\x00\x01\x00\x02\x0C\x00k\x02\x00\x0C\x00\x05\xFF\xFF\x0C\x0A\x00\x01x", 25);
  ASSERT_EQ(db::binary_json_text(document), R"({"k": [-1, "x"]})");
  Dice dice(12);
  size_t refused = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string damaged = document;
    damaged[dice.below(damaged.size())] = static_cast<char>(dice.below(20));
    damaged.resize(damaged.size() - dice.below(3));
    const std::optional<std::string> text = db::binary_json_text(damaged);
    refused += text ? 0 : 1;
    ASSERT_LT(text.value_or("").size(), 10'000);
  }
  EXPECT_GT(refused, 5000);
}

}  // namespace
}  // namespace erne::testing
