#pragma once

#include <queue>

#include "data/conformer.h"
#include "engine/hosted/deployment.h"
#include "engine/hosted/parcel.h"

namespace erne::hosted {

/// The splits that one pipeline speaks for.
struct Splits {
  /// The number of each among `all`, and how far its event time has come.
  std::vector<size_t> numbers{0};
  std::vector<int64_t> latest;
  size_t all = 1;
};

/// The near end of a link. It turns a task's messages into parcels for the subtasks at the far end.
class Outlet {
 public:
  Outlet(const Deployment& deployment, size_t link, size_t subtask, const Splits& splits);

  /// `counts` gets the rows that an operator is given, since here each is seen once.
  Status send(Message message, Instant now, std::deque<Parcel>& parcels, std::map<size_t, Counts>& counts);

  [[nodiscard]] size_t link() const { return index_; }
  /// As in Standing::times.
  [[nodiscard]] std::optional<int64_t> time(Instant now) const;
  /// Whether it has sent so much from after `floor` that the operator should not have to hold more.
  bool is_ahead_of(int64_t floor);
  [[nodiscard]] bool is_leading() const { return lead_bytes_ > kMostLeadBytes; }

  void save(Serializer& out) const;
  void load(Deserializer& in);

 private:
  static constexpr size_t kMostLeadBytes = size_t{64} << 20U;

  struct Split {
    size_t number = 0;
    int64_t latest = kStartOfTime;
    bool is_awaited = true;
  };
  /// The latest time in a batch, and its size.
  using Sent = std::pair<int64_t, size_t>;

  Status deal(const RowsMessage& rows, std::deque<Parcel>& parcels);
  void tell_all(size_t split, const decltype(Parcel::content)& news, std::deque<Parcel>& parcels);

  size_t index_;
  const Link& link_;
  const Node& far_end_;
  const StatefulTransform* stateful_;
  size_t turn_;
  std::vector<Split> splits_;
  size_t all_splits_;
  /// To a sink.
  std::optional<SplitClock> clock_;
  /// To an operator.
  Demand demand_;
  std::optional<Conformer> conformer_;
  std::vector<PartRange> ranges_;
  bool keeps_lead_;
  std::priority_queue<Sent, std::vector<Sent>, std::greater<>> lead_;
  size_t lead_bytes_ = 0;
};

}  // namespace erne::hosted
