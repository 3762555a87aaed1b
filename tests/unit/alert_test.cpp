#include <gtest/gtest.h>

#include <random>

#include "alert/live/machine.h"
#include "alert/model/flat_events.h"
#include "config/json.h"
#include "support.h"

namespace erne::testing {
namespace {

std::string mutated(std::string text, std::string_view alphabet, std::mt19937& random) {
  for (size_t edits = random() % 4; edits > 0; --edits)
    text.replace(random() % text.size(), random() % 2, random() % 2, alphabet[random() % alphabet.size()]);
  return text;
}

TEST(Alerts, TheFlatScannerAgreesWithTheParserOrDeclines) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  size_t taken = 0;
  for (int round = 0; round < 50'000; ++round) {
    const std::string text = mutated(R"([{"a":10,"b":"é","c":-0.5}, {"a":null,"ab":true},{"b":1,"a":"","c":2}])",
                                     "ab\"\\{}[],:-.0e \n\f\xC3", random);
    config::Node all{.form = config::Node::Form::List};
    const auto keep = [&](const config::Node& event) { return all.items.emplace_back(event).is_object(); };
    if (!alert::for_each_flat_event(text, keep)) continue;
    ++taken;
    ASSERT_EQ(config::parse_json(text).value_or(config::Node()).to_json(), all.to_json()) << text;
  }
  EXPECT_GT(taken, 10'000U);
}

TEST(Alerts, ATemplateIsRefusedOrRendersWithinItsLimit) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  size_t rendered = 0;
  for (int round = 0; round < 20'000; ++round) {
    const std::string text = mutated(
        R"x(#foreach($p in $s.split(','))#if($n % 2 > 0 || !$p)${p}#else#set($n = [$n / 0, "$s"])#end#end$n.get(1))x",
        "$#{}()[]!.,'\"\\-1sn ", random);
    const Result<alert::Template> parsed = alert::Template::parse(text);
    if (!parsed) continue;
    ++rendered;
    const std::string out = parsed->render(
        [](std::string_view name) { return name == "n" ? alert::Json(INT64_MIN) : alert::Json("a,,b"); });
    ASSERT_LE(out.size(), alert::Template::kLongestText + 6) << text;
  }
  EXPECT_GT(rendered, 5000U);
}

struct AlertLog final : alert::Outlets {
  std::vector<std::string> lines;
  void change(const alert::Change& /*publishment*/) override {}
  void publish(const std::string& /*publishment*/, const alert::Json& /*alert*/, Place /*place*/) override {}
  void keep(const alert::Json& alert, Place /*place*/) override { lines.push_back(event::to_text(alert)); }
};

alert::Json random_live_policy(std::mt19937& random) {
  const std::array queries{"from s[v > 7] select k, v",
                           "from s[k == 'k1']#window.time(300) select k, sum(v) as v having v > 20",
                           "from s#window.timeBatch(500) select k, count() as v group by k",
                           "from every a = s[v == 1] -> b = s[k == a.k and v == 2] within 400 select a.k, b.v",
                           "from every a = s[v == 3] -> not s[k == a.k] for 100 select a.k, a.v",
                           "from s[v == 4 and math:rand() > 0.5] select k, v"};
  alert::Json policy{
      {"name", fmt::format("p{}", random() % 40)},
      {"parallelismHint", 1 + random() % 3},
      {"definition", {{"value", fmt::format("{} insert into out", queries[random() % queries.size()])}}},
      {"partitionSpec", alert::Json::array({{{"streamId", "s"}, {"type", "GROUPBY"}, {"columns", {"k"}}}})}};
  if (random() % 2 == 0) policy["partitionSpec"][0]["sortSpec"] = {{"windowPeriod", "PT0.2S"}, {"windowMargin", 100}};
  if (random() % 4 == 0)
    policy["alertDeduplications"].push_back({{"outputStreamId", "out"}, {"dedupIntervalMin", "PT1S"}});
  return policy;
}

/// A restore builds the index of policies anew, and visits them in another order.
TEST(Alerts, ARestoreAtAnyRecordChangesNoAlert) {
  constexpr size_t kStateCap = size_t{1} << 20U;
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  std::array<AlertLog, 2> logs;
  alert::Machine straight(1, kStateCap, logs[0]);
  auto restored = std::make_unique<alert::Machine>(1, kStateCap, logs[1]);
  int64_t now = 1'000'000;
  for (uint64_t number = 1; number <= 1500; ++number) {
    alert::Record record{number, now += static_cast<int64_t>(random() % (random() % 20 == 0 ? 900 : 30)),
                         random() % 100 == 0};
    if (number == 1) {
      record.edits.push_back(alert::Edit::put(
          alert::Section::Stream,
          unwrap(alert::read_json(
              R"({"streamId":"s","columns":[{"name":"k"},{"name":"v","type":"long"},{"name":"timestamp","type":"long"}]})"))));
    } else if (number < 60 || random() % 10 == 0) {
      record.edits.push_back(random() % 5 == 0
                                 ? alert::Edit::remove(alert::Section::Policy, fmt::format("p{}", random() % 40))
                                 : alert::Edit::put(alert::Section::Policy, random_live_policy(random)));
    } else {
      alert::EventReader reader(*straight.catalog().stream("s"), nullptr, alert::EventReader::From::Client);
      for (size_t left = random() % 4; left > 0; --left)
        unwrap(reader.add(alert::node_of({{"k", fmt::format("k{}", random() % 4)},
                                          {"v", random() % 10},
                                          {"timestamp", now + 50 - random() % 400}})));
      record.events.push_back(reader.take());
    }
    straight.apply(record);
    restored->apply(record);
    if (random() % 15 != 0) continue;
    const std::string state = restored->snapshot();
    restored = std::make_unique<alert::Machine>(2, kStateCap, logs[1]);
    unwrap(restored->restore(state));
  }
  ASSERT_GT(logs[0].lines.size(), 2000U);
  for (const auto& [expected, found] : std::views::zip(logs[0].lines, logs[1].lines)) ASSERT_EQ(found, expected);
  EXPECT_EQ(logs[0].lines.size(), logs[1].lines.size());
}

}  // namespace
}  // namespace erne::testing
