#include "base/serial.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/buffer.h"

namespace erne {
namespace {

Error other_version(std::string_view what, uint64_t found, uint64_t known) {
  return error("state-version", "{} has format version {}, and this release reads version {}", what, found, known)
      .with_help("resume with the release of Erne that wrote it, or a later one");
}

}  // namespace

void Serializer::grow(size_t more) {
  bytes_.resize_and_overwrite(std::max(size_ + more, 2 * size_), [](char* /*bytes*/, size_t size) { return size; });
}

Serializer& Serializer::text(std::string_view value) { return count(value.size()).raw(value); }

Serializer& Serializer::raw(std::string_view bytes) {
  if (bytes_.size() - size_ < bytes.size()) grow(bytes.size());
  size_ += bytes.copy(bytes_.data() + size_, bytes.size());
  return *this;
}

uint64_t Deserializer::count() {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes_.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes_.front());
    bytes_.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  damaged_ = true;
  return 0;
}

size_t Deserializer::length() {
  const uint64_t size = count();
  if (size <= bytes_.size()) return size;
  damaged_ = true;
  bytes_ = {};
  return 0;
}

std::string_view Deserializer::text() {
  const size_t size = length();
  const std::string_view value = bytes_.substr(0, size);
  bytes_.remove_prefix(size);
  return value;
}

Status Deserializer::expect_version(uint64_t version, std::string_view what) {
  const uint64_t found = count();
  return found == version ? Status() : other_version(what, found, version);
}

Result<uint64_t> Deserializer::version_up_to(uint64_t newest, std::string_view what) {
  const uint64_t found = count();
  return found <= newest ? Result<uint64_t>(found) : other_version(what, found, newest);
}

Status Deserializer::finish(std::string_view what) const {
  if (!damaged_ && bytes_.empty()) return {};
  return error("damaged-state", "{} is damaged", what)
      .with_help("restore the state directory from a backup, or start over with an empty one");
}

uint64_t stable_hash(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string sealed(std::string_view mark, std::string_view body) {
  const auto checksum = std::bit_cast<std::array<char, sizeof(uint64_t)>>(stable_hash(body));
  return std::string(mark).append(checksum.data(), checksum.size()).append(body);
}

Result<Deserializer> unsealed(std::string_view mark, std::string_view bytes) {
  const size_t head = mark.size() + sizeof(uint64_t);
  if (bytes.size() < head || !bytes.starts_with(mark) ||
      load_unaligned<uint64_t>(bytes.substr(mark.size()).data()) != stable_hash(bytes.substr(head)))
    return error("damaged-state", "its checksum does not match");
  return Deserializer(bytes.substr(head));
}

}  // namespace erne
