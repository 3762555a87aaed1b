#include "store/engine/store.h"

#include <gtest/gtest.h>

#include "base/random.h"
#include "config/json.h"
#include "store/engine/answer.h"
#include "store/kv/key_values.h"
#include "support.h"

namespace erne::testing {
namespace {

store::EntityType sample_type() {
  return unwrap(
      config::parse_json(R"({"service": "S", "table": "t", "columnFamily": "f", "prefix": "s", "timeSeries": true,
    "partition": ["p"], "fields": {"n": "long", "x": "double", "s": "string"}, "retention": "1h",
    "indexes": [{"name": "by_n", "columns": ["n"], "unique": true}]})")
          .and_then(store::EntityType::from_json));
}

/// A store on a virtual clock, in a directory of its own.
class StoreTest : public ::testing::Test {
 protected:
  void TearDown() override {
    entities.reset();
    unwrap(remove_tree(directory));
  }

  Status write(std::string_view json) const {
    std::vector<store::Mutation> rows;
    unwrap(store::read_entity(*type, unwrap(config::parse_json(json)), store::Mutation::Kind::Merge, rows));
    return entities->write(*type, rows);
  }

  [[nodiscard]] Result<store::Answer> ask(std::string_view query) const {
    ERNE_ASSIGN(QueryString parameters, QueryString::parse("query=" + url_encoded(query)));
    ERNE_ASSIGN(const store::Plan plan, store::parse_bracket_query(parameters, entities->parse_context()));
    return store::answer(*entities, plan);
  }

  int64_t now = 1000;
  fs::path directory = fs::temp_directory_path() / ("erne-store-" + random_uuid());
  std::unique_ptr<store::Store> entities = unwrap(
      store::Store::open(store::key_value_backend(unwrap(store::open_rocksdb(directory))), {[this] { return now; }}));
  store::TypePtr type = unwrap(entities->declare(sample_type()));
};

TEST_F(StoreTest, ARowExpiresWithItsClaimOnAUniqueValue) {
  constexpr int64_t kHour = 3'600'000;
  unwrap(write(R"({"timestamp": 1000, "tags": {"p": "a"}, "n": 1})"));
  const std::string rival = fmt::format(R"({{"timestamp": {}, "tags": {{"p": "a"}}, "n": 1}})", kHour);
  now += kHour;
  EXPECT_EQ(unwrap(ask("S[]{*}")).count, 1U);
  EXPECT_EQ(write(rival).error().code, store::kConflict);
  ++now;
  EXPECT_EQ(unwrap(ask("S[]{*}")).count, 0U);
  unwrap(write(rival));
  now += store::kMinute;
  unwrap(entities->expire([] { return true; }));
  EXPECT_EQ(entities->rows_expired(), 1U);
  EXPECT_EQ(unwrap(ask("S[@n = 1]{*}")).first_time, kHour);
}

TEST_F(StoreTest, ADamagedQueryIsRefusedOrGivesJson) {
  unwrap(write(R"({"timestamp": 5, "tags": {"p": "a", "t": "\u0000\""}, "n": 1, "x": -0.5, "s": "é"})"));
  Dice dice(3);
  size_t answered = 0;
  for (int round = 0; round < 30'000; ++round) {
    std::string text(dice.pick(
        {R"(S[@p IN ("a", 1) AND (@n >= -1 OR @s =~ "\u00e9.*")]{*, EXP{min(n, x) ^ -2 % 3} AS e})",
         R"(S[EXP{@x / 0} IS NULL or @t NOT CONTAINS "\""]<@t, @n>{count, avg(EXP{ln(n)})}.{@n asc})",
         "S?tagNameValue=p=~a&gb=t&function=sum(x)&having=(count>0 OR max(n)<1)&st=t=desc^/S?gb=p&function=count",
         "S?BucketField=t&2&1&x+/S?BucketField=n&1", "S?st=x=asc&pageSize=1&n^/S?on=p=p&startRowkey=null"}));
    text.replace(dice.below(text.size()), dice.below(4),
                 dice.pick({"", " ", "(", "}", "\"", "\\", "@", "%", "-", "9e999", "\xC3", "&", "="}));
    const Result<store::Answer> answer =
        text.contains('?')
            ? store::parse_parameter_query(text, entities->parse_context()).and_then([&](const store::Plan& plan) {
                return store::answer(*entities, plan);
              })
            : ask(text);
    if (!answer) continue;
    ++answered;
    ASSERT_EQ(unwrap(config::parse_json("[" + answer->elements + "]")).items.size(), answer->count) << text;
  }
  EXPECT_GT(answered, 1000U);
}

TEST(Rowkey, SortsByPartitionThenNewestThenTagsAndGivesThemBack) {
  const store::EntityType type = sample_type();
  Dice dice(4);
  const auto text = [&] {
    std::string bytes(dice.below(3), 0);
    for (char& byte : bytes) byte = static_cast<char>(dice.below(4));
    return bytes;
  };
  std::map<std::tuple<std::string, int64_t, std::string>, std::string> keys;
  for (int round = 0; round < 5000; ++round) {
    const std::string partition = text();
    const std::string tag = text();
    const int64_t time = (static_cast<int64_t>(dice.below(5)) - 2) * (int64_t{1} << dice.below(61));
    const std::string key = unwrap(store::make_key(type, "s", time, {{{"p", partition}, {"t", tag}}}));
    ASSERT_TRUE(store::is_key_of(type, key));
    ASSERT_EQ(unwrap(store::parse_key(store::key_text(key))), key);
    const store::Row row(type, key, "");
    ASSERT_EQ(row.time(), time);
    ASSERT_EQ(store::unescaped(row.get(unwrap(type.attribute("t"))).text()), tag);
    keys[{partition, -time, tag}] = key;
  }
  EXPECT_EQ(
      std::ranges::adjacent_find(keys, [](const auto& left, const auto& right) { return left.second >= right.second; }),
      keys.end());
}

}  // namespace
}  // namespace erne::testing
