#include "connector/file/inferred_schema.h"

#include "base/text.h"
#include "connector/file/file_contents.h"
#include "format/inference.h"

namespace erne::file {
namespace {

constexpr size_t kMostSamples = 8;
constexpr size_t kBytesPerSample = size_t{1} << 20U;
constexpr size_t kMostInferredColumns = 10'000;

Result<std::vector<Sample>> take_samples(const ReadPlan& plan, std::span<const storage::Listed> files) {
  std::vector<Sample> samples;
  for (const storage::Listed& file : files.first(std::min(files.size(), kMostSamples))) {
    ERNE_ASSIGN(ByteSourcePtr bytes, plan.store->open(file));
    if (!bytes) continue;
    Contents contents(plan, std::move(bytes));
    while (samples.size() < kMostSamples) {
      ERNE_ASSIGN(std::optional<Contents::Part> part, contents.next());
      if (!part) break;
      size_t size = kBytesPerSample;
      ERNE_ASSIGN(std::string head, peek(part->bytes, size));
      while (head.size() == size && size < kMostRowBytes &&
             std::ranges::count_if(head, [](char byte) { return byte == '\n' || byte == '\r'; }) < 3) {
        ERNE_ASSIGN(head, peek(part->bytes, size *= 4));
      }
      const bool is_whole = head.size() < size && !(plan.watching && plan.watching->follows);
      samples.push_back({std::move(head), is_whole});
    }
  }
  return samples;
}

std::string bare_or_quoted(const std::string& text) {
  const bool is_bare =
      !text.empty() && is_letter(text[0]) && std::ranges::all_of(text, is_word_byte) && text != "include";
  return is_bare ? text : json_string(text);
}

std::string spelled_fields(std::span<const Field> fields, bool is_quoted = false);

std::string spelled_type(const Type& type) {
  if (type.kind() == Kind::Array) return fmt::format("array<{}>", spelled_type(type.fields()[0].type));
  return type.kind() == Kind::Row ? spelled_fields(type.fields(), true) : type.name();
}

std::string spelled_fields(std::span<const Field> fields, bool is_quoted) {
  std::vector<std::string> parts;
  for (const Field& field : fields)
    parts.push_back(fmt::format("{} = {}", bare_or_quoted(field.name),
                                field.type.kind() == Kind::Row ? spelled_fields(field.type.fields(), is_quoted)
                                : is_quoted                    ? spelled_type(field.type)
                                                               : bare_or_quoted(spelled_type(field.type))));
  return "{ " + join(parts) + " }";
}

/// As options that can be pasted into the job.
std::string findings(const DecodeOptions& before, const DecodeOptions& after, std::span<const Field> fields) {
  std::vector<std::string> options;
  if (after.syntax == RowSyntax::Csv && before.guesses_delimiter)
    options.push_back("field_delimiter = " + json_string(after.field_delimiter));
  if (after.syntax == RowSyntax::Csv && before.guesses_header)
    options.push_back(fmt::format("csv_use_header_line = {}", after.header));
  if (after.spelling.decimal_mark != before.spelling.decimal_mark &&
      after.spelling.decimal_mark >= Spelling::Mark::Point)
    options.push_back(
        fmt::format(R"(decimal_separator = "{}")", after.spelling.decimal_mark == Spelling::Mark::Comma ? ',' : '.'));
  options.push_back(fmt::format("schema {{ fields {} }}", spelled_fields(fields)));
  return join(options);
}

}  // namespace

Result<std::vector<Field>> infer_schema(ReadPlan& plan, std::span<const storage::Listed> files, const Setup& setup) {
  ERNE_ASSIGN(const std::vector<Sample> samples, take_samples(plan, files));
  const DecodeOptions before = plan.decoding;
  Inferred inferred =
      plan.format == Format::Csv ? infer_csv(samples, plan.decoding) : infer_json(samples, plan.decoding);
  if (inferred.fields.empty() || inferred.fields.size() > kMostInferredColumns) {
    return error("missing-option", "no schema can be inferred, since the top of {} has {}", files[0].path,
                 inferred.fields.empty() ? "no rows of this format"
                                         : fmt::format("more than {} columns", with_commas(kMostInferredColumns)))
        .with_help("check `file_format_type` and `encoding`, or add schema { fields { name = string, age = int } }");
  }
  plan.decoding.is_inferred = true;
  const Spelling::Order order = plan.decoding.spelling.order;
  setup.diagnostics.note(error("inferred", "from the top of {}{}: {}",
                               samples.size() == 1 ? files[0].path : counted(samples.size(), "file"),
                               order == Spelling::Order::Unknown    ? ""
                               : order == Spelling::Order::DayFirst ? ", whose dates have the day first"
                                                                    : ", whose dates have the month first",
                               findings(before, plan.decoding, inferred.fields))
                             .at(setup.span_of("path")));
  for (Error& doubt : inferred.doubts) setup.diagnostics.warn(std::move(doubt).at(setup.span_of("path")));
  return std::move(inferred.fields);
}

}  // namespace erne::file
