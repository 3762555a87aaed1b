#pragma once

#include <condition_variable>
#include <mutex>

#include "database/postgres/session.h"
#include "store/query/backend.h"

namespace erne::store {

/// The code of a failure where the server could not compute a value, as after an overflow.
inline constexpr std::string_view kNotComputed = db::kRefusedRow;

/// SQL, and the text of the values that are bound to it.
struct Statement {
  std::string sql;
  std::vector<std::string> values;

  /// Gives the marker for it.
  std::string bind(std::string value, std::string_view type) {
    values.push_back(std::move(value));
    return fmt::format("${}::{}", values.size(), type);
  }
};

/// One row of a result.
struct Cells {
  const PGresult* reply = nullptr;
  int row = 0;

  [[nodiscard]] std::optional<std::string_view> operator[](size_t column) const {
    const int at = static_cast<int>(column);
    if (PQgetisnull(reply, row, at) != 0) return std::nullopt;
    return std::string_view(PQgetvalue(reply, row, at), PQgetlength(reply, row, at));
  }
};

/// The sessions of a store. Any thread may call it.
class Pool {
 public:
  /// Returns whether to go on.
  using Reader = std::function<bool(const Cells&)>;

  explicit Pool(db::Address address) : address_(std::move(address)) {}

  /// Keeps other servers away from `name` for as long as it lives, also across a restart of the database.
  Status claim(std::string name);
  /// Rows come as the server sends them. A statement without values may be several, which are one transaction.
  Status run(const Statement& statement, const Reader& read = {}, const Deadline& deadline = {});

 private:
  struct Link {
    std::unique_ptr<db::PostgresSession> session;
    int64_t timeout = -1;
  };

  Status connect(Link& link);
  static Status exchange(Link& link, const Statement& statement, const Reader& read, const Deadline& deadline,
                         bool& has_read);

  db::Address address_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Link> idle_;
  size_t lent_ = 0;
  std::mutex claim_mutex_;
  std::string claimed_;
  std::unique_ptr<db::PostgresSession> claimant_;
};

}  // namespace erne::store
