#include <poll.h>

#include "base/buffer.h"
#include "database/mysql/binlog.h"
#include "database/mysql/client.h"

namespace erne::db {
namespace {

class ReplicaStream final : public BinlogStream {
 public:
  explicit ReplicaStream(std::unique_ptr<MySqlClient> client) : client_(std::move(client)) {}

  [[nodiscard]] const Address& address() const override { return client_->address(); }

  Result<std::string_view> next_packet() override {
    const auto size = mysql_net_read_packet(client_->raw());
    if (size == packet_error) return client_->failure();
    return std::string_view(reinterpret_cast<const char*>(client_->raw()->net.read_pos), size);
  }

  /// The library may hold some bytes too. Those then only come in the next batch.
  [[nodiscard]] bool has_more() const override {
    pollfd watched{mysql_get_socket(client_->raw()), POLLIN, 0};
    return ::poll(&watched, 1, 0) > 0;
  }

 private:
  std::unique_ptr<MySqlClient> client_;
};

}  // namespace

Result<std::unique_ptr<ChangeLog>> open_binlog(const Address& address, uint32_t server_id, const LogPosition& from,
                                               std::span<const NativeTable> tables) {
  ERNE_ASSIGN(std::unique_ptr<MySqlClient> client, MySqlClient::open(address, std::chrono::seconds(60)));
  // A heartbeat every 50 ms ends each wait. Servers know these by one name or the other.
  ERNE_ASSIGN(
      const std::string checksum,
      client->value(
          "SET @master_binlog_checksum = @@global.binlog_checksum, @source_binlog_checksum = @@global.binlog_checksum, "
          "@master_heartbeat_period = 50000000, @source_heartbeat_period = 50000000; SELECT @@global.binlog_checksum"));
  Buffer request;
  request.push(static_cast<uint32_t>(from.offset));
  request.push(uint16_t{0});
  request.push(server_id);
  request.append(from.file);
  if (client->raw()->methods->db_command(client->raw(), COM_BINLOG_DUMP, request.data(), request.size(), 1, nullptr) !=
      0)
    return client->failure();
  return decode_binlog(std::make_unique<ReplicaStream>(std::move(client)), from, tables, checksum != "NONE");
}

}  // namespace erne::db
