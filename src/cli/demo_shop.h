#pragma once

#include <chrono>
#include <vector>

#include "event/message.h"

namespace erne::cli {

/// The made-up web shop of `erne serve --demo`. All that it gives follows from the time, so its past joins its present.
class DemoShop {
 public:
  using Second = std::chrono::sys_seconds;

  /// `products` is CSV, as demo/imports/products.csv.
  DemoShop(Second start, std::string_view products);

  /// What the hosts and the checkout log in that second, as lines of JSON. Now and then a checkout's line is broken.
  [[nodiscard]] std::string host_lines(Second time) const;
  [[nodiscard]] std::string checkout_lines(Second time) const;

  /// Entities of GenericMetricService, with a value for each minute of the day before the start.
  [[nodiscard]] event::Json past_metrics() const;
  /// The readings of the hosts that were in trouble on that day, while they were.
  [[nodiscard]] event::Json past_trouble() const;
  /// Some of the events of the streams `metrics` and `orders` from the hour before the start. The readings end at `gap`
  /// before it.
  [[nodiscard]] event::Json recent_readings(std::chrono::seconds gap) const;
  [[nodiscard]] event::Json recent_orders() const;

 private:
  struct Product {
    std::string sku;
    std::string department;
    int64_t cents = 0;
  };

  /// The first of that second, up to `most`.
  [[nodiscard]] event::Json checkouts(Second time, int64_t most) const;

  Second start_;
  std::vector<Product> products_;
};

}  // namespace erne::cli
