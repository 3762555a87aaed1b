#include "base/text.h"
#include "data/number_text.h"
#include "format/row_stream.h"
#include "support.h"

namespace erne::testing {
namespace {

/// Feeds the bytes in pieces of random sizes, and returns the rows as JSON.
std::string read_in_pieces(const DecodeOptions& options, std::string_view bytes, Dice& dice) {
  RowStream stream(options, "stream");
  std::string json;
  for (bool ended = false; !ended;) {
    const size_t size = std::min(bytes.size(), 1 + dice.below(40));
    stream.input().append(bytes.substr(0, size));
    bytes.remove_prefix(size);
    ended = bytes.empty();
    while (auto rows = unwrap(stream.cut(1 + dice.below(5), ended))) json += json_of(unwrap((*rows)()).batch);
  }
  return json;
}

Batch awkward_rows(const TablePtr& table, Dice& dice) {
  std::vector<ColumnBuilder> columns = builders_for(table->fields);
  for (size_t rows = 1 + dice.below(20); rows > 0; --rows) {
    for (ColumnBuilder& column : columns) {
      std::string text;
      for (size_t left = dice.below(5); left > 0; --left)
        text +=
            dice.pick({"a", ",", "\"", "\n", "\r\n", "\r", " ", "é", "😀", "\\", "\t", ";", "0123456789abcdefghij"});
      const auto real = std::bit_cast<double>(dice.bits());
      column.append(dice.below(6) == 0                     ? Value()
                    : column.type().kind() == Kind::String ? Value::of_text(text)
                    : column.type().is_floating()
                        ? Value::of_real(real)
                        : Value::of_integer(static_cast<int64_t>(dice.bits()) >> dice.below(64)));
    }
  }
  return finish_batch(table, columns);
}

TEST(Formats, RowsSurviveWritingAndReadingInAnyPieces) {
  const TablePtr table = table_of({{"a", "string"}, {"n", "bigint"}, {"x", "double"}, {"b \"c\"", "string"}});
  Dice dice(2);
  for (int round = 0; round < 600; ++round) {
    const Batch batch = awkward_rows(table, dice);
    const std::string json = json_of(batch);
    ASSERT_EQ(read_in_pieces({.table = table}, json, dice), json);

    const DelimitedStyle style{std::string(dice.pick({",", ";", "||"})), std::string(dice.pick({"\n", "\r\n"})),
                               dice.below(2) == 0 ? QuoteMode::All : QuoteMode::Minimal, true};
    const auto encoder = make_delimited_encoder(table->fields, style);
    const std::string csv = std::string(dice.pick({"", kByteOrderMark})) + encoder->header() + encode(*encoder, batch);
    ASSERT_EQ(read_in_pieces(
                  {.syntax = RowSyntax::Csv, .table = table, .field_delimiter = style.field_delimiter, .header = true},
                  csv, dice),
              json)
        << csv;
  }
}

TEST(Formats, ShortDecimalsBecomeTheNearestDouble) {
  const TablePtr table = table_of({{"x", "double"}});
  Dice dice(3);
  for (int round = 0; round < 20'000; ++round) {
    const std::string text = fmt::format("{}{}.{:0{}}", dice.pick({"", "-"}), dice.bits() >> (20 + dice.below(44)),
                                         dice.bits() >> (20 + dice.below(44)), 1 + dice.below(8));
    ASSERT_EQ(batch_of(table, fmt::format(R"({{"x":{}}})", text)).columns[0].scalar(0),
              Value::of_real(std::strtod(text.c_str(), nullptr)))
        << text;
  }
}

/// The rows, then the text and the fault of each line that was set aside.
std::pair<std::string, std::string> decode_with_care(const RowDecoder& decoder, const std::string& text) {
  Buffer bytes(text);
  RowTrace trace{{.sets_aside = true}};
  const Batch batch = decoder.decode(bytes, trace).value().batch;
  std::string faults;
  for (const RowTrace::Aside& row : trace.set_aside)
    faults += text.substr(row.begin, row.end - row.begin) + row.fault.message;
  EXPECT_EQ(trace.starts.size(), batch.rows);
  for (const uint32_t start : trace.starts) EXPECT_EQ(text[start], '{');
  return {json_of(batch), faults};
}

/// Lines of one form, of which some have a value or a spelling of another kind.
std::vector<std::string> similar_lines(Dice& dice) {
  std::vector<std::pair<std::string_view, std::string_view>> members;
  for (const auto& member : std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {"s", R"("café")"},
           {"i", "-7"},
           {"l", "1900000000000"},
           {"d", "12.5"},
           {"b", "true"},
           {"a_longer_name_than_sixteen", R"("2031-05-06")"},
           {"other", "1"}}) {
    if (dice.below(6) > 0)
      members.insert(members.begin() + static_cast<std::ptrdiff_t>(dice.below(members.size() + 1)), member);
  }
  if (dice.below(6) == 0) members.emplace_back(dice.pick({"s", "S", "\\u0069", "OTHER"}), "3");
  const std::string_view space = dice.pick({"", " ", "\t                  "});
  const std::string_view ending = dice.pick({"\n", "\r\n", " \n"});
  const size_t rarity = 2 << dice.below(10);
  const std::string long_text = '"' + std::string(dice.below(100), 'x') + '"';
  std::vector<std::string> lines(1 + dice.below(200), "{");
  for (std::string& line : lines) {
    for (auto [key, value] : members) {
      if (dice.below(rarity) == 0) {
        value = dice.pick({"null",
                           "0",
                           "-0",
                           "01",
                           "1.",
                           "-",
                           "1e3",
                           "1.5e-3",
                           "00.5",
                           "2147483648",
                           "123456789.5",
                           "0.123456789",
                           "12345678.12345678",
                           "999999999999999999",
                           "9223372036854775808",
                           "truex",
                           "false",
                           "[1]",
                           R"("")",
                           R"("12")",
                           R"("a\"b")",
                           "\"\xFF\"",
                           "\"\t\"",
                           "\"open",
                           long_text});
      }
      line += fmt::format(R"({}"{}":{}{})", line.size() > 1 ? fmt::format(",{}", space) : "", key, space, value);
    }
    line += fmt::format("}}{}", ending);
  }
  return lines;
}

TEST(Formats, AJsonLineMeansTheSameAloneAsAmongItsLike) {
  const TablePtr table = table_of({{"s", "string"},
                                   {"i", "int"},
                                   {"l", "bigint"},
                                   {"d", "double"},
                                   {"b", "boolean"},
                                   {"a_longer_name_than_sixteen", "date"}});
  Dice dice(11);
  for (int round = 0; round < 1000; ++round) {
    const DecoderPtr decoder = make_json_decoder({.table = table, .is_inferred = dice.below(4) == 0});
    std::string text;
    std::pair<std::string, std::string> alone;
    for (const std::string& line : similar_lines(dice)) {
      text += line;
      const auto [rows, faults] = decode_with_care(*decoder, line);
      alone.first += rows;
      alone.second += faults;
    }
    ASSERT_EQ(decode_with_care(*decoder, text), alone) << text;
  }
}

TEST(Formats, DamagedJsonGivesRowsOrAPlaceInsideIt) {
  const TablePtr table = table_of({{"s", "string"}, {"n", "int"}, {"m", "map<string, array<double>>"}});
  const DecoderPtr decoder = make_json_decoder({.table = table});
  Dice dice(4);
  size_t refused = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = R"({"s":"a\u00e9b","x":[1,{"y":null}],"n":-12,"m":{"k":[1.5,2e3]}})";
    text.replace(dice.below(text.size()), dice.below(3),
                 dice.pick({"", "\"", "\\", "{", "]", ",", "\xFF", "\n", "0", "e"}));
    Buffer bytes(text);
    const auto decoded = decoder->decode(bytes);
    refused += decoded ? 0 : 1;
    ASSERT_TRUE(decoded ? find_invalid_utf8(json_of(decoded->batch)) == std::string::npos
                        : decoded.error().offset <= text.size())
        << text;
  }
  EXPECT_GT(refused, 10'000U);
}

TEST(Formats, ValuesAreExactOrRefused) {
  struct Case {
    std::string type;
    std::string written;
    /// Empty if it is refused.
    std::string read;
  };
  const std::vector<Case> cases{
      {"bigint", "9007199254740993", "9007199254740993"},
      {"bigint", "9223372036854775808", ""},
      {"int", R"("7x")", ""},
      {"int", "7.0", "7"},
      {"int", "7.5", ""},
      {"tinyint", "128", ""},
      {"float", "1e39", ""},
      {"double", "1e999", ""},
      {"boolean", R"("maybe")", ""},
      {"decimal(6,2)", "700", "700.00"},
      {"decimal(6,2)", "12345.6", ""},
      {"decimal(6,2)", "1.234", ""},
      {"decimal(38,0)", "99999999999999999999999999999999999999", "99999999999999999999999999999999999999"},
      {"date", R"("2031-02-29")", ""},
      {"timestamp", R"("2031-03-01T08:00:00+08:00")", R"("2031-03-01T00:00:00")"},
      {"timestamp", R"("9999-12-31 23:59:59.999999")", R"("9999-12-31T23:59:59.999999")"},
      {"bytes", R"("AAH/")", R"("AAH/")"},
      {"array<int>", "[1,null]", "[1,null]"},
      {"array<int>", R"(["x"])", ""},
      {"string", R"("\ud800")", ""},
  };
  for (const Case& sample : cases) {
    Buffer bytes(fmt::format(R"({{"v":{}}})", sample.written));
    const auto decoded = make_json_decoder({.table = table_of({{"v", sample.type}})})->decode(bytes);
    EXPECT_EQ(decoded ? json_of(decoded->batch) : "",
              sample.read.empty() ? "" : fmt::format("{{\"v\":{}}}\n", sample.read))
        << sample.type << " " << sample.written;
  }
}

}  // namespace
}  // namespace erne::testing
