#include "transform/policy/dealing.h"

#include <algorithm>

#include "policy/runtime/portion.h"

namespace erne {
namespace {

/// The part that answers for each row. Units without a key live in the first.
std::vector<size_t> answering_parts(const WiredPolicy& policy, size_t input, const Batch& batch, Rows rows, size_t of) {
  const WiredPolicy::Inlet& inlet = policy.inlets[input];
  if (inlet.has_keyless_reader || inlet.keys.empty()) return std::vector<size_t>(rows.size());
  std::vector<size_t> parts = policy.hash_key(input, inlet.keys[0], batch, rows);
  for (size_t& part : parts) part = policy::part_of_key(part, of);
  return parts;
}

/// Takes the rows of one batch in their order.
class Dealer {
 public:
  explicit Dealer(std::span<const PartRange> ranges) : hands_(ranges.size()), subtask_of_(ranges[0].of) {
    for (size_t subtask = 0; subtask < ranges.size(); ++subtask)
      std::ranges::fill(std::span(subtask_of_).subspan(ranges[subtask].first, ranges[subtask].size()), subtask);
  }

  /// Comes before a row that has a time.
  void reach(int64_t time) {
    if (time_ == time && left_out_ < UINT16_MAX) return;
    close_stretch();
    time_ = time;
  }
  void give(uint32_t row, size_t part, bool has_time) {
    Hand& hand = hands_[subtask_of_[part]];
    if (hand.rows.empty() || hand.rows.back() != row) hand.rows.push_back(row);
    hand.knows_time = hand.knows_time || has_time;
  }
  void leave_out() { ++left_out_; }

  std::vector<Batch> finish(const Batch& batch) {
    close_stretch();
    std::vector<Batch> pieces;
    pieces.reserve(hands_.size());
    for (Hand& hand : hands_) {
      Batch& piece = pieces.emplace_back(hand.rows.size() == batch.rows ? batch : batch.take(hand.rows));
      Watermarks marks = batch.watermarks ? *batch.watermarks : Watermarks();
      marks.gaps = std::move(hand.gaps);
      const bool has_marks = !marks.times.empty() || !marks.gaps.empty();
      piece.watermarks = has_marks ? std::make_shared<const Watermarks>(std::move(marks)) : nullptr;
    }
    return pieces;
  }

 private:
  struct Hand {
    Selection rows;
    std::vector<Watermarks::Gap> gaps;
    bool knows_time = false;
  };

  /// Among rows of one time, the order tells nothing about the clock.
  void close_stretch() {
    for (Hand& hand : hands_) {
      const uint16_t rows = std::exchange(left_out_, 0);
      if (const bool knows_time = std::exchange(hand.knows_time, false); time_ && (rows > 0 || !knows_time))
        hand.gaps.push_back({*time_, static_cast<uint32_t>(hand.rows.size()), rows});
    }
  }

  std::vector<Hand> hands_;
  std::vector<size_t> subtask_of_;
  std::optional<int64_t> time_;
  uint16_t left_out_ = 0;
};

}  // namespace

std::vector<Batch> deal_rows(const WiredPolicy& policy, size_t input, const Batch& batch,
                             std::span<const PartRange> ranges) {
  const WiredPolicy::Inlet& inlet = policy.inlets[input];
  const size_t parts = ranges[0].of;
  const Selection wanted = policy.screen(input, batch);
  std::vector<std::vector<uint64_t>> hashes;
  for (const size_t key : inlet.keys) hashes.push_back(policy.hash_key(input, key, batch, wanted));
  const Column* time_column = inlet.time_column ? &batch.columns[*inlet.time_column] : nullptr;
  const std::vector<int64_t> times = time_column != nullptr ? event_times(*time_column) : std::vector<int64_t>();

  // No query wants these, but they have to be counted or kept.
  const auto is_odd = [&](uint32_t row) {
    return is_retraction(batch.kind(row)) || (time_column != nullptr && time_column->is_null(row));
  };
  Selection kept = without(all_rows(batch.rows), wanted);
  if (!policy.has_late_output) std::erase_if(kept, std::not_fn(is_odd));
  const std::vector<size_t> keepers = answering_parts(policy, input, batch, kept, parts);

  Dealer dealer(ranges);
  size_t next_wanted = 0;
  size_t next_kept = 0;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    const bool has_time = time_column != nullptr && !is_odd(row);
    if (has_time) dealer.reach(times[row]);
    if (next_wanted < wanted.size() && wanted[next_wanted] == row) {
      if (inlet.has_keyless_reader || hashes.empty()) dealer.give(row, 0, has_time);
      for (const std::vector<uint64_t>& key : hashes)
        dealer.give(row, policy::part_of_key(key[next_wanted], parts), has_time);
      ++next_wanted;
    } else if (next_kept < kept.size() && kept[next_kept] == row) {
      dealer.give(row, keepers[next_kept++], has_time);
    } else if (has_time) {
      dealer.leave_out();
    }
  }
  return dealer.finish(batch);
}

std::vector<Arrival> with_gaps(std::span<const Arrival> rows, std::span<const Watermarks::Gap> gaps) {
  std::vector<Arrival> all;
  all.reserve(rows.size() + gaps.size());
  size_t taken = 0;
  for (const Watermarks::Gap& gap : gaps) {
    for (; taken < std::min<size_t>(gap.before, rows.size()); ++taken) all.push_back(rows[taken]);
    all.push_back({gap.time, Arrival::kNoRow, false, gap.rows});
  }
  std::ranges::copy(rows.subspan(taken), std::back_inserter(all));
  return all;
}

Selection rows_to_answer_for(const WiredPolicy& policy, size_t input, const Batch& batch, Rows rows,
                             const PartRange& own) {
  const std::vector<size_t> parts = answering_parts(policy, input, batch, rows, own.of);
  Selection answered;
  for (size_t index = 0; index < rows.size(); ++index) {
    if (own.has(parts[index])) answered.push_back(rows[index]);
  }
  return answered;
}

}  // namespace erne
