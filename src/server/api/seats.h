#pragma once

#include <atomic>
#include <memory>

#include "base/error.h"

namespace erne::server {

/// Limits the requests of one kind that are answered at once. Copies share the limit.
class Seats {
 public:
  /// `what` is in the plural.
  Seats(int count, std::string_view what) : count_(count), what_(what) {}

  /// It is free again once the result is gone.
  [[nodiscard]] Result<std::shared_ptr<void>> take() const {
    std::shared_ptr<void> seat(nullptr, [taken = taken_](void* /*nothing*/) { --*taken; });
    if (++*taken_ > count_)
      return error("busy", "{} {} are under way already", count_, what_).with_help("try again in a moment");
    return seat;
  }

 private:
  int count_;
  std::string_view what_;
  std::shared_ptr<std::atomic<int>> taken_ = std::make_shared<std::atomic<int>>();
};

}  // namespace erne::server
