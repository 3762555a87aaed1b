#include "database/postgres/login.h"

#include <re2/re2.h>

#include "base/text.h"

namespace erne::db {

Result<PostgresHandle> log_in(const std::map<std::string, std::string>& parameters) {
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : parameters) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  keys.push_back(nullptr);
  values.push_back(nullptr);
  PostgresHandle handle(PQconnectdbParams(keys.data(), values.data(), 0), PQfinish);
  if (PQstatus(handle.get()) == CONNECTION_OK) {
    PQsetNoticeProcessor(handle.get(), [](void* /*none*/, const char* /*notice*/) {}, nullptr);
    return handle;
  }
  std::string reason(trim(split(PQerrorMessage(handle.get()), "\n")[0]));
  RE2::Replace(&reason, R"(^connection to server at .*? failed: (FATAL: +)?)", "");
  Error failure = error("database", "{}", reason);
  failure.transient = !RE2::PartialMatch(
      reason, "authentication|does not exist|password|pg_hba|invalid |permission|certificate|support SSL");
  return failure;
}

}  // namespace erne::db
