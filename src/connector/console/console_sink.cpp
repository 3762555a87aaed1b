#include "connector/console/console_sink.h"

#include "base/text.h"
#include "format/row_encoder.h"

namespace erne {
namespace {

struct ConsoleOptions {
  bool print = true;
  int64_t delay_ms = 0;
};

void append_cell(std::string& out, const Column& column, size_t row);

template <class AppendItem>
void append_list(std::string& out, size_t first, size_t end, AppendItem append_item) {
  out += '[';
  for (size_t index = first; index < end; ++index) {
    if (index > first) out += ", ";
    append_item(index);
  }
  out += ']';
}

void append_cell(std::string& out, const Column& column, size_t row) {
  if (column.is_null(row)) {
    out += "null";
  } else if (column.type.kind() == Kind::Map) {
    append_json(out, column, row);
  } else if (column.type.kind() == Kind::Array) {
    append_list(out, column.offsets[row], column.offsets[row + 1],
                [&](size_t item) { append_cell(out, column.children[0], item); });
  } else if (column.type.kind() == Kind::Row) {
    append_list(out, 0, column.children.size(), [&](size_t field) { append_cell(out, column.children[field], row); });
  } else if (column.type.kind() == Kind::Bytes) {
    const std::string_view bytes = column.text(row);
    append_list(out, 0, bytes.size(),
                [&](size_t index) { out += std::to_string(int{static_cast<int8_t>(bytes[index])}); });
  } else {
    append_scalar(out, column.type, column.scalar(row));
  }
}

class ConsoleWriter final : public Writer {
 public:
  ConsoleWriter(ConsoleOptions options, Host& host, size_t index) : options_(options), host_(host), index_(index) {}

  Status write(const Batch& batch, Tally& /*tally*/) override {
    std::string lines;
    for (size_t row = 0; row < batch.rows; ++row) {
      if (options_.print) append_line(lines, batch, row);
      if (options_.delay_ms == 0 || host_.stopping()) continue;
      ERNE_TRY(host_.print(std::exchange(lines, {})));
      ERNE_TRY(host_.wait(-1, 0, Milliseconds(options_.delay_ms)));
    }
    return host_.print(lines);
  }

  Status follow(const Sink& remade, const SchemaChange* /*change*/, Tally& /*tally*/) override {
    return host_.print(remade.explain()[0] + "\n");
  }

 private:
  void append_line(std::string& out, const Batch& batch, size_t row) {
    fmt::format_to(std::back_inserter(out),
                   "subtaskIndex={}  rowIndex={}:  SeaTunnelRow#tableId={} SeaTunnelRow#kind={} : ", index_, ++rows_,
                   batch.table->path, kRowKindNames[static_cast<size_t>(batch.kind(row))]);
    for (const Column& column : batch.columns) {
      if (&column != batch.columns.data()) out += ", ";
      if (!column.is_null(row)) append_cell(out, column, row);
    }
    out += '\n';
  }

  ConsoleOptions options_;
  Host& host_;
  size_t index_;
  uint64_t rows_ = 0;
};

/// `map<string, int>` as `Map<STRING, INT>`, which is how SeaTunnel prints it.
std::string shown_type(const Type& type) {
  std::vector<std::string> parts;
  switch (type.kind()) {
    case Kind::Decimal: return fmt::format("Decimal({}, {})", type.precision(), type.scale());
    case Kind::Array: return fmt::format("ARRAY<{}>", shown_type(type.fields()[0].type));
    case Kind::Map:
      for (const Field& side : type.fields()[0].type.fields()) parts.push_back(shown_type(side.type));
      return fmt::format("Map<{}>", join(parts));
    case Kind::Row:
      for (const Field& field : type.fields()) parts.push_back(field.name + " " + shown_type(field.type));
      return fmt::format("ROW<{}>", join(parts, ","));
    default: return to_upper(type.name());
  }
}

class ConsoleSink final : public Sink {
 public:
  ConsoleSink(ConsoleOptions options, TablePtr table) : options_(options), table_(std::move(table)) {}

  [[nodiscard]] std::string identity() const override { return "standard output"; }
  [[nodiscard]] bool blocks() const override { return options_.delay_ms > 0; }

  [[nodiscard]] std::vector<std::string> explain() const override {
    std::vector<std::string> columns;
    for (const Field& field : table_->fields)
      columns.push_back(fmt::format("{}<{}>", field.name, shown_type(field.type)));
    return {"output rowType: " + join(columns)};
  }

  [[nodiscard]] Result<std::unique_ptr<Writer>> open(const SinkContext& context, size_t index) const override {
    if (index == 0) ERNE_TRY(context.host.print(explain()[0] + "\n"));
    return std::make_unique<ConsoleWriter>(options_, context.host, index);
  }

 private:
  ConsoleOptions options_;
  TablePtr table_;
};

}  // namespace

Plugin console_sink() {
  return Declaration<ConsoleOptions>(Role::Sink, "Console", "Prints each row to standard output.")
      .optional("log.print.data", &ConsoleOptions::print, "Whether to print the rows. They are counted either way.")
      .optional("log.print.delay.ms", &ConsoleOptions::delay_ms, "A pause after each row.")
      .between(0, INT32_MAX)
      .ignored("multi_table_sink_replica", "writers follow `parallelism`")
      .example("log.print.delay.ms = 100")
      .made_by([](const ConsoleOptions& options, const Setup& setup) {
        return std::make_unique<ConsoleSink>(options, setup.inputs[0].table);
      });
}

}  // namespace erne
