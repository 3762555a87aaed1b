#include "targets.h"

#include <absl/strings/str_split.h>

#include <cstdlib>
#include <map>

#include "base/diagnostics.h"
#include "format/row_encoder.h"

namespace erne::fuzz {

TablePtr table_with(std::string_view columns) {
  Table table;
  for (const std::string_view column : absl::StrSplit(columns, "; ")) {
    const size_t space = column.find(' ');
    table.fields.push_back({std::string(column.substr(0, space)), parse_type(column.substr(space + 1)).value()});
  }
  return std::make_shared<const Table>(std::move(table));
}

std::string json_rows(const Batch& batch) {
  const auto encoder = make_json_encoder(batch.table->fields, "\n");
  std::string text;
  Tally tally;
  for (size_t row = 0; row < batch.rows; ++row) encoder->encode(batch, row, text, tally);
  return text;
}

SourcePtr source_with(std::string_view text) { return std::make_shared<const SourceText>("input", std::string(text)); }

void expect_same(std::string_view found, std::string_view wanted) {
  if (found == wanted) return;
  fmt::println(stderr, "found:  {:?}\nwanted: {:?}", found, wanted);
  std::abort();
}

void expect_clear(const Error& error) { ERNE_CHECK(!error.message.empty() && !render(error).empty()); }

}  // namespace erne::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = erne::fuzz;
  static const auto kTarget = [] {
    const std::map<std::string_view, void (*)(std::string_view)> targets{{"hocon", fuzz::hocon},
                                                                         {"sql", fuzz::sql},
                                                                         {"siddhiql", fuzz::siddhiql},
                                                                         {"brackets", fuzz::bracket_query},
                                                                         {"parameters", fuzz::parameter_query},
                                                                         {"csv", fuzz::csv},
                                                                         {"json", fuzz::json_lines},
                                                                         {"binlog", fuzz::binlog},
                                                                         {"pgoutput", fuzz::pgoutput},
                                                                         {"checkpoint", fuzz::checkpoint}};
    const char* name = std::getenv("ERNE_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe): there is one thread
    return targets.at(name != nullptr ? name : "");
  }();
  kTarget({reinterpret_cast<const char*>(data), size});
  return 0;
}
