#include "foreign/sql_script.h"

#include "support.h"

namespace erne::testing {
namespace {

std::vector<std::string> statements_in(const foreign::SqlScript& script) {
  std::vector<std::string> texts;
  texts.reserve(script.statements.size());
  for (const foreign::SqlScript::Statement& statement : script.statements) texts.push_back(statement.text);
  return texts;
}

TEST(SqlScript, IsCutOnlyAtSemicolonsOutsideQuotesAndComments) {
  Dice dice(1);
  for (int round = 0; round < 2000; ++round) {
    const auto gap = [&] { return std::string(dice.pick({" ", "\r\n", " -- it's; `\n", "/* ;' */", "\t// ;\r"})); };
    std::vector<std::string> expected;
    std::string text;
    for (size_t count = 1 + dice.below(4); expected.size() < count;) {
      std::string& statement = expected.emplace_back("INSERT");
      for (size_t words = dice.below(6); words > 0; --words)
        statement += gap() + std::string(dice.pick({"'a;''b'", "''", "`;``--`", "\";\"", "'/*'", "END", "größe",
                                                    "/*+ OPTIONS('a'=';') */"}));
      text += gap() + statement + gap() + (expected.size() < count || dice.below(2) == 0 ? ";" : "");
    }
    ASSERT_EQ(statements_in(unwrap(foreign::SqlScript::parse(source_of(text)))), expected) << text;
  }
}

TEST(SqlScript, TakesPropertiesAndTheBracketsOfStatementSets) {
  const foreign::SqlScript script = unwrap(foreign::SqlScript::parse(
      source_of("set 'a' = 'it''s'; SET b.c=2; SET 'd' = '3'; RESET 'd'; SET e.f=4; RESET e.f; begin statement set; "
                "INSERT 1; END; EXECUTE "
                "STATEMENT SET "
                "BEGIN INSERT 2; END; EXECUTE INSERT 3; CREATE TABLE t WITH ('password' = 'plum7')")));
  EXPECT_EQ(script.properties, (foreign::Properties{{"a", "it's"}, {"b.c", "2"}}));
  EXPECT_EQ(statements_in(script), (std::vector<std::string>{"INSERT 1", "INSERT 2", "INSERT 3",
                                                             "CREATE TABLE t WITH ('password' = 'plum7')"}));
  EXPECT_FALSE(script.secrets.masked("it was plum7").contains("plum7"));
}

}  // namespace
}  // namespace erne::testing
