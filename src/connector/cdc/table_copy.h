#pragma once

#include "database/core/connection.h"

namespace erne::cdc {

/// How far the snapshot of one table has come. Rows are copied in an order that Erne can follow without the server, so
/// it can tell of any changed row whether it lies in the part that was copied.
class CopyFrontier {
 public:
  /// Orders by the key, or by all columns where there is none.
  void begin(const db::NativeTable& table, const db::Address& address);
  /// Finds its columns in a table that may have been altered.
  Status locate(const db::NativeTable& table, const db::Address& address);

  [[nodiscard]] bool has_begun() const { return !parts_.empty(); }
  /// Less than 0 for a row before the last one copied, 0 for one with the same key, and more for all if none is.
  [[nodiscard]] int order_of(std::span<const Value> row) const;
  void advance(std::span<const Value> row);
  /// What follows the select list, for a query that starts at the frontier or before it.
  [[nodiscard]] std::string query_tail(const db::NativeTable& table, const db::Connection& connection) const;

  void save(Serializer& out) const;
  void load(Deserializer& in);

 private:
  struct Part {
    int64_t id = 0;
    std::string sort;
    size_t column = 0;
    Type type;
    OwnedValue last;
  };

  std::vector<Part> parts_;
  bool has_row_ = false;
};

}  // namespace erne::cdc
