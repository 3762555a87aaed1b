#include "alert/live/sorter.h"

#include "policy/runtime/clock.h"

namespace erne::alert {

int64_t Sorter::window_end(int64_t time) const {
  return time == kEndOfTime ? time : policy::next_on_grid(time, 0, sorting_.period);
}

bool Sorter::hold(size_t input, std::span<const Value> row, int64_t time, int64_t now) {
  if (time < floor_) return false;
  Serializer out;
  out.count(input);
  for (const Value& value : row) value.save(out);
  bytes_ += held_.emplace(time, out.take())->second.size() + kEntryBytes;
  waits_.try_emplace(window_end(time), std::max(now, time) + sorting_.period + sorting_.margin);
  return true;
}

void Sorter::pass_on(int64_t before) {
  std::vector<Value> row;
  for (; earliest() < before; held_.erase(held_.begin())) {
    const auto& [time, packed] = *held_.begin();
    Deserializer in(packed);
    const size_t input = in.count();
    for (row.clear(); !in.rest().empty();) row.push_back(Value::load(in));
    floor_ = time;
    bytes_ -= packed.size() + kEntryBytes;
    deliver_(input, row.data(), time);
  }
  waits_.erase(waits_.begin(), waits_.lower_bound(window_end(earliest())));
}

void Sorter::release_before(int64_t time) {
  if (time <= floor_) return;
  pass_on(time);
  floor_ = time;
  deliver_(0, nullptr, time - 1);
}

void Sorter::release(int64_t clock, int64_t now) {
  if (clock != kStartOfTime) release_before(window_end(clock - sorting_.margin) - sorting_.period);
  // The stream has not passed such a window, so it may still get events that are later than these.
  while (patient_until() <= now && !waits_.empty()) pass_on(waits_.begin()->first);
}

void Sorter::save(Serializer& out) const {
  out.integer(floor_).count(held_.size());
  for (const auto& [time, packed] : held_) out.integer(time).text(packed);
  out.count(waits_.size());
  for (const auto& [end, until] : waits_) out.integer(end).integer(until);
}

void Sorter::load(Deserializer& in) {
  floor_ = in.integer();
  for (size_t left = in.length(); left > 0; --left) {
    const int64_t time = in.integer();
    bytes_ += held_.emplace(time, in.text())->second.size() + kEntryBytes;
  }
  for (size_t left = in.length(); left > 0; --left) {
    const int64_t end = in.integer();
    waits_[end] = in.integer();
  }
}

}  // namespace erne::alert
