#include "engine/hosted/parcel.h"

#include "data/batch_transfer.h"

namespace erne::hosted {

Result<std::string> Parcel::encode(const Topology& topology) const {
  Serializer out;
  out.count(link).count(target).count(split).count(splits).count(content.index());
  if (const auto* batch = std::get_if<Batch>(&content)) ERNE_TRY(save_batch(*batch, topology.links[link].table, out));
  if (const auto* handover = std::get_if<Handover>(&content))
    out.count(handover->writer).texts(handover->states).texts(handover->committables).flag(handover->is_closed);
  return out.take();
}

Result<Parcel> Parcel::decode(const Topology& topology, std::string_view bytes) {
  Deserializer in(bytes);
  Parcel parcel{in.count(), in.count(), in.count(), in.count()};
  if (parcel.link >= topology.links.size()) return error("io", "a parcel is not of this job");
  switch (in.count()) {
    case 0: {
      ERNE_ASSIGN(parcel.content, load_batch(in, topology.links[parcel.link].table));
      break;
    }
    case 1: parcel.content = SplitEnd(); break;
    case 2: parcel.content = CaughtUp(); break;
    default: parcel.content = Handover{in.count(), in.texts(), in.texts(), in.flag()};
  }
  ERNE_TRY(in.finish("a parcel"));
  return parcel;
}

}  // namespace erne::hosted
