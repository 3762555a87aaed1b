// Preloaded into Hadoop's processes. A MapReduce application master listens on all addresses, and has no setting for
// it.
#include <dlfcn.h>
#include <netinet/in.h>

#include <cstring>

extern "C" int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  static const auto kReal = reinterpret_cast<decltype(&bind)>(dlsym(RTLD_NEXT, "bind"));
  if (address->sa_family != AF_INET) return kReal(socket, address, size);
  sockaddr_in own{};
  std::memcpy(&own, address, sizeof own);
  if (own.sin_addr.s_addr == htonl(INADDR_ANY)) own.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return kReal(socket, reinterpret_cast<const sockaddr*>(&own), sizeof own);
}
