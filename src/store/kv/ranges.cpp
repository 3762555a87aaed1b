#include "store/kv/ranges.h"

#include <algorithm>
#include <ranges>

namespace erne::store {
namespace {

std::string at_time(std::string_view partition, int64_t time) {
  std::string key(partition);
  append_reversed_time(key, time);
  return key;
}

/// The starts of keys, with as many values of the partition as the filter settles.
std::vector<std::string> key_starts(const Scan& scan) {
  if (scan.prefix.empty()) return {""};
  std::vector<Attribute> partition;
  for (const std::string& name : scan.type->partition) partition.push_back(scan.type->attribute(name).value());
  std::vector<std::string> starts;
  for (const std::vector<Value>& values : possible_combinations(scan.filter, partition)) {
    if (std::ranges::any_of(values, &Value::is_null)) continue;
    std::string& start = starts.emplace_back(scan.prefix + '\0');
    for (const Value value : values) start.append(value.text()) += '\0';
  }
  return starts;
}

}  // namespace

std::string successor(std::string_view start) {
  std::string next(start.substr(0, start.find_last_not_of('\xFF') + 1));
  if (!next.empty()) next.back() = static_cast<char>(static_cast<unsigned char>(next.back()) + 1);
  return next;
}

RangeReader::RangeReader(KeyValues::Snapshot& snapshot, const Scan& scan, Deadline& deadline,
                         const Backend::Visitor& visit)
    : snapshot_(snapshot),
      scan_(scan),
      deadline_(deadline),
      visit_(visit),
      space_(row_space(*scan.type)),
      row_(*scan.type) {
  constexpr size_t kMostRanges = 16'384;
  if (scan.start >= scan.end) return;
  const std::optional<IndexLookup> lookup = choose_index(*scan.type, scan.filter);
  if (lookup) space_ = index_space(*scan.type, lookup->index);
  std::vector<std::string> starts = key_starts(scan);
  if (lookup && lookup->tokens.size() * starts.size() > kMostRanges) starts = {""};
  for (const std::string& token : lookup ? lookup->tokens : std::vector<std::string>(1)) {
    for (const std::string& start : starts) ranges_.push_back({token + start, token.size()});
  }
}

std::string RangeReader::first_wanted(std::string_view partition) const {
  std::string first = at_time(partition, scan_.end - 1);
  if (!after_) return first;
  const int64_t time = std::max(after_->time(), -kFurthestTime - 1);
  return std::max(first, partition == after_->partition()
                             ? std::string(after_->key()) + '\0'
                             : at_time(partition, partition < after_->partition() ? time - 1 : time));
}

template <class Take>
Status RangeReader::walk(const Range& range, bool only_first, Take take) {
  const std::string token = range.start.substr(0, range.token_size);
  const std::string end = successor(range.start);
  std::string partition;
  for (std::optional<std::string> from = range.start; from && !has_ended_;) {
    const std::string start = *std::exchange(from, std::nullopt);
    ERNE_TRY(snapshot_.read(space_, start, end, [&](std::string_view entry, std::string_view value) {
      const std::string_view key = entry.substr(token.size());
      has_ended_ = deadline_.has_passed(value.size());
      if (partition.empty() || !key.starts_with(partition)) {
        partition = key.substr(0, Row::time_offset(*scan_.type, key));
        if (const std::string first = first_wanted(partition); key < first) from = token + first;
      }
      if (from || has_ended_) return false;
      row_.load(key, {}, partition.size());
      const bool is_in_time = row_.time() >= scan_.start;
      if (is_in_time && !take(key, value, partition.size())) return false;
      if (!is_in_time || only_first) from = token + successor(partition);
      return !from;
    }));
  }
  return failure_;
}

bool RangeReader::offer(std::string_view key, std::string_view value, size_t time_at) {
  if (space_ == row_space(*scan_.type)) {
    row_.load(key, value, time_at);
    has_ended_ = scan_.filter.admits(row_) && !visit_(row_);
    return !has_ended_;
  }
  const Result<std::optional<std::string>> fields = snapshot_.get(row_space(*scan_.type), key);
  if (fields && *fields)
    row_.load(key, **fields, time_at);
  else
    failure_ = fields ? error("storage", "an index of {} names a row that is gone", scan_.type->service)
                      : Error(fields.error());
  has_ended_ = !failure_ || deadline_.has_passed(row_.fields().size()) || (scan_.filter.admits(row_) && !visit_(row_));
  return !has_ended_;
}

Status RangeReader::sweep() {
  for (const Range& range : ranges_) ERNE_TRY(walk(range, false, std::bind_front(&RangeReader::offer, this)));
  return {};
}

Status RangeReader::list(const std::optional<std::string>& after) {
  if (after) after_.emplace(*scan_.type, *after, "");
  // Without times, the order of a list is that of the keys.
  if (!scan_.type->time_series && (ranges_.size() == 1 || space_ == row_space(*scan_.type))) {
    for (const Range& range : ranges_) {
      const std::string token = range.start.substr(0, range.token_size);
      ERNE_TRY(snapshot_.read(space_, after ? std::max(range.start, token + *after + '\0') : range.start,
                              successor(range.start), [&](std::string_view entry, std::string_view value) {
                                const std::string_view key = entry.substr(token.size());
                                has_ended_ = deadline_.has_passed(value.size());
                                return !has_ended_ && offer(key, value, Row::time_offset(*scan_.type, key));
                              }));
      if (has_ended_) break;
    }
    return failure_;
  }
  std::vector<Lane> lanes;
  for (const Range& range : ranges_) {
    ERNE_TRY(walk(range, true, [&](std::string_view key, std::string_view value, size_t time_at) {
      lanes.push_back({{range.start.substr(0, range.token_size).append(key, 0, time_at), range.token_size},
                       {{std::string(key), std::string(value)}},
                       row_.time()});
      return true;
    }));
  }
  return merge(std::move(lanes));
}

Status RangeReader::read_rest(const Lane& lane, const KeyValues::Snapshot::Visitor& visit) {
  const Range& range = lane.range;
  return snapshot_.read(space_, range.start.substr(0, range.token_size) + lane.ahead.back().key + '\0',
                        at_time(range.start, scan_.start - 1), [&](std::string_view entry, std::string_view value) {
                          return visit(entry.substr(range.token_size), value);
                        });
}

Status RangeReader::advance(Lane& lane, size_t most) {
  std::vector<StoredRow> more;
  if (lane.ahead.size() == 1) {
    const size_t wanted = size_t{1} << std::min<size_t>(++lane.turns, 10);
    size_t bytes = 0;
    ERNE_TRY(read_rest(lane, [&](std::string_view key, std::string_view value) {
      more.push_back({std::string(key), std::string(value)});
      return more.size() < wanted && (bytes += key.size() + value.size()) < most;
    }));
  }
  lane.ahead.pop_back();
  std::ranges::move(more | std::views::reverse, std::back_inserter(lane.ahead));
  if (!lane.ahead.empty()) lane.time = (row_.load(lane.ahead.back().key, {}), row_.time());
  return {};
}

Status RangeReader::merge(std::vector<Lane> lanes) {
  constexpr size_t kBytesAhead = size_t{16} << 20U;
  const auto comes_later = [](const Lane& left, const Lane& right) {
    return left.time != right.time ? left.time < right.time : left.ahead.back().key > right.ahead.back().key;
  };
  std::ranges::make_heap(lanes, comes_later);
  while (!lanes.empty() && !has_ended_) {
    std::ranges::pop_heap(lanes, comes_later);
    Lane& lane = lanes.back();
    const size_t time_at = lane.range.start.size() - lane.range.token_size;
    const auto take = [&](std::string_view key, std::string_view value) {
      return !deadline_.has_passed(value.size()) && offer(key, value, time_at);
    };
    if (!take(lane.ahead.back().key, lane.ahead.back().fields)) break;
    if (lanes.size() == 1 && lane.ahead.size() == 1) return read_rest(lane, take).and_then([&] { return failure_; });
    ERNE_TRY(advance(lane, kBytesAhead / lanes.size()));
    if (lane.ahead.empty())
      lanes.pop_back();
    else
      std::ranges::push_heap(lanes, comes_later);
  }
  return failure_;
}

}  // namespace erne::store
