#include "server/jobs/job_record.h"

#include "api/host.h"
#include "base/serial.h"

namespace erne::server {
namespace {

constexpr std::string_view kJobMark = "ERNE JOB";
constexpr uint64_t kJobVersion = 1;

template <class T>
Result<T> read_sealed(const fs::path& path, void (*decode)(Deserializer&, T&)) {
  const auto decoded = [&](const std::string& bytes) -> Result<T> {
    ERNE_ASSIGN(Deserializer in, unsealed(kJobMark, bytes));
    ERNE_TRY(in.expect_version(kJobVersion, "the job"));
    T value;
    decode(in, value);
    ERNE_TRY(in.finish("the job"));
    return value;
  };
  return read_file(path, SIZE_MAX - 1).and_then(decoded).transform_error([&](const Error& cause) {
    return error("io", "cannot use {}: {}", path.string(), cause.message)
        .with_help("restore it from a backup, or remove the job's folder");
  });
}

void decode_record(Deserializer& in, JobRecord& record) {
  record.id = in.integer();
  record.name = in.text();
  record.state =
      static_cast<JobState>(std::ranges::find(event::kJobStateNames, in.text()) - event::kJobStateNames.begin());
  for (bool* flag : {&record.is_restored, &record.has_progress}) *flag = in.count() != 0;
  for (int64_t* time : {&record.created, &record.started, &record.ended}) *time = in.integer();
  for (std::string* text : {&record.failure, &record.env, &record.graph}) *text = in.text();
  for (auto& by_table : record.amounts) {
    for (size_t left = in.length(); left > 0; --left) {
      Amount& amount = by_table[std::string(in.text())];
      amount = {in.count(), in.count(), in.real(), in.real()};
    }
  }
}

void decode_submission(Deserializer& in, Submission& submission) {
  submission.file_name = in.text();
  submission.text = in.text();
  submission.directory = in.text();
  if (in.count() != 0) submission.name = in.text();
  for (config::Variables* texts : {&submission.variables, &submission.environment, &submission.included}) {
    for (size_t left = in.length(); left > 0; --left) {
      std::string& value = (*texts)[std::string(in.text())];
      value = in.text();
    }
  }
}

}  // namespace

std::string current_directory() {
  std::error_code ignored;
  return fs::current_path(ignored);
}

Amount JobRecord::total(Measure measure) const {
  Amount sum;
  for (const auto& [table, amount] : amounts[measure]) sum.add(amount);
  return sum;
}

bool JobFolder::has_record() const {
  std::error_code code;
  return fs::exists(path_ / "record", code) || code;
}

Status JobFolder::save(const JobRecord& record) const {
  Serializer out;
  out.count(kJobVersion).integer(record.id).text(record.name).text(name_of(record.state));
  out.count(record.is_restored ? 1 : 0).count(record.has_progress ? 1 : 0);
  out.integer(record.created)
      .integer(record.started)
      .integer(record.ended)
      .text(record.failure)
      .text(record.env)
      .text(record.graph);
  for (const auto& by_table : record.amounts) {
    out.count(by_table.size());
    for (const auto& [table, amount] : by_table)
      out.text(table).count(amount.rows).count(amount.bytes).real(amount.rows_per_second).real(amount.bytes_per_second);
  }
  return replace_file(path_ / "record", sealed(kJobMark, out.take()));
}

Status JobFolder::save(const Submission& submission) const {
  Serializer out;
  out.count(kJobVersion)
      .text(submission.file_name)
      .text(submission.text)
      .text(submission.directory)
      .count(submission.name ? 1 : 0);
  if (submission.name) out.text(*submission.name);
  for (const config::Variables* texts : {&submission.variables, &submission.environment, &submission.included}) {
    out.count(texts->size());
    for (const auto& [name, value] : *texts) out.text(name).text(value);
  }
  ERNE_TRY(make_directories(path_));
  return replace_file(path_ / "submission", sealed(kJobMark, out.take()));
}

Result<JobRecord> JobFolder::record() const { return read_sealed(path_ / "record", decode_record); }
Result<Submission> JobFolder::submission() const { return read_sealed(path_ / "submission", decode_submission); }

Status JobFolder::remove() const {
  ERNE_TRY(remove_tree(path_ / "record"));
  ERNE_TRY(remove_tree(path_));
  return sync_directory(path_.parent_path());
}

}  // namespace erne::server
