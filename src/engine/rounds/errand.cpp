#include "engine/rounds/errand.h"

#include "engine/hosted/wire.h"

ERNE_WIRE_MEMBERS(erne::SpreadState, shared, parts);
ERNE_WIRE_MEMBERS(erne::rounds::Errand, node, subtask, state, barrier);
ERNE_WIRE_MEMBERS(erne::rounds::Assignment, errands, checkpoint, attempt, milliseconds);
ERNE_WIRE_MEMBERS(erne::rounds::Account, node, subtask, state, reports, has_caught_up);

namespace erne::rounds {

std::string Assignment::encode() const { return hosted::wire::encode(*this); }
Result<Assignment> Assignment::decode(std::string_view bytes) {
  return hosted::wire::decode<Assignment>(bytes, "a task's assignment");
}

std::string Account::encode() const { return hosted::wire::encode(*this); }
Result<Account> Account::decode(std::string_view bytes) {
  return hosted::wire::decode<Account>(bytes, "a task's account");
}

}  // namespace erne::rounds
