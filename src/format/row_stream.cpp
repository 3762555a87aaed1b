#include "format/row_stream.h"

#include <mutex>

namespace erne {
namespace {

/// The lines of offsets in ascending order.
std::vector<size_t> lines_at(Rows offsets, std::string_view bytes, size_t line) {
  std::vector<size_t> lines;
  size_t counted = 0;
  for (const uint32_t offset : offsets) {
    line += count_line_breaks(bytes.substr(counted, offset - counted));
    counted = offset;
    lines.push_back(line);
  }
  return lines;
}

struct KeptPlaces {
  RawRows rows;
  Selection starts;
  std::once_flag is_counted;
  std::vector<size_t> lines;

  std::string of(size_t row) {
    std::call_once(is_counted, [&] { lines = lines_at(starts, rows.bytes.view(), rows.first_line()); });
    return fmt::format("{}:{}", rows.name, lines[row]);
  }
};

}  // namespace

Result<Decoded> RawRows::operator()() {
  RowTrace trace{care};
  auto decoded = decoder->decode(bytes, trace);
  if (!decoded) return with_advice_to_set_aside(decoded.error().locate(name, bytes.view(), first_line()));
  decoded->tally.add(tally);
  Selection begins;
  for (const RowTrace::Aside& row : trace.set_aside) begins.push_back(static_cast<uint32_t>(row.begin));
  const std::vector<size_t> lines = lines_at(begins, bytes.view(), begins.empty() ? 0 : first_line());
  for (const RowTrace::Aside& row : trace.set_aside) {
    std::string_view raw = bytes.view().substr(row.begin, row.end - row.begin);
    raw = raw.substr(0, raw.find_last_not_of("\r\n\f") + 1);
    decoded->rejected.push_back(
        {std::string(raw), fmt::format("{}:{}", name, lines[decoded->rejected.size()]), row.fault.reason()});
  }
  if (care.keeps_places) {
    auto kept = std::make_shared<KeptPlaces>(std::move(*this), std::move(trace.starts));
    decoded->batch.places = places_by([kept = std::move(kept)](size_t row) { return kept->of(row); });
  }
  return std::move(*decoded);
}

Result<std::optional<RawRows>> RowStream::cut(size_t most_rows, bool ended, size_t most_bytes) {
  if (!decoder_) {
    const auto body = find_body(options_, pending_.view(), ended);
    if (!body) return body.error().locate(name_, pending_.view(), line_);
    if (!*body) return starved();
    decoder_ = (*body)->decoder;
    above_ = (*body)->tally;
    take((*body)->offset);
  }
  size_t size = most_bytes <= pending_.size() ? most_bytes : decoder_->leading_rows(pending_.view(), most_rows);
  if (size == 0 && ended) size = pending_.size();
  if (size == 0) return starved();
  const size_t first_line = line_;
  return RawRows{decoder_, take(size), name_, [first_line] { return first_line; }, care_, std::exchange(above_, {})};
}

Buffer RowStream::take(size_t size) {
  Buffer taken = std::exchange(pending_, Buffer(pending_.view().substr(size)));
  taken.truncate(size);
  line_ += count_line_breaks(taken.view());
  return taken;
}

Result<std::optional<RawRows>> RowStream::starved() {
  if (pending_.size() > kMostRowBytes) return BadRow::too_long().locate(name_, pending_.view(), line_);
  return std::nullopt;
}

}  // namespace erne
