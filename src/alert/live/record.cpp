#include "alert/live/record.h"

namespace erne::alert {
namespace {

void save_parts(Serializer& out, Section section, std::string_view id, std::string_view text, int64_t created) {
  out.count(std::to_underlying(section)).text(id).text(text).integer(created);
}

}  // namespace

void save_edit(Serializer& out, Section section, std::string_view id, const Document& document) {
  save_parts(out, section, id, document.text, document.created);
}

Edit load_edit(Deserializer& in) {
  Edit edit{static_cast<Section>(in.count() % kSections.size())};
  edit.id = in.text();
  edit.given = Json::parse(in.text(), nullptr, false);
  edit.created = in.integer();
  return edit;
}

void Record::save(Serializer& out) const {
  out.count(number).integer(time).count(is_start ? 1 : 0).text(producer).text(position).count(edits.size());
  for (const Edit& edit : edits) save_parts(out, edit.section, edit.id, event::to_text(edit.given), edit.created);
  out.count(events.size());
  for (const EventBlock& block : events) out.text(block.stream).count(block.shape).count(block.count).text(block.rows);
}

Record Record::load(Deserializer& in) {
  Record record{in.count(), in.integer(), in.count() != 0};
  record.producer = in.text();
  record.position = in.text();
  for (size_t left = in.length(); left > 0; --left) record.edits.push_back(load_edit(in));
  for (size_t left = in.length(); left > 0; --left)
    record.events.push_back({std::string(in.text()), in.count(), in.count(), std::string(in.text())});
  return record;
}

}  // namespace erne::alert
