#include "data/batch_transfer.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "data/arrow_bridge.h"
#include "data/table_state.h"

namespace erne {
namespace {

template <class T>
Result<T> outcome_of(std::string_view action, arrow::Result<T> result) {
  if (!result.ok()) return arrow_error(action, result.status());
  return std::move(result).ValueUnsafe();
}

/// Arrow's types say less than Erne's, as of a vector's elements.
void retype(Column& column, const Type& type) {
  column.type = type;
  for (size_t index = 0; index < column.children.size(); ++index)
    retype(column.children[index], type.fields()[index].type);
}

Result<Column> column_of(const std::shared_ptr<arrow::Array>& array, const Type& type) {
  return from_arrow(array).transform([&](Column column) {
    retype(column, type);
    return column;
  });
}

std::shared_ptr<arrow::RecordBatch> record_batch_of(const Batch& batch) {
  std::vector<Field> fields;
  arrow::ArrayVector arrays;
  for (size_t index = 0; index < batch.columns.size(); ++index) {
    fields.push_back({batch.table->fields[index].name, batch.columns[index].type});
    arrays.push_back(to_arrow(batch.columns[index]));
  }
  return arrow::RecordBatch::Make(to_arrow(fields), static_cast<int64_t>(batch.rows), std::move(arrays));
}

Status save_columns(const Batch& batch, Serializer& out) {
  for (size_t index = 0; index < batch.columns.size(); ++index) {
    const Type& type = batch.columns[index].type;
    ERNE_CHECK(type.kind() == Kind::Null || type == batch.table->fields[index].type);
    out.flag(type.kind() != Kind::Null);
  }
  arrow::ipc::IpcWriteOptions options;
  options.memory_pool = arrow::system_memory_pool();
  ERNE_ASSIGN(const std::shared_ptr<arrow::Buffer> message,
              outcome_of("send a batch", arrow::ipc::SerializeRecordBatch(*record_batch_of(batch), options)));
  out.text(std::string_view(*message));
  return {};
}

Status load_columns(Deserializer& in, Batch& batch) {
  constexpr std::string_view kAction = "receive a batch";
  std::vector<Field> fields = batch.table->fields;
  for (Field& field : fields) field.type = in.flag() ? field.type : Type();
  const std::string_view message = in.text();
  // The copy is aligned, and has the room after its end that readers of columns count on.
  constexpr int64_t kPadding = 64;
  ERNE_ASSIGN(const std::shared_ptr<arrow::Buffer> copy,
              outcome_of(kAction, arrow::AllocateBuffer(std::ssize(message) + kPadding, arrow::system_memory_pool())));
  std::ranges::copy(message, copy->mutable_data_as<char>());
  arrow::io::BufferReader reader(arrow::SliceBuffer(copy, 0, std::ssize(message)));
  arrow::ipc::IpcReadOptions options;
  options.use_threads = false;
  const arrow::ipc::DictionaryMemo no_dictionaries;
  ERNE_ASSIGN(const std::shared_ptr<arrow::RecordBatch> records,
              outcome_of(kAction, arrow::ipc::ReadRecordBatch(to_arrow(fields), &no_dictionaries, options, &reader)));
  if (std::cmp_not_equal(records->num_rows(), batch.rows)) return error("io", "cannot {}: it is damaged", kAction);
  for (int index = 0; index < records->num_columns(); ++index) {
    ERNE_ASSIGN(batch.columns.emplace_back(), fields[index].type.kind() == Kind::Null
                                                  ? Column::absent(batch.rows)
                                                  : column_of(records->column(index), fields[index].type));
  }
  return {};
}

/// Times are close to one another, so their differences are short.
class TimeSteps {
 public:
  int64_t to(int64_t time) { return static_cast<int64_t>(static_cast<uint64_t>(time) - std::exchange(last_, time)); }
  int64_t by(int64_t step) { return static_cast<int64_t>(last_ += step); }

 private:
  uint64_t last_ = 0;
};

void save_times(std::span<const int64_t> times, Serializer& out) {
  out.count(times.size());
  TimeSteps steps;
  for (const int64_t time : times) out.integer(steps.to(time));
}

std::vector<int64_t> load_times(Deserializer& in) {
  std::vector<int64_t> times(in.length());
  TimeSteps steps;
  for (int64_t& time : times) time = steps.by(in.integer());
  return times;
}

void save_watermarks(const Watermarks& marks, Serializer& out) {
  out.count(marks.columns.size());
  for (const size_t column : marks.columns) out.count(column);
  save_times(marks.times, out);
  out.count(marks.gaps.size());
  TimeSteps steps;
  for (const Watermarks::Gap& gap : marks.gaps) out.integer(steps.to(gap.time)).count(gap.before).count(gap.rows);
}

std::shared_ptr<const Watermarks> load_watermarks(Deserializer& in) {
  Watermarks marks{std::vector<size_t>(in.length())};
  for (size_t& column : marks.columns) column = in.count();
  marks.times = load_times(in);
  marks.gaps.resize(in.length());
  TimeSteps steps;
  for (Watermarks::Gap& gap : marks.gaps)
    gap = {steps.by(in.integer()), static_cast<uint32_t>(in.count()), static_cast<uint16_t>(in.count())};
  return std::make_shared<const Watermarks>(std::move(marks));
}

void save_change(const SchemaChange& change, Serializer& out) {
  out.count(change.former_columns.size());
  for (const std::optional<size_t> former : change.former_columns) out.count(former ? *former + 1 : 0);
  save_table(*change.before, out);
}

std::shared_ptr<const SchemaChange> load_change(Deserializer& in) {
  SchemaChange change{std::vector<std::optional<size_t>>(in.length())};
  for (std::optional<size_t>& former : change.former_columns) {
    if (const uint64_t place = in.count(); place > 0) former = place - 1;
  }
  change.before = load_table(in);
  return std::make_shared<const SchemaChange>(std::move(change));
}

}  // namespace

Status save_batch(const Batch& batch, const TablePtr& planned, Serializer& out) {
  const bool has_own_table =
      batch.table != planned &&
      (!planned || batch.change || batch.table->fields != planned->fields || batch.table->path != planned->path);
  out.count(batch.rows).flag(has_own_table).flag(batch.change != nullptr).flag(batch.watermarks != nullptr);
  if (has_own_table) save_table(*batch.table, out);
  if (batch.change) save_change(*batch.change, out);
  if (batch.watermarks) save_watermarks(*batch.watermarks, out);
  out.text({reinterpret_cast<const char*>(batch.kinds.data()), batch.kinds.size()});
  save_times(batch.event_times, out);
  return batch.rows > 0 ? save_columns(batch, out) : Status();
}

Result<Batch> load_batch(Deserializer& in, const TablePtr& planned) {
  Batch batch{.rows = in.count()};
  const auto [has_own_table, has_change, has_watermarks] = std::array{in.flag(), in.flag(), in.flag()};
  batch.table = has_own_table || !planned ? load_table(in) : planned;
  if (has_change) batch.change = load_change(in);
  if (has_watermarks) batch.watermarks = load_watermarks(in);
  for (const char kind : in.text()) batch.kinds.push_back(static_cast<RowKind>(kind & 3));
  batch.event_times = load_times(in);
  if (batch.rows > 0) return load_columns(in, batch).transform([&] { return std::move(batch); });
  std::vector<ColumnBuilder> empty = builders_for(batch.table->fields);
  batch.columns = finish_batch(batch.table, empty).columns;
  return batch;
}

Status export_batch(const Batch& batch, ArrowArray* array, ArrowSchema* schema) {
  const arrow::Status exported = arrow::ExportRecordBatch(*record_batch_of(batch), array, schema);
  return exported.ok() ? Status() : arrow_error("export a batch", exported);
}

Result<Batch> import_batch(ArrowArray* array, ArrowSchema* schema, const TablePtr& table) {
  ERNE_ASSIGN(const std::shared_ptr<arrow::RecordBatch> records,
              outcome_of("import a batch", arrow::ImportRecordBatch(array, schema)));
  if (const arrow::Status valid = records->ValidateFull(); !valid.ok()) return arrow_error("import a batch", valid);
  const std::shared_ptr<arrow::Schema> wanted = to_arrow(table->fields);
  if (!records->schema()->Equals(*wanted))
    return error("type-mismatch", "this batch must have the columns ({})", describe_fields(table->fields))
        .with_help("in Arrow's words: " + wanted->ToString());
  Batch batch{.table = table, .rows = static_cast<size_t>(records->num_rows())};
  for (int index = 0; index < records->num_columns(); ++index) {
    ERNE_ASSIGN(const Column column, column_of(records->column(index), table->fields[index].type));
    // Another library's buffers need not have room after their end.
    batch.columns.push_back(column.take(all_rows(batch.rows)));
  }
  return batch;
}

}  // namespace erne
