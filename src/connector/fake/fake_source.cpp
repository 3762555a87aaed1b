#include "connector/fake/fake_source.h"

#include <algorithm>

#include "api/written_row.h"
#include "base/random.h"
#include "base/text.h"
#include "connector/fake/generator.h"

namespace erne {
namespace {

using config::Node;

struct FakeOptions {
  Schema schema;
  int64_t row_count = 5;
  int64_t split_count = 1;
  int64_t split_pause_ms = 1;
  std::optional<Node> rows;
  fake::Recipe recipe;
};

Status append_fixed_row(const Node& row, std::span<const Field> fields, Instant now, std::span<ColumnBuilder> columns,
                        std::vector<RowKind>& kinds) {
  const Node* kind = row.find("kind");
  const Node* values = row.find("fields");
  if (kind == nullptr || values == nullptr || (!values->is_list() && !values->is_object())) {
    return error("bad-value", "a row needs `kind` and `fields`")
        .at(row.span)
        .with_help(R"(write { kind = INSERT, fields = [1, "a"] })");
  }
  ERNE_ASSIGN(const RowKind which, read_row_kind(*kind));
  if (values->items.size() > fields.size()) {
    return error("bad-value", "this row has {}, and the schema has {}", counted(values->items.size(), "value"),
                 counted(fields.size(), "column"))
        .at(values->items[fields.size()].span);
  }
  ERNE_TRY(check_written_columns(*values, fields));
  std::vector<Column> cells;
  for (size_t index = 0; index < fields.size(); ++index) {
    const Node* value = index < values->items.size() ? &values->items[index] : values->find(fields[index].name);
    ERNE_ASSIGN(cells.emplace_back(), fake::literal_column(fields[index], value != nullptr ? *value : Node(), now));
  }
  for (size_t index = 0; index < fields.size(); ++index) columns[index].append_rows(cells[index], all_rows(1));
  kinds.push_back(which);
  return {};
}

Batch fixed_rows(const Node& rows, const TablePtr& table, Instant now, Diagnostics& diagnostics) {
  std::vector<ColumnBuilder> columns = builders_for(table->fields);
  std::vector<RowKind> kinds;
  for (const Node& row : list_items(rows))
    diagnostics.accept(append_fixed_row(row, table->fields, now, columns, kinds));
  Batch batch = finish_batch(table, columns);
  if (std::ranges::any_of(kinds, [](RowKind kind) { return kind != RowKind::Insert; })) batch.kinds = std::move(kinds);
  return batch;
}

struct FakePlan {
  FakeOptions options;
  TablePtr table;
  fake::Generators generators;
  bool streaming = false;
};

class FakeReader final : public Reader {
 public:
  FakeReader(const FakePlan& plan, const ReaderContext& context, uint64_t done)
      : plan_(plan), host_(context.host), index_(context.index), done_(done) {
    const FakeOptions& options = plan.options;
    total_ = options.row_count;
    split_rows_ = (total_ + options.split_count - 1) / options.split_count;
    if (options.rows) {
      Diagnostics already_reported;
      fixed_ = fixed_rows(*options.rows, plan.table, host_.now(), already_reported);
      split_rows_ = fixed_->rows;
      total_ = split_rows_ * options.split_count;
    }
  }

  Result<Poll> poll(size_t /*split*/, size_t most_rows) override {
    constexpr size_t kBatchBytes = size_t{256} << 10U;
    if (done_ >= total_) return plan_.streaming ? Poll(Wait{}) : Poll(Exhausted{});
    const Instant now = host_.now();
    const uint64_t first = done_ % split_rows_;
    if (first == 0) {
      if (now < next_split_) return Wait{.until = next_split_};
      next_split_ = now + Milliseconds(plan_.options.split_pause_ms);
    }
    const size_t count =
        std::min({most_rows, split_rows_ - first, total_ - done_, kBatchBytes / (plan_.generators.row_bytes + 1) + 1});
    const auto row = static_cast<int64_t>(index_ * total_ + std::exchange(done_, done_ + count));
    const Places places = places_by([table = plan_.table, before = fixed_ ? first : row](size_t index) {
      return fmt::format("{}, row {}", table->full_name(), before + index + 1);
    });
    if (fixed_) {
      Batch batch = fixed_->take(row_range(first, count));
      batch.places = places;
      return Fetch{[batch = std::move(batch)] -> Result<Decoded> { return Decoded{batch}; }};
    }
    return Fetch{[&plan = plan_, row, now, count, places] -> Result<Decoded> {
      fake::Draw draw{std::mt19937_64(random_bits()), row, now};
      std::vector<ColumnBuilder> columns = builders_for(plan.table->fields);
      for (size_t made = 0; made < count; ++made, ++draw.row) {
        for (size_t column = 0; column < columns.size(); ++column)
          plan.generators.columns[column](columns[column], draw);
      }
      Decoded decoded{finish_batch(plan.table, columns)};
      decoded.batch.places = places;
      return decoded;
    }};
  }

  [[nodiscard]] std::string snapshot() const override { return Serializer().count(kVersion).count(done_).take(); }
  [[nodiscard]] std::optional<Share> progress() const override {
    return plan_.streaming ? std::nullopt : std::optional(Share{done_, total_});
  }

  static constexpr uint64_t kVersion = 1;

 private:
  const FakePlan& plan_;
  Host& host_;
  size_t index_;
  uint64_t done_;
  uint64_t total_ = 0;
  uint64_t split_rows_ = 0;
  std::optional<Batch> fixed_;
  Instant next_split_;
};

class FakeSource final : public Source {
 public:
  explicit FakeSource(FakePlan plan) : plan_(std::move(plan)) {}

  [[nodiscard]] TablePtr table() const override { return plan_.table; }
  [[nodiscard]] size_t readers(size_t parallelism) const override { return parallelism; }
  [[nodiscard]] std::string identity() const override { return plan_.options.rows ? "fixed rows" : "random rows"; }

  [[nodiscard]] Result<std::unique_ptr<Reader>> open(const ReaderContext& context) const override {
    uint64_t done = 0;
    if (context.state) {
      Deserializer in(*context.state);
      ERNE_TRY(in.expect_version(FakeReader::kVersion, "FakeSource's state"));
      done = in.count();
      ERNE_TRY(in.finish("FakeSource's state"));
    }
    return std::make_unique<FakeReader>(plan_, context, done);
  }

 private:
  FakePlan plan_;
};

std::unique_ptr<Source> create(const FakeOptions& options, const Setup& setup) {
  constexpr std::array<std::pair<int64_t, int64_t>, fake::kCalendarNames.size()> kRanges{
      {{1, 9999}, {1, 12}, {1, 31}, {0, 23}, {0, 59}, {0, 59}}};
  for (size_t part = 0; part < kRanges.size(); ++part) {
    const auto [least, most] = kRanges[part];
    if (std::ranges::all_of(options.recipe.calendar[part],
                            [&](int64_t value) { return value >= least && value <= most; }))
      continue;
    const std::string name = fmt::format("{}.template", fake::kCalendarNames[part]);
    setup.fail(name, error("bad-value", "the values of `{}` must be from {} to {}", name, least, most));
  }
  if (options.schema.table.fields.empty())
    setup.fail("schema",
               error("bad-value", "the schema has no columns").with_help("write schema { fields { name = string } }"));
  FakePlan plan{options, name_table(options.schema.table, setup.output_labels, "FakeSource"),
                fake::make_generators(options.schema, options.recipe, setup), setup.streaming};
  if (options.rows) {
    fixed_rows(*options.rows, plan.table, {}, setup.diagnostics);
    setup.note_unused("row.num", "`rows` gives the rows");
  }
  return std::make_unique<FakeSource>(std::move(plan));
}

template <auto Member>
auto& of_recipe(FakeOptions& options) {
  return options.recipe.*Member;
}

void declare_choices(Declaration<FakeOptions>& declaration) {
  const std::vector<std::string> modes{"range", "template"};
  declaration
      .optional(
          "string.template", [](FakeOptions& options) -> auto& { return options.recipe.strings.values; },
          "Strings to pick from.")
      .choice(
          "string.fake.mode", [](FakeOptions& options) -> auto& { return options.recipe.strings.mode; }, modes,
          "A template that is given is used in either mode.");
  for (size_t which = 0; which < fake::kNumberNames.size(); ++which) {
    const std::string name(fake::kNumberNames[which]);
    const auto of = [which](auto member) {
      return [=](FakeOptions& options) -> auto& { return options.recipe.numbers[which].*member; };
    };
    declaration.optional(name + ".min", of(&fake::Choices::least), "The least value; 0 if not given.")
        .optional(name + ".max", of(&fake::Choices::bound),
                  "Values stay below this; the type's largest value if not given.")
        .optional(name + ".template", of(&fake::Choices::values), "Values to pick from.")
        .choice(name + ".fake.mode", of(&fake::Choices::mode), modes,
                "A template that is given is used in either mode.");
  }
  for (size_t part = 0; part < fake::kCalendarNames.size(); ++part) {
    declaration.optional(
        fmt::format("{}.template", fake::kCalendarNames[part]),
        [part](FakeOptions& options) -> auto& { return options.recipe.calendar[part]; }, "Values to pick from.");
  }
}

}  // namespace

Plugin fake_source() {
  using fake::Recipe;
  constexpr int64_t kMostItems = 1 << 24;
  Declaration<FakeOptions> declaration(Role::Source, "FakeSource",
                                       "Makes random or fixed rows. In STREAMING it stays idle after the last one.");
  declaration.required("schema", &FakeOptions::schema, "The columns.")
      .optional("row.num", &FakeOptions::row_count, "Rows for each subtask.")
      .between(0, int64_t{1} << 48U)
      .optional("split.num", &FakeOptions::split_count, "The number of parts in which the rows come.")
      .between(1, INT32_MAX)
      .optional("split.read-interval", &FakeOptions::split_pause_ms, "The least milliseconds between two parts.")
      .between(0, INT32_MAX)
      .optional("rows", &FakeOptions::rows,
                "Fixed rows, each `{ kind = INSERT, fields = [...] }`, given once for each part of each subtask.")
      .optional("string.length", of_recipe<&Recipe::string_length>, "Letters in a string.")
      .between(0, kMostItems)
      .optional("bytes.length", of_recipe<&Recipe::bytes_length>, "The length of bytes.")
      .between(0, kMostItems)
      .optional("array.size", of_recipe<&Recipe::array_size>, "Elements in an array.")
      .between(0, kMostItems)
      .optional("map.size", of_recipe<&Recipe::map_size>, "Entries in a map.")
      .between(0, kMostItems)
      .optional("auto.increment.enabled", of_recipe<&Recipe::auto_increment>,
                "Whether int and bigint columns of the primary key count up.")
      .optional("auto.increment.start", of_recipe<&Recipe::auto_increment_start>, "Where they start.")
      .between(INT64_MIN / 2, INT64_MAX / 2)
      .optional("vector.dimension", of_recipe<&Recipe::vector_dimension>, "Elements in a float vector.")
      .between(1, kMostItems)
      .optional("binary.vector.dimension", of_recipe<&Recipe::binary_vector_dimension>, "Bits in a binary vector.")
      .between(1, kMostItems)
      .optional("vector.float.min", of_recipe<&Recipe::vector_least>, "The least element of a float vector.")
      .optional("vector.float.max", of_recipe<&Recipe::vector_bound>, "The largest element of a float vector.");
  declare_choices(declaration);
  return declaration.listing_tables()
      .example("row.num = 10\nschema { fields { name = string, age = int } }")
      .made_by(create);
}

}  // namespace erne
