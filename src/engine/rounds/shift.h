#pragma once

#include "engine/rounds/errand.h"

namespace erne::rounds {

/// What a task gives. Spark sorts those for one subtask by `order`.
struct Shipment {
  /// Nothing for the driver.
  std::optional<size_t> node;
  size_t subtask = 0;
  std::array<int64_t, 4> order{};
  std::string bytes;
};

/// One task of a round, on an executor. It changes nothing that anyone sees, so Spark may run it again, or twice at
/// once.
class Shift {
 public:
  static Result<std::unique_ptr<Shift>> open(const hosted::Deployment& deployment, std::string_view assignment);
  Shift(const hosted::Deployment& deployment, Assignment assignment);

  Status take(std::string_view shipment);
  /// After the last `take`. Returns whether there is more to do.
  Result<bool> work();
  std::optional<Shipment> next_shipment();
  /// Any thread may call it.
  void abandon() const;

 private:
  struct Member {
    Account account;
    std::unique_ptr<hosted::Step> step;
  };

  Status ship();
  Status finish();

  const hosted::Deployment& deployment_;
  Assignment assignment_;
  std::chrono::steady_clock::time_point begun_ = std::chrono::steady_clock::now();
  std::deque<Member> members_;
  std::deque<Shipment> shipments_;
  int64_t shipped_ = 0;
  size_t bytes_for_driver_ = 0;
};

}  // namespace erne::rounds
