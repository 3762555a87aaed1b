#include "api/spread.h"

#include "base/serial.h"

namespace erne {

std::string SpreadState::encode() const { return Serializer().texts(shared).texts(parts).take(); }

Result<SpreadState> SpreadState::decode(std::string_view bytes) {
  Deserializer in(bytes);
  SpreadState state{in.texts(), in.texts()};
  ERNE_TRY(in.finish("an operator's state"));
  return state;
}

}  // namespace erne
