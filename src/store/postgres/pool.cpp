#include "store/postgres/pool.h"

#include "base/serial.h"

namespace erne::store {

Status Pool::claim(std::string name) {
  claimed_ = std::move(name);
  return run({"SELECT 1"});
}

Status Pool::connect(Link& link) {
  {
    const std::scoped_lock lock(claim_mutex_);
    if (!claimant_ || !claimant_->run("SELECT 1")) {
      claimant_.reset();
      ERNE_ASSIGN(auto session, db::PostgresSession::open(address_, nullptr));
      // The session of a server that was just killed may take a moment to end.
      const Status locked =
          session->run(fmt::format("SET idle_session_timeout = 0; SET lock_timeout = '3s'; SELECT pg_advisory_lock({})",
                                   stable_hash("erne " + claimed_) >> 1U));
      if (!locked)
        return error("storage", "another Erne server seems to keep its entities in the schema {}: {}", claimed_,
                     locked.error().message)
            .with_help("give each server a database, or a `currentSchema` in `store.url`, of its own");
      claimant_ = std::move(session);
    }
  }
  ERNE_ASSIGN(link.session, db::PostgresSession::open(address_, nullptr));
  link.timeout = -1;
  return link.session->run("SET jit = off");
}

Status Pool::exchange(Link& link, const Statement& statement, const Reader& read, const Deadline& deadline,
                      bool& has_read) {
  constexpr int kChunkRows = 256;
  db::PostgresSession& session = *link.session;
  const int64_t timeout = std::min<int64_t>(deadline.allowed().value_or(Milliseconds()).count(), INT32_MAX);
  if (std::exchange(link.timeout, timeout) != timeout)
    ERNE_TRY(session.run(fmt::format("SET statement_timeout = {}", timeout)));
  std::vector<const char*> values;
  for (const std::string& value : statement.values) values.push_back(value.c_str());
  const int sent = values.empty()
                       ? PQsendQuery(session.raw(), statement.sql.c_str())
                       : PQsendQueryParams(session.raw(), statement.sql.c_str(), static_cast<int>(values.size()),
                                           nullptr, values.data(), nullptr, nullptr, 0);
  if (sent != 1) return session.failure(nullptr);
  PQsetChunkedRowsMode(session.raw(), kChunkRows);
  Status outcome;
  while (const db::PostgresSession::Reply reply{PQgetResult(session.raw()), PQclear}) {
    if (PQresultStatus(reply.get()) == PGRES_FATAL_ERROR && outcome) {
      const char* field = PQresultErrorField(reply.get(), PG_DIAG_SQLSTATE);
      const std::string_view state = field != nullptr ? field : "";
      Error failure = timeout > 0 && state == "57014" ? deadline.failure() : session.failure(reply.get());
      // One of the server's own limits, such as that on the short values of a row.
      if (state == "54000") failure.code = "too-large";
      outcome = std::move(failure);
    }
    for (int row = 0; read && row < PQntuples(reply.get()); ++row) {
      has_read = true;
      if (read({reply.get(), row})) continue;
      // The rest may be long, and closing the session is the quickest way to end it.
      link.session.reset();
      return {};
    }
  }
  return outcome;
}

Status Pool::run(const Statement& statement, const Reader& read, const Deadline& deadline) {
  constexpr size_t kMostSessions = 16;
  Link link;
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return lent_ < kMostSessions; });
  ++lent_;
  if (!idle_.empty()) {
    link = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  bool has_read = false;
  Status outcome = link.session ? exchange(link, statement, read, deadline, has_read) : Status();
  const auto is_broken = [&] { return !link.session || PQstatus(link.session->raw()) != CONNECTION_OK; };
  // An idle session may have been closed long ago. Every statement of the store can be repeated.
  if (!has_read && is_broken())
    outcome = connect(link).and_then([&] { return exchange(link, statement, read, deadline, has_read); });
  lock.lock();
  --lent_;
  if (!is_broken()) idle_.push_back(std::move(link));
  returned_.notify_one();
  if (!outcome && outcome.error().code == "database") outcome.error().code = "storage";
  return outcome;
}

}  // namespace erne::store
