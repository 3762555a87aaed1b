#include "server/api/job_entity.h"

#include "base/text.h"

namespace erne::server {

Status write_job_entity(store::Store& entities, const JobRecord& job) {
  constexpr size_t kLongestName = 400;
  ERNE_ASSIGN(const store::TypePtr type, entities.find_type(store::kJobService));
  const std::string id = std::to_string(job.id);
  const std::string name = replace_invalid_utf8(job.name.substr(0, kLongestName));
  const std::string failure = store::escaped(replace_invalid_utf8(job.failure));
  store::Mutation row;
  ERNE_ASSIGN(row.key, store::make_key(*type, type->prefix, job.ended, {{{"jobId", id}, {"jobName", name}}}));
  const auto count = [&](JobRecord::Measure measure) {
    return Value::of_integer(static_cast<int64_t>(job.total(measure).rows));
  };
  const std::array values{Value::of_text(name_of(job.state)), Value::of_integer(job.ended - job.created),
                          count(JobRecord::kReceived), count(JobRecord::kCommitted),
                          failure.empty() ? Value() : Value::of_text(failure)};
  for (size_t index = 0; index < values.size(); ++index)
    store::append_field(row.fields, type->fields[index].type, values[index]);
  ERNE_TRY(entities.write(*type, {&row, 1}));
  return entities.sync();
}

}  // namespace erne::server
