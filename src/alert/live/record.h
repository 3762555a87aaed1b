#pragma once

#include "alert/model/catalog.h"
#include "alert/model/events.h"

namespace erne::alert {

/// One step of the alert service, as it is logged. One with nothing in it moves the clock.
struct Record {
  uint64_t number = 0;
  /// When it arrived. It never goes back.
  int64_t time = 0;
  /// The server has just started.
  bool is_start = false;
  std::vector<Edit> edits;
  std::vector<EventBlock> events;
  /// Who sent the events, and how far that one has now come. So its position and its events are stored as one.
  std::string producer;
  std::string position;

  void save(Serializer& out) const;
  static Record load(Deserializer& in);
};

void save_edit(Serializer& out, Section section, std::string_view id, const Document& document);
Edit load_edit(Deserializer& in);

}  // namespace erne::alert
