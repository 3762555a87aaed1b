#pragma once

#include "database/core/change_log.h"

namespace erne::db {

/// The packets of a binlog: a byte of the protocol, and one event.
class BinlogStream {
 public:
  virtual ~BinlogStream() = default;

  [[nodiscard]] virtual const Address& address() const = 0;
  /// Good until the next.
  virtual Result<std::string_view> next_packet() = 0;
  [[nodiscard]] virtual bool has_more() const = 0;
};

std::unique_ptr<ChangeLog> decode_binlog(std::unique_ptr<BinlogStream> stream, const LogPosition& from,
                                         std::span<const NativeTable> tables, bool has_checksums);

/// Reads the binlog as a replica does.
Result<std::unique_ptr<ChangeLog>> open_binlog(const Address& address, uint32_t server_id, const LogPosition& from,
                                               std::span<const NativeTable> tables);

}  // namespace erne::db
