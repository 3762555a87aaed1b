#pragma once

#include <algorithm>
#include <array>

#include "policy/runtime/event_json.h"
#include "policy/runtime/runtime.h"

namespace erne::fuzz {

/// A runtime that prints its results.
class PolicyRun {
 public:
  explicit PolicyRun(const policy::Plan& plan)
      : plan_(plan),
        runtime_(policy::Runtime::create(
            plan,
            [this](const policy::Output& output) {
              policy::append_event_members(printed_, plan_.streams[output.stream], output.row, output.timestamp);
            },
            size_t{1} << 20U)) {}

  policy::Runtime& runtime() { return *runtime_; }

  /// Events for each input, which take turns at ordinary values, extremes and nulls. Returns the results.
  std::string send(size_t first, size_t count) {
    printed_.clear();
    for (size_t turn = first; turn < first + count; ++turn) {
      for (size_t stream = 0; stream < plan_.streams.size(); ++stream) {
        if (!plan_.streams[stream].is_input) continue;
        std::vector<Value> row;
        for (const Field& field : plan_.streams[stream].fields) row.push_back(value_for(field.type, turn + row.size()));
        runtime_->send(stream, row.data(), 1'000'000 + static_cast<int64_t>(turn) * 300);
      }
    }
    return printed_;
  }

 private:
  static Value value_for(const Type& type, size_t turn) {
    constexpr std::array<std::string_view, 6> kTexts{"a", "IBM", "a", "", "1.5", "é😀"};
    constexpr std::array<int64_t, 6> kLongs{1, 100, -1, 0, INT64_MIN, INT64_MAX};
    constexpr std::array<double, 6> kReals{0.5, 100, -1, 0, 0x1p100, -0x1p100};
    turn %= kTexts.size() + 1;
    if (turn == kTexts.size()) return {};
    switch (type.kind()) {
      case Kind::Boolean: return Value::of_bool(turn % 2 == 0);
      case Kind::Int: return Value::of_integer(std::clamp<int64_t>(kLongs[turn], INT32_MIN, INT32_MAX));
      case Kind::BigInt: return Value::of_integer(kLongs[turn]);
      case Kind::Float:
      case Kind::Double: return Value::of_real(kReals[turn]);
      case Kind::String: return Value::of_text(kTexts[turn]);
      default: return {};
    }
  }

  const policy::Plan& plan_;
  std::string printed_;
  std::unique_ptr<policy::Runtime> runtime_;
};

}  // namespace erne::fuzz
