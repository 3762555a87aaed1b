#include <algorithm>
#include <climits>

#include "base/text.h"
#include "connector/file/file_records.h"
#include "connector/file/file_sink.h"
#include "connector/file/plugins.h"

namespace erne::file {
namespace {

struct SinkOptions : FormatOptions {
  std::vector<std::string> columns;
  std::vector<std::string> partition_by;
  std::string partition_expression;
  bool partitions_in_file = false;
  bool have_partition = false;
  std::string name_expression = "${transactionId}";
  std::string name_time_format = "yyyy.MM.dd";
  std::optional<std::string> extension;
  bool custom_filename = false;
  bool transactional = true;
  int64_t rows_per_file = 1'000'000;
  bool single_file = false;
  bool file_without_rows = false;
  bool header = false;
  QuoteMode quotes = QuoteMode::Minimal;
  std::string date_format = "yyyy-MM-dd";
  std::string time_format = "HH:mm:ss";
  std::string datetime_format = "yyyy-MM-dd HH:mm:ss";
  Codec codec = Codec::None;
  bool int96_timestamps = false;
  DirectoryMode directory_mode = DirectoryMode::Create;
  DataMode data_mode = DataMode::Append;
  std::optional<std::string> event_time;
  std::optional<std::string> time_bucket;
  std::string time_zone = "UTC";
  bool success_file = false;
  Milliseconds most_disorder{0};
  std::optional<ByteCount> roll_size;
  std::optional<Milliseconds> roll_age;
  std::optional<Milliseconds> roll_idle;
  ByteCount memory_budget{uint64_t{256} << 20U};
  std::optional<std::string> committed_output;
  std::optional<bool> local_copy;
  bool escapes_formulas = false;
};

/// A default format keeps a fraction of a second that it has no place for. One that the user chose is obeyed.
TimeFormat time_format(std::string_view option, const std::string& pattern, const Setup& setup) {
  const Result<TimeFormat> format =
      TimeFormat::parse(pattern, setup.has(option) ? TimeFormat::Fraction::Drop : TimeFormat::Fraction::Append);
  if (!format) setup.fail(option, format.error());
  return format.value_or(TimeFormat());
}

/// SeaTunnel matches these names in any letter case.
std::vector<size_t> columns_in_any_case(std::string_view option, std::vector<std::string> names,
                                        std::span<const Field> fields, const Setup& setup) {
  for (std::string& name : names) {
    const auto found =
        std::ranges::find_if(fields, [&](const Field& field) { return equals_ignoring_case(field.name, name); });
    if (!find_field(fields, name) && found != fields.end()) name = found->name;
  }
  return setup.columns(option, names, fields);
}

void plan_partitions(const SinkOptions& options, const Setup& setup, WritePlan& plan) {
  const std::vector<Field>& fields = setup.inputs[0].table->fields;
  plan.partition_columns = columns_in_any_case("partition_by", options.partition_by, fields, setup);
  if (options.have_partition == options.partition_by.empty())
    setup.note_unused("have_partition", "`partition_by` alone decides");
  if (options.partition_by.empty()) {
    setup.note_unused("partition_dir_expression", "there is no `partition_by`");
    return;
  }
  std::vector<std::string> usual;
  std::string unfilled = options.partition_expression;
  for (size_t index = 0; index < plan.partition_columns.size(); ++index) {
    const Field& field = fields[plan.partition_columns[index]];
    const std::string key = fmt::format("${{k{}}}", index);
    const std::string value = fmt::format("${{v{}}}", index);
    if (field.type.is_nested())
      setup.fail("partition_by", error("bad-value", "`{}` is nested, so it cannot name a directory", field.name));
    if (!unfilled.empty() && !options.partition_expression.contains(value) && !options.partitions_in_file) {
      setup.fail("partition_dir_expression",
                 error("bad-value", "the values of `{}` would be neither in the path nor in the files", field.name)
                     .with_help(fmt::format("add {}, or set is_partition_field_write_in_file = true", value)));
    }
    usual.push_back(fmt::format("{}={}", key, value));
    unfilled = replace_all(replace_all(unfilled, key, "k"), value, "v");
  }
  if (unfilled.contains("${")) {
    setup.fail("partition_dir_expression",
               error("bad-value", "this names more columns than the {} of `partition_by`", options.partition_by.size())
                   .with_help("they count from 0: ${k0}=${v0}"));
  }
  std::vector<std::string> segments;
  for (const std::string_view segment : split(options.partition_expression, "/")) {
    if (!segment.empty()) segments.emplace_back(segment);
  }
  plan.partition_expression = join(segments.empty() ? usual : segments, "/");
}

void plan_time(const SinkOptions& options, const Setup& setup, WritePlan& plan) {
  const std::vector<Field>& fields = setup.inputs[0].table->fields;
  plan.time_column = setup.time_column(options.event_time, fields);
  if (!options.success_file || !options.event_time)
    setup.note_unused("max_out_of_order", "it is for `success_file` with `event_time`");
  if (!options.time_bucket) {
    setup.note_unused("time_zone", "there is no `time_bucket`");
    if (!options.committed_output) setup.note_unused("event_time", "it is for `time_bucket` and `committed_output`");
    if (options.success_file) {
      setup.fail("success_file", error("missing-option", "only a `time_bucket` is ever complete")
                                     .with_help("`committed_output` announces each file"));
    }
    return;
  }
  const bool is_date = plan.time_column && fields[*plan.time_column].type.kind() == Kind::Date;
  if (is_date) setup.note_unused("time_zone", "a date is the same in every zone");
  const Result<absl::TimeZone> zone = parse_zone(is_date ? "UTC" : options.time_zone);
  if (!zone) setup.fail("time_zone", zone.error());
  Result<TimeBuckets> buckets = TimeBuckets::make(*options.time_bucket, zone.value_or(absl::UTCTimeZone()));
  if (!buckets) {
    setup.fail("time_bucket", buckets.error());
    return;
  }
  if (options.success_file && !buckets->has_ends())
    setup.fail("time_bucket",
               error("bad-value", "such a directory gets rows again and again, so it cannot have a `success_file`")
                   .with_help("name every unit from the year down"));
  plan.time_buckets = std::move(*buckets);
  plan.marks_success = options.success_file;
  if (options.event_time) plan.most_disorder = options.most_disorder;
}

void plan_rolling(const SinkOptions& options, const Setup& setup, WritePlan& plan) {
  constexpr std::chrono::minutes kUsualAge{15};
  constexpr uint64_t kLeastBudget = uint64_t{1} << 20U;
  plan.memory_budget = options.memory_budget.bytes;
  if (plan.memory_budget < kLeastBudget)
    setup.fail("max_buffer_bytes", error("bad-value", "`max_buffer_bytes` must be at least 1MB"));
  if (options.single_file) {
    for (const char* name : {"batch_size", "roll_size", "roll_age", "roll_idle"})
      setup.note_unused(name, "`single_file_mode` is on");
    if (!is_columnar(options.format)) plan.rolling.age = Milliseconds::max();
    if (setup.streaming || (setup.periodic_checkpoints && is_columnar(options.format))) {
      setup.fail(
          "single_file_mode",
          error("unsupported", "{}",
                setup.streaming ? "the one file would appear only when the job is stopped"
                                : "each checkpoint ends a columnar file, so there cannot be a single one")
              .with_help(setup.streaming ? "set `roll_age` for fewer files" : "leave out `checkpoint.interval`"));
    }
    return;
  }
  // Whoever asks for a size does not want SeaTunnel's usual count of rows to come first.
  if (setup.has("batch_size") || !options.roll_size) plan.rolling.rows = options.rows_per_file;
  if (options.roll_size) plan.rolling.bytes = options.roll_size->bytes;
  if (is_columnar(options.format) || !setup.periodic_checkpoints) {
    for (const char* name : {"roll_age", "roll_idle"})
      setup.note_unused(name, setup.periodic_checkpoints
                                  ? "a columnar file cannot be resumed, so each checkpoint ends it"
                                  : "there is no `checkpoint.interval`");
  } else if (options.roll_size || options.roll_age || options.roll_idle) {
    plan.rolling.age = options.roll_age.value_or(kUsualAge);
    plan.rolling.idle = options.roll_idle;
  }
}

void plan_columns(const SinkOptions& options, const Setup& setup, WritePlan& plan) {
  const std::vector<Field>& fields = setup.inputs[0].table->fields;
  Table table{setup.inputs[0].table->path};
  for (const size_t column : columns_in_any_case(
           "sink_columns", options.columns.empty() ? field_names(fields) : options.columns, fields, setup)) {
    if (!options.partitions_in_file && std::ranges::contains(plan.partition_columns, column)) continue;
    plan.columns.push_back(column);
    table.fields.push_back(fields[column]);
  }
  if (table.fields.empty() && !plan.partition_columns.empty()) {
    setup.fail(
        "partition_by",
        error("bad-value", "no column is left for the files").with_help("set is_partition_field_write_in_file = true"));
  }
  plan.table = std::make_shared<const Table>(std::move(table));
}

void plan_names(const SinkOptions& options, const Setup& setup, WritePlan& plan) {
  constexpr std::array<std::string_view, 7> kCodecSuffixes{"", ".snappy", ".gz", ".zstd", ".lz4", ".br", ".zlib"};
  const std::string_view format = suffix_of(options.format);
  const std::string_view codec = kCodecSuffixes[static_cast<size_t>(options.codec)];
  plan.suffix = is_columnar(options.format)
                    ? fmt::format("{}{}", codec, format)
                    : fmt::format("{}{}", format, options.codec == Codec::Zstd ? ".zst" : codec);
  if (options.extension)
    plan.suffix = options.extension->empty() || options.extension->starts_with('.') ? *options.extension
                                                                                    : "." + *options.extension;
  plan.name_expression = options.name_expression;
  plan.name_time = time_format("filename_time_format", options.name_time_format, setup);
  for (const auto& [option, text] : {std::pair{"file_name_expression", options.name_expression},
                                     {"filename_time_format", options.name_time_format},
                                     {"filename_extension", plan.suffix}}) {
    if (text.contains('/') || text.contains('\0'))
      setup.fail(
          option,
          error("bad-value", "a file name cannot hold `/` or a null byte").with_help("put directories in `path`"));
  }
  constexpr size_t kLongestTransaction = 50;
  constexpr size_t kLongestPart = 16;
  const std::string stem = plan.stem(std::string(kLongestTransaction, 'T'), {});
  if (storage::is_hidden(stem))
    setup.fail("file_name_expression", error("bad-value", "readers would take a file of this name for a hidden one"));
  if (stem.size() + kLongestPart + plan.suffix.size() > NAME_MAX)
    setup.fail("file_name_expression",
               error("bad-value", "these file names could be longer than the limit of {} bytes", NAME_MAX));
  if (options.name_expression.empty()) setup.fail("file_name_expression", error("bad-value", "a file needs a name"));
  if (options.custom_filename != setup.has("file_name_expression"))
    setup.note_unused("custom_filename", "`file_name_expression` alone decides");
  if (!options.transactional) setup.note_unused("is_enable_transaction", "files always appear at a checkpoint, whole");
}

void plan_encoder(const SinkOptions& options, const Setup& setup, WritePlan& plan) {
  check_delimiters(options, plan.table->fields, setup);
  plan.charset = charset_for(options, setup);
  if (options.format != Format::Csv) setup.note_unused("csv_string_quote_mode", "it is for csv");
  if (options.escapes_formulas && (options.format != Format::Csv || options.quotes == QuoteMode::None))
    setup.fail("csv_escape_formulas", error("bad-value", "only csv with quotes can be made safe for a spreadsheet"));
  if (!options.is_delimited()) {
    for (const char* name : {"enable_header_write", "date_format", "time_format", "datetime_format"})
      setup.note_unused(name, "it is for text and csv");
  }
  if (options.format != Format::Parquet)
    setup.note_unused("parquet_avro_write_timestamp_as_int96", "it is for parquet");
  const bool has_codec = options.format == Format::Parquet ? options.codec != Codec::Zlib
                         : options.format == Format::Orc
                             ? options.codec != Codec::Brotli && options.codec != Codec::Gzip
                             : std::ranges::contains(std::array{Codec::None, Codec::Gzip, Codec::Zstd}, options.codec);
  if (!has_codec) {
    setup.fail("compress_codec", error("unsupported", "this format does not have this compression")
                                     .with_help("parquet has snappy, gzip, zstd, lz4 and brotli; orc has snappy, zlib, "
                                                "zstd and lz4; the others have gzip and zstd"));
    return;
  }
  if (is_columnar(options.format)) {
    plan.make_encoder = [table = plan.table, format = options.format, codec = options.codec,
                         int96 = options.int96_timestamps](bool /*continues*/, ByteSink sink) {
      return format == Format::Orc ? make_orc_encoder(table->fields, codec, std::move(sink))
                                   : make_parquet_encoder(table->fields, codec, int96, std::move(sink));
    };
    if (const auto trial = plan.make_encoder(false, [](std::string_view) { return Status(); }); !trial)
      setup.fail("file_format_type", trial.error());
    return;
  }
  plan.has_own_time_formats = options.is_delimited() && (options.date_format != SinkOptions().date_format ||
                                                         options.time_format != SinkOptions().time_format ||
                                                         options.datetime_format != SinkOptions().datetime_format);
  plan.style = {
      options.delimiter(),
      options.row_delimiter,
      options.format == Format::Csv ? options.quotes : QuoteMode::None,
      options.header,
      {time_format("date_format", options.date_format, setup), time_format("time_format", options.time_format, setup),
       time_format("datetime_format", options.datetime_format, setup)},
      options.escapes_formulas};
  const auto change_format =
      static_cast<ChangeFormat>(std::to_underlying(options.format) - std::to_underlying(Format::CanalJson));
  plan.row_encoder = options.is_delimited() ? make_delimited_encoder(plan.table->fields, plan.style)
                     : options.format == Format::Json
                         ? make_json_encoder(plan.table->fields, options.row_delimiter)
                         : make_change_encoder(*plan.table, change_format, options.row_delimiter);
  plan.make_encoder = [rows = plan.row_encoder, codec = options.codec, charset = plan.charset](bool continues,
                                                                                               ByteSink sink) {
    return make_row_file_encoder(rows, codec, continues, charset, std::move(sink));
  };
  const Status trial =
      plan.make_encoder(false, [](std::string_view) { return Status(); }).and_then(&FileEncoder::finish);
  if (!trial) setup.fail("encoding", trial.error());
}

/// Each file keeps its name and its bytes, so most options have nothing to act on.
void plan_binary(const Setup& setup, WritePlan& plan) {
  const std::vector<Field>& fields = setup.inputs[0].table->fields;
  for (const Field& wanted : binary_fields()) {
    const auto found = std::ranges::find(fields, wanted);
    if (found != fields.end()) plan.columns.push_back(found - fields.begin());
  }
  if (plan.columns.size() < binary_fields().size() || fields.size() > plan.columns.size())
    setup.fail("file_format_type",
               error("type-mismatch", "binary takes just the columns ({})", describe_fields(binary_fields()))
                   .with_help("a source of that format gives them"));
  plan.table = std::make_shared<const Table>("", binary_fields());
  for (const char* name :
       {"partition_by", "time_bucket", "success_file", "sink_columns", "file_name_expression", "filename_extension"}) {
    if (setup.has(name))
      setup.fail(name, error("unsupported", "binary files keep their own names and bytes, so `{}` cannot apply", name));
  }
  if (plan.codec != Codec::None)
    setup.fail("compress_codec", error("unsupported", "binary files keep their own bytes"));
  for (const char* name :
       {"batch_size", "roll_size", "roll_age", "roll_idle", "single_file_mode", "create_empty_file_when_no_data",
        "encoding", "event_time", "enable_header_write", "field_delimiter", "row_delimiter"})
    setup.note_unused(name, "binary files are written as they come");
}

std::string layout_of(const SinkOptions& options, const Setup& setup, const WritePlan& plan) {
  std::string layout;
  for (const std::string& directory : {options.time_bucket.value_or(""), plan.partition_expression})
    layout += directory.empty() ? "" : directory + "/";
  layout += fmt::format("*{} ({})", plan.suffix, describe_fields(plan.table->fields));
  for (const char* name :
       {"field_delimiter", "delimiter", "row_delimiter", "enable_header_write", "csv_string_quote_mode", "date_format",
        "time_format", "datetime_format", "time_zone", "partition_by", "encoding", "csv_escape_formulas"}) {
    if (const config::Member* given = find_option(setup.block, name))
      layout += fmt::format(", {} = {}", name, given->value.to_json());
  }
  if (options.extension)
    layout +=
        fmt::format(", format {} and codec {}", std::to_underlying(options.format), std::to_underlying(options.codec));
  return layout;
}

std::unique_ptr<Sink> create_sink(const SinkOptions& options, const Setup& setup, bool in_s3) {
  WritePlan plan{.format = options.format,
                 .codec = options.codec,
                 .single_file = options.single_file,
                 .file_without_rows = options.file_without_rows};
  plan.store =
      in_s3 ? s3_store_for(options, setup, plan.s3.emplace(storage::S3Settings{.local_copy = options.local_copy}))
            : local_store_for(options, setup);
  if (options.format == Format::Binary) {
    plan_binary(setup, plan);
  } else {
    for (const auto step : {plan_partitions, plan_time, plan_columns, plan_names, plan_rolling, plan_encoder})
      step(options, setup, plan);
  }
  plan.layout = layout_of(options, setup, plan);
  return std::make_unique<FileSink>(std::move(plan), options.directory_mode, options.data_mode);
}

Declaration<SinkOptions> declare_sink(std::string_view plugin, std::string_view summary) {
  using Options = SinkOptions;
  Declaration<Options> declaration(Role::Sink, plugin, summary);
  declaration.required("path", &Options::path, "The directory.")
      .choice("file_format_type", &Options::format,
              {"text", "csv", "json", "parquet", "orc", "binary", "canal_json", "debezium_json", "maxwell_json"},
              "The format. json is one object on each line.")
      .refusing({"excel", "xml"})
      .optional("sink_columns", &Options::columns, "The columns to write, in this order; all if not given.")
      .optional("partition_by", &Options::partition_by, "Columns whose values name the directories below `path`.")
      .optional("partition_dir_expression", &Options::partition_expression,
                "The directories, from `${k0}`, `${v0}`, `${k1}`...; `${k0}=${v0}/...` if not given.")
      .with_placeholders("[kv][0-9]+")
      .optional("is_partition_field_write_in_file", &Options::partitions_in_file,
                "Whether the files hold those columns too.")
      .optional("have_partition", &Options::have_partition, "Goes with `partition_by`, and switches nothing.")
      .optional("event_time", &Options::event_time,
                "The column that gives a row's time, for `time_bucket` and notices. Without it, the wall clock does.")
      .optional("time_bucket", &Options::time_bucket,
                "A time format that names directories, such as `yyyy-MM-dd--HH` or `'day='yyyy-MM-dd/'hour='HH`.")
      .optional("time_zone", &Options::time_zone, "The zone of those names, such as `Europe/Berlin` or `+08:00`.")
      .optional("success_file", &Options::success_file,
                "Whether a time bucket gets a `_SUCCESS` once time has passed its end.")
      .optional("max_out_of_order", &Options::most_disorder, "How far past that end `event_time` must be.")
      .optional("committed_output", &Options::committed_output,
                "The label of an output with one row for each complete file. Only sinks can read it.")
      .labelling_output()
      .optional("file_name_expression", &Options::name_expression,
                "The start of a file's name. It may hold `${transactionId}`, `${now}` and `${uuid}`.")
      .with_placeholders("transactionId|now|uuid")
      .optional("filename_time_format", &Options::name_time_format, "How `${now}` is written, in UTC.")
      .optional("filename_extension", &Options::extension, "The end of a file's name, in place of the format's own.")
      .optional("custom_filename", &Options::custom_filename, "Goes with `file_name_expression`, and switches nothing.")
      .optional("is_enable_transaction", &Options::transactional, "Switches nothing: writing is always transactional.")
      .optional("batch_size", &Options::rows_per_file,
                "The most rows in one file. With `roll_size`, only if it is given.")
      .at_least(1)
      .optional("roll_size", &Options::roll_size,
                "A file ends at about this size. Any `roll_` option keeps text, csv and json open across checkpoints.")
      .optional("roll_age", &Options::roll_age,
                "Such a file ends at the first checkpoint this long after its first row: 15 min if not given.")
      .optional("roll_idle", &Options::roll_idle, "It also ends at the first checkpoint this long after its last row.")
      .optional("max_buffer_bytes", &Options::memory_budget, "The memory that all open files of all its writers share.")
      .optional(
          "single_file_mode", &Options::single_file,
          "One file for each writer and directory. It needs BATCH, and for a columnar format no `checkpoint.interval`.")
      .optional("create_empty_file_when_no_data", &Options::file_without_rows,
                "Whether a writer that got no row writes a file all the same.")
      .optional("enable_header_write", &Options::header, "Whether text and csv start with the names of the columns.")
      .choice("csv_string_quote_mode", &Options::quotes, {"ALL", "MINIMAL", "NONE"},
              "Which strings csv puts in quotes.")
      .optional("csv_escape_formulas", &Options::escapes_formulas,
                "Whether text that a spreadsheet would run as a formula gets an apostrophe before it.")
      .optional("date_format", &Options::date_format, "How text and csv write a date.")
      .optional("time_format", &Options::time_format,
                "How they write a time. The default adds a fraction of a second where there is one.")
      .optional("datetime_format", &Options::datetime_format,
                "How they write a timestamp. The default adds a fraction likewise.")
      .choice("compress_codec", &Options::codec, {"none", "snappy", "gzip", "zstd", "lz4", "brotli", "zlib"},
              "The compression. Text, csv and json have gzip and zstd.")
      .refusing({"lzo"})
      .optional("parquet_avro_write_timestamp_as_int96", &Options::int96_timestamps,
                "Whether parquet holds timestamps in the older INT96 form.")
      .choice("schema_save_mode", &Options::directory_mode,
              {"CREATE_SCHEMA_WHEN_NOT_EXIST", "RECREATE_SCHEMA", "ERROR_WHEN_SCHEMA_NOT_EXIST", "IGNORE"},
              "What a new job does about the directory. RECREATE_SCHEMA empties it.")
      .choice("data_save_mode", &Options::data_mode, {"APPEND_DATA", "DROP_DATA", "ERROR_WHEN_DATA_EXISTS"},
              "What a new job does about files that are there. A resumed job leaves them.")
      .refusing({"CUSTOM_PROCESSING"});
  declare_shared_options(declaration);
  for (const char* name : {"max_rows_in_memory", "sheet_max_rows", "xml_root_tag"})
    declaration.ignored(name, "it is for excel or xml");
  declaration.ignored("tmp_path", "files are staged at `path`, so that a commit copies nothing")
      .refused("merge_update_event", "an update is written as a delete and an insert", {"false"})
      .ignored("multi_table_sink_replica", "writers follow `parallelism`")
      .refused("parquet_avro_write_fixed_as_int96", "bytes are written as bytes", {"[]"})
      .inspected_by(describe_sink_state);
  return declaration;
}

}  // namespace
}  // namespace erne::file

namespace erne {

Plugin local_file_sink() {
  return file::declare_sink("LocalFile",
                            "Writes files exactly once. They appear at a checkpoint, whole, and are never overwritten.")
      .example("path = \"out/metrics\"\nfile_format_type = parquet\ncompress_codec = zstd\nbatch_size = 500000")
      .made_by([](const file::SinkOptions& options, const Setup& setup) {
        return file::create_sink(options, setup, false);
      });
}

Plugin s3_file_sink() {
  Declaration<file::SinkOptions> declaration =
      file::declare_sink("S3File",
                         "Writes objects exactly once, as LocalFile writes files. Each is a multipart upload that a "
                         "checkpoint completes.");
  file::declare_s3_options(declaration);
  return declaration
      .optional("local_copy", &file::SinkOptions::local_copy,
                "Whether each file is also kept under `--state` until its commit, in case the server loses the upload. "
                "If not given, it is for fixed names, and for every server but Amazon's.")
      .example("path = \"s3://lake/metrics\"\nfile_format_type = parquet\ntime_bucket = \"yyyy-MM-dd\"")
      .made_by(
          [](const file::SinkOptions& options, const Setup& setup) { return file::create_sink(options, setup, true); });
}

}  // namespace erne
