#pragma once

#include <cstdint>
#include <string>

namespace erne {

/// Different in every run. Not for secrets.
uint64_t random_bits();
std::string random_uuid();

/// While it lives, those two follow from `state` on this thread, so that a replay draws the same.
class RepeatableRandom {
 public:
  explicit RepeatableRandom(uint64_t& state);
  RepeatableRandom(const RepeatableRandom&) = delete;
  RepeatableRandom& operator=(const RepeatableRandom&) = delete;
  ~RepeatableRandom();

 private:
  uint64_t* outer_;
};

}  // namespace erne
