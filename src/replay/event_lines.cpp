#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "format/row_stream.h"
#include "replay/replay.h"

namespace erne::replay {
namespace {

DecodeOptions json_rows(std::vector<Field> fields) {
  return {.table = std::make_shared<const Table>("", std::move(fields))};
}

class EventLines {
 public:
  EventLines(const policy::Plan& plan, policy::Runtime& runtime)
      : plan_(plan), runtime_(runtime), decoders_(plan.streams.size()) {
    for (size_t index = 0; index < plan.streams.size(); ++index) {
      const policy::StreamPlan& stream = plan.streams[index];
      if (stream.form == policy::StreamPlan::Form::Stream && !stream.partition) streams_.emplace(stream.name, index);
    }
  }

  Status run(File& file, const std::function<Status()>& drain) {
    constexpr size_t kReadBytes = size_t{64} << 10U;
    RowStream lines(json_rows({{"stream", Kind::String}, {"timestamp", Kind::BigInt}, {"data", Kind::String}}),
                    file.path());
    for (bool ended = false;;) {
      ERNE_ASSIGN(std::optional<RawRows> rows, lines.cut(SIZE_MAX, ended));
      const Status sent = rows ? send_lines(*rows) : Status();
      ERNE_TRY(drain());
      ERNE_TRY(sent);
      if (rows) continue;
      if (ended) return {};
      const size_t wanted = std::max(kReadBytes, lines.input().size());
      ERNE_ASSIGN(const size_t got, file.read({lines.input().room(wanted), wanted}));
      lines.input().advance(got);
      ended = got == 0;
    }
  }

 private:
  Status send_lines(const RawRows& rows) {
    size_t number = rows.first_line();
    RawRows line{rows.decoder, {}, rows.name, [&number] { return number; }};
    for (const std::string_view text : split(rows.bytes.view(), "\n")) {
      line.decoder = rows.decoder;
      line.bytes = Buffer(text);
      ERNE_TRY(send_line(line));
      ++number;
    }
    return {};
  }

  /// The line is decoded twice, since its stream decides the types of its data.
  Status send_line(RawRows& line) {
    const auto bad_line = [&](std::string message, std::string help) {
      return BadRow{0, line.bytes.size(), std::move(message), std::move(help)}.locate(line.name, line.bytes.view(),
                                                                                      line.first_line());
    };
    ERNE_ASSIGN(const Decoded envelope, line());
    const std::vector<Column>& head = envelope.batch.columns;
    if (envelope.batch.rows == 0) return {};
    if (envelope.batch.rows > 1 || std::ranges::any_of(head, [](const Column& column) { return column.is_null(0); })) {
      return bad_line("expected one event with `stream`, `timestamp` and `data`",
                      R"(write {"stream": "Cpu", "timestamp": 1000, "data": {"load": 0.5}})");
    }
    const auto found = streams_.find(head[0].text(0));
    if (found == streams_.end()) {
      std::vector<std::string> names;
      for (const auto& stream : streams_) names.push_back(stream.first);
      return bad_line(fmt::format("the policy has no stream {}", quote(head[0].text(0))),
                      suggest(head[0].text(0), names));
    }
    const size_t stream = found->second;
    if (!decoders_[stream])
      decoders_[stream] = make_json_decoder(json_rows({{"data", Type::row(plan_.streams[stream].fields)}}));
    line.decoder = decoders_[stream];
    ERNE_ASSIGN(const Decoded data, line());
    std::vector<Value> row;
    Arena arena;
    for (const Column& attribute : data.batch.columns[0].children)
      attribute.load(all_rows(1), &row.emplace_back(), 1, arena);
    runtime_.send(stream, row.data(), head[1].scalar(0).integer());
    return runtime_.status();
  }

  const policy::Plan& plan_;
  policy::Runtime& runtime_;
  std::map<std::string, size_t, std::less<>> streams_;
  std::vector<DecoderPtr> decoders_;
};

}  // namespace

Status replay_events(const fs::path& file, const policy::Plan& plan, policy::Runtime& runtime,
                     const std::function<Status()>& drain) {
  ERNE_ASSIGN(File events, File::open(file, O_RDONLY));
  return EventLines(plan, runtime).run(events, drain);
}

}  // namespace erne::replay
