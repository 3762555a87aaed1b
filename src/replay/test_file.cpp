#include <algorithm>
#include <cmath>

#include "base/file.h"
#include "base/text.h"
#include "data/event_time.h"
#include "data/nested.h"
#include "data/time_text.h"
#include "format/row_decoder.h"
#include "policy/runtime/event_json.h"
#include "replay/replay.h"
#include "transform/policy/policy_transform.h"

namespace erne::replay {
namespace {

using config::Node;

/// An event that a test gives or expects, or that the policy gave. Without a stream it only moves the clock.
struct Sample {
  std::optional<size_t> stream;
  std::optional<int64_t> timestamp;
  std::vector<OwnedValue> values;
  /// An expected event says nothing of the other attributes.
  std::vector<bool> stated;
};

Status check_keys(const Node& node, const std::vector<std::string>& keys) {
  if (!node.is_object()) return error("bad-value", "expected an object with {}", join(keys)).at(node.span);
  for (const config::Member& member : node.members) {
    if (!std::ranges::contains(keys, member.key))
      return error("unknown-option", "`{}` means nothing here", member.key)
          .at(member.key_span)
          .with_help(suggest(member.key, keys));
  }
  return {};
}

Result<int64_t> time_of(const Node& node) {
  if (const Result<Milliseconds> since_1970 = OptionType<Milliseconds>::read(node);
      since_1970 && node.form != Node::Form::Number)
    return since_1970->count();
  if (const Result<int64_t> milliseconds = OptionType<int64_t>::read(node)) return *milliseconds;
  if (const std::optional<int64_t> date = parse_timestamp(node.text, 3)) return *date;
  return error("bad-value", "expected a time")
      .at(node.span)
      .with_help(R"(write milliseconds, 90s, 5 min, or "2031-05-06 07:00:00")");
}

Result<OwnedValue> value_of(const Field& field, const Node& node) {
  Result<Column> column = column_from_json(field, node.to_json());
  if (!column) return std::move(column.error()).at(node.span);
  Arena arena;
  return OwnedValue(value_at(*column, 0, arena));
}

Result<Sample> sample_of(const Node& node, const policy::Plan& plan) {
  ERNE_TRY(check_keys(node, {"stream", "timestamp", "data"}));
  Sample sample;
  if (const Node* timestamp = node.find("timestamp")) {
    ERNE_ASSIGN(sample.timestamp, time_of(*timestamp));
  }
  const Node* name = node.find("stream");
  const Node* data = node.find("data");
  if (name == nullptr && data == nullptr && sample.timestamp) return sample;
  sample.stream = name != nullptr ? policy::find_stream(plan, name->text) : std::nullopt;
  if (!sample.stream) {
    std::vector<std::string> names;
    for (const policy::StreamPlan& stream : plan.streams) {
      if (!stream.partition) names.push_back(stream.name);
    }
    return error("unknown-stream", "expected a `stream` of the policy")
        .at(name != nullptr ? name->span : node.span)
        .with_help(suggest(name != nullptr ? name->text : "", names));
  }
  const std::vector<Field>& fields = plan.streams[*sample.stream].fields;
  if (data != nullptr) ERNE_TRY(check_keys(*data, field_names(fields)));
  for (const Field& field : fields) {
    const config::Member* member = data != nullptr ? data->member(field.name) : nullptr;
    sample.stated.push_back(member != nullptr);
    ERNE_ASSIGN(sample.values.emplace_back(), member != nullptr ? value_of(field, member->value) : OwnedValue());
  }
  return sample;
}

class TestRun {
 public:
  explicit TestRun(const policy::Plan& plan) : plan_(plan) {}

  /// Returns the diff, which is empty if the test passes.
  Result<std::string> run(const Node& test) {
    ERNE_TRY(check_keys(test, {"name", "given", "expect", "file", "query"}));
    ERNE_ASSIGN(const std::vector<Sample> given, samples(test, "given"));
    ERNE_ASSIGN(expected_, samples(test, "expect"));
    const auto runtime = policy::Runtime::create(plan_, [this](const policy::Output& output) { hear(output); });
    int64_t time = 0;
    for (const Sample& sample : given) {
      time = sample.timestamp.value_or(time);
      std::vector<Value> row;
      std::ranges::transform(sample.values, std::back_inserter(row), &OwnedValue::get);
      sample.stream ? runtime->send(*sample.stream, row.data(), time) : runtime->advance(time);
    }
    if (Status status = runtime->status(); !status) return std::move(status.error()).at(test.span);
    return diff();
  }

 private:
  Result<std::vector<Sample>> samples(const Node& test, std::string_view key) const {
    const Node* list = test.find(key);
    if (list == nullptr || !list->is_list())
      return error("missing-option", "a test needs the list `{}`", key).at(test.span).with_help("it may be empty: []");
    std::vector<Sample> all;
    for (const Node& item : list->items) {
      ERNE_ASSIGN(all.emplace_back(), sample_of(item, plan_));
      const Sample& sample = all.back();
      const bool fits = sample.stream
                            ? key == "expect" || plan_.streams[*sample.stream].form == policy::StreamPlan::Form::Stream
                            : key == "given";
      if (!fits)
        return error("bad-value",
                     "expected a stream here; tables, named windows and triggers take no events from outside")
            .at(item.span);
    }
    return all;
  }

  /// Streams that other queries read count only if the test names them.
  void hear(const policy::Output& output) {
    const policy::StreamPlan& stream = plan_.streams[output.stream];
    const bool is_last = stream.readers.queries.empty() && stream.form == policy::StreamPlan::Form::Stream;
    if (!is_last && !std::ranges::contains(expected_, output.stream, &Sample::stream)) return;
    Sample& sample = actual_.emplace_back(output.stream, output.timestamp);
    for (const Value& value : std::span(output.row, stream.fields.size())) sample.values.emplace_back(value);
    sample.stated.assign(stream.fields.size(), true);
  }

  [[nodiscard]] bool matches(const Sample& expected, const Sample& actual) const {
    constexpr double kTolerance = 1e-9;
    if (expected.stream != actual.stream || (expected.timestamp && expected.timestamp != actual.timestamp))
      return false;
    for (size_t index = 0; index < expected.values.size(); ++index) {
      const Value wanted = expected.values[index].get();
      const Value got = actual.values[index].get();
      const bool is_real =
          plan_.streams[*actual.stream].fields[index].type.is_floating() && !wanted.is_null() && !got.is_null();
      const bool is_near = is_real && (wanted.real() == got.real() ||
                                       std::fabs(wanted.real() - got.real()) < kTolerance * std::fabs(wanted.real()));
      if (expected.stated[index] && wanted != got && !is_near) return false;
    }
    return true;
  }

  [[nodiscard]] std::string line(char mark, const Sample& sample) const {
    const policy::StreamPlan& stream = plan_.streams[*sample.stream];
    std::string out =
        fmt::format("  {} {}{}", mark, stream.name, sample.timestamp ? fmt::format(" at {}", *sample.timestamp) : "");
    for (size_t index = 0; index < sample.values.size(); ++index) {
      if (sample.stated[index])
        policy::append_value_json(out += " " + stream.fields[index].name + "=", stream.fields[index].type,
                                  sample.values[index].get());
    }
    return out + "\n";
  }

  /// An expected event is paired with the next one that fits it. All else is missing or unexpected.
  [[nodiscard]] std::string diff() const {
    std::string out;
    bool differs = false;
    auto next = actual_.begin();
    const auto note = [&](char mark, const Sample& sample) {
      out += line(mark, sample);
      differs = differs || mark != ' ';
    };
    for (const Sample& expected : expected_) {
      const auto found =
          std::find_if(next, actual_.end(), [&](const Sample& actual) { return matches(expected, actual); });
      while (found != actual_.end() && next != found) note('+', *next++);
      found != actual_.end() ? note(' ', *next++) : note('-', expected);
    }
    while (next != actual_.end()) note('+', *next++);
    return differs ? out : "";
  }

  const policy::Plan& plan_;
  std::vector<Sample> expected_;
  std::vector<Sample> actual_;
};

std::optional<policy::Plan> plan_of(const Node& holder, const fs::path& directory, Diagnostics& diagnostics) {
  const Node* file = holder.find("file");
  const Node* query = holder.find("query");
  if ((file == nullptr) == (query == nullptr)) {
    diagnostics.fail(error("missing-option", "expected either `file` or `query`, for the policy").at(holder.span));
    return std::nullopt;
  }
  if (query != nullptr) return compile_embedded(*query, {}, diagnostics);
  const Result<SourcePtr> source = read_source(directory / file->text).transform_error([&](Error failure) {
    return std::move(failure).at(file->span);
  });
  return diagnostics.accept(source) ? policy::compile(*source, {}, diagnostics) : std::nullopt;
}

}  // namespace

TestReport run_policy_tests(const Node& file, const fs::path& path, Diagnostics& diagnostics) {
  TestReport report;
  const Node* tests = file.find("tests");
  for (const Node& test : tests->items) {
    const bool has_own = test.find("file") != nullptr || test.find("query") != nullptr;
    const std::optional<policy::Plan> plan = plan_of(has_own ? test : file, path.parent_path(), diagnostics);
    if (!plan && !has_own) break;
    const Result<std::string> diff = plan ? TestRun(*plan).run(test) : std::string();
    if (!plan || !diagnostics.accept(diff)) continue;
    const Node* name = test.find("name");
    report.add(path, name != nullptr ? name->text : "", &test - tests->items.data(), *diff);
  }
  return report;
}

}  // namespace erne::replay
