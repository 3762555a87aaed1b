#pragma once

#include "database/postgres/output_decoder.h"

namespace erne::db {

struct SlotOptions {
  Address address;
  std::string slot;
  std::string publication;
  bool follows_ddl = false;
};

/// Reads a slot through `pgoutput`.
Result<std::unique_ptr<ChangeLog>> open_output_log(const SlotOptions& options, uint64_t from,
                                                   std::span<const NativeTable> tables, Host& host);

inline std::string lsn_text(uint64_t position) {
  return fmt::format("{:X}/{:X}", position >> 32U, position & UINT32_MAX);
}

}  // namespace erne::db
