#include "api/schema.h"
#include "base/serial.h"
#include "sequence.h"

namespace erne {
namespace {

constexpr uint64_t kSequenceVersion = 1;
constexpr std::string_view kSequenceState = "the state of a Sequence source";

struct SequenceOptions {
  int64_t first = 1;
  int64_t last = 0;
};

class SequenceReader final : public Reader {
 public:
  SequenceReader(TablePtr table, int64_t next, int64_t last) : table_(std::move(table)), next_(next), last_(last) {}

  Result<Poll> poll(size_t /*split*/, size_t most_rows) override {
    constexpr size_t kRowsAtOnce = 4096;
    if (next_ > last_) return Exhausted{};
    const int64_t first = next_;
    next_ = std::min(next_ + static_cast<int64_t>(std::min(most_rows, kRowsAtOnce)), last_ + 1);
    // This may run on another thread, beside the next poll, so it takes copies.
    return Fetch{[table = table_, first, end = next_]() -> Result<Decoded> {
      std::vector<ColumnBuilder> columns = builders_for(table->fields);
      for (int64_t number = first; number < end; ++number) columns[0].append(Value::of_integer(number));
      return Decoded{finish_batch(table, columns)};
    }};
  }

  [[nodiscard]] std::string snapshot() const override {
    return Serializer().count(kSequenceVersion).integer(next_).take();
  }

 private:
  TablePtr table_;
  int64_t next_;
  int64_t last_;
};

class SequenceSource final : public Source {
 public:
  SequenceSource(SequenceOptions options, TablePtr table) : options_(options), table_(std::move(table)) {}

  [[nodiscard]] TablePtr table() const override { return table_; }
  [[nodiscard]] std::string identity() const override { return fmt::format("from {}", options_.first); }
  [[nodiscard]] std::vector<DatasetAddress> datasets() const override {
    return {named_dataset("sequence", identity())};
  }

  [[nodiscard]] Result<std::unique_ptr<Reader>> open(const ReaderContext& context) const override {
    int64_t next = options_.first;
    if (context.state) {
      Deserializer in(*context.state);
      ERNE_TRY(in.expect_version(kSequenceVersion, kSequenceState));
      next = in.integer();
      ERNE_TRY(in.finish(kSequenceState));
    }
    return std::make_unique<SequenceReader>(table_, next, options_.last);
  }

 private:
  SequenceOptions options_;
  TablePtr table_;
};

std::unique_ptr<Source> create_sequence(const SequenceOptions& options, const Setup& setup) {
  if (options.last < options.first)
    setup.fail("last", error("bad-value", "`last` is less than `first`").with_help("swap them"));
  return std::make_unique<SequenceSource>(
      options, name_table({.fields = {{"number", Kind::BigInt}}}, setup.output_labels, "Sequence"));
}

}  // namespace

Plugin sequence_source() {
  constexpr int64_t kFurthest = int64_t{1} << 62U;
  return Declaration<SequenceOptions>(Role::Source, "Sequence", "Counts, in the column `number`.")
      .optional("first", &SequenceOptions::first, "The first number.")
      .between(-kFurthest, kFurthest)
      .required("last", &SequenceOptions::last, "The last one.")
      .between(-kFurthest, kFurthest)
      .example("last = 100")
      .made_by(create_sequence);
}

}  // namespace erne
