#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>

#include "data/value.h"

namespace erne::policy {

/// What one query, table or named window has done, and the memory that its state takes.
struct Account {
  uint64_t events = 0;
  uint64_t results = 0;
  size_t bytes = 0;
};

/// Loading is deep in many classes, and state that has a right checksum and a wrong shape is rare, so this throws.
inline void expect_in_state(bool holds) {
  if (!holds) throw std::out_of_range("saved state");
}

/// Counts memory against an account for as long as it lives.
class Charge {
 public:
  Charge(Account& account, size_t bytes) : account_(account) { set(bytes); }
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge() { set(0); }

  void set(size_t bytes) { account_.bytes += bytes - std::exchange(bytes_, bytes); }

 private:
  Account& account_;
  size_t bytes_ = 0;
};

/// An event that is held: its values and their text, in one shared block of memory.
class Row {
 public:
  struct Stamp {
    int64_t timestamp = 0;
    /// Rises with each row that is held, so it orders them.
    uint64_t serial = 0;
  };

  Row() = default;
  /// Keeps the values that are `used`, or all if that is empty. The others become null.
  Row(std::span<const Value> values, std::span<const uint8_t> used, Stamp stamp, Account& account);
  Row(const Row& other) : header_(other.header_) {
    if (header_ != nullptr) ++header_->owners;
  }
  Row(Row&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  Row& operator=(Row other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~Row() {
    if (header_ != nullptr && --header_->owners == 0) destroy();
  }

  explicit operator bool() const { return header_ != nullptr; }
  [[nodiscard]] const Value* values() const { return reinterpret_cast<const Value*>(header_ + 1); }
  [[nodiscard]] size_t width() const { return header_->width; }
  [[nodiscard]] int64_t timestamp() const { return header_->stamp.timestamp; }
  [[nodiscard]] uint64_t serial() const { return header_->stamp.serial; }
  /// For what `values` returned.
  static const Stamp& stamp_of(const Value* values) { return (reinterpret_cast<const Header*>(values) - 1)->stamp; }

  void save(Serializer& out) const;
  /// It has at least `width` values, whatever was saved.
  static Row load(Deserializer& in, size_t width, Account& account);

 private:
  struct Header {
    Stamp stamp;
    Account* account;
    size_t bytes;
    uint32_t owners;
    uint32_t width;
  };

  void destroy();

  Header* header_ = nullptr;
};

}  // namespace erne::policy
