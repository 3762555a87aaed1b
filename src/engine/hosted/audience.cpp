#include "engine/hosted/audience.h"

#include "engine/hosted/wire.h"

ERNE_WIRE_MEMBERS(erne::hosted::Inquiry, cursor, asks_to_stop, knows_end);
ERNE_WIRE_MEMBERS(erne::hosted::Bulletin::Text, is_data, text);
ERNE_WIRE_MEMBERS(erne::RunResult::Account, committed, notes);
ERNE_WIRE_MEMBERS(erne::hosted::Bulletin, texts, cursor, rows_read, rows_written, checkpoint, stages, is_drained,
                  is_exhausted);

namespace erne::hosted {
namespace {

constexpr size_t kMostWaitingBytes = size_t{4} << 20U;

}  // namespace

std::string Inquiry::encode() const { return wire::encode(*this); }
Result<Inquiry> Inquiry::decode(std::string_view bytes) { return wire::decode<Inquiry>(bytes, "a follower's inquiry"); }

std::string Bulletin::encode() const { return wire::encode(*this); }
Result<Bulletin> Bulletin::decode(std::string_view bytes) {
  return wire::decode<Bulletin>(bytes, "the job's bulletin");
}

Reply::Printing Audience::print(const std::string& text, Instant now) {
  if (!is_there(now)) return Reply::Printing::NobodyListens;
  if (bytes_ >= kMostWaitingBytes) return Reply::Printing::TryAgain;
  bytes_ += texts_.emplace_back(true, text).text.size();
  return Reply::Printing::Done;
}

/// The conductor's log has all that is said, so none need wait for room here.
void Audience::say(const std::string& text) {
  if (bytes_ < 2 * kMostWaitingBytes) bytes_ += texts_.emplace_back(false, text).text.size();
}

bool Audience::answer(const Inquiry& inquiry, Instant now, Bulletin& bulletin) {
  heard_ = now;
  knows_end_ = inquiry.knows_end;
  // A cursor beyond the end is of a conductor before this one.
  for (const bool is_own = inquiry.cursor <= taken_ + texts_.size(); is_own && taken_ < inquiry.cursor; ++taken_) {
    bytes_ -= texts_.front().text.size();
    texts_.pop_front();
  }
  for (size_t bytes = 0; bytes < kMostWaitingBytes && bulletin.texts.size() < texts_.size();)
    bytes += bulletin.texts.emplace_back(texts_[bulletin.texts.size()]).text.size();
  bulletin.cursor = taken_ + bulletin.texts.size();
  return bulletin.texts.size() == texts_.size();
}

std::string Audience::take_unprinted() {
  std::string all;
  for (const Bulletin::Text& kept : std::exchange(texts_, {})) all += kept.is_data ? kept.text : "";
  return all;
}

}  // namespace erne::hosted
