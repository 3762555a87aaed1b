#include "connector/hadoop/hadoop.h"
#include "support.h"

namespace erne::testing {
namespace {

TEST(HdfsAudit, FollowsTheRulesOfItsSite) {
  AuditRules kept;
  std::vector<std::string> asked;
  const Plugin plugin = hdfs_audit_transform([&](const std::string& site) {
    asked.push_back(site);
    return kept;
  });
  const config::Node block = parse_config(R"(site = lab, sensitivities { "/pay" = FIXED })");
  const TablePtr input = table_of({{"content", "string"}});
  Diagnostics diagnostics;
  const std::shared_ptr<void> options = plugin.default_options();
  ASSERT_TRUE(bind_options(plugin.options, block, {}, options.get(), diagnostics));
  const Component made =
      plugin.create(options.get(), {.block = block, .diagnostics = diagnostics, .inputs = {{"in", input}}});
  const auto& transform = dynamic_cast<const RowTransform&>(*std::get<std::unique_ptr<Transform>>(made));
  const Batch line = batch_of(input, R"({"content": "2020-03-04 05:06:07,089 INFO audit: allowed=true ugi=ann )"
                                     R"(ip=/192.0.2.7 cmd=open src=/pay/a(b/c dst=null perm=null"})");
  const auto found_at = [&](int milliseconds) {
    const Batch batch = transform.map(line, Instant(Milliseconds(milliseconds)))->batch;
    return fmt::format("{} {}", batch.columns[7].text(0), batch.columns[8].text(0));
  };

  EXPECT_EQ(found_at(0), "FIXED NA");
  kept = {.zones = {{"192.0.2.7", "OFFICE"}}, .sensitivities = {{"/PAY", "OWN"}}};
  EXPECT_EQ(found_at(999), "FIXED NA");
  EXPECT_EQ(found_at(1000), "OWN OFFICE");
  kept = {.sensitivities = {{"/pay/a(b", "PLAIN"}}};
  EXPECT_EQ(found_at(2000), "PLAIN NA");
  kept = {};
  EXPECT_EQ(found_at(3000), "FIXED NA");
  EXPECT_EQ(asked, std::vector<std::string>(4, "lab"));
}

}  // namespace
}  // namespace erne::testing
