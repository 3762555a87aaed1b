#include <algorithm>
#include <set>

#include "base/text.h"
#include "data/event_time.h"
#include "replay/replay.h"
#include "transform/policy/time_merger.h"

namespace erne::replay {
namespace {

namespace fs = std::filesystem;
using config::Node;

Node object_of(std::vector<config::Member> members) {
  return {.form = Node::Form::Object, .members = std::move(members)};
}

/// By the ending of the file's name, or of the first name in a directory that has a known one.
std::optional<std::string> format_of(const fs::path& path) {
  const std::string ending = to_lower(path.extension().native());
  if (ending == ".csv" || ending == ".parquet") return ending.substr(1);
  if (ending == ".json" || ending == ".jsonl" || ending == ".ndjson") return "json";
  std::error_code code;
  for (fs::directory_iterator entry(path, code); !code && entry != fs::directory_iterator(); entry.increment(code)) {
    if (auto format = entry->path().filename().native().starts_with('.') ? std::nullopt : format_of(entry->path()))
      return format;
  }
  return std::nullopt;
}

Node schema_of(const policy::syntax::Definition& stream, const std::string& time_column, const Type& time_type) {
  Node fields = object_of({{time_column, {}, Node::string(time_type.name())}});
  for (const auto& attribute : stream.attributes) {
    if (attribute.name.text != time_column)
      fields.members.push_back({attribute.name.text, {}, Node::string(Type(attribute.kind).name())});
  }
  return object_of({{"fields", {}, std::move(fields)}});
}

std::unique_ptr<Source> make_source(const Plugin& plugin, const Node& block, Diagnostics& diagnostics) {
  const std::shared_ptr<void> options = plugin.default_options();
  if (!bind_options(plugin.options, block, {plugin.name}, options.get(), diagnostics)) return nullptr;
  return std::get<std::unique_ptr<Source>>(plugin.create(options.get(), {block, diagnostics}));
}

Result<std::unique_ptr<Reader>> open_reader(const Source& source, Host& host) {
  return source.open({host, 0, std::vector(source.table()->fields.size(), true)});
}

Result<Decoded> first_rows(const Source& source, Host& host, size_t count) {
  ERNE_ASSIGN(const std::unique_ptr<Reader> reader, open_reader(source, host));
  ERNE_ASSIGN(Poll poll, reader->splits() > 0 ? reader->poll(0, count) : Poll(Exhausted{}));
  auto* fetch = std::get_if<Fetch>(&poll);
  return fetch != nullptr ? fetch->decode() : Decoded();
}

bool begins_well(const Source& source, Host& host) { return first_rows(source, host, 1).has_value(); }

/// CSV and JSON give null for a column that they lack.
bool seems_to_lack(const Source& source, size_t column, Host& host) {
  const Batch batch = first_rows(source, host, 1000).value_or(Decoded()).batch;
  return batch.rows > 0 &&
         std::ranges::all_of(all_rows(batch.rows), [&](uint32_t row) { return batch.columns[column].is_null(row); });
}

std::unique_ptr<Source> source_for(const fs::path& path, const policy::syntax::Definition* stream,
                                   const std::string& time_column, const Plugin& plugin, Host& host,
                                   Diagnostics& diagnostics) {
  const std::optional<std::string> format = format_of(path);
  if (!format || (format != "parquet" && stream == nullptr)) {
    diagnostics.fail(
        !format ? error("usage", "cannot tell the format of {}", path.string())
                      .with_help("it must exist, and end in .csv, .json, .jsonl or .parquet")
                : error("usage", "the columns of {} are not known", path.string())
                      .with_help("give --stream the name of a `define stream` of the policy, in the same letter case"));
    return nullptr;
  }
  Node block = object_of({{"path", {}, Node::string(path)}, {"file_format_type", {}, Node::string(*format)}});
  if (format == "parquet") return make_source(plugin, block, diagnostics);
  if (format == "csv") block.members.push_back({"csv_use_header_line", {}, Node::string("true")});
  block.members.push_back({"schema", {}, schema_of(*stream, time_column, Kind::BigInt)});
  if (std::unique_ptr<Source> source = make_source(plugin, block, diagnostics); !source || begins_well(*source, host))
    return source;
  Node with_dates = block;
  with_dates.members.back().value = schema_of(*stream, time_column, Kind::Timestamp);
  std::unique_ptr<Source> source = make_source(plugin, with_dates, diagnostics);
  return source && begins_well(*source, host) ? std::move(source) : make_source(plugin, block, diagnostics);
}

void send_rows(const policy::StreamPlan& stream, size_t index, const Batch& batch, std::span<const Arrival> arrivals,
               policy::Runtime& runtime) {
  std::vector<Value> row(stream.fields.size());
  Arena arena;
  for (const Arrival& arrival : arrivals) {
    arena.reset();
    for (size_t attribute = 0; arrival.matters && attribute < row.size(); ++attribute)
      batch.columns[stream.columns[attribute]].load({&arrival.row, 1}, &row[attribute], 1, arena);
    arrival.matters ? runtime.send(index, row.data(), arrival.time) : runtime.advance(arrival.time);
  }
}

std::vector<Arrival> arrivals_of(const Batch& batch, const Column& time_column, const policy::StreamPlan& stream,
                                 Tally& tally) {
  const std::vector<int64_t> times = event_times(time_column);
  std::vector<Arrival> arrivals;
  for (uint32_t row = 0; row < batch.rows; ++row) arrivals.push_back({times[row], row, false});
  for (const uint32_t row : stream.screen(batch, all_rows(batch.rows))) arrivals[row].matters = true;
  tally.add("had no event time, and were dropped",
            std::erase_if(arrivals, [&](const Arrival& arrival) { return time_column.is_null(arrival.row); }));
  return arrivals;
}

}  // namespace

std::optional<History> History::open(const Request& request, const SourcePtr& policy, const Plugin& file_source,
                                     Host& host, Diagnostics& diagnostics) {
  const std::optional<policy::syntax::App> app = policy::syntax::parse(policy, diagnostics);
  if (!app) return std::nullopt;
  History history;
  history.most_disorder_ = request.most_disorder;
  for (const auto& [name, path] : request.files) {
    if (std::ranges::contains(history.inputs_, name, &Input::name))
      diagnostics.fail(
          error("usage", "the stream `{}` is given twice", name).with_help("put its files in one directory"));
    const auto defined = std::ranges::find(
        app->definitions, name, [](const policy::syntax::Definition& definition) { return definition.name.text; });
    std::unique_ptr<Source> source = source_for(path, defined != app->definitions.end() ? &*defined : nullptr,
                                                request.time_column, file_source, host, diagnostics);
    if (!source) continue;
    const std::vector<Field>& fields = source->table()->fields;
    const std::optional<size_t> column = find_field(fields, request.time_column);
    const bool declared_otherwise =
        defined != app->definitions.end() && std::ranges::any_of(defined->attributes, [&](const auto& attribute) {
          return attribute.name.text == request.time_column && attribute.kind != Kind::BigInt;
        });
    if (!column || !is_event_time(fields[*column].type) || declared_otherwise ||
        seems_to_lack(*source, *column, host)) {
      diagnostics.fail(
          error("usage", "{} has no column `{}` of timestamps or milliseconds", path.string(), request.time_column)
              .with_help("check --event-time"));
    } else if (Result<std::unique_ptr<Reader>> reader = open_reader(*source, host); diagnostics.accept(reader)) {
      history.inputs_.push_back({name, std::move(source), std::move(*reader), *column});
    }
  }
  return diagnostics.errors() == 0 ? std::optional(std::move(history)) : std::nullopt;
}

std::vector<policy::GivenStream> History::streams() const {
  std::vector<policy::GivenStream> given;
  for (const Input& input : inputs_) given.push_back({input.name, input.source->table()->fields});
  return given;
}

Result<Tally> History::replay(const policy::Plan& plan, policy::Runtime& runtime,
                              const std::function<Status()>& drain) {
  constexpr size_t kRowsOfAllFiles = size_t{1} << 18U;
  std::vector<Channel> channels;
  std::vector<size_t> streams;
  std::set<std::tuple<int64_t, size_t, size_t>> open;
  for (const Input& input : inputs_) {
    for (size_t split = 0; split < input.reader->splits(); ++split) open.emplace(kStartOfTime, channels.size(), split);
    channels.push_back({channels.size(), input.reader->splits()});
    streams.push_back(policy::find_stream(plan, input.name).value_or(0));
  }
  TimeMerger merger(channels, most_disorder_.count(),
                    [&](size_t input, const Batch& batch, std::span<const Arrival> arrivals, const PartRange& /*all*/) {
                      send_rows(plan.streams[streams[input]], streams[input], batch, arrivals, runtime);
                    });
  Tally tally;
  while (!open.empty()) {
    const auto [latest, input, split] = open.extract(open.begin()).value();
    ERNE_ASSIGN(Poll poll, inputs_[input].reader->poll(split, kRowsOfAllFiles / (open.size() + 1) + 1));
    if (auto* fetch = std::get_if<Fetch>(&poll)) {
      ERNE_ASSIGN(const Decoded decoded, fetch->decode());
      tally.add(decoded.tally);
      std::vector<Arrival> arrivals = arrivals_of(decoded.batch, decoded.batch.columns[inputs_[input].time_column],
                                                  plan.streams[streams[input]], tally);
      tally.add("were late, and were dropped; --max-out-of-order keeps them",
                merger.add({input, split}, decoded.batch, std::move(arrivals)).size());
      open.emplace(merger.latest({input, split}), input, split);
    } else {
      merger.set_aside({input, split});
    }
    ERNE_TRY(drain());
  }
  return tally;
}

}  // namespace erne::replay
