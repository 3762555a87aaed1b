#include "format/message_decoder.h"

#include <algorithm>

#include "base/text.h"

namespace erne {
namespace {

/// Text may have line breaks in it, so it ends with signs that no text has.
constexpr std::string_view kEndOfText("\x1E\0\x1F", 3);

std::string_view ending_of(MessageFormat format) { return format == MessageFormat::Text ? kEndOfText : "\n"; }

}  // namespace

void Messages::add(std::string_view message) {
  starts_.push_back(static_cast<uint32_t>(bytes_.size()));
  bytes_.append(message);
  // To JSON this is a space as well, and it ends no row.
  if (format_ == MessageFormat::Json && message.contains('\n'))
    std::replace(bytes_.data() + starts_.back(), bytes_.data() + bytes_.size(), '\n', '\r');
  format_ == MessageFormat::Text ? bytes_.append(kEndOfText) : bytes_.push('\n');
}

std::string_view Messages::operator[](size_t index) const {
  const size_t end = index + 1 < size() ? starts_[index + 1] : bytes_.size();
  return bytes_.view().substr(starts_[index], end - starts_[index] - ending_of(format_).size());
}

MessageDecoder::MessageDecoder(MessageOptions options, std::vector<bool> wanted) : options_(std::move(options)) {
  DecodeOptions decoding{.table = options_.table, .wanted = std::move(wanted)};
  if (options_.format != MessageFormat::Text) {
    rows_ = make_json_decoder(decoding);
    return;
  }
  decoding.syntax = RowSyntax::Text;
  decoding.field_delimiter = options_.field_delimiter;
  decoding.row_delimiter = kEndOfText;
  std::vector<std::optional<size_t>> targets;
  while (targets.size() < options_.table->fields.size()) targets.emplace_back(targets.size());
  rows_ = make_delimited_decoder(decoding, std::move(targets));
}

MessageDecoder::Rows MessageDecoder::decode_plain(Messages& messages) const {
  RowTrace trace{{.sets_aside = true, .keeps_places = true}};
  Rows rows{rows_->decode(messages.bytes_, trace).value(), std::move(trace.starts)};
  uint32_t message = 0;
  size_t with_rows = 0;
  for (uint32_t& origin : rows.origins) {
    const uint32_t before = message;
    while (message + 1 < messages.size() && messages.starts_[message + 1] <= origin) ++message;
    with_rows += message != before || with_rows == 0 ? 1 : 0;
    origin = message;
  }
  for (RowTrace::Aside& aside : trace.set_aside) {
    message =
        static_cast<uint32_t>(std::ranges::upper_bound(messages.starts_, aside.begin) - messages.starts_.begin() - 1);
    rows.faults.emplace_back(message,
                             messages[message].substr(aside.begin - messages.starts_[message], aside.end - aside.begin),
                             std::move(aside.fault));
  }
  for (size_t index = 0; with_rows < messages.size() && index < messages.size(); ++index)
    rows.decoded.tally.add("were empty messages, and were skipped", trim(messages[index]).empty() ? 1 : 0);
  return rows;
}

MessageDecoder::Rows MessageDecoder::decode_whole(const Messages& messages) const {
  Rows rows;
  std::vector<ColumnBuilder> columns = builders_for(options_.table->fields);
  for (uint32_t index = 0; index < messages.size(); ++index) {
    if (find_invalid_utf8(messages[index]) != std::string_view::npos) {
      rows.faults.emplace_back(index, messages[index], BadRow{.message = "this is not UTF-8"});
      continue;
    }
    columns[0].append_text(messages[index]);
    rows.origins.push_back(index);
  }
  rows.decoded.batch = finish_batch(options_.table, columns);
  return rows;
}

/// An event with one bad row is bad as a whole.
MessageDecoder::Rows MessageDecoder::decode_changes(const Messages& messages) const {
  Messages lines(MessageFormat::Json);
  std::vector<std::pair<uint32_t, RowKind>> sources;
  std::map<uint32_t, BadRow> bad;
  Tally tally;
  for (uint32_t index = 0; index < messages.size(); ++index) {
    const Result<std::vector<ChangeRow>> found = rows_of_change(messages[index], options_, tally);
    if (!found) bad[index] = {.message = found.error().message, .help = found.error().help};
    for (const ChangeRow& row : found ? *found : std::span<const ChangeRow>()) {
      lines.add(row.json);
      sources.emplace_back(index, row.kind);
    }
  }
  Rows rows = decode_plain(lines);
  for (auto& [line, raw, fault] : std::exchange(rows.faults, {}))
    bad.try_emplace(sources[line].first, std::move(fault));
  Selection good;
  for (uint32_t row = 0; row < rows.origins.size(); ++row) {
    rows.decoded.batch.kinds.push_back(sources[rows.origins[row]].second);
    rows.origins[row] = sources[rows.origins[row]].first;
    if (!bad.contains(rows.origins[row])) good.push_back(row);
  }
  if (!bad.empty())
    std::tie(rows.decoded.batch, rows.origins) =
        std::pair(rows.decoded.batch.take(good), picked<uint32_t>(rows.origins, good));
  for (auto& [index, fault] : bad) rows.faults.emplace_back(index, messages[index], std::move(fault));
  rows.decoded.tally.add(tally);
  return rows;
}

Result<Decoded> MessageDecoder::decode(Messages messages, RowCare care) const {
  const MessageFormat format = options_.format;
  Rows rows = format == MessageFormat::Whole   ? decode_whole(messages)
              : format >= MessageFormat::Canal ? decode_changes(messages)
                                               : decode_plain(messages);
  for (auto& [message, raw, fault] : rows.faults) {
    std::string position = (*messages.places)(message);
    if (!care.sets_aside)
      return with_advice_to_set_aside(error("bad-row", "{}: {}", position, fault.message).with_help(fault.help));
    rows.decoded.rejected.push_back({std::move(raw), std::move(position), fault.reason()});
  }
  Batch& batch = rows.decoded.batch;
  if (!messages.times.empty()) batch.event_times = picked<int64_t>(messages.times, rows.origins);
  if (care.keeps_places) batch.places = picked_places(messages.places, std::move(rows.origins));
  return std::move(rows.decoded);
}

}  // namespace erne
