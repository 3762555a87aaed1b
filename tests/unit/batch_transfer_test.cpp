#include "data/batch_transfer.h"

#include "support.h"

namespace erne::testing {
namespace {

TEST(BatchTransfer, AnyRowsArriveAsTheyLeft) {
  const TablePtr table = table_of({{"n", "bigint"},
                                   {"yes", "boolean"},
                                   {"text", "string"},
                                   {"sum", "decimal(38, 2)"},
                                   {"at", "timestamp"},
                                   {"lists", "map<string, array<double>>"}});
  Dice dice(2);
  for (int round = 0; round < 300; ++round) {
    std::string lines;
    for (size_t rows = dice.below(70); rows > 0; --rows)
      lines += fmt::format(R"({{"n":{},"yes":{},"text":{},"sum":{},"at":{},"lists":{}}})"
                           "\n",
                           dice.pick({"null", "-9223372036854775808", "7"}), dice.pick({"null", "true", "false"}),
                           dice.pick({"null", R"("")", R"("grö\u0000ße")"}),
                           dice.pick({"null", "-123456789012345678901234567890.12"}),
                           dice.pick({"null", R"("9999-12-31 23:59:59.999")"}),
                           dice.pick({"null", "{}", R"({"a":[1.5,null],"b":null})"}));
    Batch sent = batch_of(table, lines);
    for (size_t row = 0; round % 2 == 0 && row < sent.rows; ++row) {
      sent.kinds.push_back(static_cast<RowKind>(dice.below(4)));
      sent.event_times.push_back(static_cast<int64_t>(dice.bits()));
    }
    const TablePtr planned = round % 3 == 0 ? table_of({{"other", "int"}}) : table;
    Serializer out;
    unwrap(save_batch(sent, planned, out));
    const std::string bytes = out.take();
    Deserializer in(bytes);
    const Batch arrived = unwrap(load_batch(in, planned));
    unwrap(in.finish("a batch"));
    ASSERT_EQ(arrived.table->fields, table->fields);
    ASSERT_EQ(json_of(arrived), json_of(sent));
    ASSERT_EQ(arrived.kinds, sent.kinds);
    ASSERT_EQ(arrived.event_times, sent.event_times);
  }
}

}  // namespace
}  // namespace erne::testing
