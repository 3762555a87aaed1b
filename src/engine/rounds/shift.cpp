#include "engine/rounds/shift.h"

#include <algorithm>

namespace erne::rounds {

using hosted::Parcel;
using hosted::Reply;
using hosted::Report;

Shift::Shift(const hosted::Deployment& deployment, Assignment assignment)
    : deployment_(deployment), assignment_(std::move(assignment)) {}

Result<std::unique_ptr<Shift>> Shift::open(const hosted::Deployment& deployment, std::string_view assignment) {
  ERNE_ASSIGN(Assignment decoded, Assignment::decode(assignment));
  auto shift = std::make_unique<Shift>(deployment, std::move(decoded));
  for (Errand& errand : shift->assignment_.errands) {
    Member& member = shift->members_.emplace_back(Account{errand.node, errand.subtask});
    // The conductor hears of it only once Spark has chosen this task's output.
    const auto note = [&member, &errand](const Report& report) -> Result<Reply> {
      if (report.contribution || !report.events.empty() || !report.warnings.empty())
        member.account.reports.push_back(report.encode());
      return Reply{errand.barrier};
    };
    ERNE_ASSIGN(member.step, hosted::Step::open({deployment, errand.node, errand.subtask, shift->assignment_.attempt,
                                                 std::move(errand.state), note, shift->assignment_.checkpoint}));
  }
  return shift;
}

Status Shift::take(std::string_view shipment) {
  ERNE_ASSIGN(const Parcel parcel, Parcel::decode(deployment_.topology, shipment.substr(1)));
  ERNE_TRY(members_[0].step->take(parcel));
  return ship();
}

Result<bool> Shift::work() {
  hosted::Step& head = *members_[0].step;
  ERNE_ASSIGN(const hosted::Pause pause, head.poll());
  ERNE_TRY(ship());
  constexpr size_t kLargestMicroBatch = size_t{256} << 20U;
  const bool is_cut_short =
      assignment_.milliseconds && (bytes_for_driver_ > kLargestMicroBatch ||
                                   std::chrono::steady_clock::now() - begun_ > Milliseconds(*assignment_.milliseconds));
  const bool reads_on = deployment_.stage_of(members_[0].account.node).source() != nullptr &&
                        !(assignment_.milliseconds ? head.has_caught_up() : head.is_exhausted());
  if (!reads_on || is_cut_short) {
    members_[0].account.has_caught_up = !reads_on;
    return finish().transform([] { return false; });
  }
  if (pause.length.count() > 0) head.wait();
  return true;
}

Status Shift::ship() {
  for (const Member& member : members_) {
    while (const std::optional<Parcel> parcel = member.step->next_parcel()) {
      const hosted::Link& link = deployment_.topology.links[parcel->link];
      const auto reader = std::ranges::find(members_, link.to, [](const Member& other) { return other.account.node; });
      if (reader != members_.end()) {
        ERNE_TRY(reader->step->take(*parcel));
        continue;
      }
      ERNE_ASSIGN(const std::string bytes, parcel->encode(deployment_.topology));
      const bool is_for_driver = deployment_.topology.nodes[link.to].is_on_driver;
      if (is_for_driver) bytes_for_driver_ += bytes.size();
      shipments_.push_back(
          {is_for_driver ? std::nullopt : std::optional(link.to),
           is_for_driver ? 0 : parcel->target,
           {parcel->time, static_cast<int64_t>(parcel->link), static_cast<int64_t>(parcel->split), shipped_++},
           kParcelMark + bytes});
    }
  }
  return {};
}

Status Shift::finish() {
  for (Member& member : members_) {
    ERNE_TRY(member.step->prepare({assignment_.checkpoint + 1}));
    ERNE_TRY(ship());
    // An operator on an executor has seen all its input by now, so nothing needs its state.
    if (deployment_.stage_of(member.account.node).stateful() == nullptr) {
      ERNE_ASSIGN(member.account.state, member.step->save(false));
    }
    member.step->close();
    shipments_.push_back(
        {std::nullopt,
         0,
         {kEndOfTime, static_cast<int64_t>(member.account.node), static_cast<int64_t>(member.account.subtask), 0},
         kAccountMark + member.account.encode()});
  }
  return {};
}

std::optional<Shipment> Shift::next_shipment() {
  if (shipments_.empty()) return std::nullopt;
  Shipment shipment = std::move(shipments_.front());
  shipments_.pop_front();
  return shipment;
}

void Shift::abandon() const {
  for (const Member& member : members_) member.step->abandon();
}

}  // namespace erne::rounds
