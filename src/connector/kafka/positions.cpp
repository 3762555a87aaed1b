#include "connector/kafka/positions.h"

#include "base/serial.h"

namespace erne::kafka {
namespace {

constexpr uint64_t kOffsetsVersion = 1;
constexpr std::string_view kOffsetsName = "the state of a Kafka source";

}  // namespace

Result<std::vector<Position>> decode_positions(std::string_view state) {
  Deserializer in(state);
  ERNE_TRY(in.expect_version(kOffsetsVersion, kOffsetsName));
  std::vector<Position> all(in.length());
  for (Position& position : all)
    position = {std::string(in.text()), static_cast<int32_t>(in.count()), in.integer(),
                in.integer(),           std::string(in.text()),           in.count() != 0};
  ERNE_TRY(in.finish(kOffsetsName));
  return all;
}

std::string encode_positions(std::span<const Position> positions) {
  Serializer out;
  out.count(kOffsetsVersion).count(positions.size());
  for (const Position& position : positions) {
    out.text(position.topic).count(position.number).integer(position.offset).integer(position.end);
    out.text(position.topic_id).flag(position.is_gone);
  }
  return out.take();
}

}  // namespace erne::kafka
