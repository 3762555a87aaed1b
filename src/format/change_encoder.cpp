#include "base/text.h"
#include "format/row_encoder.h"

namespace erne {
namespace {

class ChangeEncoder final : public RowEncoder {
 public:
  ChangeEncoder(const Table& table, ChangeFormat format, const std::string& row_ending)
      : rows_(make_json_encoder(table.fields, "")) {
    const auto json = [](std::string_view text) { return text.empty() ? "null" : json_string(text); };
    const std::string names = fmt::format(R"("database":{},"table":{})", json(table.database()), json(table.name()));
    for (const bool removes : {false, true}) {
      auto& [before, after] = envelopes_[removes ? 1 : 0];
      if (format == ChangeFormat::Debezium) {
        before = removes ? R"({"before":)" : R"({"before":null,"after":)";
        after = fmt::format(R"({},"source":{{"schema":{},{}}},"ts_ms":null}})",
                            removes ? R"(,"after":null,"op":"d")" : R"(,"op":"c")", json(table.schema()), names);
      } else {
        const bool is_canal = format == ChangeFormat::Canal;
        const std::string_view type = removes ? "DELETE" : "INSERT";
        before = is_canal ? R"({"old":null,"data":[)" : R"({"old":null,"data":)";
        after = fmt::format(R"({},"type":"{}",{},"ts":null}})", is_canal ? "]" : "",
                            is_canal ? std::string(type) : to_lower(type), names);
      }
      after += row_ending;
    }
  }

  void encode(const Batch& batch, size_t row, std::string& out, Tally& tally) const override {
    const bool removes = batch.kind(row) == RowKind::Delete || batch.kind(row) == RowKind::UpdateBefore;
    const auto& [before, after] = envelopes_[removes ? 1 : 0];
    rows_->encode(batch, row, out += before, tally);
    out += after;
  }

 private:
  std::unique_ptr<RowEncoder> rows_;
  /// What stands around a row that is added, and around one that is removed.
  std::array<std::pair<std::string, std::string>, 2> envelopes_;
};

}  // namespace

std::unique_ptr<RowEncoder> make_change_encoder(const Table& table, ChangeFormat format,
                                                const std::string& row_ending) {
  return std::make_unique<ChangeEncoder>(table, format, row_ending);
}

}  // namespace erne
