#include "base/random.h"

#include <fmt/format.h>

#include <random>
#include <utility>

#include "base/serial.h"

namespace erne {

namespace {

uint64_t*& repeatable_state() {
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): each thread has its own
  thread_local uint64_t* state = nullptr;
  return state;
}

}  // namespace

RepeatableRandom::RepeatableRandom(uint64_t& state) : outer_(std::exchange(repeatable_state(), &state)) {}
RepeatableRandom::~RepeatableRandom() { repeatable_state() = outer_; }

uint64_t random_bits() {
  if (uint64_t* state = repeatable_state()) return stable_hash(Serializer().count((*state)++).take());
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return generator();
}

std::string random_uuid() {
  const uint64_t high = random_bits();
  const uint64_t low = random_bits();
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32U, (high >> 16U) & 0xFFFFU, high & 0xFFFU,
                     0x8000U | (low >> 50U), low & 0xFFFF'FFFF'FFFFU);
}

}  // namespace erne
